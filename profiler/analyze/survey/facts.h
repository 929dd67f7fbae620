/* What the survey finds out: what the run consists of, who read what, and who waited for whom.
 * Later stages only read it. */
#pragma once

#include "analyze/survey/connections.h"
#include "analyze/survey/metric.h"
#include "analyze/survey/places.h"
#include "model/ranges.h"
#include "model/summary.h"

#include "analyze/survey/call_tree.h"
#include "base/table.h"
#include "base/units.h"

#include <stdio.h>

/* Reads and mappings of files that are not software. */
struct data_use {
    int64_t reads;
    int64_t bytes;
    int64_t last_read;
    bool mapped;
};

static inline void data_use_add(struct data_use *use, int64_t reads, int64_t bytes, int64_t time)
{
    add_amount(&use->reads, reads);
    add_amount(&use->bytes, bytes);
    use->last_read = time > use->last_read ? time : use->last_read;
}

/* A thread's samples. All but the counts are as of the present point of the pass. */
struct thread_stacks {
    int64_t samples, with_lock, in_loader;
    uint32_t last_node;
    int64_t last_sample;
    int64_t read_end, write_end, sync_end, launch_end;
};

struct early_calls {
    ARRAY(struct early_call {
        int64_t thread;
        struct range time;
        bool synchronizes;
    })
    list;
    size_t taken;
};

struct thread_facts {
    int64_t process;
    int64_t tid;
    struct range life; /* first to last sign of work; end 0 if there was none */
    struct range longest_quiet;
    int64_t own_cpu, sampled_cpu;
    struct data_use data;
    bool downloads; /* some of those reads are from a server */
    int64_t launches;
    int64_t records, summed_calls, counter_readings; /* that the shim made */
    struct thread_stacks stacks;
    int64_t marked_batches;
    enum span span; /* at the present point of the pass */
};

/* A stretch in which a process's GPU work was not traced. */
struct gpu_pause {
    struct range time;
    int64_t asked_at; /* launches were not traced from then on, though queued work still was */
    bool is_baseline; /* nothing had been traced before it */
};

struct process_facts {
    int64_t pid;
    int64_t parent;
    int64_t parent_pid;
    char *name;
    int64_t main_thread;
    ARRAY(int64_t) threads;
    struct range life;
    int64_t cpu;
    struct data_use data;
    int64_t bytes_written;
    int64_t bytes_sent, bytes_received, bytes_downloaded; /* over TCP; the last from servers */
    int64_t heaviest_bytes; /* the most that any process read, of those alive at its midpoint */
    bool is_reader;
    bool is_marked_worker;
    bool is_python;
    int64_t model_samples, loader_samples; /* of its stacks */
    enum stacks_status stacks_status;
    int64_t ready_at; /* when it had started and turned to the data, or 0 */
    bool has_handed_over;
    int64_t marked_batches;
    struct loader *last_loader; /* at the present point of the pass */
    enum framework framework;
    int64_t data_mappings; /* at the present point of the pass */
    bool used_gpu;
    bool gpu_unfinished;
    bool gpu_was_stopped; /* by another profiler, or an error */
    int64_t gpu_flushed_at;
    int64_t gpu_complete_until; /* CUPTI holds some records back */
    ARRAY(struct gpu_pause) gpu_pauses;
    bool ends_between_bursts;
    /* At the present point of the pass. */
    int64_t gpu_paused_at, gpu_resumed_at, gpu_called_at, gpu_work_end, gpu_correlation;
    int64_t gpu_works;
    struct rank_label {
        int64_t rank, ranks, launcher;
    } rank_label; /* with no ranks if it is none */
};

/* The waits of one thread that one other ended, through one queue. */
struct link {
    struct link_key {
        int64_t waiter, waker, queue;
    } key;
    int64_t count;
    int64_t waited;
    int64_t waited_in_rhythm; /* each wait capped, so that one through start-up decides nothing */
    int64_t waited_in_marks;  /* the same */
    int64_t bytes;
    uint32_t node;               /* where the waiter was last sampled in one of them, or 0 */
    int64_t first_cpu, last_cpu; /* the waiter's, at the first and last of them */
};

/* What one process of the job heard from another over TCP, other than data. */
struct conversation {
    int64_t caller, listener;
    int64_t messages;
};

struct disk_sample {
    struct range time;
    int64_t busy;
    int64_t bytes_read;
};

struct server_sample {
    struct range time;
    struct server_calls calls;
};

struct mount_facts {
    char *type;
    const char *source;
    const char *point;
    enum mount_medium medium;
    bool holds_data;
    char *options;
    ARRAY(struct disk_sample) samples;
    ARRAY(struct server_sample) server_samples[CALL_KINDS];
};

/* Programs that the shim could not see into, for one reason. */
struct blind_programs {
    int64_t count;
    ARRAY(char *) names; /* the first few */
};

/* A GPU as one process numbers it. */
struct gpu_binding {
    int64_t main_thread;
    int64_t ordinal;
    int64_t uuid[2];
    char *name; /* NULL if CUPTI did not describe it */
    struct range active;
    int64_t works, collectives;
    size_t device; /* in `survey.gpus` */
};

struct gpu_facts {
    int64_t index;
    const struct gpu_binding *first_binding, *busiest_binding;
    struct range active;
};

/* The driver's readings of one GPU over some time. The doubles are sums of figure times
 * nanoseconds. */
struct card_sample {
    struct range time;
    int64_t readings;
    double measured, busy; /* the time for which there is a utilisation, and the busy part of it */
    double watts, clock;
    double throttled[THROTTLES];
    int64_t memory, celsius, own_processes, other_processes; /* the highest */
};

struct card_facts {
    char *name; /* NULL if there is no such GPU */
    int64_t uuid[2];
    int64_t memory;
    struct card_sample first; /* from before the job could use it */
    ARRAY(struct card_sample) samples;
    int64_t readings_per_sample; /* grows, to bound memory */
};

/* The launches of one kernel, on the first GPU that ran it. */
struct kernel_facts {
    bool is_collective;
    bool is_decoder; /* it belongs to a data library */
    int64_t ordinal;
    int64_t count;
    struct range active;
};

struct surveyed_file {
    struct folder *folder; /* NULL for software */
    struct peer *peer;     /* if it is a TCP peer */
    int64_t mount;
};

struct survey {
    struct run_facts run;

    struct metric_values metric;
    bool began, delayed, ended;
    struct rank_label own_label; /* what iopf itself was told; it names no launcher */
    struct rank_label innermost; /* the lowest rank that the innermost launcher gave */
    bool is_under_mpi;           /* whichever launcher named the rank */
    bool launches_ranks;         /* the job's first process is not yet in one */
    bool lacks_start;            /* earlier events were let go */
    ARRAY(struct event) totals;
    bool no_switch_counts;
    int64_t unfinished_requests;
    int64_t events;
    int64_t dropped_events;
    int64_t unnamed_reads;
    int64_t bytes_seen;
    int64_t kernel_bytes_read, kernel_device_bytes; /* or NOT_MEASURED */
    struct blind_programs blind[BLIND_SPOTS];
    bool damaged;
    char *gpu_failure;
    int64_t gpu_kernels, gpu_other_works; /* that CUPTI timed */
    bool gpu_trace_is_empty;              /* CUPTI ran to the end, and timed no kernel */
    int64_t gpu_cut_off_at;               /* where the last GPU work begins to go missing, or 0 */
    ARRAY(struct thread_facts) threads;   /* by number, like the next four; 0 is a blank */
    ARRAY(struct process_facts) processes;
    ARRAY(struct mount_facts) mounts;
    ARRAY(struct surveyed_file) files;
    ARRAY(struct kernel_facts) kernels;
    ARRAY(struct gpu_binding) gpu_bindings;
    ARRAY(struct gpu_facts) gpus; /* those that did work */
    range_list losses;
    ARRAY(struct card_facts) cards; /* by the driver's numbers */
    struct table links_by_key;      /* during the pass */
    ARRAY(struct link) links;
    struct table peers, receipts;
    struct connections connections;
    ARRAY(struct conversation) conversations;
    bool has_servers; /* some peer supplies data */
    struct table loaders;
    ARRAY(struct disk_sample) swap_ins; /* only the times with any; in pages */
    int64_t cache_room;                 /* the least in the run, or NOT_MEASURED */
    struct places places;
    struct call_tree call_tree;
    struct early_calls early_calls;
};

static inline const struct thread_facts *thread_facts(const struct survey *survey, int64_t thread)
{
    return &survey->threads.items[thread];
}

static inline const struct process_facts *process_of_thread(const struct survey *survey,
                                                            int64_t thread)
{
    return &survey->processes.items[thread_facts(survey, thread)->process];
}

/* The one whose bursts of tracing count for that GPU. */
static inline const struct process_facts *process_of_gpu(const struct survey *survey,
                                                         const struct gpu_facts *gpu)
{
    return process_of_thread(survey, gpu->busiest_binding->main_thread);
}

/* The first two again, for the survey to fill in. */
static inline struct thread_facts *survey_thread(struct survey *survey, int64_t thread)
{
    return &survey->threads.items[thread];
}

static inline struct process_facts *survey_process_of(struct survey *survey, int64_t thread)
{
    return &survey->processes.items[thread_facts(survey, thread)->process];
}

static inline bool is_in_rank(const struct survey *survey, const struct process_facts *process)
{
    return process->rank_label.ranks == survey->innermost.ranks &&
           process->rank_label.launcher == survey->innermost.launcher;
}

static inline bool has_untraced_gpu(const struct survey *survey)
{
    return survey->gpu_failure || survey->gpu_trace_is_empty;
}

/* Such as a decoder or curl, which a worker starts for a sample or a shard. */
static inline bool is_program_of_worker(const struct survey *survey, int64_t thread)
{
    return survey->processes.items[process_of_thread(survey, thread)->parent].is_marked_worker;
}

/* Whether the work of that thread's process waits on its main thread, with the others helping. */
static inline bool is_led_by_main_thread(const struct survey *survey, int64_t thread)
{
    const struct process_facts *process = process_of_thread(survey, thread);
    const struct thread_facts *main = thread_facts(survey, process->main_thread);
    return range_length(main->life) - range_length(main->longest_quiet) >
           range_length(process->life) / 100 * (100 - PARKED_PERCENT);
}

static inline struct thread_identity identity_of(const struct survey *survey, int64_t thread)
{
    const struct process_facts *process = process_of_thread(survey, thread);
    struct thread_identity identity = {0};
    if (thread) {
        identity =
            (struct thread_identity){.pid = process->pid, .tid = thread_facts(survey, thread)->tid};
        snprintf(identity.name, sizeof identity.name, "%s", process->name ? process->name : "");
    }
    return identity;
}

#define FOR_EACH_LINK(item, survey) ARRAY_FOR_EACH (item, (survey)->links)
