/* What each thread was doing lately: running, waiting for a core, or blocked and on what.
 * Only a bounded stretch of the past is kept. */
#pragma once

#include "analyze/survey.h"

/* What a slice's blocked time, if any, was spent on. */
enum blocked_on {
    BLOCKED_ON_NOTHING,
    BLOCKED_ON_READ,
    BLOCKED_ON_METADATA,
    BLOCKED_ON_WRITE,
    BLOCKED_ON_SOFTWARE, /* any call on a file that is not data */
    BLOCKED_ON_WAKER,
    BLOCKED_ON_TIMEOUT,
    BLOCKED_ON_SLEEP,
    BLOCKED_ON_GIL,
    BLOCKED_ON_OUTPUT,
    BLOCKED_ON_NETWORK,
    BLOCKED_ON_FAULT,      /* outside any known call, with page faults in no known data */
    BLOCKED_OUTSIDE_CALLS, /* the same without them, as in libgomp's inline futexes */
    BLOCKED_UNSEEN,        /* known from outside only, or not at all */
};

/* What a call was on, or a page fault in. */
struct target {
    uint32_t file;  /* 0 if not known */
    uint32_t place; /* 0 if it is not data */
    bool is_network : 1;
    bool is_output : 1;
    bool is_memory : 1; /* on tmpfs, which is not storage */
    bool is_swap : 1;   /* the faults may have brought in swapped pages */
};

/* A long call's counters are stamped with its end, give or take the order of records. */
#define SAME_MOMENT_NS INT64_C(2000)

struct slice {
    struct range time;
    int64_t cpu;
    int64_t storage_cpu; /* the part of `cpu` that a cached file would not have cost */
    int64_t runnable;
    int64_t since_woken; /* or -1 */
    uint32_t switches;
    uint32_t waits; /* the voluntary ones */
    uint32_t file;
    uint32_t place;
    uint32_t waker; /* for the GIL, that of the wait for which the thread gave it up, or 0 */
    uint32_t queue;
    uint8_t blocked_on;
    uint8_t span; /* an enum span */
    bool is_fault;
    bool copies_data; /* a read of data that did not block */
};

static inline int64_t slice_blocked(const struct slice *slice)
{
    return range_length(slice->time) - slice->cpu - slice->runnable;
}

/* Slices in time order. Those before `first` are dropped. */
struct series {
    ARRAY(struct slice) slices;
    size_t first;
    size_t last_found; /* only a hint for the next search */
};

struct timeline {
    struct series own;     /* from the thread's calls and counters */
    struct series sampled; /* from outside; coarse, and used where `own` has nothing */
    size_t unsettled;      /* the newest own slices, whose run-queue wait is not yet taken out */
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
    struct timeline whole;     /* `sampled` only; `cpu` can exceed a slice's length */
    ARRAY(int64_t) remembered; /* the threads that have slices */
};

/* Gets each own slice once, when its blocked time is final. */
typedef void slice_handler(void *context, int64_t thread, const struct slice *slice);

struct timelines {
    const struct survey *survey;
    struct timeline *threads;
    struct process_timelines *processes;
    ARRAY(int64_t) remembered; /* processes */
    int64_t unexplained_from;  /* slices well before this may be dropped */
    slice_handler *settled;
    void *context;
    bool keeps_order; /* a feeder's brief calls are not merged */
};

void timelines_init(struct timelines *timelines, const struct survey *survey,
                    slice_handler *settled, void *context);

void timelines_add(struct timelines *timelines, const struct event *event, struct target target);

/* Whether something that ended then is too long ago to explain anything. */
bool timelines_is_past(const struct timelines *timelines, int64_t end);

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
