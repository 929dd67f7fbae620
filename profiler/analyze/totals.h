/* The devices' time before the detail that --max-size has kept. */
#pragma once

#include "analyze/verdict.h"

/* Makes EVENT_TOTALs of the summary's devices. */
void totals_write(const struct summary *summary, event_handler *handle, void *context);

/* Adds the survey's to the summary's devices, and judges them again. */
void totals_add(struct summary *summary, const struct survey *survey, struct doubts doubts);

bool totals_have_steps_of(const struct event *total, enum step_source steps);
