/* NVML's view of the job's GPUs, which also stands in where CUPTI could not trace them. */
#pragma once

#include "analyze/survey.h"

void cards_survey_event(struct survey *survey, const struct event *event);
void cards_free(struct survey *survey);

/* Adds the job's cards. With no traced GPU, those that NVML measured replace the trainer as the
 * summary's devices: their idle time is NVML's, and its causes are the trainer's. */
void cards_summarize(const struct survey *survey, struct range window, struct summary *summary);
