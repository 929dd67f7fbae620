#include "analyze/host.h"

#include <math.h>
#include <sys/param.h>

enum {
    MAX_EXECUTOR_CHAIN = 16
};

static const struct timeline *timeline_of(const struct host *host, int64_t thread)
{
    return &host->timelines->threads[thread];
}

/* Shares of a range, from 0 to 1. */
struct effort {
    double running;
    double reading;
    double unexplained; /* blocked in other ways that could be loading */
};

static struct effort effort_of(const struct host *host, int64_t thread, struct range range)
{
    double length = (double)range_length(range);
    struct effort effort = {0};
    struct piece piece;
    while (timeline_next(timeline_of(host, thread), &range, &piece)) {
        enum blocked_on blocked_on = piece.slice->blocked_on;
        effort.running += (piece.cpu + piece.runnable) / length;
        if (blocked_on == BLOCKED_ON_READ || blocked_on == BLOCKED_ON_METADATA)
            effort.reading += piece.blocked / length;
        else if (blocked_on == BLOCKED_ON_NETWORK || blocked_on >= BLOCKED_ON_FAULT)
            effort.unexplained += piece.blocked / length;
    }
    return effort;
}

/* The share of `range` in which the trainer's compute threads ran. They may make no call at all, so
 * this is the process's CPU time less that of the thread itself and of the loader's threads. */
static double helpers_share(const struct host *host, int64_t thread, struct range range)
{
    const struct survey *survey = host->timelines->survey;
    const struct process_timelines *process =
        &host->timelines->processes[thread_facts(survey, thread)->process];
    double cpu = timeline_sampled_cpu(&process->whole, range);
    ARRAY_FOR_EACH (id, process->remembered)
        if (*id == thread || thread_facts(survey, *id)->role != ROLE_NONE)
            cpu -= timeline_sampled_cpu(timeline_of(host, *id), range);
    return MIN(MAX(cpu / (double)range_length(range), 0), 1);
}

static void divide(struct blame *blame, double time, double own_share, double unknown_share)
{
    unknown_share = MIN(unknown_share, 1 - own_share);
    blame_add(blame, CAUSE_HOST_CPU, 0, time * own_share);
    blame_add(blame, CAUSE_UNKNOWN, 0, time * unknown_share);
    blame_add(blame, CAUSE_HOST_WAIT, 0, time * MAX(1 - own_share - unknown_share, 0));
}

/* The part of a piece in which its thread was woken already, and lacked only a core. */
static double time_since_woken(const struct piece *piece)
{
    struct range wait = piece->slice->time;
    return (double)range_overlap(
        piece->time, (struct range){wait.end - MAX(piece->slice->since_woken, 0), wait.end});
}

/* Follows the chain of executors that ended one another's waits. Adds those for input to `blame`,
 * and returns the time for which one of them was running. */
static double follow_executors(const struct host *host, int64_t thread, struct range range,
                               int depth, struct blame *blame)
{
    const struct survey *survey = host->timelines->survey;
    const struct thread_facts *facts = thread_facts(survey, thread);
    if (depth > MAX_EXECUTOR_CHAIN || facts->role == ROLE_TRAINER || facts->actor != thread)
        return 0;
    double running = 0;
    struct piece piece;
    while (timeline_next(timeline_of(host, thread), &range, &piece)) {
        const struct slice *slice = piece.slice;
        double on_core = piece.cpu + piece.runnable;
        if (feeders_awaited(host->feeders, thread, slice))
            feeders_split(host->feeders, thread, slice, piece.blocked, blame);
        else if (slice->blocked_on == BLOCKED_ON_GIL)
            on_core += piece.blocked;
        else if (slice->waker && thread_facts(survey, slice->waker)->process == facts->process)
            on_core = fmax(on_core,
                           time_since_woken(&piece) +
                               follow_executors(host, slice->waker, piece.time, depth + 1, blame));
        running += on_core;
    }
    return running;
}

/* A wait that someone other than a supplier ended. */
static void explain_other_wait(const struct host *host, int64_t thread, const struct piece *piece,
                               struct blame *blame)
{
    const struct survey *survey = host->timelines->survey;
    const struct thread_facts *waker = thread_facts(survey, piece->slice->waker);
    if (waker->role == ROLE_MAYBE_SUPPLIER) {
        blame_add(blame, CAUSE_UNKNOWN, 0, piece->blocked);
        return;
    }
    struct effort effort = effort_of(host, waker->actor, piece->time);
    double doubtful = effort.reading + (host->pipeline_is_visible ? 0 : effort.unexplained);
    int64_t own_process = thread_facts(survey, thread)->process;
    if (waker->process == own_process) {
        struct blame input = {0};
        if (waker->is_executor)
            effort.running = (follow_executors(host, waker->actor, piece->time, 0, &input) +
                              time_since_woken(piece)) /
                             (double)range_length(piece->time);
        double for_input = blame_total(&input) / (double)range_length(piece->time);
        blame_add_scaled(blame, &input, piece->blocked / (double)range_length(piece->time));
        double running = MAX(effort.running, helpers_share(host, thread, piece->time));
        divide(blame, piece->blocked * (1 - for_input), MIN(running / MAX(1 - for_input, 1e-9), 1),
               doubtful);
        return;
    }
    /* A child that computes and answers through a pipe may be decoding data that it inherited. */
    bool is_like_a_worker =
        piece->slice->queue && survey->processes.items[waker->process].parent == own_process;
    doubtful += is_like_a_worker || !host->pipeline_is_visible ? effort.running : 0;
    divide(blame, piece->blocked, 0, doubtful);
    blame->parts[PART_REPORTING] += piece->blocked * MAX(1 - doubtful, 0);
    blame->reported_to = waker->actor;
}

static void explain_blocked(const struct host *host, int64_t thread, const struct piece *piece,
                            struct blame *blame)
{
    const struct slice *slice = piece->slice;
    double time = piece->blocked + piece->storage_cpu;
    switch (slice->blocked_on) {
    case BLOCKED_ON_READ:
        blame_add(blame, CAUSE_STORAGE_READ, slice->place, time);
        blame->parts[PART_OWN_STORAGE] += time;
        break;
    case BLOCKED_ON_METADATA:
        blame_add(blame, CAUSE_STORAGE_METADATA, slice->place, time);
        blame->parts[PART_OWN_STORAGE] += time;
        break;
    case BLOCKED_ON_WRITE:
        blame_add(blame, CAUSE_STORAGE_WRITE, slice->place, time);
        break;
    case BLOCKED_ON_GIL: /* the holder is running */
        blame_add(blame, CAUSE_HOST_CPU, 0, time);
        break;
    case BLOCKED_ON_SLEEP:
    case BLOCKED_ON_TIMEOUT:
    case BLOCKED_ON_OUTPUT:
        blame_add(blame, CAUSE_HOST_WAIT, 0, time);
        break;
    case BLOCKED_ON_NETWORK:
        if (slice->place)
            blame_add(blame, CAUSE_NETWORK, slice->place, time);
        else
            blame_add(blame, host->pipeline_is_visible ? CAUSE_HOST_WAIT : CAUSE_UNKNOWN, 0, time);
        blame->parts[PART_REPORTING] += !slice->place && host->pipeline_is_visible ? time : 0;
        break;
    case BLOCKED_ON_WAKER:
    case BLOCKED_OUTSIDE_CALLS:
        if (slice->waker)
            explain_other_wait(host, thread, piece, blame);
        else
            divide(blame, time, helpers_share(host, thread, piece->time), 1);
        break;
    default: /* software too, since a data set can consist of source code */
        blame_add(blame, CAUSE_UNKNOWN, 0, time);
    }
}

/* A thread that hands a batch over still holds the interpreter lock. A trainer that had not waited
 * for it would have kept the lock. */
static bool retakes_lock(const struct host *host, int64_t thread, const struct slice *slice)
{
    const struct survey *survey = host->timelines->survey;
    const struct thread_facts *waker = thread_facts(survey, slice->waker);
    return slice->blocked_on == BLOCKED_ON_GIL && waker->role == ROLE_SUPPLIER &&
           waker->process == thread_facts(survey, thread)->process;
}

/* Within a loader's marked call, all of the time is input. */
static void explain_loading(const struct host *host, int64_t thread, const struct piece *piece,
                            struct blame *blame)
{
    double cpu = piece->cpu - piece->storage_cpu;
    blame_add(blame, CAUSE_PREPROCESS, 0, cpu);
    blame_add(blame, CAUSE_CPU_STARVED, 0, piece->runnable);
    blame->parts[PART_HAND_OFF] += host->has_suppliers ? cpu + piece->runnable : 0;
    if (piece->blocked + piece->storage_cpu <= 0)
        return;
    struct blame blocked = {0};
    explain_blocked(host, thread, piece, &blocked);
    for (int cause = 0; cause < CAUSES; cause++) {
        if (!causes[cause].is_input) {
            blocked.causes[cause == CAUSE_HOST_CPU ? CAUSE_PREPROCESS : CAUSE_LOADER_OTHER] +=
                blocked.causes[cause];
            blocked.causes[cause] = 0;
        }
    }
    blocked.parts[PART_REPORTING] = 0;
    blocked.parts[PART_AWAITED] += retakes_lock(host, thread, piece->slice) ? piece->blocked : 0;
    blame_add_scaled(blame, &blocked, 1);
}

static bool is_waiting_for_work(const struct slice *slice)
{
    return slice->blocked_on == BLOCKED_ON_WAKER || slice->blocked_on == BLOCKED_ON_TIMEOUT ||
           slice->blocked_on == BLOCKED_OUTSIDE_CALLS || slice->blocked_on == BLOCKED_UNSEEN;
}

void host_explain(const struct host *host, int64_t thread, struct range range, struct blame *blame)
{
    const struct survey *survey = host->timelines->survey;
    int64_t trainer = process_of_thread(survey, thread)->trainer;
    struct piece piece;
    while (timeline_next(timeline_of(host, thread), &range, &piece)) {
        if (piece.slice->span == SPAN_STARTUP ||
            (thread == trainer && turnover_explains(&host->turnover, piece.slice))) {
            blame_add(blame, CAUSE_LOADER_STARTUP, 0, (double)range_length(piece.time));
            continue;
        }
        if (feeders_awaited(host->feeders, thread, piece.slice)) {
            feeders_split(host->feeders, thread, piece.slice, (double)range_length(piece.time),
                          blame);
            continue;
        }
        if (piece.slice->span == SPAN_LOAD) {
            explain_loading(host, thread, &piece, blame);
            continue;
        }
        bool copies = piece.slice->copies_data && survey->gpus.count > 0;
        blame_add(blame, copies ? CAUSE_PREPROCESS : CAUSE_HOST_CPU, 0,
                  piece.cpu - piece.storage_cpu + piece.runnable);
        blame->parts[PART_RUNNABLE] += copies ? 0 : piece.runnable;
        if (piece.blocked + piece.storage_cpu <= 0)
            continue;
        if (trainer && thread != trainer && is_waiting_for_work(piece.slice)) {
            struct blame trainers = {0};
            host_explain(host, trainer, piece.time, &trainers);
            blame_add_like(blame, &trainers, piece.blocked);
        } else {
            explain_blocked(host, thread, &piece, blame);
        }
    }
}
