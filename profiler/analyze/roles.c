#include "analyze/roles.h"

enum {
    MAX_RELAYS = 4,
    EXECUTOR_ROUNDS = 3,
    /* Starting and joining a thread make a link or two without any batch. */
    MIN_HAND_OFFS = 4,
};

static struct thread_facts *actor_of(const struct survey *survey, int64_t thread)
{
    return thread_facts(survey, thread_facts(survey, thread)->actor);
}

static void find_readers(struct survey *survey, int64_t window_start)
{
    for (int64_t id = 1; id < (int64_t)survey->threads.count; id++) {
        struct thread_facts *thread = thread_facts(survey, id);
        const struct process_facts *process = process_of_thread(survey, id);
        /* Hundreds of reader threads share their process's reads, so each needs only some. */
        bool reads =
            process->is_reader && (!process->trainer || thread->data.last_read > window_start);
        reads |= thread->marked_batches > 0;
        thread->actor = process->trainer ? id : process->main_thread;
        thread->role = id == process->trainer ? ROLE_TRAINER : reads ? ROLE_SUPPLIER : ROLE_NONE;
        thread->hops_from_reader = 0;
        thread->is_executor = false;
        thread->in_pipeline = thread->role == ROLE_TRAINER;
    }
}

/* A reader that is only ever waited for until it exits may be unpacking the next shard, or packing
 * the last checkpoint. */
static void doubt_silent_readers(struct survey *survey)
{
    bool *hands_over = checked(calloc(survey->threads.count, sizeof *hands_over));
    FOR_EACH_LINK (link, survey) {
        int64_t waker = thread_facts(survey, link->key.waker)->actor;
        if (waker != thread_facts(survey, link->key.waiter)->actor)
            hands_over[waker] |= link->key.queue || link->bytes;
    }
    FOR_EACH_LINK (link, survey) {
        struct thread_facts *waker = actor_of(survey, link->key.waker);
        if (waker->role == ROLE_SUPPLIER && !hands_over[waker->actor] &&
            thread_facts(survey, link->key.waiter)->role == ROLE_TRAINER)
            waker->role = ROLE_MAYBE_SUPPLIER;
    }
    free(hands_over);
}

struct waiting {
    int64_t in_all;
    int64_t for_suppliers;
    int64_t awaited_by_suppliers;
    int64_t awaited_by_trainer;
    int64_t awaited_in_marks;
};

static struct waiting *sum_waiting(const struct survey *survey)
{
    struct waiting *sums = checked(calloc(survey->threads.count, sizeof *sums));
    FOR_EACH_LINK (link, survey) {
        int64_t waiter = thread_facts(survey, link->key.waiter)->actor;
        int64_t waker = thread_facts(survey, link->key.waker)->actor;
        if (waiter == waker)
            continue;
        add_amount(&sums[waiter].in_all, link->waited_in_rhythm);
        if (thread_facts(survey, waker)->role == ROLE_SUPPLIER)
            add_amount(&sums[waiter].for_suppliers, link->waited_in_rhythm);
        if (thread_facts(survey, waiter)->role == ROLE_SUPPLIER)
            add_amount(&sums[waker].awaited_by_suppliers, link->waited);
        if (thread_facts(survey, waiter)->role == ROLE_TRAINER) {
            add_amount(&sums[waker].awaited_by_trainer, link->waited_in_rhythm);
            add_amount(&sums[waker].awaited_in_marks, link->waited_in_marks);
        }
    }
    return sums;
}

struct dealings {
    int64_t woken_by_trainer, wakes_trainer, wakes_executors; /* counts */
    int64_t waited, waited_for_executors;
};

static struct dealings *sum_dealings(const struct survey *survey)
{
    struct dealings *sums = checked(calloc(survey->threads.count, sizeof *sums));
    FOR_EACH_LINK (link, survey) {
        const struct thread_facts *waiter = thread_facts(survey, link->key.waiter);
        const struct thread_facts *waker = thread_facts(survey, link->key.waker);
        add_amount(&sums[link->key.waiter].waited, link->waited_in_rhythm);
        if (waiter->process != waker->process)
            continue;
        sums[link->key.waiter].woken_by_trainer += waker->role == ROLE_TRAINER ? link->count : 0;
        sums[link->key.waker].wakes_trainer += waiter->role == ROLE_TRAINER ? link->count : 0;
        sums[link->key.waker].wakes_executors += waiter->is_executor ? link->count : 0;
        add_amount(&sums[link->key.waiter].waited_for_executors,
                   waker->is_executor ? link->waited_in_rhythm : 0);
    }
    return sums;
}

/* In a graph, the threads that compute also wait for input, and must not be taken for a stage of
 * the loader. The trainer sets them going and then waits for them, step after step. A loader's
 * stage either keeps the trainer waiting or is kept waiting by it. */
static void find_executors(struct survey *survey)
{
    for (int round = 0; round < EXECUTOR_ROUNDS; round++) {
        struct dealings *sums = sum_dealings(survey);
        for (int64_t id = 1; id < (int64_t)survey->threads.count; id++) {
            struct dealings sum = sums[id];
            bool takes_turns = sum.woken_by_trainer >= MIN_HAND_OFFS &&
                               sum.wakes_trainer >= MIN_HAND_OFFS &&
                               sum.woken_by_trainer >= sum.wakes_trainer / 4;
            bool helps = sum.wakes_trainer + sum.wakes_executors >= MIN_HAND_OFFS &&
                         sum.waited_for_executors > sum.waited / 4;
            struct thread_facts *thread = thread_facts(survey, id);
            thread->is_executor |= thread->role == ROLE_NONE && (takes_turns || helps);
        }
        free(sums);
    }
}

/* A relay does most of its waiting for suppliers. A stage that is itself the bottleneck never
 * waits for them; it shows only by keeping them waiting, as the trainer's own helpers may too. */
static void find_relays(struct survey *survey, int hops)
{
    struct waiting *sums = sum_waiting(survey);
    for (int64_t id = 1; id < (int64_t)survey->threads.count; id++) {
        struct thread_facts *thread = thread_facts(survey, id);
        if (thread->actor != id || thread->role == ROLE_SUPPLIER || thread->role == ROLE_TRAINER ||
            thread->is_executor)
            continue;
        if (sums[id].for_suppliers > sums[id].in_all / 2) {
            thread->role = ROLE_SUPPLIER;
            thread->hops_from_reader = hops;
        } else if (sums[id].awaited_by_suppliers > range_length(thread->life) / 20) {
            thread->role = ROLE_MAYBE_SUPPLIER;
        }
    }
    free(sums);
}

/* Whoever the trainer waits for within its loader's calls is part of the loader. */
static void find_marked_suppliers(struct survey *survey)
{
    struct waiting *sums = sum_waiting(survey);
    for (int64_t id = 1; id < (int64_t)survey->threads.count; id++) {
        struct thread_facts *thread = thread_facts(survey, id);
        if (thread->role != ROLE_SUPPLIER && thread->role != ROLE_TRAINER &&
            sums[id].awaited_in_marks > sums[id].awaited_by_trainer / 2) {
            thread->role = ROLE_SUPPLIER;
            thread->hops_from_reader = MAX_RELAYS + 1;
            thread->is_executor = false;
        }
    }
    free(sums);
}

/* All links between two actors. Python's queues wait on a new lock each time. */
struct acquaintance {
    struct actor_pair {
        int64_t waiter, waker;
    } key;
    int64_t count, waited;
};

/* Threads of one process also meet at locks that have nothing to do with batches, and a fork server
 * meets the trainer and each worker once. */
static bool carries_batches(const struct survey *survey, const struct acquaintance *pair)
{
    const struct thread_facts *waiter = thread_facts(survey, pair->key.waiter);
    const struct thread_facts *waker = thread_facts(survey, pair->key.waker);
    if (pair->count >= MIN_HAND_OFFS)
        return true;
    return waiter->process == waker->process
               ? pair->waited >= range_length(waker->life) / 10
               : waiter->hops_from_reader == 0 && waker->hops_from_reader == 0;
}

/* A reader that feeds nobody is no part of the pipeline, and a faster disk for it gains nothing. */
static void trace_pipeline(struct survey *survey)
{
    ARRAY_FOR_EACH (thread, survey->threads)
        thread->in_pipeline |=
            thread->is_executor || survey->processes.items[thread->process].is_marked_worker;
    struct table pairs = {0};
    FOR_EACH_LINK (link, survey) {
        struct actor_pair key = {thread_facts(survey, link->key.waiter)->actor,
                                 thread_facts(survey, link->key.waker)->actor};
        struct acquaintance *pair = table_get(&pairs, &key, sizeof key, sizeof *pair);
        add_amount(&pair->count, link->count);
        add_amount(&pair->waited, link->waited);
    }
    for (int hop = 0; hop <= MAX_RELAYS + 1; hop++) {
        TABLE_FOR_EACH (const struct acquaintance, pair, pairs) {
            struct thread_facts *waiter = thread_facts(survey, pair->key.waiter);
            struct thread_facts *waker = thread_facts(survey, pair->key.waker);
            if (!carries_batches(survey, pair))
                continue;
            waker->in_pipeline |= waiter->in_pipeline && waker->role == ROLE_SUPPLIER;
            waiter->in_pipeline |= waker->in_pipeline && waiter->role == ROLE_SUPPLIER;
        }
    }
    table_free(&pairs, free);
}

bool roles_meet(const struct survey *survey, int64_t waiter_id, int64_t waker_id)
{
    const struct thread_facts *waiter = thread_facts(survey, waiter_id);
    const struct thread_facts *waker = thread_facts(survey, waker_id);
    if (waiter->role == ROLE_SUPPLIER)
        return waker->role == ROLE_TRAINER || waker->is_executor;
    return waker->role == ROLE_SUPPLIER && (waiter->role == ROLE_TRAINER || waiter->is_executor);
}

bool roles_assign(struct survey *survey, int64_t window_start)
{
    find_readers(survey, window_start);
    doubt_silent_readers(survey);
    find_executors(survey);
    for (int hops = 1; hops <= MAX_RELAYS; hops++)
        find_relays(survey, hops);
    find_marked_suppliers(survey);
    trace_pipeline(survey);
    for (int64_t id = 1; id < (int64_t)survey->threads.count; id++) {
        thread_facts(survey, id)->role = actor_of(survey, id)->role;
        thread_facts(survey, id)->hops_from_reader = actor_of(survey, id)->hops_from_reader;
        thread_facts(survey, id)->in_pipeline = actor_of(survey, id)->in_pipeline;
    }
    int64_t hand_offs = 0;
    FOR_EACH_LINK (link, survey) {
        if (roles_meet(survey, link->key.waiter, link->key.waker))
            hand_offs += link->count;
    }
    return hand_offs >= MIN_HAND_OFFS;
}

bool roles_trainer_reads(const struct survey *survey, struct range window)
{
    ARRAY_FOR_EACH (thread, survey->threads)
        if (thread->role == ROLE_TRAINER && survey->processes.items[thread->process].is_reader &&
            thread->data.last_read > window.start + range_length(window) / 4)
            return true;
    return false;
}
