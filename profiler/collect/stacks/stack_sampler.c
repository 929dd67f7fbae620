#include "collect/stacks/stack_sampler.h"

#include "base/units.h"
#include "collect/stacks/native_sampler.h"
#include "collect/stacks/stack.h"

#include <errno.h>

#define SHORTEST_PERIOD_NS (4 * MILLISECOND)
#define PERIOD_WITHOUT_THREADS_NS (20 * MILLISECOND)
/* What waking up costs, which the time of a round does not show. */
#define WAKING_NS (15 * MICROSECOND)
#define SEARCH_PERIOD_NS (40 * MILLISECOND)
#define SWEEP_PERIOD_NS SECOND
/* A thread that the scheduler's counters are read for this rarely has been idle for as long. A main
 * thread may be a trainer that works briefly between long waits, so it is followed for longer. */
#define IDLE_PERIOD_NS (150 * MILLISECOND)
#define IDLE_MAIN_PERIOD_NS (2 * SECOND)
/* CPU time. A native program's first samples are costly, since its symbols must be read. */
#define NATIVE_ALLOWANCE_NS (300 * MILLISECOND)

enum {
    CORE_ONE_IN = 100,
    OUTLIER_FACTOR = 8,
    ROUNDS_AVERAGED = 16,
    TRIES = 3,
    MAX_THREAD_STATES = 4096,
    TORN_IF_UNKNOWN = 100, /* in a row, before any whole stack */
    NO_STATUS = -1,
};

struct interpreter {
    int64_t process;
    int status;
    int torn;
    bool collector_has_rested; /* a flag that is always set would be some other field */
    uint64_t address, lock;
    uint64_t searched_at, seen_at;
    struct objects objects;
};

struct python_thread {
    int64_t id;
    uint64_t state; /* or 0 */
    uint64_t seen_at;
    struct stack stack;
};

struct stack_sampler {
    const struct tasks *tasks;
    uint32_t pid_namespace;
    bool enabled;
    int skipped; /* rounds before this one */
    struct table interpreters, threads;
    struct native_sampler native;
    struct frames frames;
    uint64_t now, due_at, swept_at, native_swept_at;
    int64_t cost;            /* of a round of Python threads */
    uint64_t native_paid_at; /* when the budget will have covered the native rounds so far */
    const struct python_layout
        *rested_layout; /* of the last interpreter whose collector was at rest */
    struct remote remote;
};

struct stack_sampler *stack_sampler_new(const struct tasks *tasks, uint32_t pid_namespace,
                                        bool enabled)
{
    struct stack_sampler *sampler = NEW(struct stack_sampler);
    sampler->tasks = tasks;
    sampler->pid_namespace = pid_namespace;
    sampler->enabled = enabled;
    sampler->cost = SHORTEST_PERIOD_NS / CORE_ONE_IN;
    sampler->frames.sink = tasks->sink;
    sampler->native =
        (struct native_sampler){.frames = &sampler->frames, .remote = &sampler->remote};
    return sampler;
}

static void set_status(const struct stack_sampler *sampler, struct interpreter *interpreter,
                       const struct thread *thread, enum stacks_status status)
{
    if (interpreter->status != NO_STATUS)
        return;
    struct event event =
        sink_event(sampler->tasks->sink, EVENT_INTERPRETER, sampler->now, sampler->now);
    event.thread = thread->id;
    event.interpreter.status = interpreter->status = (int)status;
    event.interpreter.version = thread->python.version % EVENT_MAX_ID;
    part_add(sampler->tasks->sink->writer, SOURCE_SAMPLER, &event);
}

static struct interpreter *interpreter_of(struct stack_sampler *sampler,
                                          const struct thread *thread)
{
    const struct process *process = thread->process;
    struct interpreter *interpreter =
        table_get(&sampler->interpreters, &process->id, sizeof process->id, sizeof *interpreter);
    if (!interpreter->seen_at) {
        interpreter->status = NO_STATUS;
        interpreter->objects = (struct objects){.layout = python_layout_of(thread->python.version),
                                                .code_type = thread->python.code_type};
        if (!sampler->enabled)
            set_status(sampler, interpreter, thread, STACKS_SWITCHED_OFF);
        if (!interpreter->objects.layout)
            set_status(sampler, interpreter, thread, STACKS_UNKNOWN_PYTHON);
        if (process->origin.pid_namespace != sampler->pid_namespace)
            set_status(sampler, interpreter, thread, STACKS_OUT_OF_REACH);
    }
    interpreter->seen_at = sampler->now;
    return interpreter;
}

/* A thread has no state until it first runs Python, and a library's own threads never get one. So
 * the search is not made for every sample. */
static uint64_t find_state(struct stack_sampler *sampler, struct interpreter *interpreter,
                           const struct python_record *python)
{
    const struct python_layout *layout = interpreter->objects.layout;
    struct remote *remote = &sampler->remote;
    if (interpreter->searched_at != sampler->now &&
        sampler->now - interpreter->searched_at < SEARCH_PERIOD_NS)
        return 0;
    interpreter->searched_at = sampler->now;
    interpreter->address = remote_word(remote, python->runtime, layout->runtime.main_interpreter);
    if (!interpreter->address)
        return 0;
    interpreter->lock = layout->runtime.lock
                            ? python->runtime + (uint64_t)layout->runtime.lock
                            : remote_word(remote, interpreter->address, layout->interpreter.lock);
    uint64_t state = remote_word(remote, interpreter->address, layout->interpreter.threads);
    for (int count = 0; state && count < MAX_THREAD_STATES; count++) {
        if (remote_word(remote, state, layout->thread.id) == python->thread)
            return state;
        state = remote_word(remote, state, THREAD_NEXT);
    }
    return 0;
}

static struct event describe_moment(struct stack_sampler *sampler, struct interpreter *interpreter,
                                    const struct thread *thread, uint64_t state)
{
    const struct python_layout *layout = interpreter->objects.layout;
    struct remote *remote = &sampler->remote;
    uint64_t now = monotonic_now();
    struct event event = sink_event(sampler->tasks->sink, EVENT_SAMPLE, now, now);
    event.thread = thread->id;
    event.sample.skipped = sampler->skipped;
    event.sample.holds_lock = remote_word(remote, interpreter->lock, LOCK_HOLDER) == state &&
                              remote_int(remote, interpreter->lock, LOCK_IS_HELD) == 1;
    int collecting = layout->runtime.collecting
                         ? remote_int(remote, thread->python.runtime, layout->runtime.collecting)
                         : remote_int(remote, interpreter->address, layout->interpreter.collecting);
    sampler->rested_layout = collecting == 0 ? layout : sampler->rested_layout;
    interpreter->collector_has_rested |= sampler->rested_layout == layout;
    event.sample.in_collector = collecting == 1 && interpreter->collector_has_rested;
    return event;
}

/* Returns false if the stack was torn. */
static bool try_sample(struct stack_sampler *sampler, struct interpreter *interpreter,
                       const struct thread *thread, struct python_thread *python)
{
    struct remote *remote = &sampler->remote;
    remote_begin(remote, (pid_t)thread->process->origin.pid);
    if (!python->state ||
        remote_word(remote, python->state, interpreter->objects.layout->thread.id) !=
            thread->python.thread)
        python->state = find_state(sampler, interpreter, &thread->python);
    if (remote->failure == EPERM || remote->failure == ENOSYS)
        set_status(sampler, interpreter, thread, STACKS_REFUSED);
    if (!python->state)
        return true;
    struct event event = describe_moment(sampler, interpreter, thread, python->state);
    event.sample.frame =
        stack_read(&python->stack, &interpreter->objects, remote, python->state, &sampler->frames);
    if (event.sample.frame > 0) {
        set_status(sampler, interpreter, thread, STACKS_SAMPLED);
        part_add(sampler->tasks->sink->writer, SOURCE_SAMPLER, &event);
    } else if (event.sample.frame == STACK_IS_EMPTY) {
        python->state = 0; /* a library's thread may get a new one for each call of Python */
    }
    return event.sample.frame != STACK_IS_TORN;
}

static bool is_idle(const struct thread *thread)
{
    bool is_main = (uint32_t)thread->task == thread->process->origin.pid;
    return thread->sampling.period >= (is_main ? IDLE_MAIN_PERIOD_NS : IDLE_PERIOD_NS);
}

/* After an exec, the same task goes on as another thread. */
static bool is_native(const struct stack_sampler *sampler, const struct thread *thread)
{
    return sampler->enabled && !thread->process->is_python &&
           thread->process->origin.pid_namespace == sampler->pid_namespace &&
           tasks_find(sampler->tasks, thread->task) == thread;
}

static void sample_thread(struct stack_sampler *sampler, const struct thread *thread)
{
    struct interpreter *interpreter = interpreter_of(sampler, thread);
    if (interpreter->status != NO_STATUS && interpreter->status != STACKS_SAMPLED)
        return;
    struct python_thread *python =
        table_get(&sampler->threads, &thread->id, sizeof thread->id, sizeof *python);
    python->seen_at = sampler->now;
    if (is_idle(thread))
        return;
    for (int tries = 0; tries < TRIES; tries++)
        if (try_sample(sampler, interpreter, thread, python))
            return;
    python->state = 0;
    if (++interpreter->torn >= TORN_IF_UNKNOWN)
        set_status(sampler, interpreter, thread, STACKS_UNKNOWN_PYTHON);
}

static void free_interpreter(void *item)
{
    objects_forget(&((struct interpreter *)item)->objects);
    free(item);
}

static void free_thread(void *item)
{
    free(((struct python_thread *)item)->stack.last.items);
    free(item);
}

static int64_t own_cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* The period varies by a quarter either way, so that it cannot fall in step with the job. */
static int64_t next_period(struct stack_sampler *sampler, int64_t cost)
{
    cost = MIN(cost, OUTLIER_FACTOR * sampler->cost) + WAKING_NS;
    sampler->cost += (cost - sampler->cost) / ROUNDS_AVERAGED;
    int64_t period = MAX(sampler->cost * CORE_ONE_IN, SHORTEST_PERIOD_NS);
    uint64_t random = table_hash(&sampler->now, sizeof sampler->now);
    return period * 3 / 4 + (int64_t)(random % (uint64_t)(period / 2));
}

/* They have a budget of their own, so that a helper program cannot starve the Python samples. */
static void sample_native_threads(struct stack_sampler *sampler)
{
    uint64_t now = sampler->now;
    if (sampler->native_paid_at > now + NATIVE_ALLOWANCE_NS * CORE_ONE_IN)
        return;
    int64_t began = own_cpu_time();
    ARRAY_FOR_EACH (thread, sampler->tasks->watched)
        if (!is_idle(*thread) && is_native(sampler, *thread))
            native_sampler_take(&sampler->native, *thread, now);
    if (now - sampler->native_swept_at >= SWEEP_PERIOD_NS) {
        native_sampler_forget_others(&sampler->native, now);
        sampler->native_swept_at = now;
    }
    sampler->native_paid_at =
        MAX(sampler->native_paid_at, now) + (uint64_t)(own_cpu_time() - began) * CORE_ONE_IN;
}

int64_t stack_sampler_run(struct stack_sampler *sampler, int one_in)
{
    uint64_t now = monotonic_now();
    if (now < sampler->due_at)
        return (int64_t)(sampler->due_at - now);
    sampler->now = now;
    int64_t began = own_cpu_time();
    ARRAY_FOR_EACH (thread, sampler->tasks->watched)
        if ((*thread)->python.thread)
            sample_thread(sampler, *thread);
    if (now - sampler->swept_at >= SWEEP_PERIOD_NS) {
        table_drop_stale(&sampler->interpreters, offsetof(struct interpreter, seen_at), now,
                         free_interpreter);
        table_drop_stale(&sampler->threads, offsetof(struct python_thread, seen_at), now,
                         free_thread);
        sampler->swept_at = now;
    }
    int64_t cost = own_cpu_time() - began;
    sample_native_threads(sampler);
    bool has_threads = sampler->threads.count + sampler->native.threads.count > 0;
    int64_t period = has_threads ? one_in * next_period(sampler, cost) : PERIOD_WITHOUT_THREADS_NS;
    sampler->skipped = sampler->native.skipped = one_in - 1;
    sampler->due_at = now + (uint64_t)period;
    return period;
}

void stack_sampler_free(struct stack_sampler *sampler)
{
    table_free(&sampler->interpreters, free_interpreter);
    table_free(&sampler->threads, free_thread);
    native_sampler_free(&sampler->native);
    frames_free(&sampler->frames);
    free(sampler);
}
