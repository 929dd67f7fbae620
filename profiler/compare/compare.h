/* Runs side by side: how much faster each group is than the first, and what explains it. */
#pragma once

#include "analyze/summary.h"

/* The first that every run has is taken. */
enum measure {
    MEASURE_METRIC,
    MEASURE_STEPS,
    MEASURE_BYTES, /* of data, read each second */
    MEASURE_NONE,
};

struct compared_run {
    const char *path;
    struct summary summary;
};

/* The runs with one label, on one number of GPUs. */
struct group {
    char *label; /* a run's path, if it has none */
    char *title; /* tells groups with one label apart */
    int64_t gpus;
    ARRAY(const struct compared_run *) runs;
    const struct summary *typical; /* the run of median throughput */
    double throughput;
    double variance, freedom;  /* of its logarithm */
    double speedup, low, high; /* 0 without a measure */
    struct device_time time;   /* a mean in which each run weighs the same */
    double blocked;            /* all threads' time blocked on data, as a share of the window */
    const struct place_summary *place; /* the typical run's main data folder, or NULL */
    int64_t cached_percent;            /* of the bytes read; or NOT_MEASURED */
    const char *explained_by;          /* NULL for the baseline */
    double storage_share;              /* of the difference */
    char *difference;
};

struct comparison {
    enum measure measure;
    ARRAY(struct group) groups; /* the baseline first */
    char *headline;
    char *method;
    ARRAY(char *) warnings;
};

/* The runs must outlive the result. */
struct comparison compare_runs(const struct compared_run *runs, size_t count);
void comparison_free(struct comparison *comparison);

/* Between its files. */
void compare_explain(struct group *group, const struct group *baseline);
void compare_warn(struct comparison *comparison);

/* Whether it counts as part of the data set. */
static inline bool holds_data(const struct place_summary *place)
{
    return place->access.bytes_written <= place->bytes_read;
}

static inline bool has_reliable_steps(const struct summary *summary)
{
    return summary->phases.step_time > 0 && summary->phases.step_source != STEPS_FROM_HAND_OFFS;
}

double data_bytes_read(const struct summary *summary);
