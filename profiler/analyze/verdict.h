/* From the devices' times to the answer and the caveats. */
#pragma once

#include "analyze/survey.h"

/* A loss matters from this share of the window. */
enum {
    SIGNIFICANT_PERCENT = 10
};

/* Ways in which input could be hiding in time that looks like something else. */
struct doubts {
    bool no_data_set;
    bool loading_is_marked; /* so the last two leave only its cause in doubt */
    bool trainer_reads;     /* so its CPU time may be decoding */
    bool trainer_maps;      /* the same, and its reads make no calls */
    bool unlinked_reader;   /* one is saturated, and nobody was seen to wait for it */
    bool absent_ranks;      /* they may be the slow ones */
    bool unseen_reads;      /* no loader is linked, and one could be where the shim is blind */
};

/* Sets `total` and `verdict`, from `devices` and `places`. */
void verdict_reach(struct summary *summary, struct doubts doubts);

/* The same in two steps. The first returns how many devices it summed. */
int verdict_sum_devices(struct summary *summary);
void verdict_judge(struct summary *summary, int working_devices, struct doubts doubts);

/* Where the time of that cause went, as " from /data (NFS)"; or empty. */
char *verdict_place_phrase(const struct summary *summary, enum cause cause, int64_t time);

/* Compares the records with the kernel's counts. Returns whether the shim may have missed a whole
 * loader. */
bool coverage_reconcile(struct summary *summary, const struct survey *survey,
                        int64_t device_bytes_explained);
void coverage_describe(struct summary *summary, const struct survey *survey, struct doubts doubts);

/* Says where --cold or --metric did not do what was meant. */
void coverage_describe_options(struct summary *summary, bool was_cached_from_start);
