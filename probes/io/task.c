#include "io/task.h"

#include "io/descriptors.h"
#include "io/links.h"
#include "io/python.h"
#include "io/sums.h"
#include "io/ticks.h"
#include "marks/marks.h"
#include "runtime/clock.h"
#include "shared/arch.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    USAGE_PERIOD_NS = 1000000,
    LONGEST_VFORK_CPU_NS = 10000000,
    /* An estimate takes interrupts for CPU time, so that the clock must soon set it right. */
    MAX_CPU_ESTIMATES = 4,
    /* glibc allocates to set a thread-specific key beyond these. */
    KEYS_WITHOUT_ALLOCATION = 32,
};

/* What pthread_atfork calls. Old glibc keeps pthread_atfork itself in a static library. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso);

static struct {
    struct record_origin origin;
    struct rank rank;
    bool announced;
    _Atomic bool directory_recorded;
    _Atomic unsigned hidden_io_recorded; /* one bit for each way */
    bool has_exit_key;
    pthread_key_t exit_key;
} process;

/* Of a thread's counters. */
struct reading {
    uint64_t time;
    uint64_t cpu_ns;
    uint64_t accounted_ns; /* the CPU time as of its last switch, or the kernel's last tick */
    long voluntary_switches, involuntary_switches;
    unsigned estimates; /* of `cpu_ns`, in a row */
};

struct thread_state {
    struct spool_writer writer;
    uint64_t last_time;
    struct reading last_reading;
    uint32_t child_image; /* between fork's handlers; 0 if the collector has not heard of it */
    bool announced;
};

static _Thread_local __attribute__((tls_model("initial-exec"))) struct thread_state thread;
_Thread_local struct task_counts task_counts;

/* The collector sorts by time, so a thread's stamps must rise strictly. */
static void put_in_order(struct record *record)
{
    sums_close();
    if (record->time <= thread.last_time)
        record->time = thread.last_time + 1;
    thread.last_time = record->time;
}

static bool write_in_order(struct record *record, size_t size, const char *text)
{
    put_in_order(record);
    return spool_write(&thread.writer, record, size, text);
}

static bool announce(uint64_t now)
{
    if (!task_owns_memory())
        return false;
    thread.writer.origin = process.origin;
    thread.writer.origin.tid = (uint32_t)SYSCALL(SYS_gettid);
    if (!process.announced) {
        struct process_record record = {
            {RECORD_PROCESS, .time = now}, (uint32_t)SYSCALL(SYS_getppid), process.rank};
        if (!write_in_order(&record.head, sizeof record, program_invocation_short_name))
            return false;
        process.announced = true;
    }
    char name[17] = "";
    SYSCALL(SYS_prctl, PR_GET_NAME, name);
    thread.announced =
        write_in_order(&(struct record){RECORD_THREAD, .time = now}, sizeof(struct record), name);
    struct python_record python = {.head = {RECORD_PYTHON, .time = now}};
    if (thread.announced && python_describe(&python))
        write_in_order(&python.head, sizeof python, NULL);
    if (process.has_exit_key)
        pthread_setspecific(process.exit_key, &thread);
    return thread.announced;
}

bool task_write(struct record *record, size_t size, const char *text)
{
    return (thread.announced || announce(record->time)) && write_in_order(record, size, text);
}

void task_write_file_call(struct file_record *record)
{
    if (!thread.announced && !announce(record->head.time))
        return;
    put_in_order(&record->head);
    spool_write_inline(&thread.writer, &record->head, sizeof *record, NULL);
}

struct sum_record *task_write_sum(struct sum_record *record, uint64_t *lease)
{
    struct record *copy = spool_write_inline(&thread.writer, &record->head, sizeof *record, NULL);
    *lease = copy ? spool_lease_of(copy) : 0;
    return (struct sum_record *)copy;
}

void task_has_reached(uint64_t time)
{
    thread.last_time = time > thread.last_time ? time : thread.last_time;
}

/* The CPU time of a vfork child starts afresh, which mostly saves asking the kernel. */
static bool is_own_reading(const struct reading *last, const struct reading *next)
{
    return (last->accounted_ns >= LONGEST_VFORK_CPU_NS &&
            next->accounted_ns >= last->accounted_ns) ||
           task_owns_memory();
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

/* The kernel may give the core away when a thread reads its CPU clock, so that is avoided. A thread
 * that has just woken has all its time accounted, and one with no switch has run all along. A
 * sandbox may count no switches, or only the yields. */
static void find_cpu_time(const struct reading *last, struct reading *next, bool has_waited)
{
    bool has_switched = next->voluntary_switches != last->voluntary_switches ||
                        next->involuntary_switches != last->involuntary_switches;
    bool counts_switches = last->involuntary_switches > 0;
    if (has_waited && next->voluntary_switches == last->voluntary_switches + 1) {
        next->cpu_ns = MAX(next->accounted_ns, last->cpu_ns);
    } else if (!has_switched && counts_switches && last->estimates < MAX_CPU_ESTIMATES &&
               next->time - last->time <= 2 * (uint64_t)USAGE_PERIOD_NS) {
        next->cpu_ns = last->cpu_ns + (next->time - last->time);
        next->estimates = last->estimates + 1;
    } else {
        uint64_t by_clock = clock_thread_cpu();
        next->cpu_ns = MAX(by_clock, last->cpu_ns);
    }
}

static void record_usage(uint64_t now, bool has_waited)
{
    struct rusage usage = {0};
    SYSCALL(SYS_getrusage, RUSAGE_THREAD, &usage);
    struct reading last = thread.last_reading;
    struct reading next = {.time = now,
                           .accounted_ns =
                               nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
                           .voluntary_switches = usage.ru_nvcsw,
                           .involuntary_switches = usage.ru_nivcsw};
    if (!is_own_reading(&last, &next)) {
        sums_close();
        summing.surplus = 0;
        return;
    }
    find_cpu_time(&last, &next, has_waited);
    struct usage_record record = {{RECORD_USAGE, .time = now},
                                  .cpu_ns = next.cpu_ns,
                                  .blocks_read = (uint64_t)usage.ru_inblock,
                                  .bytes_seen = task_counts.bytes_seen,
                                  .voluntary_switches = (uint32_t)usage.ru_nvcsw,
                                  .involuntary_switches = (uint32_t)usage.ru_nivcsw,
                                  .major_faults = (uint32_t)usage.ru_majflt};
    task_counts.usage_due = now + USAGE_PERIOD_NS;
    TASK_WRITE(&record, NULL);
    sums_weigh(next.cpu_ns - MIN(last.cpu_ns, next.cpu_ns));
    thread.last_reading = next;
}

void task_record_usage(uint64_t now)
{
    record_usage(now, false);
}

void task_record_usage_after_wait(uint64_t now)
{
    record_usage(now, true);
}

void task_record_hidden_io(enum record_hidden_io way)
{
    if (!spool_is_recording() ||
        (atomic_fetch_or(&process.hidden_io_recorded, 1U << way) >> way & 1))
        return;
    struct hidden_io_record record = {{RECORD_HIDDEN_IO, .time = ticks_now()}, way};
    TASK_WRITE(&record, program_invocation_short_name);
}

uint64_t task_self(void)
{
    return task_of_pid(thread.writer.origin.tid);
}

bool task_has_tid(long tid)
{
    return tid > 0 && tid == thread.writer.origin.tid;
}

uint64_t task_of_pid(long pid)
{
    return pid > 0 ? task_id(process.origin.pid_namespace, (uint32_t)pid) : 0;
}

uint32_t task_image(void)
{
    return process.origin.image;
}

bool task_owns_memory(void)
{
    return SYSCALL(SYS_getpid) == process.origin.pid;
}

/* Returns false if `capacity` was too small. */
static bool write_directory(uint64_t now, size_t capacity)
{
    char path[capacity];
    long length = SYSCALL(SYS_getcwd, path, capacity);
    if (length == -ERANGE && capacity < RECORD_MAX_TEXT)
        return false;
    process.directory_recorded = task_write(&(struct record){RECORD_DIRECTORY, .time = now},
                                            sizeof(struct record), length > 0 ? path : "");
    return true;
}

void task_record_directory(uint64_t now)
{
    if (!process.directory_recorded && !write_directory(now, SHORT_PATH_BYTES))
        write_directory(now, RECORD_MAX_TEXT);
}

void task_directory_changed(void)
{
    process.directory_recorded = false;
}

static uint32_t new_image(void)
{
    return atomic_fetch_add(&spool->last_image, 1) + 1;
}

static void begin_image(uint32_t image)
{
    process.origin = (struct record_origin){.pid_namespace = spool_pid_namespace(),
                                            .pid = (uint32_t)SYSCALL(SYS_getpid),
                                            .image = image};
    process.announced = false;
    process.directory_recorded = false;
    thread = (struct thread_state){0};
    task_counts = (struct task_counts){0};
    summing = (struct summing){0};
    if (spool_is_recording())
        task_record_usage(ticks_now());
}

static void before_fork(void)
{
    marks_begin_fork();
    struct fork_record record = {{RECORD_FORK, .time = ticks_now()}, new_image()};
    bool recorded = spool_is_recording() && TASK_WRITE(&record, NULL);
    thread.child_image = recorded ? record.child_image : 0;
}

static void after_fork_in_child(void)
{
    marks_forget_spans();
    if (!thread.child_image)
        descriptors_clear(0, DESCRIPTOR_LIMIT);
    begin_image(thread.child_image ? thread.child_image : new_image());
}

void task_end(void)
{
    if (spool_is_recording())
        task_record_usage(ticks_now());
}

static void end_thread(void *unused)
{
    if (!spool_is_recording())
        return;
    task_end();
    link_post(link_key_of_address((void *)pthread_self()));
    spool_release(&thread.writer);
}

__attribute__((constructor)) static void start_probe(void)
{
    int saved_errno = errno;
    if (spool_attach()) {
        process.has_exit_key = pthread_key_create(&process.exit_key, end_thread) == 0 &&
                               process.exit_key < KEYS_WITHOUT_ALLOCATION;
        process.rank = rank_from_environment();
        python_init();
        begin_image(new_image());
        if (__register_atfork(before_fork, marks_end_fork, after_fork_in_child, NULL) != 0)
            spool = NULL;
    }
    errno = saved_errno;
}

__attribute__((destructor)) static void stop_probe(void)
{
    end_thread(NULL);
}
