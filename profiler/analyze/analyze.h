/* From a run's events to its summary, in three passes of bounded memory over each rank: who is who
 * (survey), which part to judge (window), and why each device was idle there. */
#pragma once

#include "analyze/gaps.h"
#include "analyze/script.h"
#include "analyze/storage.h"
#include "analyze/window.h"

enum {
    ANALYSIS_PASSES = 3
};

struct analysis_request {
    struct window_request window;
    size_t top_files;
    file_totals_handler *file_totals; /* or NULL */
    void *context;
    struct script *script; /* gets the window's calls on data; or NULL */
    bool wants_chart;
    struct gap_handler gaps; /* not with a chart */
};

/* Free the summary only if these succeed. */
bool analyze(struct run *run, const struct analysis_request *request, struct summary *summary,
             struct error *error);
bool analyze_streams(const struct stream *streams, size_t count,
                     const struct analysis_request *request, struct summary *summary,
                     struct error *error);
