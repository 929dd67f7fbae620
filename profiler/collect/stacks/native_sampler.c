#include "collect/stacks/native_sampler.h"

#include "collect/stacks/libdw.h"
#include "collect/stacks/native_stack.h"

/* Most programs that a script starts end sooner, and reading their symbols would be wasted. */
#define SHORTEST_LIFE_NS (50 * MILLISECOND)
#define RETRY_PERIOD_NS SECOND

struct native_process {
    int64_t id;
    uint64_t seen_at;
    struct unwinder *unwinder;
};

struct native_thread {
    int64_t id;
    uint64_t seen_at, due_at;
    struct snapshots *snapshots;
};

static void add_sample(struct native_sampler *sampler, struct native_process *process,
                       const struct thread *thread, struct snapshots *snapshots)
{
    const struct sink *sink = sampler->frames->sink;
    struct snapshot snapshot;
    if (!snapshots_take(snapshots, &snapshot))
        return;
    uint64_t now = monotonic_now();
    struct event event = sink_event(sink, EVENT_SAMPLE, now, now);
    if (!process->unwinder)
        process->unwinder = unwinder_new((pid_t)thread->process->origin.pid);
    event.thread = thread->id;
    event.sample.skipped = sampler->skipped;
    event.sample.frame =
        native_stack_read(process->unwinder, &snapshot, sampler->remote, sampler->frames);
    if (event.sample.frame)
        part_add(sink->writer, SOURCE_SAMPLER, &event);
}

void native_sampler_take(struct native_sampler *sampler, const struct thread *thread, uint64_t now)
{
    struct native_process *process =
        table_get(&sampler->processes, &thread->process->id, sizeof process->id, sizeof *process);
    struct native_thread *native =
        table_get(&sampler->threads, &thread->id, sizeof native->id, sizeof *native);
    if (!native->seen_at)
        native->due_at = now + SHORTEST_LIFE_NS;
    process->seen_at = native->seen_at = now;
    if (now < native->due_at)
        return;
    if (native->snapshots)
        add_sample(sampler, process, thread, native->snapshots);
    else if (libdw_open())
        native->snapshots = snapshots_open((pid_t)thread->process->origin.pid, (pid_t)thread->task);
    native->due_at = now + (native->snapshots ? SNAPSHOT_PERIOD_NS : RETRY_PERIOD_NS);
}

static void free_process(void *item)
{
    unwinder_free(((struct native_process *)item)->unwinder);
    free(item);
}

static void free_thread(void *item)
{
    snapshots_close(((struct native_thread *)item)->snapshots);
    free(item);
}

void native_sampler_forget_others(struct native_sampler *sampler, uint64_t now)
{
    table_drop_stale(&sampler->processes, offsetof(struct native_process, seen_at), now,
                     free_process);
    table_drop_stale(&sampler->threads, offsetof(struct native_thread, seen_at), now, free_thread);
}

void native_sampler_free(struct native_sampler *sampler)
{
    table_free(&sampler->processes, free_process);
    table_free(&sampler->threads, free_thread);
}
