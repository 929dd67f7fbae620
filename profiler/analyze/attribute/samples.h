/* One thread's recent stack samples, each with what the thread was doing then. Takes a piece of the
 * thread's time, and gives the parts of a step that it went to. */
#pragma once

#include "analyze/code/code_map.h"
#include "model/slice.h"

struct sample {
    int64_t time;
    uint32_t node;
    uint8_t blocked_on;   /* BLOCKED_ON_NOTHING if it was running */
    uint8_t weight;       /* the samples that it stands for */
    bool is_brief;        /* in a wait that could have fallen between two samples */
    bool is_off_cpu;      /* it counts as running, but was mostly blocked outside any known call */
    bool is_marked;       /* within a loader's marks */
    bool awaits_producer; /* such a wait needs no sample, and is no sign of what others are for */
    bool awaits_download; /* that another thread makes */
    bool in_gpu_call;     /* or between two in a row, which is no sign of what runs around them */
    bool in_collector;
};

struct samples {
    ARRAY(struct sample) list;
    range_list gpu_calls; /* those in a row are one */
};

/* What lies well before `keep_from` may be dropped. A call comes before the samples within it. */
void samples_add(struct samples *samples, struct sample sample, int64_t keep_from);
void samples_add_gpu_call(struct samples *samples, struct range call, int64_t keep_from);
void samples_free(struct samples *samples);

/* The first sample at or after `time`, or the end of the list. */
struct sample *samples_from(const struct samples *samples, int64_t time);

#define FOR_EACH_SAMPLE(sample, samples, range)                                                    \
    for (struct sample *sample = samples_from(samples, (range).start);                             \
         sample && sample < (samples)->list.items + (samples)->list.count &&                       \
         sample->time < (range).end;                                                               \
         sample++)

/* Tells the samples within a slice what the thread was doing. */
void samples_label(struct samples *samples, const struct slice *slice, bool awaits_producer);

/* From 0 to 1. */
struct code_shares {
    double input, undecided;
    double presumed; /* some of the input; see node_part */
};

/* `range` lies within `slice`, which has no marks. */
struct code_shares samples_divide(const struct samples *samples, const struct code_map *code,
                                  const struct slice *slice, struct range range);
