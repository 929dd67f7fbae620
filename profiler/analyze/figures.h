/* The figures that the job printed for --metric. */
#pragma once

#include "analyze/ranges.h"
#include "analyze/summary.h"

struct figures {
    ARRAY(struct figure {
        int64_t time;
        double value;
    })
    list;
    int64_t seen;
    int thinnings; /* each keeps every second one, to bound memory */
};

void figures_add(struct figures *figures, int64_t time, double value);
struct metric_summary figures_summarize(const struct figures *figures, struct range window);
