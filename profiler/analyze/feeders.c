#include "analyze/feeders.h"

#include "base/units.h"

#include <sys/param.h>

#define PROFILED_NS SECOND
#define PROFILE_STEP_NS (100 * MILLISECOND) /* waits this close share a profile */

enum {
    PROFILES_KEPT = 16,
    MAX_DEPTH = 4
};

struct feeder {
    int64_t actor;
    struct range life;
};

/* The suppliers that ever ended one thread's waits on one queue. */
struct queue {
    struct queue_key {
        int64_t waiter, queue;
    } key;
    ARRAY(struct feeder) feeders; /* by the start of their lives */
    size_t begun;
    ARRAY(struct feeder) alive;
};

struct profile {
    struct range time;
    struct blame work;
};

struct actor {
    int64_t id;
    int64_t last_hand_off;
    int64_t batch_time;
    struct profile profiles[PROFILES_KEPT];
};

struct feeders {
    const struct timelines *timelines;
    const struct survey *survey;
    int64_t phase_starts[2];
    struct table queues;
    struct table actors;
    struct table queue_pairs; /* of a waiter and an actor that feeds it through some queue */
    size_t actors_at_last_sweep;
};

static struct queue *find_queue(const struct feeders *feeders, int64_t waiter, int64_t number)
{
    struct queue_key key = {waiter, number};
    return table_find(&feeders->queues, &key, sizeof key);
}

/* A wait that leads back downstream is back-pressure, not work. Both ends of `cat file |` may read
 * data, so between processes the depth limit alone ends a loop. */
static bool is_upstream(const struct survey *survey, int64_t waiter_id, int64_t waker_id)
{
    const struct thread_facts *waiter = thread_facts(survey, waiter_id);
    const struct thread_facts *waker = thread_facts(survey, waker_id);
    if (waker->role != ROLE_SUPPLIER || waker->actor == waiter->actor)
        return false;
    if (waiter->role != ROLE_SUPPLIER || waker->hops_from_reader < waiter->hops_from_reader)
        return true;
    return process_of_thread(survey, waker_id)->parent == waiter->process;
}

struct range feeders_life_of(const struct survey *survey, int64_t actor)
{
    const struct process_facts *process = process_of_thread(survey, actor);
    return process->trainer ? thread_facts(survey, actor)->life : process->life;
}

/* Until then a worker process was starting. */
static int64_t ready_time(const struct survey *survey, int64_t actor)
{
    const struct process_facts *process = process_of_thread(survey, actor);
    return process->trainer ? 0 : process->ready_at;
}

static int by_birth(const void *a, const void *b)
{
    const struct feeder *left = a, *right = b;
    return left->life.start != right->life.start ? ORDER(left->life.start, right->life.start)
                                                 : ORDER(left->actor, right->actor);
}

static void add_feeder(struct feeders *feeders, const struct link *link)
{
    struct queue_key key = {link->key.waiter, link->key.queue};
    struct queue *queue = table_get(&feeders->queues, &key, sizeof key, sizeof *queue);
    int64_t actor = thread_facts(feeders->survey, link->key.waker)->actor;
    int64_t pair[2] = {link->key.waiter, actor};
    table_get(&feeders->queue_pairs, pair, sizeof pair, sizeof pair);
    *ARRAY_ADD(queue->feeders) = (struct feeder){actor, feeders_life_of(feeders->survey, actor)};
}

struct feeders *feeders_new(const struct timelines *timelines, int64_t cold_start,
                            int64_t steady_start)
{
    struct feeders *feeders = NEW(struct feeders);
    *feeders = (struct feeders){timelines, timelines->survey, {cold_start, steady_start}};
    FOR_EACH_LINK (link, feeders->survey)
        if (link->key.queue && is_upstream(feeders->survey, link->key.waiter, link->key.waker))
            add_feeder(feeders, link);
    TABLE_FOR_EACH (struct queue, queue, feeders->queues)
        ARRAY_SORT(queue->feeders, by_birth);
    return feeders;
}

bool feeders_awaited(const struct feeders *feeders, int64_t thread, const struct slice *slice)
{
    if (slice->blocked_on == BLOCKED_ON_WAKER)
        return is_upstream(feeders->survey, thread, slice->waker);
    return slice->blocked_on == BLOCKED_ON_TIMEOUT && find_queue(feeders, thread, slice->queue);
}

static struct actor *actor_state(struct feeders *feeders, int64_t actor)
{
    return table_get(&feeders->actors, &actor, sizeof actor, sizeof(struct actor));
}

static void forget_ended_actors(struct feeders *feeders)
{
    struct table kept = {0};
    TABLE_FOR_EACH (struct actor, actor, feeders->actors) {
        if (timelines_is_past(feeders->timelines, feeders_life_of(feeders->survey, actor->id).end))
            free(actor);
        else
            table_add(&kept, &actor->id, sizeof actor->id, actor);
    }
    table_free(&feeders->actors, NULL);
    feeders->actors = kept;
    feeders->actors_at_last_sweep = kept.count;
}

static void split_wait(struct feeders *feeders, int64_t thread, const struct slice *wait,
                       double time, int depth, struct blame *blame);

/* CAUSES where being blocked is idleness. A process's helpers sleep and listen all the time, so
 * only the storage time of those counts. */
static enum cause work_when_blocked(const struct slice *slice, const struct thread_facts *thread,
                                    bool is_helper)
{
    switch (slice->blocked_on) {
    case BLOCKED_ON_READ:
        return CAUSE_STORAGE_READ;
    case BLOCKED_ON_METADATA:
        return CAUSE_STORAGE_METADATA;
    case BLOCKED_ON_WRITE:
    case BLOCKED_ON_SOFTWARE:
    case BLOCKED_ON_FAULT:
        return CAUSE_LOADER_OTHER;
    case BLOCKED_ON_NETWORK:
        return slice->place ? CAUSE_NETWORK : is_helper ? CAUSES : CAUSE_LOADER_OTHER;
    case BLOCKED_ON_WAKER: /* epoll does not say what was ready */
        return thread->downloads && !slice->waker && !slice->queue ? CAUSE_NETWORK : CAUSES;
    case BLOCKED_ON_SLEEP:
    case BLOCKED_OUTSIDE_CALLS:
        return is_helper ? CAUSES : CAUSE_LOADER_OTHER;
    default:
        return CAUSES;
    }
}

bool feeders_add_own_work(const struct survey *survey, int64_t thread, const struct piece *piece,
                          struct blame *work)
{
    const struct thread_facts *facts = thread_facts(survey, thread);
    /* Seen from outside only, a thread that mostly blocks may be spending its CPU on I/O. */
    bool may_be_io = piece->slice->blocked_on == BLOCKED_UNSEEN && piece->blocked > piece->cpu;
    blame_add(work, may_be_io ? CAUSE_LOADER_OTHER : CAUSE_PREPROCESS, 0,
              piece->cpu - piece->storage_cpu);
    blame_add(work, CAUSE_CPU_STARVED, 0, piece->runnable);
    bool is_helper = facts->actor != thread && facts->data.reads == 0;
    enum cause cause = work_when_blocked(piece->slice, facts, is_helper);
    if (cause != CAUSES)
        blame_add(work, cause, cause <= CAUSE_NETWORK ? piece->slice->place : 0,
                  piece->blocked + piece->storage_cpu);
    return cause != CAUSES;
}

/* At MAX_DEPTH its waits for suppliers are counted and not followed. */
static void add_thread_work(struct feeders *feeders, int64_t thread, struct range range, int depth,
                            struct blame *work)
{
    struct piece piece;
    while (timeline_next(&feeders->timelines->threads[thread], &range, &piece))
        if (!feeders_add_own_work(feeders->survey, thread, &piece, work) &&
            feeders_awaited(feeders, thread, piece.slice))
            split_wait(feeders, thread, piece.slice, piece.blocked, depth + 1, work);
}

static struct blame work_of(struct feeders *feeders, int64_t actor, struct range range, int depth)
{
    struct blame work = {0};
    range.start = MAX(range.start, ready_time(feeders->survey, actor));
    const struct process_facts *process = process_of_thread(feeders->survey, actor);
    if (process->trainer) {
        add_thread_work(feeders, actor, range, depth, &work);
    } else if (range_overlap(process->life, range) > 0) {
        ARRAY_FOR_EACH (
            thread,
            feeders->timelines->processes[thread_facts(feeders->survey, actor)->process].remembered)
            if (range_overlap(thread_facts(feeders->survey, *thread)->life, range) > 0)
                add_thread_work(feeders, *thread, range, depth, &work);
    }
    return work;
}

static int64_t phase_start_at(const struct feeders *feeders, int64_t time)
{
    return time > feeders->phase_starts[1]   ? feeders->phase_starts[1]
           : time > feeders->phase_starts[0] ? feeders->phase_starts[0]
                                             : 0;
}

/* Its work over the last second of this phase, or over the wait or one batch if that is longer. */
static struct blame recent_work(struct feeders *feeders, int64_t actor, struct range wait,
                                int depth)
{
    struct actor *state = actor_state(feeders, actor);
    int64_t phase_start = phase_start_at(feeders, wait.end);
    int64_t recent = MIN(wait.end - phase_start, PROFILED_NS);
    int64_t length = MAX(MAX(recent, range_length(wait)), state->batch_time);
    struct profile *profile =
        &state->profiles[(uint64_t)wait.end / PROFILE_STEP_NS % PROFILES_KEPT];
    /* A young feeder's profile is soon out of date. */
    int64_t began = MAX(feeders_life_of(feeders->survey, actor).start,
                        MAX(ready_time(feeders->survey, actor), phase_start));
    int64_t good_for = MIN(PROFILE_STEP_NS, (profile->time.end - began) / 10);
    if (llabs(wait.end - profile->time.end) > good_for ||
        range_length(profile->time) < length - good_for) {
        struct range time = {wait.end - length, wait.end};
        struct blame work = work_of(feeders, actor, time, depth);
        *profile = (struct profile){time, work};
    }
    return profile->work;
}

/* One batch arrives in several hand-offs, so the batch time is the longest recent pause. */
static void note_hand_off(struct feeders *feeders, int64_t actor, int64_t time)
{
    struct actor *state = actor_state(feeders, actor);
    if (time <= state->last_hand_off)
        return;
    int64_t pause = state->last_hand_off ? time - state->last_hand_off : 0;
    state->batch_time = MAX(pause, state->batch_time - pause);
    state->last_hand_off = time;
}

/* A job may start workers for every batch, so only those of the moment are looked at. */
static void update_alive(const struct feeders *feeders, struct queue *queue, int64_t now)
{
    for (; queue->begun < queue->feeders.count &&
           queue->feeders.items[queue->begun].life.start <= now;
         queue->begun++) {
        const struct feeder *next = &queue->feeders.items[queue->begun];
        if (queue->begun == 0 || next[-1].actor != next->actor)
            *ARRAY_ADD(queue->alive) = *next;
    }
    size_t kept = 0;
    ARRAY_FOR_EACH (feeder, queue->alive)
        if (!timelines_is_past(feeders->timelines, feeder->life.end))
            queue->alive.items[kept++] = *feeder;
    queue->alive.count = kept;
}

/* One whose work was mostly to wait for another only passed that one's batches on. */
static void name_supplier(struct blame *work, int64_t actor)
{
    bool is_relay = work->worker_time > blame_total(work) / 2;
    work->relay = is_relay ? (uint32_t)actor : 0;
    work->worker = is_relay ? work->worker : (uint32_t)actor;
    work->worker_time = blame_total(work);
}

/* Batches arrive in order, so whoever ends a wait may not be who held it up. Take the busiest of
 * the feeders that worked through most of it; where they took turns, the busiest of any. */
static void split_as_busiest(struct feeders *feeders, const struct feeder *candidates, size_t count,
                             struct range wait, double time, int depth, struct blame *blame)
{
    double most = (double)range_length(wait) / 2, worked_in_all = 0;
    struct blame best = {0};
    bool best_worked_most = false;
    for (size_t index = 0; index < count; index++) {
        struct feeder feeder = candidates[index];
        if (range_overlap(feeder.life, wait) == 0)
            continue;
        struct blame during = work_of(feeders, feeder.actor, wait, MAX_DEPTH);
        double worked = blame_total(&during);
        worked_in_all += worked;
        if (worked <= 0 || (best_worked_most && worked < most))
            continue;
        struct blame recent = recent_work(feeders, feeder.actor, wait, depth);
        if (blame_total(&recent) <= 0)
            recent = during;
        if ((worked >= most && !best_worked_most) || blame_total(&recent) > blame_total(&best)) {
            best = recent;
            name_supplier(&best, feeder.actor);
            best_worked_most = worked >= most;
        }
    }
    if (worked_in_all >= most && blame_total(&best) > 0)
        blame_add_like(blame, &best, time);
    else
        blame_add(blame, CAUSE_LOADER_OTHER, 0, time);
}

/* The part of a wait after its feeder was ready, or for one that timed out the first of them. */
static struct range after_startup(const struct feeders *feeders, const struct queue *queue,
                                  const struct slice *wait, int64_t waker)
{
    int64_t ready = ready_time(feeders->survey, waker);
    if (wait->blocked_on == BLOCKED_ON_TIMEOUT && queue) {
        ready = INT64_MAX;
        ARRAY_FOR_EACH (feeder, queue->alive)
            if (feeder->life.end > wait->time.start)
                ready = MIN(ready, ready_time(feeders->survey, feeder->actor));
        ready = ready == INT64_MAX ? 0 : ready;
    }
    return (struct range){MIN(MAX(wait->time.start, ready), wait->time.end), wait->time.end};
}

/* The share of `range` in which a worker's helpers waited for its main thread's interpreter lock.
 */
static double locked_out_share(const struct feeders *feeders, int64_t actor, struct range range)
{
    double longest = 0;
    int64_t process = thread_facts(feeders->survey, actor)->process;
    ARRAY_FOR_EACH (thread, feeders->timelines->processes[process].remembered) {
        double waited = 0;
        struct range left = range;
        struct piece piece;
        while (*thread != actor &&
               timeline_next(&feeders->timelines->threads[*thread], &left, &piece))
            waited += piece.slice->blocked_on == BLOCKED_ON_GIL ? piece.blocked : 0;
        longest = MAX(longest, waited);
    }
    return longest / (double)range_length(range);
}

/* A worker process announces a batch on its queue. Any other wait for it is for the batch's shared
 * memory, or for its exit. A main thread that keeps the lock, as in a page fault, holds that up. */
static bool split_errand(struct feeders *feeders, int64_t thread, const struct slice *wait,
                         double time, struct blame *blame)
{
    int64_t pair[2] = {thread, thread_facts(feeders->survey, wait->waker)->actor};
    const struct process_facts *worker = process_of_thread(feeders->survey, wait->waker);
    if (wait->queue || worker->trainer ||
        !(worker->is_marked_worker || table_find(&feeders->queue_pairs, pair, sizeof pair)))
        return false;
    if (worker->life.end <= wait->time.end) {
        blame_add(blame, CAUSE_LOADER_STARTUP, 0, time);
        return true;
    }
    double held_up = time * locked_out_share(feeders, pair[1], wait->time);
    struct blame holder = {0};
    if (held_up > 0)
        add_thread_work(feeders, pair[1], wait->time, MAX_DEPTH, &holder);
    if (blame_total(&holder) > 0) {
        blame_add_like(blame, &holder, held_up);
        time -= held_up;
    }
    blame_add(blame, CAUSE_PREPROCESS, 0, time);
    blame->parts[PART_HAND_OFF] += time;
    return true;
}

static void split_wait(struct feeders *feeders, int64_t thread, const struct slice *wait,
                       double time, int depth, struct blame *blame)
{
    if (depth >= MAX_DEPTH) {
        blame_add(blame, CAUSE_LOADER_OTHER, 0, time);
        return;
    }
    if (split_errand(feeders, thread, wait, time, blame))
        return;
    struct feeder waker = {thread_facts(feeders->survey, wait->waker)->actor, wait->time};
    struct queue *queue = find_queue(feeders, thread, wait->queue);
    if (queue)
        update_alive(feeders, queue, wait->time.end);
    struct range working = after_startup(feeders, queue, wait, waker.actor);
    double for_work = time * (double)range_length(working) / (double)range_length(wait->time);
    blame_add(blame, CAUSE_LOADER_STARTUP, 0, time - for_work);
    working.start = MAX(working.start, phase_start_at(feeders, working.end));
    split_as_busiest(feeders, queue ? queue->alive.items : &waker, queue ? queue->alive.count : 1,
                     working, for_work, depth, blame);
    if (wait->blocked_on == BLOCKED_ON_WAKER)
        note_hand_off(feeders, waker.actor, wait->time.end);
}

void feeders_split(struct feeders *feeders, int64_t thread, const struct slice *wait, double time,
                   struct blame *blame)
{
    if (feeders->actors.count > 2 * feeders->actors_at_last_sweep)
        forget_ended_actors(feeders);
    struct blame split = {0};
    split_wait(feeders, thread, wait, time, 0, &split);
    /* A relay's hand-offs are its work, and the trainer's own are not. */
    double own = wait->queue ? 0 : split.parts[PART_HAND_OFF];
    split.parts[PART_AWAITED] = time - own - split.causes[CAUSE_LOADER_STARTUP];
    blame_add_scaled(blame, &split, 1);
}

static void free_queue(void *item)
{
    struct queue *queue = item;
    free(queue->feeders.items);
    free(queue->alive.items);
    free(queue);
}

void feeders_free(struct feeders *feeders)
{
    table_free(&feeders->actors, free);
    table_free(&feeders->queue_pairs, free);
    table_free(&feeders->queues, free_queue);
    free(feeders);
}
