#include "analyze/roles/trainers.h"

#include "analyze/survey/software.h"

#include <sys/param.h>

enum {
    MAX_HOPS = 4,
    MAX_ANCESTORS = 64,
};

static bool is_ancestor(const struct survey *survey, int64_t elder, int64_t process)
{
    for (int step = 0; step < MAX_ANCESTORS && process; step++) {
        process = survey->processes.items[process].parent;
        if (process == elder)
            return true;
    }
    return false;
}

/* What one process took from another. */
struct takings {
    struct process_pair {
        int64_t taker, giver;
    } key;
    int64_t count;
    int64_t bytes;
    int64_t taker_cpu; /* used while it was taking */
};

static struct table sum_takings(const struct survey *survey)
{
    struct table table = {0};
    FOR_EACH_LINK (link, survey) {
        struct process_pair key = {.taker = thread_facts(survey, link->key.waiter)->process,
                                   .giver = thread_facts(survey, link->key.waker)->process};
        if (key.taker == key.giver)
            continue;
        struct takings *takings = table_get(&table, &key, sizeof key, sizeof *takings);
        add_amount(&takings->count, link->count);
        add_amount(&takings->bytes, link->bytes);
        takings->taker_cpu = MAX(takings->taker_cpu, link->last_cpu - link->first_cpu);
    }
    return table;
}

/* A launcher or tee also takes from the trainer, but only its log. A consumer takes the data itself
 * and works on it, or is an ancestor that sends requests or does such work between batches. */
static bool consumes(const struct survey *survey, const struct table *table,
                     const struct takings *takings)
{
    struct process_pair pair = takings->key;
    const struct process_facts *giver = &survey->processes.items[pair.giver];
    if (is_ancestor(survey, pair.giver, pair.taker))
        return false;
    if (takings->bytes > giver->heaviest_bytes / CONSUMED_BYTES_ONE_IN &&
        survey->processes.items[pair.taker].cpu > giver->cpu / CONSUMER_CPU_ONE_IN &&
        giver->heaviest_bytes > 0)
        return true;
    /* After --delay an idle process, such as a fork server, can be missing from the family. */
    bool may_be_ancestor = survey->delayed && !giver->parent && giver->is_reader &&
                           !survey->processes.items[pair.taker].is_reader;
    return takings->count > 1 && (may_be_ancestor || is_ancestor(survey, pair.taker, pair.giver)) &&
           (table_find(table, &(struct process_pair){.taker = pair.giver, .giver = pair.taker},
                       sizeof pair) ||
            takings->taker_cpu > giver->cpu / CONSUMER_CPU_ONE_IN);
}

/* For each process, the one that consumes its output, or 0. */
static int64_t *find_consumers(const struct survey *survey)
{
    int64_t *consumers = checked(calloc(survey->processes.count, sizeof *consumers));
    struct table table = sum_takings(survey);
    TABLE_FOR_EACH (const struct takings, takings, table) {
        int64_t *consumer = &consumers[takings->key.giver];
        bool nearer = !*consumer || is_ancestor(survey, *consumer, takings->key.taker);
        if (nearer && consumes(survey, &table, takings))
            *consumer = takings->key.taker;
    }
    table_free(&table, free);
    return consumers;
}

/* A process with no rank may have lost it to a container's clean environment. */
static bool is_launcher(const struct survey *survey, const struct process_facts *process)
{
    if (process->rank_label.ranks > 1 || !survey->innermost.ranks)
        return survey->innermost.ranks && !is_in_rank(survey, process);
    return survey->launches_ranks;
}

static bool runs_a_loader(const struct process_facts *process)
{
    return process->marked_batches || process->loader_samples >= MIN_VISITS;
}

/* The last process that takes what this one loads, which may be itself. 0 if it loads nothing. */
static int64_t end_of_pipeline(const struct survey *survey, const int64_t *consumers, int64_t id)
{
    const struct process_facts *processes = survey->processes.items;
    bool only_copies = !consumers[id] && processes[id].bytes_written > processes[id].data.bytes / 2;
    if ((!processes[id].is_reader || only_copies) && !runs_a_loader(&processes[id]))
        return 0;
    for (int hop = 0;
         hop < MAX_HOPS && consumers[id] && !is_launcher(survey, &processes[consumers[id]]); hop++)
        id = consumers[id];
    return id;
}

enum training_sign *trainers_find_signs(const struct survey *survey)
{
    enum training_sign *signs = checked(calloc(survey->processes.count, sizeof *signs));
    int64_t *consumers = find_consumers(survey);
    for (int64_t id = 1; id < (int64_t)survey->processes.count; id++)
        signs[end_of_pipeline(survey, consumers, id)] = SIGN_ENDS_A_PIPELINE;
    for (int64_t id = 0; id < (int64_t)survey->processes.count; id++) {
        const struct process_facts *process = &survey->processes.items[id];
        if (id == 0 || process->is_marked_worker)
            signs[id] = SIGN_NONE;
        else if (process->used_gpu)
            signs[id] = SIGN_USES_A_GPU;
        else if (!consumers[id] &&
                 (process->marked_batches || process->model_samples >= MIN_SAMPLES))
            signs[id] = SIGN_RUNS_A_LOOP;
    }
    free(consumers);
    return signs;
}

/* The end of a pipeline: the one whose stacks show a model, or else the one that did the most work.
 * A script may copy or unpack data first, so neither a process that writes out what it reads
 * counts, nor a pipeline that was soon over. */
static struct process_facts *find_cpu_trainer_process(const struct survey *survey)
{
    struct process_facts *processes = survey->processes.items;
    int64_t *consumers = find_consumers(survey);
    int64_t *pipeline_cpu = checked(calloc(survey->processes.count, sizeof *pipeline_cpu));
    int64_t busiest = 0, best = 0, with_model = 0;
    bool has_other_reader = false;
    ARRAY_FOR_EACH (process, survey->processes)
        has_other_reader |=
            !program_is_packer(process->name) && (process->is_reader || runs_a_loader(process));
    for (int64_t id = 1; id < (int64_t)survey->processes.count; id++) {
        bool only_packs =
            has_other_reader && !consumers[id] && program_is_packer(processes[id].name);
        if (is_launcher(survey, &processes[id]) || only_packs ||
            program_is_compiler(processes[id].name))
            continue;
        if (processes[id].life.end && (!busiest || processes[id].cpu > processes[busiest].cpu))
            busiest = id;
        if (!consumers[id] && processes[id].model_samples > processes[with_model].model_samples)
            with_model = id;
        int64_t end = end_of_pipeline(survey, consumers, id);
        if (!end)
            continue;
        add_amount(&pipeline_cpu[end],
                   1 + processes[id].cpu + (pipeline_cpu[end] ? 0 : processes[end].cpu));
        if (pipeline_cpu[end] > pipeline_cpu[best])
            best = end;
    }
    if (processes[with_model].model_samples >= MIN_SAMPLES)
        best = with_model;
    if (range_length(processes[best].life) <=
        range_length(processes[busiest].life) / BRIEF_LIFE_ONE_IN)
        best = busiest;
    free(consumers);
    free(pipeline_cpu);
    return best ? &processes[best] : NULL;
}

static int compare_as_trainers(const struct thread_facts *a, const struct thread_facts *b)
{
    if (a->launches != b->launches)
        return ORDER(a->launches, b->launches);
    if ((a->data.reads == 0) != (b->data.reads == 0))
        return ORDER(a->data.reads == 0, b->data.reads == 0);
    return ORDER(MAX(a->own_cpu, a->sampled_cpu), MAX(b->own_cpu, b->sampled_cpu));
}

/* The main thread, unless it was parked through most of the likeliest other one's life. */
static int64_t trainer_thread_of(const struct survey *survey, const struct process_facts *process)
{
    const struct thread_facts *main = thread_facts(survey, process->main_thread);
    int64_t best = 0;
    ARRAY_FOR_EACH (id, process->threads) {
        const struct thread_facts *thread = thread_facts(survey, *id);
        bool lasts = range_length(thread->life) >= range_length(process->life) / BRIEF_LIFE_ONE_IN;
        if (thread != main && lasts &&
            (!best || compare_as_trainers(thread, thread_facts(survey, best)) > 0))
            best = *id;
    }
    struct range life = thread_facts(survey, best)->life;
    int64_t parked = MAX(range_overlap(main->longest_quiet, life),
                         range_overlap((struct range){main->life.end, INT64_MAX}, life));
    return best && parked > range_length(life) / 100 * PARKED_PERCENT ? best : process->main_thread;
}

int64_t *trainers_find(const struct survey *survey)
{
    const struct process_facts *stand_in =
        survey->gpus.count == 0 ? find_cpu_trainer_process(survey) : NULL;
    int64_t *trainers = checked(calloc(survey->processes.count, sizeof *trainers));
    ARRAY_FOR_EACH (process, survey->processes)
        if (process->used_gpu || process == stand_in)
            trainers[process - survey->processes.items] = trainer_thread_of(survey, process);
    return trainers;
}
