/* All that the attribution pass learned, and the steps that draw conclusions from it. */
#pragma once

#include "analyze/devices.h"
#include "analyze/pipeline.h"
#include "analyze/verdict.h"

struct evidence {
    const struct survey *survey;
    const struct beats *beats;
    const struct window *window;
    int64_t trainer;
    struct device_losses losses;
    struct pipeline pipeline;
    struct doubts doubts;
    bool was_cached_from_start; /* the data set, over the whole run */
};

/* Whether the trainer marks its loading in the window. */
bool doubts_loading_is_marked(const struct evidence *evidence);

/* `work_in_window` is by thread, and `linked` is what roles_assign() returned. */
struct doubts doubts_find(const struct evidence *evidence, const double *work_in_window,
                          bool linked);

/* In this order. Each needs the verdict, and what the ones before it set. */
void phases_describe(struct summary *summary, const struct evidence *evidence);
void outlook_describe(struct summary *summary, const struct evidence *evidence);
void loads_predict(struct summary *summary, const struct evidence *evidence);
void findings_add(struct summary *summary, const struct evidence *evidence);

/* Without any part of which only totals are left, since the places and steps do not cover that. */
static inline int64_t window_span(const struct summary *summary)
{
    int64_t start = summary->window.start, folded_until = summary->run.folded_until;
    return summary->window.end - (folded_until > start ? folded_until : start);
}

/* Of the devices' time. */
double cause_percent(const struct summary *summary, enum cause cause);

/* The place that cost most time, or NULL. */
const struct place_summary *worst_place(const struct summary *summary);

/* Whether overlapping calls there take markedly longer than lone ones. */
bool is_saturated(const struct place_summary *place);

/* As affinity and quota allow. */
double usable_cores(const struct run_facts *run);
