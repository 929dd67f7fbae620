/* What the page's timeline shows, in a size that does not grow with the run. */
#pragma once

#include "model/device.h"
#include "model/ranges.h"
#include "store/event.h"

enum {
    GAP_FILES = 3
};

struct gap_summary {
    size_t device;     /* as in an idle span */
    int64_t gpu;       /* its index, or NOT_MEASURED for a trainer that stands in */
    int64_t rank;      /* or NOT_MEASURED */
    int64_t recording; /* in a merged run */
    int64_t shift;     /* from the times here to the run's */
    struct range time;
    enum cause cause;
    double causes[CAUSES];
    struct thread_identity waiter, relay, worker;
    struct gap_file {
        char *path; /* NULL past the last */
        int64_t blocked;
    } files[GAP_FILES];
    bool read_earlier; /* those files were read just before the gap, not in it */
    /* The longest wait for them: a moment within it, its thread, and whether it was no call. */
    int64_t read_at;
    struct thread_identity reader;
    bool read_by_fault;
    /* Where the worker, or else the waiter, mostly was. The function is empty if unknown. */
    struct gap_code {
        char function[96], file[96];
        int64_t line;
        bool is_called; /* the file and line are those of the job's own call to it */
    } code;
};

enum {
    CHART_BUCKETS = 4096,
    CHART_GAPS = 1000,
    CHART_DEVICES = 16,
    CHART_WORKERS = 16,
    CHART_SPANS = 100000, /* in all lanes together */
    CHART_STEPS = 1000,
};

/* What a lane can be in: a cause, or this. Anything else is its background. */
enum {
    STATE_AWAITING_LOADER = CAUSES,
    STATES
};

/* Whose lane it is. The number is a GPU's, a rank's or a thread's, or a slot's if threads share it.
 */
struct lane_name {
    enum lane_owner {
        OWNER_GPU,
        OWNER_RANK,
        OWNER_TRAINER,
        OWNER_WORKER,
        OWNER_RELAY
    } owner;
    int64_t number; /* or NOT_MEASURED */
    bool is_shared;
};

struct lane {
    enum lane_kind {
        LANE_COARSE, /* a device that is known by its intervals only */
        LANE_DEVICE,
        LANE_TRAINER,
        LANE_WORKER
    } kind;
    struct lane_name name;
    size_t device;            /* as in an idle span, for a LANE_DEVICE; else SIZE_MAX */
    float (*buckets)[STATES]; /* nanoseconds */
    bool is_coarse;           /* it has no spans */
    ARRAY(struct lane_span) spans;
    int64_t taken_until; /* workers that never live together share a lane */
};

struct lane_span {
    struct range time;
    int state;
};

struct chart_point {
    int64_t time;
    double value, peak;
};

struct chart_series {
    int64_t gpu; /* as the driver numbers it, in a series of utilisation */
    ARRAY(struct chart_point) points;
};

struct chart {
    struct range window;
    int64_t shift; /* from the times here to the summary's */
    ARRAY(struct lane) lanes;
    double bytes[CHART_BUCKETS];       /* of data that were read */
    ARRAY(struct chart_series) cards;  /* The driver's utilisation */
    struct chart_series steps;         /* over the whole run; a point can be of several */
    ARRAY(struct gap_summary) longest; /* by their times, once finished */
    int64_t gap_count, threads_left_out;
};

/* The result holds until the next lane is added. */
struct lane *chart_add_lane(struct chart *chart, enum lane_kind kind, struct lane_name name);

/* Spreads `time` of that state evenly over the range. */
void chart_fill(const struct chart *chart, struct lane *lane, struct range range, int state,
                double time);

/* The device's intervals are in the summary's times. */
void chart_add_coarse_lane(struct chart *chart, struct lane_name name,
                           const struct device_summary *device);

void gap_free_paths(struct gap_summary *gap);
void chart_free(struct chart *chart);

static inline int64_t chart_bucket_length(const struct chart *chart)
{
    return range_length(chart->window) / CHART_BUCKETS + 1;
}
