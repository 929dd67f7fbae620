#include "collect/recorder.h"

#include "base/units.h"
#include "collect/gpu/card_sampler.h"
#include "collect/host/cores.h"
#include "collect/host/kernel_counts.h"
#include "collect/host/limits.h"
#include "collect/host/ticks.h"
#include "collect/job/secrets.h"
#include "collect/spool/sampler.h"
#include "collect/spool/translate.h"
#include "collect/stacks/stack_sampler.h"

#include <malloc.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define TICK_NS (20 * MILLISECOND)
#define DISK_PERIOD_NS (100 * MILLISECOND)
#define MACHINE_PERIOD_NS (250 * MILLISECOND)
#define FLUSH_PERIOD_NS SECOND
#define SLOWEST_START_NS (60 * SECOND) /* of a program, from its exec to the shim */
#define GPU_FLUSH_TIMEOUT_NS (2 * SECOND)

/* Once the job has filled its cores for this long, the collector takes less of them. */
#define THRIFTY_AFTER_NS (10 * SECOND)

enum {
    THRIFTY_STACKS_ONE_IN = 4,
    KEPT_HEAP_BYTES = 64 << 20
};

struct recorder {
    struct recording_options options;
    struct arena arena;
    struct sink sink;
    struct translator translator;
    struct drain *drain;
    struct limits limits;
    struct core_meter cores;
    struct card_sampler cards;
    struct stack_sampler *stacks;
    uint32_t pid_namespace;
    uint64_t lost;
    uint64_t loss_checked_at;
    uint64_t sampled_at;
    uint64_t disks_sampled_at;
    uint64_t flushed_at;
    uint64_t hurried_at; /* when the spool last filled quickly */
    struct kernel_counts counted_at_start;
    enum spool_phase phase;
    uint64_t scribbles;
    struct tick_reading first_tick;
    uint64_t tick_scale;
};

static void add_note(struct recorder *recorder, enum note_key key, int64_t value, const char *text)
{
    uint64_t now = monotonic_now();
    struct event event = sink_event(&recorder->sink, EVENT_NOTE, now, now);
    event.note.key = key;
    event.note.value = value;
    event.text = text;
    part_add(recorder->sink.writer, SOURCE_SAMPLER, &event);
}

/* NULL if none is set. */
static const char *first_variable(const char *const *names)
{
    const char *value = NULL;
    for (; *names && !(value && *value); names++)
        value = getenv(*names);
    return value && *value ? value : NULL;
}

static void describe_launch(struct recorder *recorder)
{
    static const char *const jobs[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID", NULL};
    static const char *const launches[] = {"TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE",
                                           "OMPI_MCA_ess_base_jobid", "SLURM_STEP_ID", NULL};
    const char *job = first_variable(jobs), *launch = first_variable(launches);
    struct rank rank = rank_from_environment();
    bool gave_rank =
        rank.ranks > 1 && (rank.launcher == LAUNCHER_SLURM || launch != getenv("SLURM_STEP_ID"));
    if (first_variable((const char *[]){"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", NULL}))
        add_note(recorder, NOTE_UNDER_MPI, 0, NULL);
    if (job)
        add_note(recorder, NOTE_JOB, 0, job);
    if (launch)
        add_note(recorder, NOTE_LAUNCH, gave_rank, launch);
    if (rank.ranks > 1) {
        add_note(recorder, NOTE_RANK, rank.rank, NULL);
        add_note(recorder, NOTE_RANKS, rank.ranks, NULL);
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    add_note(recorder, NOTE_LAUNCHED, now.tv_sec, NULL);
    add_note(recorder, NOTE_LAUNCHED_NS,
             now.tv_sec * SECOND + now.tv_nsec - sink_time(&recorder->sink, monotonic_now()), NULL);
}

static void describe_run(struct recorder *recorder)
{
    char *const *words = recorder->options.command;
    for (size_t index = 0; words[index]; index++) {
        char *masked = secrets_mask(index ? words[index - 1] : NULL, words[index]);
        add_note(recorder, NOTE_ARGUMENT, 0, masked);
        free(masked);
    }
    describe_launch(recorder);
    const char *texts[NOTE_KEYS] = {[NOTE_LABEL] = recorder->options.label,
                                    [NOTE_GPU_UNTRACED] = recorder->options.why_gpu_is_untraced,
                                    [NOTE_METRIC] = recorder->options.metric_pattern,
                                    [NOTE_RUN_PATTERN] = recorder->options.run_pattern,
                                    [NOTE_COLD] = recorder->options.cold_folder};
    for (int key = 0; key < NOTE_KEYS; key++)
        if (texts[key])
            add_note(recorder, key, 0, texts[key]);
    struct utsname system;
    if (uname(&system) == 0)
        add_note(recorder, NOTE_HOST, 0, system.nodename);
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        add_note(recorder, NOTE_CORES, CPU_COUNT(&cores), NULL);
    add_note(recorder, NOTE_MACHINE_CORES, sysconf(_SC_NPROCESSORS_ONLN), NULL);
    add_note(recorder, NOTE_CPU_QUOTA, limits_cpu_quota(&recorder->limits), NULL);
    add_note(recorder, NOTE_VERSION, 0, IOPF_VERSION);
    if (!sampler_kernel_counts_switches())
        add_note(recorder, NOTE_NO_SWITCH_COUNTS, 0, NULL);
}

static void begin_recording(struct recorder *recorder, pid_t job)
{
    recorder->arena.spool->gpu_tracing = recorder->options.gpu_tracing;
    kernel_counts_read(&recorder->counted_at_start, job);
    add_note(recorder, NOTE_RECORDING_BEGAN, recorder->options.delay_ns, NULL);
    recorder->loss_checked_at = monotonic_now();
    recorder->arena.spool->phase = recorder->phase = SPOOL_RECORDING;
}

struct recorder *recorder_new(const char *part_folder, const struct recording_options *options,
                              struct error *error)
{
    struct recorder *recorder = NEW(struct recorder);
    if (!arena_create(&recorder->arena, error)) {
        free(recorder);
        return NULL;
    }
    struct stat status;
    recorder->pid_namespace = stat("/proc/self/ns/pid", &status) == 0 ? (uint32_t)status.st_ino : 0;
    /* Memory that is given back after each burst of records would be faulted in for the next. */
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
    mallopt(M_MMAP_THRESHOLD, KEPT_HEAP_BYTES / 4);
    recorder->options = *options;
    recorder->first_tick = ticks_first_reading();
    recorder->sink = (struct sink){part_writer_new(part_folder), monotonic_now()};
    part_round_host_times(recorder->sink.writer);
    budget_start(&recorder->options.budget, recorder->sink.writer);
    translator_init(&recorder->translator, &recorder->sink);
    recorder->drain = drain_new(&recorder->arena, recorder->pid_namespace, translate_record,
                                &recorder->translator);
    recorder->translator.delayed = options->delay_ns > 0;
    recorder->stacks = stack_sampler_new(&recorder->translator.tasks, recorder->pid_namespace,
                                         options->samples_stacks);
    limits_init(&recorder->limits);
    describe_run(recorder);
    if (options->delay_ns == 0)
        begin_recording(recorder, 0);
    part_flush(recorder->sink.writer);
    return recorder;
}

const char *recorder_spool_path(const struct recorder *recorder)
{
    return recorder->arena.path;
}

static void record_losses(struct recorder *recorder)
{
    struct spool *spool = recorder->arena.spool;
    /* A job that scribbles on the phase would stop the probes without a trace. */
    recorder->scribbles += atomic_exchange(&spool->phase, recorder->phase) != recorder->phase;
    uint64_t lost = spool->dropped + drain_damaged_count(recorder->drain) + recorder->scribbles;
    uint64_t now = monotonic_now();
    if (lost != recorder->lost) {
        struct event event =
            sink_event(&recorder->sink, EVENT_LOSS, recorder->loss_checked_at, now);
        event.loss.count = sink_amount(lost - recorder->lost);
        part_add(recorder->sink.writer, SOURCE_SAMPLER, &event);
    }
    recorder->lost = lost;
    recorder->loss_checked_at = now;
}

static void sample_machine(struct recorder *recorder)
{
    limits_sample_memory(&recorder->limits, &recorder->sink);
    sampler_find_cores(&recorder->translator.tasks, recorder->pid_namespace,
                       recorder->cores.sampled_at, &recorder->cores.watched);
    core_meter_sample(&recorder->cores, &recorder->sink);
}

/* Returns whether more records are waiting. */
static bool collect_once(struct recorder *recorder)
{
    uint64_t now = monotonic_now();
    if (!recorder->tick_scale)
        recorder->tick_scale = ticks_scale_since(recorder->first_tick);
    recorder->arena.spool->tick_scale = recorder->tick_scale;
    bool is_behind = drain_until(recorder->drain, now);
    record_losses(recorder);
    if (recorder->options.relay)
        relay_collect(recorder->options.relay, &recorder->sink);
    if (now - recorder->sampled_at >= TICK_NS / 2) {
        sampler_sample(&recorder->translator.tasks, recorder->pid_namespace, false);
        recorder->sampled_at = now;
    }
    if (now - recorder->disks_sampled_at >= DISK_PERIOD_NS) {
        mounts_sample(recorder->translator.mounts, false);
        card_sampler_collect(&recorder->cards, &recorder->translator.tasks,
                             recorder->pid_namespace);
        recorder->disks_sampled_at = now;
    }
    if (now - recorder->limits.sampled_at >= MACHINE_PERIOD_NS)
        sample_machine(recorder);
    if (now - recorder->flushed_at >= FLUSH_PERIOD_NS) {
        programs_report_silent(&recorder->translator.programs, now - MIN(now, SLOWEST_START_NS),
                               false);
        tasks_release_ended(&recorder->translator.tasks, now);
        part_flush(recorder->sink.writer);
        recorder->flushed_at = now;
    }
    budget_check(&recorder->options.budget);
    recorder->hurried_at = is_behind ? now : recorder->hurried_at;
    return is_behind;
}

/* Collects until the job ends or `deadline`, in nanoseconds from its launch. Waking up costs a job
 * with full cores more than a round does, so a round may then wait for the next sample of stacks.
 */
static void collect_until(struct recorder *recorder, struct job *job, int64_t deadline)
{
    int64_t collect_at = 0;
    for (int64_t left = 1; left > 0;) {
        bool is_thrifty = recorder->cores.are_full && recorder->cores.full_time >= THRIFTY_AFTER_NS;
        if (sink_time(&recorder->sink, monotonic_now()) >= collect_at) {
            int64_t pause = collect_once(recorder) ? 0 : TICK_NS;
            collect_at = sink_time(&recorder->sink, monotonic_now()) + pause;
        }
        int64_t next_sample =
            stack_sampler_run(recorder->stacks, is_thrifty ? THRIFTY_STACKS_ONE_IN : 1);
        bool may_wait = is_thrifty && monotonic_now() - recorder->hurried_at > FLUSH_PERIOD_NS;
        int64_t now = sink_time(&recorder->sink, monotonic_now());
        int64_t next_round = MAX(collect_at + (may_wait ? TICK_NS : 0) - now, 0);
        left = deadline - now;
        if (left > 0 && job_wait(job, MIN(MIN(next_sample, next_round), left)))
            return;
    }
}

static void count_kernel_bytes(struct recorder *recorder, const struct job *job)
{
    struct kernel_counts start = recorder->counted_at_start, end;
    kernel_counts_read(&end, job->ended ? 0 : job->pid);
    if (!start.known || !end.known)
        return;
    add_note(recorder, NOTE_KERNEL_BYTES_READ, sink_growth(start.bytes_read, end.bytes_read), NULL);
    add_note(recorder, NOTE_KERNEL_DEVICE_BYTES, sink_growth(start.device_bytes, end.device_bytes),
             NULL);
}

static void end_recording(struct recorder *recorder, struct job *job)
{
    struct spool *spool = recorder->arena.spool;
    spool->phase = recorder->phase = SPOOL_ENDED;
    count_kernel_bytes(recorder, job);
    drain_until(recorder->drain, monotonic_now());
    sampler_sample(&recorder->translator.tasks, recorder->pid_namespace, true);
    mounts_sample(recorder->translator.mounts, true);
    limits_sample_memory(&recorder->limits, &recorder->sink);
    add_note(recorder, NOTE_RECORDING_ENDED, 0, NULL);
    if (job->ended)
        add_note(recorder, NOTE_JOB_ENDED, job->wait_status, NULL);
    for (uint64_t start = monotonic_now(); spool->gpu_probes_tracing && !job_wait(job, TICK_NS) &&
                                           monotonic_now() - start < GPU_FLUSH_TIMEOUT_NS;)
        drain_until(recorder->drain, monotonic_now());
    drain_all(recorder->drain);
    programs_report_silent(&recorder->translator.programs,
                           monotonic_now() - (job->ended ? 0 : SECOND), true);
    record_losses(recorder);
    if (job->ended && recorder->translator.rings.pending_on_files > 0)
        add_note(recorder, NOTE_UNFINISHED_REQUESTS, recorder->translator.rings.pending_on_files,
                 NULL);
}

void recorder_record(struct recorder *recorder, struct job *job)
{
    const struct recording_options *options = &recorder->options;
    card_sampler_start(&recorder->cards);
    if (options->delay_ns > 0) {
        collect_until(recorder, job, options->delay_ns);
        if (!job->ended)
            begin_recording(recorder, job->pid);
    } else {
        struct exec_record launch = {
            {.time = recorder->sink.launch}, recorder->sink.launch, (uint32_t)job->pid};
        programs_exec(&recorder->translator.programs, &recorder->translator.tasks,
                      recorder->pid_namespace, &launch, options->command[0]);
    }
    collect_until(recorder, job,
                  options->duration_ns ? options->delay_ns + options->duration_ns : INT64_MAX);
    end_recording(recorder, job);
    card_sampler_stop(&recorder->cards);
    if (options->relay && job->ended)
        relay_finish(options->relay, &recorder->sink);
}

bool recorder_lost_its_folder(struct recorder *recorder)
{
    part_flush(recorder->sink.writer);
    return !part_is_at_home(recorder->sink.writer);
}

bool recorder_close(struct recorder *recorder, struct error *error)
{
    stack_sampler_free(recorder->stacks);
    drain_free(recorder->drain);
    limits_free(&recorder->limits);
    core_meter_free(&recorder->cores);
    translator_free(&recorder->translator);
    arena_destroy(&recorder->arena);
    part_flush(recorder->sink.writer);
    budget_settle(&recorder->options.budget);
    bool whole = part_writer_close(recorder->sink.writer, error);
    free(recorder);
    return whole;
}
