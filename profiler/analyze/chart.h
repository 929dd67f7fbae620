/* What the page's timeline shows, in a size that does not grow with the run. */
#pragma once

#include "analyze/beats.h"
#include "analyze/gaps.h"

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

struct lane {
    enum lane_kind {
        LANE_COARSE, /* a device that is known by its intervals only */
        LANE_DEVICE,
        LANE_TRAINER,
        LANE_WORKER
    } kind;
    char *title;
    size_t device;            /* as in a booking, for a LANE_DEVICE; else SIZE_MAX */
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
    char *title;
    ARRAY(struct chart_point) points;
};

struct chart {
    struct range window;
    int64_t shift; /* from the times here to the summary's */
    ARRAY(struct lane) lanes;
    double bytes[CHART_BUCKETS];       /* of data that were read */
    ARRAY(struct chart_series) cards;  /* NVML's utilisation */
    struct chart_series steps;         /* over the whole run; a point can be of several */
    ARRAY(struct gap_summary) longest; /* by their times, once finished */
    int64_t gap_count, threads_left_out;
    /* While it is being drawn. */
    const struct survey *survey;
    int *thread_lanes; /* plus one; 0 if not yet chosen, and negative if there is none */
    size_t span_count;
    int64_t shortest_kept;
};

struct chart *chart_new(const struct survey *survey, struct range window);
void chart_add_booking(struct chart *chart, const struct booking *booking);
void chart_add_slice(struct chart *chart, int64_t thread, const struct slice *slice,
                     bool awaits_loader);
void chart_add_event(struct chart *chart, const struct event *event, struct target target);
struct gap_handler chart_gap_handler(struct chart *chart);
void chart_finish(struct chart *chart, const struct beats *beats, const struct summary *summary);

/* The intervals are in the summary's times. Takes over the title. */
void chart_add_coarse_lane(struct chart *chart, char *title, const struct device_summary *device);
void chart_free(struct chart *chart);

static inline int64_t chart_bucket_length(const struct chart *chart)
{
    return range_length(chart->window) / CHART_BUCKETS + 1;
}
