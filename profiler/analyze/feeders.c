#include "analyze/feeders.h"

#include "base/units.h"

#include <sys/param.h>

#define RECENT_NS SECOND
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
    struct table queues;
    struct table actors;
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

static struct range life_of(const struct survey *survey, int64_t actor)
{
    const struct process_facts *process = process_of_thread(survey, actor);
    return process->trainer ? thread_facts(survey, actor)->life : process->life;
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
    *ARRAY_ADD(queue->feeders) = (struct feeder){actor, life_of(feeders->survey, actor)};
}

struct feeders *feeders_new(const struct timelines *timelines)
{
    struct feeders *feeders = NEW(struct feeders);
    feeders->timelines = timelines;
    feeders->survey = timelines->survey;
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
        if (timelines_is_past(feeders->timelines, life_of(feeders->survey, actor->id).end))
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

/* At MAX_DEPTH its waits for suppliers are counted and not followed. */
static void add_thread_work(struct feeders *feeders, int64_t thread, struct range range, int depth,
                            struct blame *work)
{
    const struct thread_facts *facts = thread_facts(feeders->survey, thread);
    bool is_helper = facts->actor != thread && facts->data.reads == 0;
    struct piece piece;
    while (timeline_next(&feeders->timelines->threads[thread], &range, &piece)) {
        /* Seen from outside only, a thread that mostly blocks may be spending its CPU on I/O. */
        bool may_be_io = piece.slice->blocked_on == BLOCKED_UNSEEN && piece.blocked > piece.cpu;
        blame_add(work, may_be_io ? CAUSE_LOADER_OTHER : CAUSE_PREPROCESS, 0,
                  piece.cpu - piece.storage_cpu);
        blame_add(work, CAUSE_CPU_STARVED, 0, piece.runnable);
        enum cause cause = work_when_blocked(piece.slice, facts, is_helper);
        if (cause != CAUSES)
            blame_add(work, cause, cause <= CAUSE_NETWORK ? piece.slice->place : 0,
                      piece.blocked + piece.storage_cpu);
        else if (feeders_awaited(feeders, thread, piece.slice))
            split_wait(feeders, thread, piece.slice, piece.blocked, depth + 1, work);
    }
}

static struct blame work_of(struct feeders *feeders, int64_t actor, struct range range, int depth)
{
    struct blame work = {0};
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

/* Its work over the last second, or over the wait or one batch if that is longer. */
static struct blame recent_work(struct feeders *feeders, int64_t actor, struct range wait,
                                int depth)
{
    struct actor *state = actor_state(feeders, actor);
    int64_t length = MAX(MAX(RECENT_NS, range_length(wait)), state->batch_time);
    struct profile *profile =
        &state->profiles[(uint64_t)wait.end / PROFILE_STEP_NS % PROFILES_KEPT];
    /* A young feeder's profile is soon out of date. */
    int64_t good_for =
        MIN(PROFILE_STEP_NS, (profile->time.end - life_of(feeders->survey, actor).start) / 10);
    if (llabs(wait.end - profile->time.end) > good_for || range_length(profile->time) < length) {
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

/* Batches arrive in order, so whoever ends a wait may not be who held it up. Take the busiest of
 * the feeders that worked through most of it; where they took turns, the busiest of any. */
static void split_wait(struct feeders *feeders, int64_t thread, const struct slice *wait,
                       double time, int depth, struct blame *blame)
{
    if (depth >= MAX_DEPTH) {
        blame_add(blame, CAUSE_LOADER_OTHER, 0, time);
        return;
    }
    int64_t waker = thread_facts(feeders->survey, wait->waker)->actor;
    struct queue *queue = find_queue(feeders, thread, wait->queue);
    if (queue)
        update_alive(feeders, queue, wait->time.end);
    double most = (double)range_length(wait->time) / 2, worked_in_all = 0;
    struct blame best = {0};
    bool best_worked_most = false;
    for (size_t index = 0; index < (queue ? queue->alive.count : 1); index++) {
        struct feeder feeder =
            queue ? queue->alive.items[index] : (struct feeder){waker, wait->time};
        if (range_overlap(feeder.life, wait->time) == 0)
            continue;
        struct blame during = work_of(feeders, feeder.actor, wait->time, MAX_DEPTH);
        double worked = blame_total(&during);
        worked_in_all += worked;
        if (worked <= 0 || (best_worked_most && worked < most))
            continue;
        struct blame recent = recent_work(feeders, feeder.actor, wait->time, depth);
        if (blame_total(&recent) <= 0)
            recent = during;
        if ((worked >= most && !best_worked_most) || blame_total(&recent) > blame_total(&best)) {
            best = recent;
            best_worked_most = worked >= most;
        }
    }
    if (wait->blocked_on == BLOCKED_ON_WAKER)
        note_hand_off(feeders, waker, wait->time.end);
    if (worked_in_all >= most)
        blame_add_like(blame, &best, time);
    else
        blame_add(blame, CAUSE_LOADER_OTHER, 0, time);
}

void feeders_split(struct feeders *feeders, int64_t thread, const struct slice *wait, double time,
                   struct blame *blame)
{
    if (feeders->actors.count > 2 * feeders->actors_at_last_sweep)
        forget_ended_actors(feeders);
    split_wait(feeders, thread, wait, time, 0, blame);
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
    table_free(&feeders->queues, free_queue);
    free(feeders);
}
