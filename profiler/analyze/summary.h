/* The analyzer's whole answer. Every report shows this, so they cannot disagree.
 * Text in it may hold the job's raw bytes. */
#pragma once

#include "base/memory.h"
#include "predict/what_if.h"
#include "store/run_file.h"

/* Totals are stored under these numbers: never renumber. */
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
    OWN_CAUSES = CAUSE_STORAGE_WRITE + 1, /* the first ones, which no other rank can be behind */
};

extern const struct cause_info {
    const char *id;
    bool is_input;
    const char *label;
    const char *phrase; /* completes "54 points of that were ..." */
    const char *explanation;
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
    bool is_sampled; /* its busy time is NVML's estimate */
    int64_t index;
    char *name;
    struct device_time time;
    ARRAY(struct interval) intervals;
    int64_t rank; /* or NOT_MEASURED */
};

/* A thread of the job. */
struct party {
    int64_t pid, tid; /* 0 if there is none */
    char name[32];    /* its program's */
};

/* One of the loader's workers. The shares are of the window, from 0 to 1. */
struct worker_summary {
    struct party party;
    double cpu, storage, elsewhere, runnable;
};

struct rank_summary {
    int64_t rank;
    char *host;
    int64_t recording;
    struct device_time time; /* of its devices together */
    bool is_straggler;
    int64_t shift;        /* from its times to the run's */
    int64_t clock_offset; /* how far its host's clock is ahead of the first rank's */
    int64_t clock_error;  /* NOT_MEASURED if nothing checked the clocks */
};

enum throttle {
    THROTTLE_HEAT,
    THROTTLE_POWER_CAP,
    THROTTLE_HARDWARE, /* the card's own brake, for heat or for its power supply */
    THROTTLES,
};

/* One of the job's GPUs in the window, as NVML saw it. Any figure can be NOT_MEASURED. */
struct card_summary {
    int64_t index; /* as in nvidia-smi */
    char *name;
    int64_t busy_percent;
    int64_t memory_used, memory_total;
    int64_t celsius; /* the highest, like the memory */
    int64_t watts, clock_percent;
    int64_t throttled_percent[THROTTLES];
    bool is_shared; /* with another job */
};

/* Counts by powers of two: bin N holds the values from 2^N. */
enum {
    BINS = 40
};

struct latency {
    int64_t count;
    int64_t mean, median, p99; /* NOT_MEASURED without a count */
};

/* A mount's calls that blocked, by whether another was in flight when they began. Over the whole
 * run. */
struct overlap_effect {
    int64_t lone, lone_time;
    int64_t overlapped, overlapped_time;
};

/* How a place was read. Past 16,384 files or ranges, their counts and sizes are estimates. */
struct access_facts {
    char *pattern;         /* of its files' paths below it, or NULL */
    int64_t files, size;   /* those read or mapped, over the whole run */
    int64_t located_bytes; /* read at known offsets; the next two are parts of it */
    int64_t distinct_bytes;
    int64_t leading_bytes; /* in unbroken runs from a file's start */
    int64_t direct_bytes;
    int64_t bytes_written;
    int64_t blocked_reads, blocked_read_time, blocked_read_bytes;
    int64_t metadata_calls, metadata_time; /* those that blocked */
    int64_t faults;
    struct overlap_effect overlap;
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
    bool is_network;
    struct access_facts access;
    int64_t latency_bins[BINS], size_bins[BINS]; /* of its reads */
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
    char *command; /* follows the cure, or is NULL */
    int64_t gain;  /* the part of the window that the cure would win back */
};

enum answer {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_CANNOT_TELL
};

enum step_source {
    STEPS_NOT_FOUND,
    STEPS_FROM_STEP_MARKS,
    STEPS_FROM_BATCHES,
    STEPS_FROM_KERNELS,
    STEPS_FROM_HAND_OFFS,
    STEP_SOURCES,
};

struct phases {
    int64_t first_step_at;
    enum step_source step_source;
    int64_t steps, step_time; /* in the window; the time is their mean */
    double step_error;        /* the standard error of that mean, as a share of it; or 0 */
    int64_t epoch_batches;    /* as the loader says, or 0 */
    int64_t epochs;           /* begun in the whole run */
    int64_t epochs_in_window;
    ARRAY(int64_t) epoch_starts; /* of the second and later ones */
    int64_t other_bursts;
    /* A first epoch that read from storage, before cached ones. Its end is 0 if there is none. */
    struct cold_epoch {
        int64_t start, end, step_time;
        struct device_time time;
        const char *bound;
        enum answer input_bound;
    } cold_epoch;
    struct step_change {
        int64_t at; /* or 0 */
        int64_t before, after;
        const char *cause; /* or "compute" */
    } change;
};

struct data_set_summary {
    int64_t bytes;
    int64_t cache_room;
    bool is_whole; /* otherwise `bytes` is a lower bound */
    bool is_cached;
    bool bypasses_cache;
    bool exceeds_memory;
    enum answer lasts; /* whether storage will play the same part in later epochs */
    char *outlook;     /* or NULL */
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

struct run_facts {
    char *command; /* quoted for a shell */
    ARRAY(char *) arguments;
    char *metric_pattern, *cold_folder; /* or NULL */
    char *trace;                        /* that it was imported from, or NULL */
    int64_t origin;                     /* the trace's own time at 0 */
    int64_t rank;                       /* or NOT_MEASURED */
    int64_t ranks;                      /* in the whole job, or 0 */
    char *job, *launch;                 /* as the scheduler and the launcher name them, or NULL */
    char *run_pattern;                  /* for the run files of all ranks, or NULL */
    int64_t launched_ns;                /* Unix time, or 0 */
    int64_t folded_until;               /* where --max-size left only totals, or 0 */
    char *host;
    char *label; /* or NULL */
    char *version;
    int64_t launched; /* Unix time */
    int64_t cores, machine_cores;
    int64_t cpu_quota;    /* in thousandths of a core, or 0 */
    int64_t began, ended; /* the recording */
    int64_t wait_status;  /* NOT_MEASURED if the job outlived the recording */
};

struct chart;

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
    /* Of the devices that did work. Time lost to a straggler counts under that one's cause. */
    struct device_time total;
    /* Empty unless the job has ranks. All but the devices and coverage is then of `run.rank`. */
    ARRAY(struct rank_summary) ranks;
    ARRAY(struct worker_summary) workers; /* the busiest first */
    struct chart *chart;                  /* or NULL */
    ARRAY(struct place_summary) places;   /* slowest first */
    ARRAY(struct file_summary) files;     /* slowest first */
    ARRAY(struct mount_summary) mounts;
    ARRAY(struct card_summary) cards;
    struct phases phases;
    struct data_set_summary data_set;
    struct metric_summary metric;
    struct replay_summary replay;
    struct assumed_storage assumed;
    struct loads loads; /* with a span of 0 if they are not known */
    struct what_if what_if[CHANGES];
    ARRAY(struct finding) findings; /* largest gain first */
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

/* Input and writes: what a rank loses through no other's doing. */
int64_t own_loss(const struct device_time *time);
void device_time_add(struct device_time *sum, const struct device_time *more);

/* Of its input and writes, the cause that cost most. */
enum cause own_cause(const struct device_time *time);

/* The causes, largest first. */
void rank_causes(const struct device_time *time, enum cause ranking[CAUSES]);
void run_facts_free(struct run_facts *run);
void summary_free(struct summary *summary);
