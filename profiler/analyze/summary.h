/* The analyzer's whole answer. Every report shows this, so they cannot disagree.
 * Text in it may hold the job's raw bytes. */
#pragma once

#include "base/memory.h"
#include "store/run_file.h"

enum cause {
    CAUSE_STORAGE_READ,
    CAUSE_STORAGE_METADATA,
    CAUSE_NETWORK,
    CAUSE_PREPROCESS,
    CAUSE_CPU_STARVED,
    CAUSE_LOADER_STARTUP,
    CAUSE_LOADER_OTHER,
    CAUSE_STORAGE_WRITE,
    CAUSE_GPU_QUEUE,
    CAUSE_OTHER_GPU,
    CAUSE_HOST_CPU,
    CAUSE_HOST_WAIT,
    CAUSE_OTHER_RANK,
    CAUSE_UNKNOWN,
    CAUSES,
};

extern const struct cause_info {
    const char *id;
    bool is_input;
    const char *label;
    const char *phrase; /* completes "54 points of that were ..." */
} causes[CAUSES];

struct interval {
    int64_t start;
    int64_t end;
    int64_t idle_causes[CAUSES];
};

struct device_time {
    int64_t span;
    int64_t busy;
    int64_t idle;
    int64_t copy_only;
    int64_t collective_only;
    int64_t idle_causes[CAUSES];
};

struct device_summary {
    bool is_gpu;
    int64_t index;
    char *name;
    struct device_time time;
    ARRAY(struct interval) intervals;
};

struct latency {
    int64_t count;
    int64_t mean, median, p99; /* NOT_MEASURED without a count */
};

/* A folder of files that belong together, within the window. */
struct place_summary {
    char *path;
    char *mount_point;
    char *storage; /* in words, such as "hard disk" or "NFS" */
    int64_t reads;
    int64_t bytes_read;
    int64_t device_bytes;
    int64_t stall;       /* of all threads, whether or not anyone waited for them */
    int64_t idle_caused; /* of the devices */
    struct latency calls;
    struct latency requests; /* io_uring and libaio: from submission to completion */
    double mean_depth;       /* requests in flight when one was submitted */
    int64_t max_depth;
};

struct mount_summary {
    char *point;
    char *type;
    char *source;
    int64_t rotational; /* as the device claims */
    /* The device's own counters in the window, which include other jobs. */
    int64_t busy_percent;
    int64_t disk_bytes_read;
};

struct file_summary {
    char *path;
    int64_t reads;
    int64_t bytes_read;
    int64_t stall;
};

struct finding {
    const char *id;
    char *text;
    char *cure;
};

enum answer {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_CANNOT_TELL
};

struct run_facts {
    char *command; /* quoted for a shell */
    char *host;
    char *label; /* or NULL */
    char *version;
    int64_t launched; /* Unix time */
    int64_t cores;
    int64_t began, ended; /* the recording */
    int64_t wait_status;  /* NOT_MEASURED if the job outlived the recording */
};

struct summary {
    struct run_facts run;
    struct {
        int64_t start, end;
        const char *kind;
        const char *description;
    } window;
    struct {
        const char *bound;
        enum answer input_bound;
        char *answer; /* the first sentence */
        char *detail;
    } verdict;
    ARRAY(struct device_summary) devices;
    struct device_time total;           /* of the devices that did work */
    ARRAY(struct place_summary) places; /* slowest first */
    ARRAY(struct file_summary) files;   /* slowest first */
    ARRAY(struct mount_summary) mounts;
    ARRAY(struct finding) findings;
    struct {
        bool partial;
        int64_t events;
        int64_t dropped_events;
        int64_t unexplained_bytes;
        ARRAY(char *) warnings;
    } coverage;
};

/* Sums stop here, so that a damaged run cannot make them overflow. */
#define AMOUNT_LIMIT (INT64_C(1) << 56)

static inline void add_amount(int64_t *sum, int64_t amount)
{
    *sum = *sum + amount < AMOUNT_LIMIT ? *sum + amount : AMOUNT_LIMIT;
}

int64_t input_time(const struct device_time *time);

/* The causes, largest first. */
void rank_causes(const struct device_time *time, enum cause ranking[CAUSES]);
void summary_free(struct summary *summary);
