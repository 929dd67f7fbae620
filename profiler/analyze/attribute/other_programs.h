/* Takes samples of how busy the job's cores were, and gives what was used outside the job. */
#pragma once

#include "analyze/survey/facts.h"

/* Sums over the samples that lie wholly in the window. */
struct core_samples {
    double time;
    double core_time, busy;
};

void core_samples_add(struct core_samples *samples, const struct event *event);

/* Sets `others_cpu` and `crowded_cores`, once `job_cpu` is known. */
void other_programs_weigh(struct loader_usage *usage, const struct core_samples *samples,
                          const struct survey *survey, struct range window);
