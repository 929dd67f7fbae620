#include "analyze/roles.h"

enum {
    MAX_RELAYS = 4,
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
        add_amount(&sums[waiter].in_all, link->waited);
        if (thread_facts(survey, waker)->role == ROLE_SUPPLIER)
            add_amount(&sums[waiter].for_suppliers, link->waited);
        if (thread_facts(survey, waiter)->role == ROLE_SUPPLIER)
            add_amount(&sums[waker].awaited_by_suppliers, link->waited);
        if (thread_facts(survey, waiter)->role == ROLE_TRAINER) {
            add_amount(&sums[waker].awaited_by_trainer, link->waited);
            add_amount(&sums[waker].awaited_in_marks, link->waited_in_marks);
        }
    }
    return sums;
}

/* A relay does most of its waiting for suppliers. A stage that is itself the bottleneck never
 * waits for them; it shows only by keeping them waiting, as the trainer's own helpers may too. */
static void find_relays(struct survey *survey, int hops)
{
    struct waiting *sums = sum_waiting(survey);
    for (int64_t id = 1; id < (int64_t)survey->threads.count; id++) {
        struct thread_facts *thread = thread_facts(survey, id);
        if (thread->actor != id || thread->role == ROLE_SUPPLIER || thread->role == ROLE_TRAINER)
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
        }
    }
    free(sums);
}

/* A reader that feeds nobody is no part of the pipeline, and a faster disk for it gains nothing. */
static void trace_pipeline(struct survey *survey)
{
    ARRAY_FOR_EACH (thread, survey->threads)
        thread->in_pipeline |= survey->processes.items[thread->process].is_marked_worker;
    for (int hop = 0; hop <= MAX_RELAYS + 1; hop++) {
        FOR_EACH_LINK (link, survey) {
            struct thread_facts *waiter = actor_of(survey, link->key.waiter);
            struct thread_facts *waker = actor_of(survey, link->key.waker);
            /* Threads of one process also meet at locks that have nothing to do with batches. */
            if (waiter->process == waker->process && link->count < MIN_HAND_OFFS &&
                link->waited < range_length(waker->life) / 10)
                continue;
            waker->in_pipeline |= waiter->in_pipeline && waker->role == ROLE_SUPPLIER;
            waiter->in_pipeline |= waker->in_pipeline && waiter->role == ROLE_SUPPLIER;
        }
    }
}

bool roles_assign(struct survey *survey, int64_t window_start)
{
    find_readers(survey, window_start);
    doubt_silent_readers(survey);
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
        enum role waiter = thread_facts(survey, link->key.waiter)->role;
        enum role waker = thread_facts(survey, link->key.waker)->role;
        if ((waiter == ROLE_TRAINER && waker == ROLE_SUPPLIER) ||
            (waiter == ROLE_SUPPLIER && waker == ROLE_TRAINER))
            hand_offs += link->count;
        actor_of(survey, link->key.waker)->feeds_trainer |=
            waiter == ROLE_TRAINER && link->count >= MIN_HAND_OFFS;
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
