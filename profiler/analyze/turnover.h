/* When worker processes came and went, which shows their start-up where nothing marks it. */
#pragma once

#include "analyze/timeline.h"

struct turnover {
    ARRAY(int64_t) births, deaths; /* sorted */
};

/* Needs the roles. */
struct turnover turnover_find(const struct survey *survey);

/* Whether a trainer spent the slice forking a worker, or waiting for one's pipe to close. */
bool turnover_explains(const struct turnover *turnover, const struct slice *slice);
void turnover_free(struct turnover *turnover);
