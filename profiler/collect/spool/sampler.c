#include "collect/spool/sampler.h"

#include "base/units.h"
#include "collect/host/proc.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_PERIOD_NS (10 * MILLISECOND)
#define BUSY_PERIOD_NS (100 * MILLISECOND)
#define LONGEST_THREAD_PERIOD_NS (2 * SECOND)
#define LONGEST_PROCESS_PERIOD_NS (200 * MILLISECOND)
/* For each thread, so that thousands of them cost no more than a few hundred. */
#define IDLE_PERIOD_SHARE_NS (5 * MILLISECOND)
#define PROCESS_PERIOD_SHARE_NS (100 * MICROSECOND)
/* A process in another PID namespace is taken to live for this long after its last record. */
#define HIDDEN_LIFE_NS (60 * SECOND)
#define DESCRIPTION_PERIOD_NS (250 * MILLISECOND)

enum {
    MAX_KEPT_DESCRIPTORS = 256
};

static bool is_due(const struct sampling *sampling, uint64_t now)
{
    return now >= sampling->time + sampling->period;
}

static void reschedule(struct sampling *last, struct sampling seen, uint64_t longest_period)
{
    bool idle = seen.cpu == last->cpu && seen.run_queue == last->run_queue;
    seen.period = idle ? MIN(2 * last->period + SHORTEST_PERIOD_NS, longest_period) : 0;
    *last = seen;
}

/* Leaves half of the collector's descriptors for its other work. */
static bool may_keep(int descriptor)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return descriptor > 0 && (rlim_t)descriptor < MIN(limit.rlim_cur / 2, MAX_KEPT_DESCRIPTORS);
}

/* Opening the file costs several times as much as reading it. */
static bool read_schedstat(struct thread *thread, struct sampling *seen)
{
    char text[96];
    int descriptor = thread->schedstat ? thread->schedstat
                                       : proc_open((pid_t)thread->process->origin.pid,
                                                   (pid_t)thread->task, "schedstat");
    if (descriptor < 0)
        return false;
    bool has_read = proc_read_again(text, sizeof text, descriptor);
    bool is_kept = has_read && thread->sampling.period < BUSY_PERIOD_NS &&
                   (thread->schedstat || may_keep(descriptor));
    thread->schedstat = is_kept ? descriptor : 0;
    if (!is_kept)
        close(descriptor);
    if (!has_read)
        return false;
    char *rest = NULL;
    seen->cpu = strtoull(text, &rest, 10);
    seen->run_queue = strtoull(rest, NULL, 10);
    return true;
}

/* Returns false once the thread has ended. */
static bool sample_thread(const struct sink *sink, struct thread *thread, size_t threads)
{
    struct sampling *last = &thread->sampling;
    struct sampling seen = *last;
    bool readable = read_schedstat(thread, &seen);
    seen.time = monotonic_now();
    if (readable && last->time) {
        struct event event = sink_event(sink, EVENT_SCHEDULE, last->time, seen.time);
        event.thread = thread->id;
        event.schedule.cpu = sink_growth(last->cpu, seen.cpu);
        event.schedule.run_queue = sink_growth(last->run_queue, seen.run_queue);
        part_add(sink->writer, SOURCE_SAMPLER, &event);
    }
    reschedule(last, seen, MAX(LONGEST_THREAD_PERIOD_NS, threads * IDLE_PERIOD_SHARE_NS));
    return readable ||
           syscall(SYS_tgkill, thread->process->origin.pid, (uint32_t)thread->task, 0) == 0 ||
           errno == EPERM;
}

/* Thread pools may make no call that the shim sees, so they are counted from outside. */
static void describe_threads(struct event *event, struct process *process)
{
    pid_t pid = (pid_t)process->origin.pid;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_nlink > 2)
        event->process_cpu.threads = (int64_t)status.st_nlink - 2;
    cpu_set_t *cores = &process->cores;
    if (sched_getaffinity(pid, sizeof *cores, cores) != 0)
        return;
    event->process_cpu.cores = CPU_COUNT(cores);
    for (int core = 0, found = 0; found < event->process_cpu.cores; core++) {
        if (CPU_ISSET(core, cores)) {
            event->process_cpu.core_bits |= (int64_t)(UINT64_C(1) << core % 64);
            found++;
        }
    }
}

static void sample_process(const struct sink *sink, struct process *process)
{
    struct sampling *last = &process->sampling;
    clockid_t clock = 0;
    struct timespec cpu;
    if (clock_getcpuclockid((pid_t)process->origin.pid, &clock) != 0 ||
        clock_gettime(clock, &cpu) != 0)
        return;
    struct sampling seen = {monotonic_now(), .cpu = (uint64_t)(cpu.tv_sec * SECOND + cpu.tv_nsec)};
    if (last->time) {
        struct event event = sink_event(sink, EVENT_PROCESS_CPU, last->time, seen.time);
        event.process_cpu.process = process->id;
        event.process_cpu.cpu = sink_growth(last->cpu, seen.cpu);
        if (last->time / DESCRIPTION_PERIOD_NS != seen.time / DESCRIPTION_PERIOD_NS)
            describe_threads(&event, process);
        process->last_ran = event.process_cpu.cpu > 0 ? seen.time : process->last_ran;
        if (event.process_cpu.threads)
            process->shortest_period =
                (uint64_t)event.process_cpu.threads * PROCESS_PERIOD_SHARE_NS;
        part_add(sink->writer, SOURCE_SAMPLER, &event);
    }
    reschedule(last, seen, LONGEST_PROCESS_PERIOD_NS);
}

void sampler_sample(struct tasks *tasks, uint32_t pid_namespace, bool everything)
{
    uint64_t now = everything ? UINT64_MAX : monotonic_now();
    size_t kept = 0;
    ARRAY_FOR_EACH (entry, tasks->watched) {
        struct thread *thread = *entry;
        struct process *process = thread->process;
        bool visible = process->origin.pid_namespace == pid_namespace;
        if (visible && is_due(&thread->sampling, now))
            thread->watched = sample_thread(tasks->sink, thread, tasks->watched.count);
        bool is_main = (uint32_t)thread->task == process->origin.pid;
        if (visible && is_main && thread->watched &&
            is_due(&process->sampling, now - process->shortest_period))
            sample_process(tasks->sink, process);
        if (thread->watched)
            tasks->watched.items[kept++] = thread;
    }
    tasks->watched.count = kept;
}

void sampler_find_cores(const struct tasks *tasks, uint32_t pid_namespace, uint64_t since,
                        cpu_set_t *cores)
{
    cpu_set_t found = {0};
    ARRAY_FOR_EACH (thread, tasks->watched) {
        const struct process *process = (*thread)->process;
        if (process->origin.pid_namespace != pid_namespace &&
            process->last_active + HIDDEN_LIFE_NS > since) {
            CPU_ZERO(cores);
            return;
        }
        if (process->last_ran > since)
            CPU_OR(&found, &found, &process->cores);
    }
    if (CPU_COUNT(&found) > 0)
        *cores = found;
}

bool sampler_kernel_counts_switches(void)
{
    struct rusage usage = {0};
    for (int tries = 0; tries < 3 && usage.ru_nvcsw == 0; tries++) {
        usleep(200);
        getrusage(RUSAGE_THREAD, &usage);
    }
    return usage.ru_nvcsw > 0;
}
