/* Takes each thread's events, and gives its recent past as slices: running, waiting for a core, or
 * blocked and on what. Only a bounded stretch of the past is kept. */
#pragma once

#include "analyze/attribute/client_cpu.h"
#include "analyze/attribute/samples.h"
#include "analyze/roles/roles.h"

/* Slices in time order. Those before `first` are dropped. */
struct series {
    ARRAY(struct slice) slices;
    size_t first;
    size_t last_found; /* only a hint for the next search */
};

struct timeline {
    struct series own;     /* from the thread's calls and counters */
    struct series sampled; /* from outside; coarse, and used where `own` has nothing */
    struct samples samples;
    size_t unsettled; /* the newest own slices, whose run-queue wait is not yet taken out */
    int64_t run_queue_left;
    int64_t cpu_left;
    struct slice call; /* the latest long call, until its counters arrive */
    int64_t call_bytes;
    int64_t last_wait_end;
    uint32_t last_waker;
    enum span span;
    bool is_remembered;
};

struct process_timelines {
    struct timeline whole;  /* `sampled` only; `cpu` can exceed a slice's length */
    number_list remembered; /* the threads that have slices */
    number_list pool;       /* those of them that are a pool's */
    struct helpers_share {
        int64_t thread, until;
        double share;
    } helpers; /* gap_cause.c's latest figure */
};

/* Gets each own slice once, when its blocked time is final. */
typedef void slice_handler(void *context, int64_t thread, const struct slice *slice);

struct timelines {
    const struct survey *survey;
    const struct roles *roles;
    struct timeline *threads;
    struct process_timelines *processes;
    ARRAY(int64_t) remembered; /* processes */
    int64_t unexplained_from;  /* slices well before this may be dropped */
    struct client_cpu client_cpu;
    slice_handler *settled;
    void *context;
    bool keeps_order; /* a producer's brief calls are not merged */
};

void timelines_init(struct timelines *timelines, const struct roles *roles, slice_handler *settled,
                    void *context);

void timelines_add(struct timelines *timelines, const struct event *event, struct target target);

/* What ended before then is too long ago to explain anything. */
int64_t timelines_horizon(const struct timelines *timelines);

/* Frees the slices of such threads. */
void timelines_forget_ended(struct timelines *timelines);
void timelines_settle_all(struct timelines *timelines);
void timelines_free(struct timelines *timelines);

/* The part of a slice that lies in some range, with its times scaled to match. */
struct piece {
    const struct slice *slice;
    struct range time;
    double cpu, storage_cpu, runnable, blocked;
};

/* Takes the first piece off `range`. Returns false when nothing is left. */
bool timeline_next(const struct timeline *timeline, struct range *range, struct piece *piece);

/* NULL if the series is empty. */
const struct slice *series_newest(const struct series *series);

/* CPU time in `range`, as sampled from outside. */
double timeline_sampled_cpu(const struct timeline *timeline, struct range range);
