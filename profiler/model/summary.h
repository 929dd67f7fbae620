/* The analyzer's whole answer, as data. Every report is worded from this, so they cannot disagree.
 * Times are nanoseconds. Names and paths may hold the job's raw bytes. */
#pragma once

#include "base/memory.h"
#include "model/cause.h"
#include "model/code.h"
#include "model/coverage.h"
#include "model/device.h"
#include "model/loader.h"
#include "model/phases.h"
#include "model/place.h"
#include "model/prediction.h"
#include "model/ranges.h"
#include "model/run_facts.h"
#include "model/tracing.h"
#include "model/verdict.h"
#include "store/event.h"
#include "store/run_file.h"

struct rank_summary {
    int64_t rank;
    char *host;
    int64_t recording;
    number_list processes;   /* by their numbers in that recording */
    struct device_time time; /* of its devices together */
    bool is_straggler;
    bool is_out_of_step; /* it does not keep pace with the first rank */
    bool clock_is_unchecked;
    int64_t shift;        /* from its times to the run's */
    int64_t clock_offset; /* how far its host's clock is ahead of the first rank's */
    int64_t clock_error;  /* NOT_MEASURED if nothing checked the clocks */
};

/* The job's own figure. */
struct metric_summary {
    int64_t count; /* of the values that the median is of */
    double median;
    double error;         /* its standard error, as a share of it; or 0 */
    bool is_of_whole_run; /* since none was printed in the window */
};

/* The job's reads, played again on some storage by `iopf predict --on`. */
struct replay_summary {
    const char *folder; /* NULL if there was none */
    bool on_scratch_files, on_ring, is_direct, needs_read_ahead;
    int64_t readers;
    int64_t data_bytes; /* that it read from */
    bool repeats;       /* it went through them more than once */
    /* With every reader going flat out. */
    double reads_per_second, bytes_per_second;
    struct latency latency;
    double headroom; /* the rate with twice the readers, over that one */
};

/* Storage that is only imagined. */
struct assumed_storage {
    const char *name; /* NULL if there is none */
    int64_t latency;
    double bytes_per_second;
    int64_t lanes; /* requests that it serves at once */
};

/* One rank's own figures, over the part of the window that is kept event by event. Predictions and
 * findings rest on these. The summary's other figures add the other ranks, and what --max-size has
 * folded. */
struct detail {
    int64_t span;
    struct device_time time; /* of its devices together */
    size_t devices;
    enum answer input_bound;
    struct uncertainty uncertainty;
    int64_t dropped_events;
    struct device_losses losses;
    struct loader_usage loader;
    bool knows_cold_time;
    double cold_time; /* that the trainer lost by running slowly after its waits */
    enum framework framework;
    struct thread_identity trainer, busiest_worker;
    struct thread_identity logger;          /* the thread behind PART_LOGGER */
    int64_t programs_started;               /* by the loader's workers, and ended again */
    struct thread_identity started_program; /* the one of those with most CPU time */
    char *logger_program;                   /* its program's whole name; NULL for a server */
    struct prediction prediction;
};

/* What holds a job with ranks up. */
struct rank_verdict {
    size_t slowest;         /* an index into the summary's ranks */
    enum cause cause;       /* of its delay, or CAUSES if it computes for longer */
    double waiting_percent; /* of the other ranks' time */
    number_list absent;
    bool sets_pace;   /* the slowest rank waits for no other, so the absent ones are no slower */
    bool needs_merge; /* they may be, and are in other run files */
};

struct chart;

struct summary {
    struct run_facts run;
    struct window_summary window;
    struct verdict verdict;
    device_list devices;
    /* Of the devices that did work. Time lost to a straggler counts under that one's cause, and
     * what tracing cost is taken out. */
    struct device_time total;
    /* Empty unless the job has ranks. All but the devices and coverage is then of `run.rank`. */
    ARRAY(struct rank_summary) ranks;
    struct rank_verdict rank_verdict;
    worker_list workers; /* the busiest first */
    struct chart *chart; /* or NULL */
    place_list places;   /* slowest first */
    file_list files;     /* slowest first */
    mount_list mounts;
    card_list cards;
    struct phases phases;
    struct code_summary code;
    struct data_set_summary data_set;
    struct metric_summary metric;
    struct replay_summary replay;
    struct assumed_storage assumed;
    struct prediction prediction;
    struct throughput throughput;
    struct detail detail;
    struct tracing_summary tracing;
    struct coverage coverage;
};

/* The window's length without any part that is folded, which the places and steps do not cover. */
int64_t window_span(const struct summary *summary);

/* The job's cores, less what other programs took. A job that hardly runs still gets its turn on
 * one. */
double free_cores(const struct summary *summary);

/* The place that cost most time, among those that are not mostly written to; or NULL. */
const struct place_summary *worst_place(const struct summary *summary);
const struct place_summary *worst_place_among(const struct summary *summary, bool servers);

/* Of the waits for a server. The share is from 0 to 1. */
enum request_phase longest_phase(const struct place_summary *server);
double phase_share(const struct place_summary *server, enum request_phase phase);

/* The same among those that are written to. */
const struct place_summary *written_place(const struct summary *summary);

/* The place that explains nearly all of that time of that cause, or NULL. */
const struct place_summary *place_behind(const struct summary *summary, enum cause cause,
                                         int64_t time);

/* The rank that holds the job up, or NULL. */
const struct rank_summary *straggler_of(const struct summary *summary);

/* Whether overlapping calls there take markedly longer than lone ones. */
bool is_saturated(const struct place_summary *place);

void summary_free(struct summary *summary);
