/* The survey's part for marks: who loads, and which loaders are for training. */
#pragma once

#include "analyze/survey.h"

void marks_survey_event(struct survey *survey, const struct event *event);

/* Whether a mark is of a loader with at least half as many batches as its process's busiest. The
 * others are taken for validation. */
bool marks_is_training(const struct survey *survey, const struct event *mark);
