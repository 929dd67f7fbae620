#include "analyze/attribute/loader_usage.h"

#include "analyze/attribute/other_programs.h"
#include "analyze/attribute/producers.h"
#include "base/units.h"
#include "store/calls.h"

#include <string.h>
#include <sys/param.h>

struct process_use {
    double cpu;
    double main_cpu;     /* of its main thread, or its trainer */
    double producer_cpu; /* of the producers in a trainer's process */
    int64_t threads, cores;
    uint64_t core_bits;
};

struct loader_meter {
    const struct timelines *timelines;
    const struct survey *survey;
    const struct roles *roles;
    struct range window;
    struct work *representatives;
    bool *hands_over; /* by representative: it ended another's wait in the window */
    struct process_use *processes;
    int first_hop;     /* the workers' hops from a reader; more than 0 if nobody reads */
    double marked_cpu; /* of the trainer, within its loader's calls */
    struct core_samples cores;
    struct loader_usage result;
};

static bool feeds(const struct thread_role *thread)
{
    return thread->in_pipeline && thread->role == ROLE_PRODUCER;
}

static int first_hop_of(const struct roles *roles)
{
    int first = INT32_MAX;
    for (int64_t id = 1; id < (int64_t)roles->survey->threads.count; id++)
        first =
            feeds(role_of(roles, id)) ? MIN(first, role_of(roles, id)->hops_from_reader) : first;
    return first;
}

struct loader_meter *loader_meter_new(const struct timelines *timelines, struct range window)
{
    const struct survey *survey = timelines->survey;
    struct loader_meter *meter = NEW(struct loader_meter);
    *meter = (struct loader_meter){
        .timelines = timelines,
        .survey = survey,
        .roles = timelines->roles,
        .window = window,
        .first_hop = first_hop_of(timelines->roles),
        .representatives = checked(calloc(survey->threads.count, sizeof(struct work))),
        .hands_over = checked(calloc(survey->threads.count, sizeof(bool))),
        .processes = checked(calloc(survey->processes.count, sizeof(struct process_use)))};
    return meter;
}

static double share_in_window(const struct loader_meter *meter, struct range time)
{
    return (double)range_overlap(time, meter->window) / (double)MAX(range_length(time), 1);
}

static void add_process_sample(struct loader_meter *meter, const struct event *event)
{
    struct process_use *use = &meter->processes[event->process_cpu.process];
    double share = share_in_window(meter, (struct range){event->start, event->end});
    use->cpu += share * (double)event->process_cpu.cpu;
    if (share == 0 || event->process_cpu.cores == 0)
        return;
    use->threads = MAX(use->threads, event->process_cpu.threads);
    use->cores = event->process_cpu.cores;
    use->core_bits = (uint64_t)event->process_cpu.core_bits;
}

void loader_meter_add_event(struct loader_meter *meter, const struct event *event,
                            struct target target)
{
    if (event->kind == EVENT_PROCESS_CPU)
        add_process_sample(meter, event);
    if (event->end < meter->window.start || event->end > meter->window.end)
        return;
    struct loader_usage *result = &meter->result;
    bool by_trainer = role_of(meter->roles, event->thread)->role == ROLE_TRAINER;
    if (event->kind == EVENT_WAIT && event->wait.outcome == WAIT_WOKEN)
        meter->hands_over[role_of(meter->roles, event->wait.waker)->representative] = true;
    if (event->kind == EVENT_CORES && event->start >= meter->window.start)
        core_samples_add(&meter->cores, event);
    if (event->kind == EVENT_MARK)
        result->marked_batches += by_trainer && event->mark.kind == MARK_END && event->mark.value;
    if (!event_is_on_file(event))
        return;
    if (event->call.operation == OP_MAP && target.is_memory)
        result->shared_segments += trainer_of(meter->roles, event->thread) != 0;
    bool reads =
        event->call.operation == OP_READ || (event->call.operation == OP_MAP && !target.is_memory);
    if (!reads || !target.place || !by_trainer || (target.is_network && target.is_output))
        return;
    result->trainer_reads += event_calls(event);
    add_amount(&result->trainer_bytes, event->call.bytes);
    if (meter->timelines->threads[event->thread].span == SPAN_NONE) {
        result->unmarked_reads += event_calls(event);
        add_amount(&result->unmarked_bytes, event->call.bytes);
    }
}

static void add_producer_work(struct loader_meter *meter, int64_t thread, const struct piece *piece)
{
    struct breakdown breakdown = {0};
    producers_add_own_work(meter->roles, thread, piece, &breakdown);
    struct work *work = &meter->representatives[role_of(meter->roles, thread)->representative];
    work->cpu += breakdown.causes[CAUSE_PREPROCESS];
    work->storage += breakdown.causes[CAUSE_STORAGE_READ] +
                     breakdown.causes[CAUSE_STORAGE_METADATA] + breakdown.causes[CAUSE_NETWORK];
    work->elsewhere += breakdown.causes[CAUSE_LOADER_OTHER];
    if (piece->slice->blocked_on == BLOCKED_ON_WAKER &&
        role_of(meter->roles, piece->slice->waker)->is_pool_thread)
        work->elsewhere += piece->blocked * (1 - piece->slice->fetch_share);
    work->runnable += breakdown.causes[CAUSE_CPU_STARVED];
    work->locked_out += piece->slice->blocked_on == BLOCKED_ON_GIL ? piece->blocked : 0;
    double in_client = (piece->cpu - piece->storage_cpu) * piece->slice->client_share;
    meter->result.client_cpu += in_client;
    meter->result.storage_cpu += piece->storage_cpu + in_client;
}

void loader_meter_add_slice(struct loader_meter *meter, int64_t thread, const struct slice *slice)
{
    double share = share_in_window(meter, slice->time);
    if (share == 0)
        return;
    const struct thread_facts *facts = thread_facts(meter->survey, thread);
    const struct process_facts *process = process_of_thread(meter->survey, thread);
    struct process_use *use = &meter->processes[facts->process];
    struct piece piece = {.slice = slice,
                          .time = slice->time,
                          .cpu = share * (double)slice->cpu,
                          .storage_cpu = share * (double)slice->storage_cpu,
                          .runnable = share * (double)slice->runnable,
                          .blocked = share * (double)slice_blocked(slice)};
    int64_t trainer = trainer_of(meter->roles, thread);
    if (thread == (trainer ? trainer : process->main_thread))
        use->main_cpu += piece.cpu;
    if (role_of(meter->roles, thread)->role == ROLE_TRAINER) {
        meter->result.trainer_runnable += slice->span == SPAN_NONE ? piece.runnable : 0;
        meter->marked_cpu += slice->span == SPAN_NONE ? 0 : piece.cpu;
    }
    if (!feeds(role_of(meter->roles, thread)))
        return;
    use->producer_cpu += piece.cpu;
    if (trainer || slice->time.end > process->ready_at)
        add_producer_work(meter, thread, &piece);
}

static void sum_processes(struct loader_meter *meter)
{
    struct loader_usage *result = &meter->result;
    uint64_t core_bits = 0;
    for (size_t id = 1; id < meter->survey->processes.count; id++) {
        const struct process_facts *process = &meter->survey->processes.items[id];
        const struct process_use *use = &meter->processes[id];
        bool has_trainer = meter->roles->trainers[id];
        /* A short life can fall between two samples. */
        double cpu = MAX(use->cpu, has_trainer ? use->main_cpu + use->producer_cpu
                                               : MAX(use->main_cpu, use->producer_cpu));
        result->job_cpu += cpu;
        bool is_worker = feeds(role_of(meter->roles, process->main_thread));
        if (has_trainer) {
            result->trainer_cpu += use->main_cpu;
            result->loader_cpu += use->producer_cpu;
            result->helper_cpu += cpu - use->main_cpu - use->producer_cpu;
            result->trainer_threads = MAX(result->trainer_threads, use->threads);
        } else if (is_worker) {
            result->loader_cpu += cpu;
            result->pool_cpu += cpu - use->main_cpu;
            result->threads_per_worker = MAX(result->threads_per_worker, use->threads);
        }
        if (has_trainer ? use->producer_cpu > cpu / 2 : is_worker) {
            core_bits |= use->core_bits;
            result->loader_cores = MAX(result->loader_cores, use->cores);
        }
    }
    result->loader_cores = MAX(result->loader_cores, __builtin_popcountll(core_bits));
}

/* Several threads of one worker can together work for longer than the window lasts. */
static struct work work_of(const struct loader_meter *meter, int64_t representative)
{
    struct work work = meter->representatives[representative];
    double scale = MIN((double)range_length(meter->window) / MAX(work_total(work), 1), 1);
    return (struct work){.cpu = scale * work.cpu,
                         .storage = scale * work.storage,
                         .elsewhere = scale * work.elsewhere,
                         .runnable = scale * work.runnable,
                         .locked_out = scale * work.locked_out};
}

/* Such threads, as of pyarrow's pool, only run errands for a trainer that loads for itself. */
static bool is_idle_helper(const struct loader_meter *meter, int64_t id)
{
    return trainer_of(meter->roles, id) &&
           meter->processes[thread_facts(meter->survey, id)->process].producer_cpu <
               meter->marked_cpu / IDLE_HELPER_FACTOR &&
           work_total(meter->representatives[id]) < meter->marked_cpu / IDLE_HELPER_FACTOR;
}

static bool is_worker(const struct loader_meter *meter, int64_t id)
{
    const struct thread_role *thread = role_of(meter->roles, id);
    return feeds(thread) && thread->representative == id &&
           thread->hops_from_reader == meter->first_hop && !is_idle_helper(meter, id) &&
           range_overlap(producers_life_of(meter->roles, id), meter->window) > 0;
}

static void weigh_producer(struct loader_usage *result, struct work work)
{
    double rest = work.cpu + work.elsewhere;
    result->busiest_producer = MAX(result->busiest_producer, rest + work.storage);
    result->busiest_producer_without_storage = MAX(result->busiest_producer_without_storage, rest);
}

static void find_busiest(struct loader_meter *meter)
{
    struct loader_usage *result = &meter->result;
    for (int64_t id = 1; id < (int64_t)meter->survey->threads.count; id++) {
        struct work work = work_of(meter, id);
        if (trainer_of(meter->roles, id))
            result->locked_out = MAX(result->locked_out, work.locked_out);
        if (meter->hands_over[id] || is_worker(meter, id))
            weigh_producer(result, work);
        if (is_worker(meter, id) && work_total(work) > work_total(result->busiest_worker_work)) {
            result->busiest_worker = id;
            result->busiest_worker_work = work;
        }
    }
}

/* By process: whether it feeds the queue that the busiest worker feeds. NULL if that is none. */
static bool *find_same_queue(const struct roles *roles, int64_t worker)
{
    const struct survey *survey = roles->survey;
    const struct link *main = NULL;
    FOR_EACH_LINK (link, survey)
        if (role_of(roles, link->key.waker)->representative == worker && link->key.queue &&
            role_of(roles, link->key.waiter)->representative != worker &&
            (!main || link->bytes > main->bytes))
            main = link;
    if (!main || trainer_of(roles, worker))
        return NULL;
    bool *on_same_queue = checked(calloc(survey->processes.count, sizeof *on_same_queue));
    FOR_EACH_LINK (link, survey)
        on_same_queue[thread_facts(survey, link->key.waker)->process] |=
            link->key.waiter == main->key.waiter && link->key.queue == main->key.queue;
    return on_same_queue;
}

/* A worker with nothing to hand over may never end a wait, so it is known by its birth. */
static bool was_started_with(const struct process_facts *process, const struct process_facts *other)
{
    return process->parent == other->parent && process->name && other->name &&
           strcmp(process->name, other->name) == 0 &&
           llabs(process->life.start - other->life.start) < WORKERS_START_WITHIN_NS;
}

static void count_idle_workers(struct loader_meter *meter, const bool *on_same_queue)
{
    const struct survey *survey = meter->survey;
    if (process_of_thread(survey, meter->result.busiest_worker)->data.reads == 0)
        return;
    const struct process_facts *busiest = process_of_thread(survey, meter->result.busiest_worker);
    int64_t known = 0, silent = 0;
    for (size_t id = 1; id < survey->processes.count; id++) {
        const struct process_facts *process = &survey->processes.items[id];
        bool is_idle = !meter->roles->trainers[id] && process->data.reads == 0;
        known += is_idle && on_same_queue[id];
        silent += is_idle && !on_same_queue[id] && was_started_with(process, busiest);
    }
    meter->result.idle_workers = known ? known + silent : 0;
}

/* Workers may be replaced every epoch, so those that lived beside the busiest are counted. Any of
 * them that feed another queue belong to another loader, such as validation's. */
static void count_workers(struct loader_meter *meter)
{
    struct loader_usage *result = &meter->result;
    const struct survey *survey = meter->survey;
    const struct roles *roles = meter->roles;
    struct range life = producers_life_of(roles, result->busiest_worker);
    life = (struct range){MAX(life.start, meter->window.start), MIN(life.end, meter->window.end)};
    struct range moment = {life.start + range_length(life) / 2};
    moment.end = moment.start + 1;
    bool *on_same_queue = find_same_queue(roles, result->busiest_worker);
    if (on_same_queue)
        count_idle_workers(meter, on_same_queue);
    struct work sum = {0};
    for (int64_t id = 1; id < (int64_t)survey->threads.count; id++) {
        if (!is_worker(meter, id))
            continue;
        bool is_alive = range_overlap(producers_life_of(roles, id), moment) > 0;
        struct work work = work_of(meter, id);
        bool is_apart = on_same_queue ? !on_same_queue[thread_facts(survey, id)->process]
                                      : role_of(roles, id)->is_detached !=
                                            role_of(roles, result->busiest_worker)->is_detached;
        bool is_other = is_apart && work_total(work) < work_total(result->busiest_worker_work) / 2;
        bool is_idle =
            trainer_of(roles, id)
                ? work_total(work) < work_total(result->busiest_worker_work) / IDLE_HELPER_FACTOR
                : result->idle_workers && process_of_thread(survey, id)->data.reads == 0;
        if ((is_alive && is_other) || is_idle)
            continue;
        sum = (struct work){.cpu = sum.cpu + work.cpu,
                            .storage = sum.storage + work.storage,
                            .elsewhere = sum.elsewhere + work.elsewhere,
                            .runnable = sum.runnable + work.runnable,
                            .locked_out = sum.locked_out + work.locked_out};
        result->workers += is_alive;
        result->workers_started += producers_life_of(roles, id).start > meter->window.start &&
                                   !is_program_of_worker(survey, id);
    }
    free(on_same_queue);
    double count = (double)(result->workers = MAX(result->workers, 1));
    result->mean_worker = (struct work){.cpu = sum.cpu / count,
                                        .storage = sum.storage / count,
                                        .elsewhere = sum.elsewhere / count,
                                        .runnable = sum.runnable / count,
                                        .locked_out = sum.locked_out / count};
    weigh_producer(result, result->mean_worker);
    result->workers_are_processes = !trainer_of(roles, result->busiest_worker);
    result->workers_take_turns =
        result->workers_are_processes && !role_of(roles, result->busiest_worker)->is_detached;
}

worker_list loader_meter_workers(const struct loader_meter *meter)
{
    worker_list workers = {0};
    enum {
        MAX_LISTED = 256
    };
    double span = (double)MAX(range_length(meter->window), 1);
    for (int64_t id = 1; id < (int64_t)meter->survey->threads.count; id++) {
        struct work work = work_of(meter, id);
        if (is_worker(meter, id))
            *ARRAY_ADD(workers) =
                (struct worker_summary){.identity = identity_of(meter->survey, id),
                                        .cpu = work.cpu / span,
                                        .storage = work.storage / span,
                                        .elsewhere = work.elsewhere / span,
                                        .runnable = work.runnable / span};
    }
    ARRAY_SORT(workers, worker_by_load);
    workers.count = MIN(workers.count, MAX_LISTED);
    return workers;
}

struct loader_usage loader_meter_finish(struct loader_meter *meter)
{
    sum_processes(meter);
    other_programs_weigh(&meter->result, &meter->cores, meter->survey, meter->window);
    find_busiest(meter);
    if (meter->result.busiest_worker)
        count_workers(meter);
    struct loader_usage result = meter->result;
    free(meter->representatives);
    free(meter->hands_over);
    free(meter->processes);
    free(meter);
    return result;
}
