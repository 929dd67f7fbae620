/* Takes the survey, and gives the trainers. One is the thread that launches a GPU's work, or with
 * no GPU the thread at the far end of the pipeline from the data set. */
#pragma once

#include "analyze/survey/facts.h"

/* By process: its trainer thread, or 0. Free it. */
int64_t *trainers_find(const struct survey *survey);

/* From the weakest to the strongest. */
enum training_sign {
    SIGN_NONE,
    SIGN_ENDS_A_PIPELINE,
    SIGN_RUNS_A_LOOP, /* it takes marked batches, or its stacks show a model */
    SIGN_USES_A_GPU,
};

/* By process: what shows that it may train, whether or not another does too. Free it. */
enum training_sign *trainers_find_signs(const struct survey *survey);
