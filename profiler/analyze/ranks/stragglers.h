/* Takes the ranks' times, and finds the one that holds the others up, and any that are absent. */
#pragma once

#include "analyze/ranks/job_ranks.h"

/* How late a rank comes to the end of its steps, as a share of the window. Only differences count.
 */
double rank_lateness(const struct job_rank *job_rank);

/* Sets `is_straggler` in the job's ranks. */
void stragglers_mark(struct summary *job, const struct job_ranks *ranks);

/* Clears those marks again if nobody waits for the slowest rank. */
struct rank_verdict stragglers_judge(struct summary *job, const struct job_ranks *ranks,
                                     size_t slowest);
