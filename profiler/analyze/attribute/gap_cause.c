#include "analyze/attribute/gap_cause.h"

#include <math.h>
#include <sys/param.h>

#define COARSE_SHARE_NS (100 * MILLISECOND)

enum {
    MANY_THREADS = 256
};

enum {
    MAX_EXECUTOR_CHAIN = 16
};

static const struct timeline *timeline_of(const struct cause_context *context, int64_t thread)
{
    return &context->timelines->threads[thread];
}

/* Shares of a range, from 0 to 1. */
struct effort {
    double running;
    double reading;
    double unexplained; /* blocked in other ways that could be loading */
};

static struct effort effort_of(const struct cause_context *context, int64_t thread,
                               struct range range)
{
    double length = (double)range_length(range);
    struct effort effort = {0};
    struct piece piece;
    while (timeline_next(timeline_of(context, thread), &range, &piece)) {
        enum blocked_on blocked_on = piece.slice->blocked_on;
        effort.running += (piece.cpu + piece.runnable) / length;
        if (blocked_on == BLOCKED_ON_READ || blocked_on == BLOCKED_ON_METADATA)
            effort.reading += piece.blocked / length;
        else if (blocked_on == BLOCKED_ON_NETWORK || has_no_known_call(blocked_on))
            effort.unexplained += piece.blocked / length;
    }
    return effort;
}

/* The share of `range` in which the trainer's compute threads ran. They may make no call at all, so
 * this is the process's CPU time less that of the thread itself and of the loader's threads. */
static double sampled_helpers_share(const struct cause_context *context, int64_t thread,
                                    struct range range)
{
    const struct survey *survey = context->timelines->survey;
    const struct roles *roles = context->timelines->roles;
    const struct process_timelines *process =
        &context->timelines->processes[thread_facts(survey, thread)->process];
    double cpu = timeline_sampled_cpu(&process->whole, range);
    ARRAY_FOR_EACH (id, process->remembered)
        if (*id == thread || role_of(roles, *id)->role != ROLE_NONE)
            cpu -= timeline_sampled_cpu(timeline_of(context, *id), range);
    return MIN(MAX(cpu / (double)range_length(range), 0), 1);
}

/* That takes long for a process with very many threads, which is sampled only coarsely anyway. */
static double helpers_share(const struct cause_context *context, int64_t thread, struct range range)
{
    struct process_timelines *process =
        &context->timelines->processes[thread_facts(context->timelines->survey, thread)->process];
    if (process->remembered.count <= MANY_THREADS || range_length(range) >= COARSE_SHARE_NS)
        return sampled_helpers_share(context, thread, range);
    int64_t start = range.start - range.start % COARSE_SHARE_NS;
    struct range around = {start, start + COARSE_SHARE_NS};
    if (process->helpers.until != around.end || process->helpers.thread != thread)
        process->helpers =
            (struct helpers_share){.thread = thread,
                                   .until = around.end,
                                   .share = sampled_helpers_share(context, thread, around)};
    return process->helpers.share;
}

static void divide(struct breakdown *breakdown, double time, double own_share, double unknown_share)
{
    unknown_share = MIN(unknown_share, 1 - own_share);
    breakdown_add(breakdown, CAUSE_HOST_CPU, 0, time * own_share);
    breakdown_add(breakdown, CAUSE_UNKNOWN, 0, time * unknown_share);
    breakdown_add(breakdown, CAUSE_HOST_WAIT, 0, time * MAX(1 - own_share - unknown_share, 0));
}

/* The part of a piece in which its thread was woken already, and lacked only a core. */
static double time_since_woken(const struct piece *piece)
{
    struct range wait = piece->slice->time;
    return (double)range_overlap(
        piece->time, (struct range){wait.end - MAX(piece->slice->since_woken, 0), wait.end});
}

/* Follows the chain of executors that ended one another's waits. Adds those for input to
 * `breakdown`, and returns the time for which one of them was running. */
static double follow_executors(const struct cause_context *context, int64_t thread,
                               struct range range, int depth, struct breakdown *breakdown)
{
    const struct survey *survey = context->timelines->survey;
    const struct thread_role *role = role_of(context->timelines->roles, thread);
    if (depth > MAX_EXECUTOR_CHAIN || role->role == ROLE_TRAINER || role->representative != thread)
        return 0;
    double running = 0;
    struct piece piece;
    while (timeline_next(timeline_of(context, thread), &range, &piece)) {
        const struct slice *slice = piece.slice;
        double on_core = piece.cpu + piece.runnable;
        if (producers_awaited(context->producers, thread, slice))
            producers_split(context->producers, thread, slice, piece.blocked, breakdown);
        else if (slice->blocked_on == BLOCKED_ON_GIL)
            on_core += piece.blocked;
        else if (slice->waker && thread_facts(survey, slice->waker)->process ==
                                     thread_facts(survey, thread)->process)
            on_core = fmax(on_core, time_since_woken(&piece) +
                                        follow_executors(context, slice->waker, piece.time,
                                                         depth + 1, breakdown));
        running += on_core;
    }
    return running;
}

/* A wait that someone other than a producer ended. */
static void explain_other_wait(const struct cause_context *context, int64_t thread,
                               const struct piece *piece, struct breakdown *breakdown)
{
    const struct survey *survey = context->timelines->survey;
    const struct thread_role *waker = role_of(context->timelines->roles, piece->slice->waker);
    int64_t its_process = thread_facts(survey, piece->slice->waker)->process;
    if (waker->role == ROLE_MAYBE_PRODUCER) {
        breakdown_add(breakdown, CAUSE_UNKNOWN, 0, piece->blocked);
        return;
    }
    struct effort effort = effort_of(context, waker->representative, piece->time);
    double doubtful = effort.reading + (context->pipeline_is_visible ? 0 : effort.unexplained);
    int64_t own_process = thread_facts(survey, thread)->process;
    if (its_process == own_process) {
        struct breakdown input = {0};
        if (waker->is_executor)
            effort.running =
                (follow_executors(context, waker->representative, piece->time, 0, &input) +
                 time_since_woken(piece)) /
                (double)range_length(piece->time);
        double for_input = breakdown_total(&input) / (double)range_length(piece->time);
        breakdown_add_scaled(breakdown, &input, piece->blocked / (double)range_length(piece->time));
        double running = MAX(effort.running, helpers_share(context, thread, piece->time));
        divide(breakdown, piece->blocked * (1 - for_input),
               MIN(running / MAX(1 - for_input, 1e-9), 1), doubtful);
        return;
    }
    /* A child that computes and answers through a pipe may be decoding data that it inherited. */
    bool is_like_a_worker =
        piece->slice->queue && survey->processes.items[its_process].parent == own_process;
    doubtful += is_like_a_worker || !context->pipeline_is_visible ? effort.running : 0;
    divide(breakdown, piece->blocked, 0, doubtful);
    breakdown->parts[PART_LOGGER] += piece->blocked * MAX(1 - doubtful, 0);
    breakdown->logger = waker->representative;
}

/* The holder is running, either for the loader or for the trainer. */
static void explain_lock_wait(const struct cause_context *context, int64_t thread, double time,
                              struct breakdown *breakdown)
{
    int64_t process = thread_facts(context->timelines->survey, thread)->process;
    double for_loader = time * context->lock_holders[process].loader_share;
    breakdown_add(breakdown, CAUSE_PREPROCESS, 0, for_loader);
    breakdown->parts[PART_LOCKED_OUT] += for_loader;
    breakdown_add(breakdown, CAUSE_HOST_CPU, 0, time - for_loader);
}

static void explain_blocked(const struct cause_context *context, int64_t thread,
                            const struct piece *piece, struct breakdown *breakdown)
{
    const struct slice *slice = piece->slice;
    double time = piece->blocked + piece->storage_cpu;
    switch (slice->blocked_on) {
    case BLOCKED_ON_READ:
        breakdown_add(breakdown, CAUSE_STORAGE_READ, slice->place, time);
        breakdown->parts[PART_OWN_STORAGE] += time;
        break;
    case BLOCKED_ON_METADATA:
        breakdown_add(breakdown, CAUSE_STORAGE_METADATA, slice->place, time);
        breakdown->parts[PART_OWN_STORAGE] += time;
        break;
    case BLOCKED_ON_WRITE:
        breakdown_add(breakdown, CAUSE_STORAGE_WRITE, slice->place, time);
        break;
    case BLOCKED_ON_GIL:
        explain_lock_wait(context, thread, time, breakdown);
        break;
    case BLOCKED_ON_SLEEP:
    case BLOCKED_ON_TIMEOUT:
    case BLOCKED_ON_OUTPUT:
        breakdown_add(breakdown, CAUSE_HOST_WAIT, 0, time);
        break;
    case BLOCKED_ON_NETWORK:
        if (slice->place)
            breakdown_add(breakdown, CAUSE_NETWORK, slice->place, time);
        else
            breakdown_add(breakdown, context->pipeline_is_visible ? CAUSE_HOST_WAIT : CAUSE_UNKNOWN,
                          0, time);
        breakdown->parts[PART_OWN_STORAGE] += slice->place ? time : 0;
        breakdown->parts[PART_LOGGER] += !slice->place && context->pipeline_is_visible ? time : 0;
        break;
    case BLOCKED_ON_WAKER:
    case BLOCKED_OUTSIDE_CALLS:
        if (slice->waker)
            explain_other_wait(context, thread, piece, breakdown);
        else
            divide(breakdown, time, helpers_share(context, thread, piece->time), 1);
        break;
    default: /* software too, since a data set can consist of source code */
        breakdown_add(breakdown, CAUSE_UNKNOWN, 0, time);
    }
}

/* Taking the interpreter lock back from a producer is part of waiting for its batch, since the
 * trainer gave the lock up only to wait. */
static bool retakes_lock(const struct cause_context *context, int64_t thread,
                         const struct slice *slice)
{
    const struct survey *survey = context->timelines->survey;

    return slice->blocked_on == BLOCKED_ON_GIL &&
           role_of(context->timelines->roles, slice->waker)->role == ROLE_PRODUCER &&
           thread_facts(survey, slice->waker)->process == thread_facts(survey, thread)->process;
}

/* Within a loader's call, all of the time is input. */
static void explain_loading(const struct cause_context *context, int64_t thread,
                            const struct piece *piece, struct breakdown *breakdown)
{
    double cpu = piece->cpu - piece->storage_cpu, in_client = cpu * piece->slice->client_share;
    double for_server = in_client + piece->blocked * piece->slice->fetch_share;
    cpu -= in_client;
    breakdown_add(breakdown, CAUSE_NETWORK, piece->slice->server, for_server);
    breakdown->parts[PART_OWN_STORAGE] += for_server;
    breakdown->parts[PART_OWN_CLIENT] += in_client;
    breakdown_add(breakdown, CAUSE_PREPROCESS, 0, cpu);
    breakdown_add(breakdown, CAUSE_CPU_STARVED, 0, piece->runnable);
    breakdown->parts[PART_HAND_OFF] += context->has_producers ? cpu + piece->runnable : 0;
    if (piece->blocked + piece->storage_cpu <= 0)
        return;
    if (piece->slice->blocked_on == BLOCKED_ON_SLEEP && piece->slice->waker) {
        producers_split(context->producers, thread, piece->slice, piece->blocked, breakdown);
        return;
    }
    struct breakdown blocked = {0};
    explain_blocked(context, thread, piece, &blocked);
    for (int cause = 0; cause < CAUSES; cause++) {
        if (!causes[cause].is_input) {
            blocked.causes[cause == CAUSE_HOST_CPU ? CAUSE_PREPROCESS : CAUSE_LOADER_OTHER] +=
                blocked.causes[cause];
            blocked.causes[cause] = 0;
        }
    }
    blocked.parts[PART_LOGGER] = 0;
    if (retakes_lock(context, thread, piece->slice)) {
        blocked.parts[PART_AWAITED] += piece->blocked;
        blocked.parts[PART_LOCKED_OUT] = 0;
    }
    breakdown_add_scaled(breakdown, &blocked, 1 - piece->slice->fetch_share);
}

static bool is_waiting_for_work(const struct slice *slice)
{
    return slice->blocked_on == BLOCKED_ON_WAKER || slice->blocked_on == BLOCKED_ON_TIMEOUT ||
           slice->blocked_on == BLOCKED_OUTSIDE_CALLS || slice->blocked_on == BLOCKED_UNSEEN;
}

/* Outside a loader's call, the thread's own work is training. */
static void explain_training(const struct cause_context *context, int64_t thread,
                             const struct piece *piece, struct breakdown *breakdown)
{
    int64_t trainer = trainer_of(context->timelines->roles, thread);
    bool copies = piece->slice->copies_data && context->timelines->survey->gpus.count > 0;
    breakdown_add(breakdown, copies ? CAUSE_PREPROCESS : CAUSE_HOST_CPU, 0,
                  piece->cpu - piece->storage_cpu + piece->runnable);
    breakdown->parts[PART_RUNNABLE] += copies ? 0 : piece->runnable;
    if (piece->blocked + piece->storage_cpu <= 0)
        return;
    if (trainer && thread != trainer && is_waiting_for_work(piece->slice)) {
        struct breakdown trainers = {0};
        gap_cause_explain(context, trainer, piece->time, &trainers);
        breakdown_add_like(breakdown, &trainers, piece->blocked);
    } else {
        explain_blocked(context, thread, piece, breakdown);
    }
}

/* With no marks, the trainer's stacks say how much of a piece was loading. */
static void explain_unmarked(const struct cause_context *context, int64_t thread,
                             const struct piece *piece, struct breakdown *breakdown)
{
    const struct roles *roles = context->timelines->roles;
    struct code_shares shares = {0};
    if (role_of(roles, thread)->role == ROLE_TRAINER)
        shares = samples_divide(&timeline_of(context, thread)->samples, &roles->code, piece->slice,
                                piece->time);
    if (shares.input + shares.undecided == 0) {
        explain_training(context, thread, piece, breakdown);
        return;
    }
    struct breakdown loading = {0}, training = {0};
    explain_loading(context, thread, piece, &loading);
    explain_training(context, thread, piece, &training);
    loading.parts[PART_HAND_OFF] = 0;
    /* Standing before the model makes work input, but not a write, a sleep or a wait for others. */
    if (training.causes[CAUSE_HOST_CPU] + breakdown_input(&training) <
        breakdown_total(&training) / 2) {
        shares.input -= shares.presumed;
        breakdown->parts[PART_UNDECIDED] +=
            shares.presumed * (training.causes[CAUSE_HOST_WAIT] - training.parts[PART_LOGGER]);
    }
    breakdown_add_scaled(breakdown, &loading, shares.input);
    breakdown_add_scaled(breakdown, &training, MAX(1 - shares.input, 0));
    breakdown->parts[PART_UNDECIDED] +=
        shares.undecided * (training.causes[CAUSE_HOST_CPU] + training.causes[CAUSE_HOST_WAIT]);
}

void gap_cause_explain(const struct cause_context *context, int64_t thread, struct range range,
                       struct breakdown *breakdown)
{
    int64_t trainer = trainer_of(context->timelines->roles, thread);
    struct piece piece;
    while (timeline_next(timeline_of(context, thread), &range, &piece)) {
        double length = (double)range_length(piece.time);
        if (piece.slice->span == SPAN_STARTUP ||
            (thread == trainer && is_worker_startup(&context->worker_lives, piece.slice)))
            breakdown_add(breakdown, CAUSE_LOADER_STARTUP, 0, length);
        else if (producers_awaited(context->producers, thread, piece.slice))
            producers_split(context->producers, thread, piece.slice, length, breakdown);
        else if (piece.slice->span == SPAN_LOAD)
            explain_loading(context, thread, &piece, breakdown);
        else
            explain_unmarked(context, thread, &piece, breakdown);
    }
}
