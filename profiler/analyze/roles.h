/* Says which threads supply the trainer with input. Another process counts as a whole, since one of
 * its threads hands over what another has read. */
#pragma once

#include "analyze/survey.h"

/* Call after trainers_find(). A thread in a trainer's own process is a reader only if it still read
 * after `window_start`. Returns whether a trainer and a supplier keep waking each other. */
bool roles_assign(struct survey *survey, int64_t window_start);

/* Whether a trainer thread itself goes on reading data well into the window. */
bool roles_trainer_reads(const struct survey *survey, struct range window);

/* Whether one is a supplier, and the other a trainer or its executor. */
bool roles_meet(const struct survey *survey, int64_t waiter, int64_t waker);
