#include "analyze/attribute/code_losses.h"

#include "base/units.h"

#include <sys/param.h>

/* A producer's debts are charged this often, to its samples over the same time. */
#define CHARGE_PERIOD_NS (250 * MILLISECOND)

/* The trainer's own time, by what its samples must show. */
enum activity {
    ACTIVITY_LOADING,
    ACTIVITY_RUNNING,
    ACTIVITY_WRITING,
    ACTIVITY_WAITING,
    ACTIVITIES,
};

struct debt {
    int64_t representative, trainer;
    struct range time;
    double awaited, locked;
};

struct line_samples {
    int64_t counts[2][ACTIVITIES]; /* at the line, and in the collector */
};

struct code_charger {
    const struct cause_context *context;
    const struct timelines *timelines;
    struct range window;
    double device_share;
    struct line_losses *losses;
    struct line_samples *trainer_samples; /* by node */
    double trainer_lost[ACTIVITIES];
    struct table debts;
    int64_t charged_at;
};

struct code_charger *code_charger_new(const struct cause_context *context, struct range window)
{
    const struct survey *survey = context->timelines->survey;
    size_t nodes = survey->call_tree.nodes.count;
    struct code_charger *charger = NEW(struct code_charger);
    *charger = (struct code_charger){.context = context,
                                     .timelines = context->timelines,
                                     .window = window,
                                     .device_share = 1 / (double)MAX(survey->gpus.count, 1),
                                     .losses = checked(calloc(nodes, sizeof *charger->losses)),
                                     .trainer_samples =
                                         checked(calloc(nodes, sizeof *charger->trainer_samples))};
    return charger;
}

static bool is_running(const struct sample *sample)
{
    return sample->blocked_on == BLOCKED_ON_NOTHING;
}

static bool is_reading(const struct sample *sample)
{
    return sample->blocked_on == BLOCKED_ON_READ || sample->blocked_on == BLOCKED_ON_METADATA;
}

/* A process's helper threads sleep and listen all the time. */
static bool is_work(const struct sample *sample, bool is_helper)
{
    enum blocked_on on = sample->blocked_on;
    return (is_running(sample) && !(is_helper && sample->is_off_cpu)) || is_reading(sample) ||
           (!is_helper && (on == BLOCKED_ON_NETWORK || on == BLOCKED_ON_SLEEP ||
                           on == BLOCKED_ON_WRITE || on == BLOCKED_ON_SOFTWARE));
}

typedef ARRAY(const struct sample *) sample_list;

static void add_work_samples(sample_list *found, const struct timelines *timelines, int64_t thread,
                             int64_t representative, struct range range)
{
    bool is_helper =
        thread != representative && thread_facts(timelines->survey, thread)->data.reads == 0;
    bool fetches_in_background = role_of(timelines->roles, thread)->representative != thread &&
                                 is_led_by_main_thread(timelines->survey, thread);
    FOR_EACH_SAMPLE (sample, &timelines->threads[thread].samples, range)
        if ((is_work(sample, is_helper) || sample->awaits_download) &&
            !(fetches_in_background && sample->blocked_on == BLOCKED_ON_NETWORK))
            *ARRAY_ADD(*found) = sample;
}

/* Of a worker's whole process, or of a thread beside the trainer and the pools there. */
static sample_list work_samples(const struct timelines *timelines, int64_t representative,
                                struct range range)
{
    sample_list found = {0};
    const struct process_timelines *process =
        &timelines->processes[thread_facts(timelines->survey, representative)->process];
    const number_list *others =
        trainer_of(timelines->roles, representative) ? &process->pool : &process->remembered;
    add_work_samples(&found, timelines, representative, representative, range);
    ARRAY_FOR_EACH (thread, *others)
        if (*thread != representative)
            add_work_samples(&found, timelines, *thread, representative, range);
    return found;
}

/* For a wait that no chain explains: the work of all the loader's threads beside the trainer. */
static sample_list samples_beside(const struct timelines *timelines, int64_t trainer,
                                  struct range range)
{
    sample_list found = {0};
    int64_t process = thread_facts(timelines->survey, trainer)->process;
    ARRAY_FOR_EACH (thread, timelines->processes[process].remembered)
        if (role_of(timelines->roles, *thread)->role == ROLE_PRODUCER)
            FOR_EACH_SAMPLE (sample, &timelines->threads[*thread].samples, range)
                if (is_work(sample, true))
                    *ARRAY_ADD(found) = sample;
    return found;
}

/* A producer that runs no Python, as in DALI or tf.data, is known by the line that waits for it. */
static sample_list waiting_samples(const struct timelines *timelines, int64_t trainer,
                                   struct range range)
{
    sample_list found = {0};
    FOR_EACH_SAMPLE (sample, &timelines->threads[trainer].samples, range)
        if (!is_work(sample, false) &&
            (sample->is_marked || timelines->roles->code.nodes[sample->node].part == CODE_INPUT ||
             timelines->survey->call_tree.nodes.items[sample->node].is_in_loader))
            *ARRAY_ADD(found) = sample;
    return found;
}

static bool collects(const struct sample *sample)
{
    return sample->in_collector && (is_running(sample) || sample->blocked_on == BLOCKED_ON_GIL);
}

static sample_list samples_behind(const struct code_charger *charger, const struct debt *debt)
{
    const struct timelines *timelines = charger->timelines;
    struct range time = {MIN(debt->time.start, debt->time.end - CHARGE_PERIOD_NS), debt->time.end};
    sample_list waiting = waiting_samples(timelines, debt->trainer, time);
    sample_list work = debt->representative ? work_samples(timelines, debt->representative, time)
                                            : samples_beside(timelines, debt->trainer, time);
    /* Hundreds of workers are each sampled only now and then. */
    if (work.count == 0 && debt->representative)
        work = work_samples(timelines, debt->representative,
                            (struct range){charger->window.start, time.end});
    /* A client that hands its requests to a thread of its own is known by the line that calls it.
     */
    size_t in_client = 0;
    ARRAY_FOR_EACH (sample, waiting)
        in_client += timelines->survey->call_tree.nodes.items[(*sample)->node].is_in_client;
    bool is_explained = work.count > (debt->representative ? 0 : waiting.count / 2) &&
                        in_client <= waiting.count / 2;
    free((void *)(is_explained ? waiting : work).items);
    return is_explained ? work : waiting;
}

static void charge_debts(struct code_charger *charger)
{
    TABLE_FOR_EACH (const struct debt, debt, charger->debts) {
        sample_list samples = samples_behind(charger, debt);
        ARRAY_FOR_EACH (sample, samples) {
            struct line_losses *line = &charger->losses[(*sample)->node];
            struct line_loss *loss = collects(*sample) ? &line->in_collector : &line->at_line;
            loss->awaited += debt->awaited / (double)samples.count;
            loss->locked += debt->locked / (double)samples.count;
        }
        free((void *)samples.items);
    }
    table_free(&charger->debts, free);
    charger->debts = (struct table){0};
}

static void add_debt(struct code_charger *charger, struct debt more)
{
    if (more.awaited + more.locked <= 0)
        return;
    struct debt *debt =
        table_get(&charger->debts, &more.representative, sizeof more.representative, sizeof *debt);
    debt->trainer = more.trainer;
    range_include(&debt->time, more.time);
    debt->awaited += charger->device_share * more.awaited;
    debt->locked += charger->device_share * more.locked;
}

/* ACTIVITIES for a wait that is some other thread's doing. */
static enum activity activity_of(const struct code_charger *charger, const struct sample *sample)
{
    enum blocked_on on = sample->blocked_on;
    struct node_part code = charger->timelines->roles->code.nodes[sample->node];
    bool loads = sample->is_marked || is_reading(sample) ||
                 (code.part == CODE_INPUT && !(code.is_presumed && on == BLOCKED_ON_SLEEP));
    if (loads)
        return is_work(sample, false) ? ACTIVITY_LOADING : ACTIVITIES;
    if (on == BLOCKED_ON_GIL || on == BLOCKED_ON_WAKER || on == BLOCKED_UNSEEN)
        return ACTIVITIES;
    return is_running(sample)       ? ACTIVITY_RUNNING
           : on == BLOCKED_ON_WRITE ? ACTIVITY_WRITING
                                    : ACTIVITY_WAITING;
}

/* Loading costs a GPU its lead even while it is busy, so all of the window's counts. */
void code_charger_add_slice(struct code_charger *charger, int64_t thread, const struct slice *slice)
{
    if (role_of(charger->timelines->roles, thread)->role != ROLE_TRAINER ||
        slice->span == SPAN_STARTUP)
        return;
    struct range time = {MAX(slice->time.start, charger->window.start),
                         MIN(slice->time.end, charger->window.end)};
    FOR_EACH_SAMPLE (sample, &charger->timelines->threads[thread].samples, time)
        charger->trainer_samples[sample->node].counts[collects(sample)][ACTIVITY_LOADING] +=
            activity_of(charger, sample) == ACTIVITY_LOADING ? sample->weight : 0;
}

static void add_trainer_time(struct code_charger *charger, int64_t trainer,
                             const struct idle_span *span)
{
    const struct breakdown *lost = span->breakdown;
    const double each[ACTIVITIES] = {
        [ACTIVITY_LOADING] = breakdown_input(lost) - lost->parts[PART_AWAITED] -
                             lost->parts[PART_LOCKED_OUT] - lost->causes[CAUSE_LOADER_STARTUP],
        [ACTIVITY_RUNNING] = lost->causes[CAUSE_HOST_CPU],
        [ACTIVITY_WRITING] = lost->causes[CAUSE_STORAGE_WRITE],
        [ACTIVITY_WAITING] = lost->causes[CAUSE_HOST_WAIT]};
    for (int activity = 0; activity < ACTIVITIES; activity++)
        charger->trainer_lost[activity] += charger->device_share * MAX(each[activity], 0);
    FOR_EACH_SAMPLE (sample, &charger->timelines->threads[trainer].samples, span->time) {
        enum activity activity = activity_of(charger, sample);
        /* A wait for a waker is part of whichever cause the span mostly has. */
        if (sample->blocked_on == BLOCKED_ON_WAKER && each[ACTIVITY_LOADING] <= 0 &&
            lost->parts[PART_AWAITED] <= 0)
            activity = each[ACTIVITY_RUNNING] > each[ACTIVITY_WAITING] ? ACTIVITY_RUNNING
                                                                       : ACTIVITY_WAITING;
        if (activity != ACTIVITIES && activity != ACTIVITY_LOADING && each[activity] > 0)
            charger->trainer_samples[sample->node].counts[collects(sample)][activity] +=
                sample->weight;
    }
}

void code_charger_add_span(struct code_charger *charger, const struct idle_span *span)
{
    const struct survey *survey = charger->timelines->survey;
    int64_t trainer = trainer_of(charger->timelines->roles, span->thread);
    if (!trainer || survey->call_tree.nodes.count == 1)
        return;
    const struct breakdown *lost = span->breakdown;
    int64_t holder =
        charger->context->lock_holders[thread_facts(survey, trainer)->process].producer;
    add_debt(charger, (struct debt){.representative = lost->worker,
                                    .trainer = trainer,
                                    .time = span->time,
                                    .awaited = lost->parts[PART_AWAITED]});
    add_debt(charger, (struct debt){.representative = holder,
                                    .trainer = trainer,
                                    .time = span->time,
                                    .locked = lost->parts[PART_LOCKED_OUT]});
    add_trainer_time(charger, trainer, span);
    if (span->time.end - charger->charged_at >= CHARGE_PERIOD_NS) {
        charge_debts(charger);
        charger->charged_at = span->time.end;
    }
}

/* Where the trainer stands in for a GPU, its model code is no loss. That is all the code of a
 * native trainer that others load for. */
static void charge_trainer(struct code_charger *charger, enum activity activity)
{
    const struct roles *roles = charger->timelines->roles;
    size_t nodes = roles->survey->call_tree.nodes.count;
    int64_t samples = 0;
    for (size_t node = 0; node < nodes; node++)
        samples += charger->trainer_samples[node].counts[false][activity] +
                   charger->trainer_samples[node].counts[true][activity];
    double each = charger->trainer_lost[activity] / (double)MAX(samples, 1);
    bool is_all_model =
        roles->is_linked && !process_of_thread(roles->survey, roles->first_trainer)->is_python;
    for (size_t node = 0; node < nodes; node++) {
        bool is_busy = activity == ACTIVITY_RUNNING && roles->survey->gpus.count == 0 &&
                       (is_all_model || roles->code.nodes[node].part == CODE_MODEL);
        for (int collecting = is_busy; collecting < 2; collecting++) {
            struct line_losses *line = &charger->losses[node];
            struct line_loss *loss = collecting ? &line->in_collector : &line->at_line;
            *(activity == ACTIVITY_LOADING ? &loss->own_input : &loss->other) +=
                each * (double)charger->trainer_samples[node].counts[collecting][activity];
        }
    }
}

struct line_losses *code_charger_finish(struct code_charger *charger)
{
    charge_debts(charger);
    for (int activity = 0; activity < ACTIVITIES; activity++)
        charge_trainer(charger, activity);
    struct line_losses *losses = charger->losses;
    free(charger->trainer_samples);
    free(charger);
    return losses;
}

static int by_node(const void *a, const void *b)
{
    return ORDER((*(const struct sample *const *)a)->node,
                 (*(const struct sample *const *)b)->node);
}

uint32_t code_busiest_line(const struct timelines *timelines, int64_t representative,
                           struct range range)
{
    sample_list samples = work_samples(timelines, representative, range);
    ARRAY_SORT(samples, by_node);
    uint32_t best = 0;
    for (size_t index = 0, run = 0, longest = 0; index < samples.count; index++) {
        run = index && samples.items[index]->node == samples.items[index - 1]->node ? run + 1 : 1;
        if (run > longest) {
            longest = run;
            best = samples.items[index]->node;
        }
    }
    free((void *)samples.items);
    return best;
}
