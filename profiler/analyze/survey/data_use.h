/* The survey's part for files. Takes the calls, and gives which of those are data,
 * and who reads them. */
#pragma once

#include "analyze/survey/facts.h"

/* For EVENT_FILE, EVENT_USAGE and the events on a file. */
void data_use_survey_event(struct survey *survey, const struct event *event);

/* Sets `is_reader` from the processes' totals. */
void data_use_find_readers(struct survey *survey);

/* The place of an EVENT_FILE, once the survey is complete. It is 0 for software, and for a peer
 * that is no source of data. */
uint32_t data_place_of(const struct survey *survey, const struct event *file);
