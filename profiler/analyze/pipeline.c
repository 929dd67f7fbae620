#include "analyze/pipeline.h"

#include "analyze/feeders.h"
#include "base/units.h"

#include <string.h>
#include <sys/param.h>

#define WORKERS_START_WITHIN_NS (250 * MILLISECOND)

struct process_use {
    double cpu;
    double main_cpu;     /* of its main thread, or its trainer */
    double supplier_cpu; /* of the suppliers in a trainer's process */
    int64_t threads, cores;
    uint64_t core_bits;
};

struct pipeline_meter {
    const struct timelines *timelines;
    const struct survey *survey;
    struct range window;
    struct work *actors;
    bool *hands_over; /* by actor: it ended another's wait in the window */
    struct process_use *processes;
    struct pipeline result;
};

struct pipeline_meter *pipeline_meter_new(const struct timelines *timelines, struct range window)
{
    const struct survey *survey = timelines->survey;
    struct pipeline_meter *meter = NEW(struct pipeline_meter);
    *meter = (struct pipeline_meter){
        timelines,
        survey,
        window,
        checked(calloc(survey->threads.count, sizeof(struct work))),
        checked(calloc(survey->threads.count, sizeof(bool))),
        checked(calloc(survey->processes.count, sizeof(struct process_use)))};
    return meter;
}

static double share_in_window(const struct pipeline_meter *meter, struct range time)
{
    return (double)range_overlap(time, meter->window) / (double)MAX(range_length(time), 1);
}

static void add_process_sample(struct pipeline_meter *meter, const struct event *event)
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

void pipeline_add_event(struct pipeline_meter *meter, const struct event *event,
                        struct target target)
{
    if (event->kind == EVENT_PROCESS_CPU)
        add_process_sample(meter, event);
    if (event->end < meter->window.start || event->end > meter->window.end)
        return;
    struct pipeline *result = &meter->result;
    bool by_trainer = thread_facts(meter->survey, event->thread)->role == ROLE_TRAINER;
    if (event->kind == EVENT_WAIT && event->wait.outcome == WAIT_WOKEN)
        meter->hands_over[thread_facts(meter->survey, event->wait.waker)->actor] = true;
    if (event->kind == EVENT_MARK)
        result->marked_batches += by_trainer && event->mark.kind == MARK_END && event->mark.value;
    if (event->kind != EVENT_CALL && event->kind != EVENT_REQUEST)
        return;
    if (event->call.operation == OP_MAP && target.is_memory)
        result->shared_segments += process_of_thread(meter->survey, event->thread)->trainer != 0;
    bool reads =
        event->call.operation == OP_READ || (event->call.operation == OP_MAP && !target.is_memory);
    if (!reads || !target.place || !by_trainer)
        return;
    result->trainer_reads++;
    add_amount(&result->trainer_bytes, event->call.bytes);
    if (meter->timelines->threads[event->thread].span == SPAN_NONE) {
        result->unmarked_reads++;
        add_amount(&result->unmarked_bytes, event->call.bytes);
    }
}

static void add_feeder_work(struct pipeline_meter *meter, int64_t thread, const struct piece *piece)
{
    struct blame blame = {0};
    feeders_add_own_work(meter->survey, thread, piece, &blame);
    struct work *work = &meter->actors[thread_facts(meter->survey, thread)->actor];
    work->cpu += blame.causes[CAUSE_PREPROCESS];
    work->storage += blame.causes[CAUSE_STORAGE_READ] + blame.causes[CAUSE_STORAGE_METADATA];
    work->elsewhere += blame.causes[CAUSE_NETWORK] + blame.causes[CAUSE_LOADER_OTHER];
    work->runnable += blame.causes[CAUSE_CPU_STARVED];
    work->locked_out += piece->slice->blocked_on == BLOCKED_ON_GIL ? piece->blocked : 0;
    meter->result.storage_cpu += piece->storage_cpu;
}

static bool feeds(const struct thread_facts *thread)
{
    return thread->in_pipeline && thread->role == ROLE_SUPPLIER;
}

void pipeline_add_slice(struct pipeline_meter *meter, int64_t thread, const struct slice *slice)
{
    double share = share_in_window(meter, slice->time);
    if (share == 0)
        return;
    const struct thread_facts *facts = thread_facts(meter->survey, thread);
    const struct process_facts *process = process_of_thread(meter->survey, thread);
    struct process_use *use = &meter->processes[facts->process];
    struct piece piece = {slice,
                          slice->time,
                          share * (double)slice->cpu,
                          share * (double)slice->storage_cpu,
                          share * (double)slice->runnable,
                          share * (double)slice_blocked(slice)};
    if (thread == (process->trainer ? process->trainer : process->main_thread))
        use->main_cpu += piece.cpu;
    if (facts->role == ROLE_TRAINER)
        meter->result.trainer_runnable += slice->span == SPAN_NONE ? piece.runnable : 0;
    if (!feeds(facts))
        return;
    use->supplier_cpu += piece.cpu;
    if (process->trainer || slice->time.end > process->ready_at)
        add_feeder_work(meter, thread, &piece);
}

static void sum_processes(struct pipeline_meter *meter)
{
    struct pipeline *result = &meter->result;
    uint64_t core_bits = 0;
    for (size_t id = 1; id < meter->survey->processes.count; id++) {
        const struct process_facts *process = &meter->survey->processes.items[id];
        const struct process_use *use = &meter->processes[id];
        /* A short life can fall between two samples. */
        double cpu = MAX(use->cpu, process->trainer ? use->main_cpu + use->supplier_cpu
                                                    : MAX(use->main_cpu, use->supplier_cpu));
        result->job_cpu += cpu;
        bool is_worker = feeds(thread_facts(meter->survey, process->main_thread));
        if (process->trainer) {
            result->trainer_cpu += use->main_cpu;
            result->loader_cpu += use->supplier_cpu;
            result->helper_cpu += cpu - use->main_cpu - use->supplier_cpu;
            result->trainer_threads = MAX(result->trainer_threads, use->threads);
        } else if (is_worker) {
            result->loader_cpu += cpu;
            result->pool_cpu += cpu - use->main_cpu;
            result->threads_per_worker = MAX(result->threads_per_worker, use->threads);
        }
        if (process->trainer ? use->supplier_cpu > cpu / 2 : is_worker) {
            core_bits |= use->core_bits;
            result->loader_cores = MAX(result->loader_cores, use->cores);
        }
    }
    result->loader_cores = MAX(result->loader_cores, __builtin_popcountll(core_bits));
}

/* Several threads of one worker can together work for longer than the window lasts. */
static struct work work_of(const struct pipeline_meter *meter, int64_t actor)
{
    struct work work = meter->actors[actor];
    double scale = MIN((double)range_length(meter->window) / MAX(work_total(work), 1), 1);
    return (struct work){scale * work.cpu, scale * work.storage, scale * work.elsewhere,
                         scale * work.runnable, scale * work.locked_out};
}

static bool is_worker(const struct pipeline_meter *meter, int64_t id)
{
    const struct thread_facts *thread = thread_facts(meter->survey, id);
    return feeds(thread) && thread->actor == id && thread->hops_from_reader == 0 &&
           range_overlap(feeders_life_of(meter->survey, id), meter->window) > 0;
}

static void weigh_feeder(struct pipeline *result, struct work work)
{
    double rest = work.cpu + work.elsewhere;
    result->busiest_feeder = MAX(result->busiest_feeder, rest + work.storage);
    result->busiest_feeder_without_storage = MAX(result->busiest_feeder_without_storage, rest);
}

static void find_busiest(struct pipeline_meter *meter)
{
    struct pipeline *result = &meter->result;
    for (int64_t id = 1; id < (int64_t)meter->survey->threads.count; id++) {
        struct work work = work_of(meter, id);
        if (meter->hands_over[id] || is_worker(meter, id))
            weigh_feeder(result, work);
        if (is_worker(meter, id) && work_total(work) > work_total(result->busiest_worker_work)) {
            result->busiest_worker = id;
            result->busiest_worker_work = work;
        }
    }
}

/* By process: whether it feeds the queue that the busiest worker feeds. NULL if that is none. */
static bool *find_team(const struct survey *survey, int64_t worker)
{
    const struct link *main = NULL;
    FOR_EACH_LINK (link, survey)
        if (thread_facts(survey, link->key.waker)->actor == worker && link->key.queue &&
            thread_facts(survey, link->key.waiter)->actor != worker &&
            (!main || link->bytes > main->bytes))
            main = link;
    if (!main || process_of_thread(survey, worker)->trainer)
        return NULL;
    bool *team = checked(calloc(survey->processes.count, sizeof *team));
    FOR_EACH_LINK (link, survey)
        team[thread_facts(survey, link->key.waker)->process] |=
            link->key.waiter == main->key.waiter && link->key.queue == main->key.queue;
    return team;
}

/* A worker with nothing to hand over may never end a wait, so it is known by its birth. */
static bool was_started_with(const struct process_facts *process, const struct process_facts *other)
{
    return process->parent == other->parent && process->name && other->name &&
           strcmp(process->name, other->name) == 0 &&
           llabs(process->life.start - other->life.start) < WORKERS_START_WITHIN_NS;
}

static void count_idle_workers(struct pipeline_meter *meter, const bool *team)
{
    const struct survey *survey = meter->survey;
    if (process_of_thread(survey, meter->result.busiest_worker)->data.reads == 0)
        return;
    const struct process_facts *busiest = process_of_thread(survey, meter->result.busiest_worker);
    int64_t known = 0, silent = 0;
    for (size_t id = 1; id < survey->processes.count; id++) {
        const struct process_facts *process = &survey->processes.items[id];
        bool is_idle = !process->trainer && process->data.reads == 0;
        known += is_idle && team[id];
        silent += is_idle && !team[id] && was_started_with(process, busiest);
    }
    meter->result.idle_workers = known ? known + silent : 0;
}

/* Workers may be replaced every epoch, so those that lived beside the busiest are counted. Any of
 * them that feed another queue belong to another loader, such as validation's. */
static void count_workers(struct pipeline_meter *meter)
{
    struct pipeline *result = &meter->result;
    const struct survey *survey = meter->survey;
    struct range life = feeders_life_of(survey, result->busiest_worker);
    life = (struct range){MAX(life.start, meter->window.start), MIN(life.end, meter->window.end)};
    struct range moment = {life.start + range_length(life) / 2};
    moment.end = moment.start + 1;
    bool *team = find_team(survey, result->busiest_worker);
    if (team)
        count_idle_workers(meter, team);
    struct work sum = {0};
    for (int64_t id = 1; id < (int64_t)survey->threads.count; id++) {
        if (!is_worker(meter, id))
            continue;
        bool is_alive = range_overlap(feeders_life_of(survey, id), moment) > 0;
        struct work work = work_of(meter, id);
        bool is_other = team && !team[thread_facts(survey, id)->process] &&
                        work_total(work) < work_total(result->busiest_worker_work) / 2;
        bool is_idle = result->idle_workers && process_of_thread(survey, id)->data.reads == 0;
        if ((is_alive && is_other) || is_idle)
            continue;
        sum = (struct work){sum.cpu + work.cpu, sum.storage + work.storage,
                            sum.elsewhere + work.elsewhere, sum.runnable + work.runnable,
                            sum.locked_out + work.locked_out};
        result->workers += is_alive;
        result->workers_started += feeders_life_of(survey, id).start > meter->window.start;
    }
    free(team);
    double count = (double)(result->workers = MAX(result->workers, 1));
    result->mean_worker = (struct work){sum.cpu / count, sum.storage / count, sum.elsewhere / count,
                                        sum.runnable / count, sum.locked_out / count};
    weigh_feeder(result, result->mean_worker);
    result->workers_are_processes = !process_of_thread(survey, result->busiest_worker)->trainer;
}

int worker_by_load(const void *a, const void *b)
{
    const struct worker_summary *left = a, *right = b;
    int order = ORDER(right->cpu + right->storage + right->elsewhere + right->runnable,
                      left->cpu + left->storage + left->elsewhere + left->runnable);
    return order ? order : ORDER(left->party.tid, right->party.tid);
}

static void list_workers(const struct pipeline_meter *meter, struct summary *summary)
{
    enum {
        MAX_LISTED = 256
    };
    double span = (double)MAX(range_length(meter->window), 1);
    for (int64_t id = 1; id < (int64_t)meter->survey->threads.count; id++) {
        struct work work = work_of(meter, id);
        if (is_worker(meter, id))
            *ARRAY_ADD(summary->workers) = (struct worker_summary){
                party_of(meter->survey, id), work.cpu / span, work.storage / span,
                work.elsewhere / span, work.runnable / span};
    }
    ARRAY_SORT(summary->workers, worker_by_load);
    summary->workers.count = MIN(summary->workers.count, MAX_LISTED);
}

struct pipeline pipeline_finish(struct pipeline_meter *meter, struct summary *summary)
{
    list_workers(meter, summary);
    sum_processes(meter);
    find_busiest(meter);
    if (meter->result.busiest_worker)
        count_workers(meter);
    struct pipeline result = meter->result;
    free(meter->actors);
    free(meter->hands_over);
    free(meter->processes);
    free(meter);
    return result;
}
