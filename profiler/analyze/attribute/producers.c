#include "analyze/attribute/producers.h"

#include "analyze/attribute/lifetimes.h"
#include "base/units.h"

#include <sys/param.h>

#define PROFILE_STEP_NS (100 * MILLISECOND) /* waits this close share a profile */

/* A profile of very busy threads is kept for longer, by this much for each piece that it took. */
#define KEPT_FOR_A_PIECE_NS (20 * MICROSECOND)

enum {
    PROFILES_KEPT = 16,
    FEWEST_COSTLY_PIECES = 1 << 14,
    MAX_DEPTH = 4,
    /* Of more producers on one queue, a sample is looked at for each wait. */
    MAX_CANDIDATES = 128,
    SAMPLED_CANDIDATES = 16,
};

/* The producers that ever ended one thread's waits on one queue. */
struct queue {
    struct queue_key {
        int64_t waiter, queue;
    } key;
    struct lifetimes producers;
    struct producer last_busiest;
};

struct profile {
    struct range time;
    struct breakdown work;
};

struct representative {
    int64_t id;
    int64_t last_hand_off;
    int64_t batch_time;
    struct profile *profiles[PROFILES_KEPT];
    struct profile *costly; /* the latest that is kept for longer, or NULL */
    int64_t costly_until;
};

struct producers {
    const struct timelines *timelines;
    const struct survey *survey;
    const struct roles *roles;
    int64_t phase_starts[2];
    struct table queues;
    struct table representatives;
    struct table queue_pairs; /* a waiter, and a representative that feeds it through a queue */
    struct queue detached;
    size_t representatives_at_last_sweep;
    int64_t pieces; /* looked at so far */
};

static struct queue *find_queue(const struct producers *producers, int64_t waiter, int64_t number)
{
    struct queue_key key = {.waiter = waiter, .queue = number};
    return table_find(&producers->queues, &key, sizeof key);
}

/* A wait that leads back downstream is back-pressure, not work. Both ends of `cat file |` may read
 * data, so between processes the depth limit alone ends a loop. */
static bool is_upstream(const struct roles *roles, int64_t waiter_id, int64_t waker_id)
{
    const struct thread_role *waiter = role_of(roles, waiter_id);
    const struct thread_role *waker = role_of(roles, waker_id);
    if (waker->role != ROLE_PRODUCER || waker->representative == waiter->representative)
        return false;
    if (waiter->role != ROLE_PRODUCER || waker->hops_from_reader < waiter->hops_from_reader ||
        (waker->is_pool_thread && !waiter->is_pool_thread))
        return true;
    return process_of_thread(roles->survey, waker_id)->parent ==
           thread_facts(roles->survey, waiter_id)->process;
}

struct range producers_life_of(const struct roles *roles, int64_t representative)
{
    return trainer_of(roles, representative)
               ? thread_facts(roles->survey, representative)->life
               : process_of_thread(roles->survey, representative)->life;
}

/* Until then a worker process was starting. */
static int64_t ready_time(const struct roles *roles, int64_t representative)
{
    return trainer_of(roles, representative) || is_program_of_worker(roles->survey, representative)
               ? 0
               : process_of_thread(roles->survey, representative)->ready_at;
}

static void add_producer(struct producers *producers, const struct link *link)
{
    struct queue_key key = {.waiter = link->key.waiter, .queue = link->key.queue};
    struct queue *queue = table_get(&producers->queues, &key, sizeof key, sizeof *queue);
    int64_t representative = role_of(producers->roles, link->key.waker)->representative;
    int64_t pair[2] = {link->key.waiter, representative};
    table_get(&producers->queue_pairs, pair, sizeof pair, sizeof pair);
    *ARRAY_ADD(queue->producers.by_birth) =
        (struct producer){.representative = representative,
                          .life = producers_life_of(producers->roles, representative)};
}

struct producers *producers_new(const struct timelines *timelines, int64_t cold_start,
                                int64_t steady_start)
{
    struct producers *producers = NEW(struct producers);
    *producers = (struct producers){.timelines = timelines,
                                    .survey = timelines->survey,
                                    .roles = timelines->roles,
                                    .phase_starts = {cold_start, steady_start}};
    FOR_EACH_LINK (link, producers->survey)
        if (link->key.queue && is_upstream(producers->roles, link->key.waiter, link->key.waker))
            add_producer(producers, link);
    TABLE_FOR_EACH (struct queue, queue, producers->queues)
        lifetimes_index(&queue->producers);
    for (int64_t id = 1; id < (int64_t)producers->survey->threads.count; id++)
        if (role_of(producers->roles, id)->is_detached)
            *ARRAY_ADD(producers->detached.producers.by_birth) = (struct producer){
                .representative = id, .life = producers_life_of(producers->roles, id)};
    lifetimes_index(&producers->detached.producers);
    return producers;
}

bool producers_awaited(const struct producers *producers, int64_t thread, const struct slice *slice)
{
    if (slice->blocked_on == BLOCKED_ON_WAKER)
        return is_upstream(producers->roles, thread, slice->waker);
    return slice->blocked_on == BLOCKED_ON_TIMEOUT && find_queue(producers, thread, slice->queue);
}

static struct representative *representative_state(struct producers *producers,
                                                   int64_t representative)
{
    return table_get(&producers->representatives, &representative, sizeof representative,
                     sizeof(struct representative));
}

static void free_representative(void *item)
{
    struct representative *representative = item;
    for (int index = 0; index < PROFILES_KEPT; index++)
        free(representative->profiles[index]);
    free(representative->costly);
    free(representative);
}

static void forget_ended_representatives(struct producers *producers)
{
    struct table kept = {0};
    TABLE_FOR_EACH (struct representative, representative, producers->representatives) {
        if (producers_life_of(producers->roles, representative->id).end <
            timelines_horizon(producers->timelines))
            free_representative(representative);
        else
            table_add(&kept, &representative->id, sizeof representative->id, representative);
    }
    table_free(&producers->representatives, NULL);
    producers->representatives = kept;
    producers->representatives_at_last_sweep = kept.count;
}

static void split_wait(struct producers *producers, int64_t thread, const struct slice *wait,
                       double time, int depth, struct breakdown *breakdown);

/* The cause for which a producer's blocked time counts as work, or CAUSES if it is only idle. A
 * process's helper threads sleep and listen all the time, so only their storage time counts. */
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
    case BLOCKED_ON_WAKER: /* in format 1, epoll did not say what was ready */
        return thread->downloads && !slice->waker && !slice->queue ? CAUSE_NETWORK : CAUSES;
    case BLOCKED_ON_SLEEP:
    case BLOCKED_OUTSIDE_CALLS:
        return is_helper ? CAUSES : CAUSE_LOADER_OTHER;
    default:
        return CAUSES;
    }
}

bool producers_add_own_work(const struct roles *roles, int64_t thread, const struct piece *piece,
                            struct breakdown *work)
{
    const struct thread_facts *facts = thread_facts(roles->survey, thread);
    /* Seen from outside only, a thread that mostly blocks may be spending its CPU on I/O. */
    bool may_be_io = piece->slice->blocked_on == BLOCKED_UNSEEN && piece->blocked > piece->cpu;
    double cpu = piece->cpu - piece->storage_cpu, in_client = cpu * piece->slice->client_share;
    double fetching = piece->blocked * piece->slice->fetch_share;
    breakdown_add(work, may_be_io ? CAUSE_LOADER_OTHER : CAUSE_PREPROCESS, 0, cpu - in_client);
    breakdown_add(work, CAUSE_NETWORK, piece->slice->server, in_client + fetching);
    breakdown_add(work, CAUSE_CPU_STARVED, 0, piece->runnable);
    bool is_other = role_of(roles, thread)->representative != thread;
    enum cause cause = work_when_blocked(piece->slice, facts, is_other && facts->data.reads == 0);
    /* Downloads in the background count only while the main thread waits for them. */
    if (cause == CAUSE_NETWORK && is_other && is_led_by_main_thread(roles->survey, thread))
        return true;
    if (cause != CAUSES)
        breakdown_add(work, cause, causes[cause].has_place ? piece->slice->place : 0,
                      piece->blocked - fetching + piece->storage_cpu);
    return cause != CAUSES;
}

/* At MAX_DEPTH its waits for producers are counted and not followed. */
static void add_thread_work(struct producers *producers, int64_t thread, struct range range,
                            int depth, struct breakdown *work)
{
    struct piece piece;
    for (; timeline_next(&producers->timelines->threads[thread], &range, &piece);
         producers->pieces++)
        if (!producers_add_own_work(producers->roles, thread, &piece, work) &&
            producers_awaited(producers, thread, piece.slice))
            split_wait(producers, thread, piece.slice,
                       piece.blocked * (1 - piece.slice->fetch_share), depth + 1, work);
}

static struct breakdown work_of(struct producers *producers, int64_t representative,
                                struct range range, int depth)
{
    struct breakdown work = {0};
    range.start = MAX(range.start, ready_time(producers->roles, representative));
    const struct process_facts *process = process_of_thread(producers->survey, representative);
    if (trainer_of(producers->roles, representative)) {
        add_thread_work(producers, representative, range, depth, &work);
    } else if (range_overlap(process->life, range) > 0) {
        ARRAY_FOR_EACH (thread,
                        producers->timelines
                            ->processes[thread_facts(producers->survey, representative)->process]
                            .remembered)
            if (range_overlap(thread_facts(producers->survey, *thread)->life, range) > 0)
                add_thread_work(producers, *thread, range, depth, &work);
    }
    return work;
}

static int64_t phase_start_at(const struct producers *producers, int64_t time)
{
    return time > producers->phase_starts[1]   ? producers->phase_starts[1]
           : time > producers->phase_starts[0] ? producers->phase_starts[0]
                                               : 0;
}

/* Its work over the last second of this phase, or over the wait or one batch if that is longer. */
static struct breakdown recent_work(struct producers *producers, int64_t representative,
                                    struct range wait, int depth)
{
    struct representative *state = representative_state(producers, representative);
    int64_t phase_start = phase_start_at(producers, wait.end);
    const struct profile *costly = state->costly;
    if (costly && wait.end <= state->costly_until &&
        wait.end > costly->time.start - MAX_DEPTH * RECENT_WORK_NS &&
        phase_start_at(producers, costly->time.end) == phase_start &&
        range_length(wait) <= RECENT_WORK_NS)
        return costly->work;
    int64_t recent = MIN(wait.end - phase_start, RECENT_WORK_NS);
    int64_t length = MAX(MAX(recent, range_length(wait)), state->batch_time);
    struct profile **slot = &state->profiles[(uint64_t)wait.end / PROFILE_STEP_NS % PROFILES_KEPT];
    struct profile *profile = *slot ? *slot : (*slot = NEW(struct profile));
    /* A young producer's profile is soon out of date. */
    int64_t began = MAX(producers_life_of(producers->roles, representative).start,
                        MAX(ready_time(producers->roles, representative), phase_start));
    int64_t good_for = MIN(PROFILE_STEP_NS, (profile->time.end - began) / 10);
    if (llabs(wait.end - profile->time.end) <= good_for &&
        range_length(profile->time) >= length - good_for)
        return profile->work;

    struct range time = {wait.end - length, wait.end};
    int64_t pieces_before = producers->pieces;
    struct breakdown work = work_of(producers, representative, time, depth);
    *profile = (struct profile){.time = time, .work = work};
    int64_t pieces = producers->pieces - pieces_before,
            kept_for = MIN(pieces * KEPT_FOR_A_PIECE_NS, MIN(wait.end - began, RECENT_WORK_NS));
    if (pieces >= FEWEST_COSTLY_PIECES &&
        kept_for > MIN(PROFILE_STEP_NS, (wait.end - began) / 10)) {
        state->costly = state->costly ? state->costly : NEW(struct profile);
        *state->costly = *profile;
        state->costly_until = wait.end + kept_for;
    }
    return work;
}

/* One batch arrives in several hand-offs, so the batch time is the longest recent pause. */
static void note_hand_off(struct producers *producers, int64_t representative, int64_t time)
{
    struct representative *state = representative_state(producers, representative);
    if (time <= state->last_hand_off)
        return;
    int64_t pause = state->last_hand_off ? time - state->last_hand_off : 0;
    state->batch_time = MAX(pause, state->batch_time - pause);
    state->last_hand_off = time;
}

struct candidates {
    struct producer list[MAX_CANDIDATES];
    size_t count, sampled; /* the first `sampled` of them stand for `weight` each */
    double weight;
};

static void add_candidate(struct candidates *candidates, struct producer producer)
{
    for (size_t index = 0; index < candidates->count; index++)
        if (candidates->list[index].representative == producer.representative)
            return;
    if (producer.representative)
        candidates->list[candidates->count++] = producer;
}

/* The queue's producers that lived in that time. A sample of them always has the waker, and the one
 * that was the busiest before. */
static void find_candidates(struct candidates *candidates, const struct producers *producers,
                            const struct queue *queue, struct range time, struct producer waker)
{
    candidates->count = candidates->sampled = 0;
    if (!queue) {
        candidates->list[candidates->count++] = waker;
        return;
    }
    time.start = MAX(time.start, timelines_horizon(producers->timelines) - 1);
    size_t all = queue->producers.by_birth.count;
    size_t alive = all > MAX_CANDIDATES ? lifetimes_count(&queue->producers, time) : all;
    size_t back = alive > MAX_CANDIDATES ? 1 + table_hash(&time.end, sizeof time.end) % alive : 0;
    candidates->count =
        lifetimes_find(&queue->producers, time, back, candidates->list,
                       alive > MAX_CANDIDATES ? SAMPLED_CANDIDATES : MAX_CANDIDATES);
    if (alive <= MAX_CANDIDATES)
        return;
    candidates->sampled = candidates->count;
    candidates->weight = (double)alive / SAMPLED_CANDIDATES;
    add_candidate(candidates, waker);
    add_candidate(candidates, queue->last_busiest);
}

/* One whose work was mostly to wait for another only passed that one's batches on. */
static void name_producer(struct breakdown *work, int64_t representative)
{
    bool is_relay = work->worker_time > breakdown_total(work) / 2;
    work->relay = is_relay ? (uint32_t)representative : 0;
    work->worker = is_relay ? work->worker : (uint32_t)representative;
    work->worker_time = breakdown_total(work);
}

/* Batches arrive in order, so whoever ends a wait may not be who held it up. Take the busiest of
 * the producers that worked through most of it; where they took turns, the busiest of any. */
static struct producer split_as_busiest(struct producers *producers,
                                        const struct candidates *candidates, struct range wait,
                                        double time, int depth, struct breakdown *breakdown)
{
    double most = (double)range_length(wait) / 2, worked_in_all = 0, best_total = 0;
    struct breakdown best = {0};
    struct producer busiest = {0};
    bool best_worked_most = false;
    for (size_t index = 0; index < candidates->count; index++) {
        struct producer producer = candidates->list[index];
        if (range_overlap(producer.life, wait) == 0)
            continue;
        struct breakdown during = work_of(producers, producer.representative, wait, MAX_DEPTH);
        double worked = breakdown_total(&during);
        worked_in_all += index < candidates->sampled ? worked * candidates->weight : worked;
        if (worked <= 0 || (best_worked_most && worked < most))
            continue;
        struct breakdown recent = recent_work(producers, producer.representative, wait, depth);
        double total = breakdown_total(&recent);
        if ((worked >= most && !best_worked_most) || (total > 0 ? total : worked) > best_total) {
            best = total > 0 ? recent : during;
            best_total = total > 0 ? total : worked;
            busiest = producer;
            best_worked_most = worked >= most;
        }
    }
    if (worked_in_all >= most && best_total > 0) {
        name_producer(&best, busiest.representative);
        breakdown_add_scaled(breakdown, &best, time / best_total);
    } else {
        breakdown_add(breakdown, CAUSE_LOADER_OTHER, 0, time);
    }
    return busiest;
}

/* The part of a wait after its producer was ready, or for one that timed out the first of them. */
static struct range after_startup(const struct producers *producers,
                                  const struct candidates *queued, const struct slice *wait,
                                  int64_t waker)
{
    int64_t ready = ready_time(producers->roles, waker);
    if (wait->blocked_on == BLOCKED_ON_TIMEOUT && queued) {
        ready = INT64_MAX;
        for (size_t index = 0; index < queued->count; index++)
            ready = MIN(ready, ready_time(producers->roles, queued->list[index].representative));
        ready = ready == INT64_MAX ? 0 : ready;
    }
    return (struct range){MIN(MAX(wait->time.start, ready), wait->time.end), wait->time.end};
}

/* The share of `range` in which a worker's helpers waited for its main thread's interpreter lock.
 */
static double locked_out_share(const struct producers *producers, int64_t representative,
                               struct range range)
{
    double longest = 0;
    int64_t process = thread_facts(producers->survey, representative)->process;
    ARRAY_FOR_EACH (thread, producers->timelines->processes[process].remembered) {
        double waited = 0;
        struct range left = range;
        struct piece piece;
        while (*thread != representative &&
               timeline_next(&producers->timelines->threads[*thread], &left, &piece))
            waited += piece.slice->blocked_on == BLOCKED_ON_GIL ? piece.blocked : 0;
        longest = MAX(longest, waited);
    }
    return longest / (double)range_length(range);
}

/* A worker process announces a batch on its queue. Any other wait for it is for the batch's shared
 * memory, or for its exit. A main thread that keeps the lock, as in a page fault, holds that up. */
static bool split_hand_off(struct producers *producers, int64_t thread, const struct slice *wait,
                           double time, struct breakdown *breakdown)
{
    int64_t pair[2] = {thread, role_of(producers->roles, wait->waker)->representative};
    const struct process_facts *worker = process_of_thread(producers->survey, wait->waker);
    if (wait->queue || trainer_of(producers->roles, wait->waker) ||
        !(worker->is_marked_worker || table_find(&producers->queue_pairs, pair, sizeof pair)))
        return false;
    if (worker->life.end <= wait->time.end) {
        breakdown_add(breakdown, CAUSE_LOADER_STARTUP, 0, time);
        return true;
    }
    double held_up = time * locked_out_share(producers, pair[1], wait->time);
    struct breakdown holder = {0};
    if (held_up > 0)
        add_thread_work(producers, pair[1], wait->time, MAX_DEPTH, &holder);
    if (breakdown_total(&holder) > 0) {
        name_producer(&holder, pair[1]);
        breakdown_add_like(breakdown, &holder, held_up);
        time -= held_up;
    }
    breakdown_add(breakdown, CAUSE_PREPROCESS, 0, time);
    breakdown->parts[PART_HAND_OFF] += time;
    return true;
}

static void split_wait(struct producers *producers, int64_t thread, const struct slice *wait,
                       double time, int depth, struct breakdown *breakdown)
{
    if (depth >= MAX_DEPTH) {
        breakdown_add(breakdown, CAUSE_LOADER_OTHER, 0, time);
        return;
    }
    if (split_hand_off(producers, thread, wait, time, breakdown))
        return;
    struct producer waker = {.representative =
                                 role_of(producers->roles, wait->waker)->representative,
                             .life = wait->time};
    struct queue *queue = find_queue(producers, thread, wait->queue);
    struct candidates candidates;
    find_candidates(&candidates, producers, queue, wait->time, waker);
    struct range working =
        after_startup(producers, queue ? &candidates : NULL, wait, waker.representative);
    double for_work = time * (double)range_length(working) / (double)range_length(wait->time);
    breakdown_add(breakdown, CAUSE_LOADER_STARTUP, 0, time - for_work);
    working.start = MAX(working.start, phase_start_at(producers, working.end));
    struct producer busiest =
        split_as_busiest(producers, &candidates, working, for_work, depth, breakdown);
    if (queue && busiest.representative)
        queue->last_busiest = busiest;
    if (wait->blocked_on == BLOCKED_ON_WAKER)
        note_hand_off(producers, waker.representative, wait->time.end);
}

/* A chain can be lost in a library's thread pools, or where it leaves for other processes. It then
 * goes on with the downloads that were in flight, or with the workers that no link leads to. */
static void continue_lost_chain(struct producers *producers, const struct slice *wait, double time,
                                struct breakdown *split)
{
    double *lost = &split->causes[CAUSE_LOADER_OTHER];
    double fetching = MIN(*lost, time * wait->fetch_share), rest = *lost - fetching;
    breakdown_add(split, CAUSE_NETWORK, wait->server, fetching);
    *lost = rest;
    struct queue *detached = &producers->detached;
    struct range lately = {timelines_horizon(producers->timelines) - 1, wait->time.end};
    if (rest <= time / 2 || lifetimes_count(&detached->producers, lately) == 0)
        return;
    *lost = split->worker_time = 0;
    struct candidates candidates;
    find_candidates(&candidates, producers, detached, wait->time, (struct producer){0});
    detached->last_busiest = split_as_busiest(producers, &candidates, wait->time, rest, 0, split);
}

void producers_split(struct producers *producers, int64_t thread, const struct slice *wait,
                     double time, struct breakdown *breakdown)
{
    if (producers->representatives.count > 2 * producers->representatives_at_last_sweep)
        forget_ended_representatives(producers);
    struct breakdown split = {0};
    split_wait(producers, thread, wait, time, 0, &split);
    continue_lost_chain(producers, wait, time, &split);
    /* PART_AWAITED leaves out the trainer's own hand-offs, which faster producers would not
     * shorten. */
    double own = wait->queue ? 0 : split.parts[PART_HAND_OFF];
    split.parts[PART_AWAITED] = time - own - split.causes[CAUSE_LOADER_STARTUP];
    breakdown_add_scaled(breakdown, &split, 1);
}

static void free_queue(void *item)
{
    struct queue *queue = item;
    lifetimes_free(&queue->producers);
    free(queue);
}

void producers_free(struct producers *producers)
{
    table_free(&producers->representatives, free_representative);
    table_free(&producers->queue_pairs, free);
    table_free(&producers->queues, free_queue);
    lifetimes_free(&producers->detached.producers);
    free(producers);
}
