/* Finds the trainer: the thread that launches a GPU's work, or with no GPU the one at the far end
 * of the pipeline from the data set. */
#pragma once

#include "analyze/survey.h"

/* Sets `trainer` in each process that has one. Returns the first, or 0 if no thread was traced. */
int64_t trainers_find(struct survey *survey);
