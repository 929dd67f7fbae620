/* From a run's events to its summary, in three passes of bounded memory: who is who (survey), which
 * part to judge (window), and why each device was idle there. */
#pragma once

#include "analyze/script.h"
#include "analyze/storage.h"
#include "analyze/window.h"

struct analysis_request {
    struct window_request window;
    size_t top_files;
    file_totals_handler *file_totals; /* or NULL */
    void *context;
    struct script *script; /* gets the window's calls on data; or NULL */
};

/* Free the summary only if this succeeds. */
bool analyze(struct run *run, const struct analysis_request *request, struct summary *summary,
             struct error *error);
