#include "analyze/steps/steps.h"

#include "analyze/roles/roles.h"
#include "analyze/survey/data_use.h"
#include "analyze/survey/gpus.h"
#include "analyze/survey/marks.h"
#include "base/units.h"
#include "model/slice.h"
#include "store/calls.h"

#include <sys/param.h>

#define WORK_START_RESOLUTION_NS (100 * MICROSECOND)

enum {
    MAX_STEPS_KEPT = 1 << 18,
};

struct step_finder {
    struct steps *steps;
    const struct survey *survey;
    const struct roles *roles;
    int64_t trainer;
    const struct kernel_facts *step_kernel; /* or NULL */
    ARRAY(uint64_t) data_hashes;            /* by file; 0 if it is not data */
    struct range *last_data_calls;          /* by thread */
    struct step totals;
    int64_t last_contact;
    enum span span; /* the trainer's */
    int64_t span_since;
    int64_t last_unmarked_read;
    struct step_list marked_steps, batches, kernels;
    struct step_list graph_calls;
    struct step_list sampled_starts;
    size_t next_pause; /* of the trainer's process */
    int64_t last_sign;
    bool has_signs;
    struct node_part last_sampled;
    int64_t last_graph_call;
    number_list marked_epochs;
    struct epoch_finder epochs;
    struct loop_finder other_loops;
};

static void thin_out(struct step_list *list)
{
    list->resolution = 2 * list->resolution + 1;
    struct step *steps = list->kept.items;
    size_t kept = 1;
    for (size_t index = 1; index < list->kept.count; index++)
        if (steps[index].time - steps[kept - 1].time >= list->resolution)
            steps[kept++] = steps[index];
    list->kept.count = kept;
}

static void add_step(struct step_list *list, const struct step *totals, int64_t time, int64_t lull)
{
    int64_t number = list->count++;
    size_t count = list->kept.count;
    if (count > 0 && time - list->kept.items[count - 1].time < list->resolution)
        return;
    struct step *step = ARRAY_ADD(list->kept);
    *step = *totals;
    step->time = time;
    step->number = number;
    step->lull = lull;
    while (list->kept.count >= MAX_STEPS_KEPT)
        thin_out(list);
}

static uint64_t data_hash_of(struct step_finder *finder, const struct event *call)
{
    return *ARRAY_AT(finder->data_hashes, call->call.file);
}

/* With a prefetching loader the trainer may never wait, but then it wakes the loader. */
static bool is_contact(struct step_finder *finder, const struct event *event)
{
    const struct thread_facts *thread = thread_facts(finder->survey, event->thread);
    bool reads_itself =
        !finder->roles->is_linked && role_of(finder->roles, event->thread)->role == ROLE_TRAINER;
    if (event_is_on_file(event))
        return reads_itself && data_hash_of(finder, event) &&
               (event->call.operation == OP_READ || event->call.operation == OP_MAP);
    if (event->kind == EVENT_USAGE)
        return reads_itself && event->usage.major_faults > 0 && finder->steps->first_batch &&
               thread->data.mapped;
    if (event->kind != EVENT_WAIT || event->wait.outcome != WAIT_WOKEN ||
        !finder->roles->is_linked || (!event->wait.queue && !event->wait.bytes))
        return false;
    return roles_meet(finder->roles, event->thread, event->wait.waker);
}

static void add_contact(struct step_finder *finder, const struct event *event)
{
    struct steps *steps = finder->steps;
    steps->first_batch = steps->first_batch ? steps->first_batch : event->end;
    bool by_trainer = role_of(finder->roles, event->thread)->role != ROLE_PRODUCER;
    int64_t lull = MAX((by_trainer ? event->start : event->end) - finder->last_contact, 0);
    finder->last_contact = event->end;
    if (finder->survey->gpus.count == 0)
        add_step(&steps->work_starts, &finder->totals, event->end, lull);
}

static void add_wait(struct step_finder *finder, const struct event *event)
{
    if (event->thread != finder->trainer || finder->survey->gpus.count > 0 ||
        !role_of(finder->roles, event->wait.waker)->is_executor)
        return;
    add_step(&finder->graph_calls, &finder->totals, event->end,
             MAX(event->end - finder->last_graph_call, 0));
    finder->last_graph_call = event->end;
}

static void add_unmarked_read(struct step_finder *finder, int64_t time)
{
    add_amount(&finder->steps->unmarked_reading,
               MIN(MAX(time - finder->last_unmarked_read, 0), LONGEST_READING_PAUSE_NS));
    finder->last_unmarked_read = time;
}

static void add_call(struct step_finder *finder, const struct event *event)
{
    enum operation operation = event->call.operation;
    bool only_listens = operation == OP_AWAIT_READ && !data_hash_of(finder, event);
    add_amount(&finder->totals.effort, only_listens ? 0 : event_time_in_calls(event));
    if (operation == OP_WRITE || operation == OP_SYNC)
        add_amount(&finder->totals.writing, event_time_in_calls(event));
    else if (data_hash_of(finder, event))
        finder->last_data_calls[event->thread] = (struct range){event->start, event->end};
    if (operation != OP_READ || !data_hash_of(finder, event))
        return;
    if (event->thread == finder->trainer && finder->span == SPAN_NONE) {
        add_unmarked_read(finder, event->end);
        other_loops_add_read(&finder->other_loops, event);
    }
    if (event->kind == EVENT_SUM)
        FOR_EACH_BLOCK_OF_SUM (offset, event)
            epochs_add_read(&finder->epochs, data_hash_of(finder, event), offset, event->end);
    else if (event->call.offset >= 0 && event->call.bytes > 0)
        epochs_add_read(&finder->epochs, data_hash_of(finder, event), event->call.offset,
                        event->end);
    if (!finder->steps->first_supply &&
        role_of(finder->roles, event->thread)->role == ROLE_PRODUCER)
        finder->steps->first_supply = event->end;
}

static void add_usage(struct step_finder *finder, const struct event *event)
{
    struct range call = finder->last_data_calls[event->thread];
    bool faulted = event->usage.major_faults > 0 &&
                   process_of_thread(finder->survey, event->thread)->data.mapped;
    bool called = call.end && event->end - call.end < SAME_MOMENT_NS;
    if (event->usage.voluntary_switches > 0 && (called || faulted))
        add_amount(&finder->totals.stall, MAX(event->end - event->start - event->usage.cpu, 0));
}

static void add_mark(struct step_finder *finder, const struct event *event)
{
    const struct survey *survey = finder->survey;
    if (event->thread == finder->trainer) {
        other_loops_add_mark(&finder->other_loops, survey, event, finder->span);
        add_amount(&finder->totals.loading,
                   finder->span ? MAX(event->end - finder->span_since, 0) : 0);
        finder->span = event->mark.span;
        finder->span_since = event->end;
    }
    if (process_of_thread(survey, event->thread) != process_of_thread(survey, finder->trainer))
        return;
    if (event->mark.kind == MARK_STEP) {
        add_step(&finder->marked_steps, &finder->totals, event->end, 0);
    } else if (event->mark.kind == MARK_END && event->mark.value) {
        /* A thread that takes batches from one loader may pass them on through another. */
        bool is_last_hand = event->thread == finder->trainer ||
                            thread_facts(survey, finder->trainer)->marked_batches == 0;
        if (is_last_hand && event->mark.span == SPAN_NONE && marks_is_training(survey, event)) {
            finder->totals.loader = event->mark.loader;
            add_step(&finder->batches, &finder->totals, event->end, 0);
        }
    } else if (event->mark.kind == MARK_BATCH_SIZE && event->mark.value &&
               marks_is_training(survey, event)) {
        finder->steps->batch_size = event->mark.value;
    } else if (event->mark.kind == MARK_EPOCH && marks_is_training(survey, event)) {
        finder->steps->epoch_batches = event->mark.value;
        if (finder->marked_epochs.count < MAX_STEPS_KEPT)
            *ARRAY_ADD(finder->marked_epochs) = event->end;
    }
}

static void add_gpu_work(struct step_finder *finder, const struct event *event)
{
    add_step(&finder->steps->work_starts, &finder->totals, event->start, 0);
    if (finder->step_kernel && gpus_kernel_of(finder->survey, event) == finder->step_kernel) {
        add_step(&finder->kernels, &finder->totals, event->start, 0);
        add_step(&finder->steps->rhythm, &finder->totals, event->start, 0);
    }
    add_amount(&finder->totals.effort, event->end - event->start);
    /* Ranks' later bursts hold different collectives. */
    const struct process_facts *process = process_of_thread(finder->survey, event->thread);
    bool is_in_first_burst =
        process->gpu_pauses.count == 0 || event->end <= process->gpu_pauses.items[0].time.start;
    if (gpus_is_collective(finder->survey, event) && is_in_first_burst &&
        finder->steps->collective_ends.count < MAX_STEPS_KEPT)
        *ARRAY_ADD(finder->steps->collective_ends) = event->end;
    add_amount(&finder->totals.gpu_time, event->end - event->start);
}

/* Between bursts of tracing, a trainer at work stands for the GPU's work. */
static void add_sign_of_training(struct step_finder *finder, int64_t time)
{
    const struct process_facts *process = process_of_thread(finder->survey, finder->trainer);
    const struct gpu_pause *pauses = process->gpu_pauses.items;
    while (finder->next_pause < process->gpu_pauses.count &&
           pauses[finder->next_pause].time.end <= time)
        finder->next_pause++;
    if (finder->next_pause < process->gpu_pauses.count &&
        pauses[finder->next_pause].time.start < time && !pauses[finder->next_pause].is_baseline) {
        add_amount(&finder->totals.gpu_time, MIN(MAX(time - finder->last_sign, 0), BRIEF_WAIT_NS));
        add_step(&finder->steps->rhythm, &finder->totals, time, 0);
        add_step(&finder->steps->work_starts, &finder->totals, time, 0);
        finder->has_signs = true;
    }
    finder->last_sign = time;
}

/* Samples miss short steps, so these show where the training lies, but do not count it. */
static void add_sample(struct step_finder *finder, const struct event *event)
{
    const struct code_map *code = &finder->roles->code;
    struct node_part now =
        code->nodes[node_of_frame(&finder->survey->call_tree, event->sample.frame)];
    struct node_part last = finder->last_sampled;
    bool begins_work = code->has_model ? now.part == CODE_MODEL && now.site && now.site != last.site
                                       : last.part == CODE_INPUT && now.part != CODE_INPUT;
    if (begins_work)
        add_step(&finder->sampled_starts, &finder->totals, event->end, 0);
    finder->last_sampled = now;
    if (code->has_model && now.part == CODE_MODEL)
        add_sign_of_training(finder, event->end);
}

static void take_event(void *context, const struct event *event)
{
    struct step_finder *finder = context;
    if (event->kind == EVENT_FILE)
        *ARRAY_AT(finder->data_hashes, event->file.id) =
            data_place_of(finder->survey, event) ? distinct_hash_text(event->text) | 1 : 0;
    else if (event_is_on_file(event))
        add_call(finder, event);
    else if (event->kind == EVENT_USAGE)
        add_usage(finder, event);
    else if (event->kind == EVENT_WAIT)
        add_wait(finder, event);
    else if (event->kind == EVENT_PROCESS_CPU)
        add_amount(&finder->totals.effort, event->process_cpu.cpu);
    else if (event->kind == EVENT_MARK)
        add_mark(finder, event);
    else if (event->kind == EVENT_SAMPLE && event->thread == finder->trainer)
        add_sample(finder, event);
    else if (event->kind == EVENT_SCHEDULE && event->thread == finder->trainer &&
             event->schedule.cpu > 0 && !finder->roles->code.has_model)
        add_sign_of_training(finder, event->end);
    else if (event->kind == EVENT_GPU_WORK && finder->survey->gpus.count > 0)
        add_gpu_work(finder, event);
    if (is_contact(finder, event))
        add_contact(finder, event);
}

/* A loader may only have served to compute statistics, or to evaluate, and a kernel to set up. */
static bool spans_the_work(const struct step_finder *finder, const struct step_list *list)
{
    const struct step *steps = list->kept.items;
    size_t count = list->kept.count;
    if (count < MIN_STEPS)
        return false;
    /* The last step's work comes after its step. */
    int64_t covered = steps[count - 1].gpu_time - steps[0].gpu_time;
    return 2 * (covered + covered / (int64_t)(count - 1)) >= finder->totals.gpu_time;
}

/* The lull in which the trainer typically finds itself, the few longest aside. */
static int64_t typical_lull(const struct step_list *work_starts)
{

    number_list lulls = {0};
    ARRAY_FOR_EACH (start, work_starts->kept)
        *ARRAY_ADD(lulls) = start->lull;
    ARRAY_SORT(lulls, by_rising_number);
    lulls.count -= MIN(lulls.count, RECURRENCES);
    double left = 0;
    ARRAY_FOR_EACH (lull, lulls)
        left += (double)*lull / 2;
    int64_t typical = 0;
    for (size_t index = 0; index < lulls.count && left > 0; index++)
        left -= (double)(typical = lulls.items[index]);
    free(lulls.items);
    return typical;
}

/* A compiled graph whose loader keeps well ahead may never be seen to wait for it. The trainer's
 * calls of that graph then stand in for steps. */
static void choose_work_starts(struct step_finder *finder)
{
    struct step_list *unused = &finder->graph_calls, work_starts = finder->steps->work_starts;
    if (work_starts.count < unused->count / 2) {
        finder->steps->work_starts = *unused;
        unused = &work_starts;
    }
    free(unused->kept.items);
}

static void choose_steps(struct step_finder *finder)
{
    struct steps *steps = finder->steps;
    struct step_list *lists[] = {[STEPS_FROM_STEP_MARKS] = &finder->marked_steps,
                                 [STEPS_FROM_BATCHES] = &finder->batches,
                                 [STEPS_FROM_KERNELS] = &finder->kernels};
    for (size_t source = STEPS_FROM_STEP_MARKS; source < COUNT(lists); source++) {
        if (steps->step_source == STEPS_NOT_FOUND && spans_the_work(finder, lists[source])) {
            steps->step_source = source;
            steps->list = *lists[source];
        } else {
            free(lists[source]->kept.items);
        }
    }
    bool is_whole = steps->work_starts.resolution == WORK_START_RESOLUTION_NS && !finder->has_signs;
    int64_t lull = steps->step_source || !is_whole ? 0 : typical_lull(&steps->work_starts);
    if (lull == 0)
        return;
    steps->step_source = STEPS_FROM_HAND_OFFS;
    ARRAY_FOR_EACH (start, steps->work_starts.kept)
        if (start->lull >= lull / HAND_OFF_LULL_FACTOR)
            add_step(&steps->list, start, start->time, start->lull);
}

/* Reads also come from setting up, and data that is in memory makes none. */
static void prefer_sampled_starts(struct step_finder *finder)
{
    struct step_list *starts = &finder->steps->work_starts, unused = finder->sampled_starts;
    if (finder->survey->gpus.count == 0 && (unused.count > RECURRENCES || starts->count == 0)) {
        unused = *starts;
        *starts = finder->sampled_starts;
    }
    free(unused.kept.items);
}

/* Since the epoch mark before that one. One past the last mark stands for the end. */
static size_t steps_before_mark(const struct step_finder *finder, size_t index)
{
    const struct step_list *list = &finder->steps->list;
    const number_list *marks = &finder->marked_epochs;
    return (index < marks->count ? step_index_at(list, marks->items[index]) : list->kept.count) -
           (index > 0 ? step_index_at(list, marks->items[index - 1]) : 0);
}

/* Jobs make iterators to peek at a batch, and frameworks some that they never use. */
static void choose_epochs(struct step_finder *finder)
{
    struct steps *steps = finder->steps;
    size_t count = finder->marked_epochs.count, longest = 0;
    for (size_t index = 0; index <= count; index++)
        longest = MAX(longest, steps_before_mark(finder, index));
    bool has_begun = false;
    for (size_t index = 0; index <= count; index++) {
        if (steps_before_mark(finder, index) <
            MIN(longest / SHORT_EPOCH_ONE_IN + 1, WHOLE_EPOCH_STEPS))
            continue;
        int64_t start = index ? finder->marked_epochs.items[index - 1] : 0;
        *(has_begun ? ARRAY_ADD(steps->epoch_starts) : &steps->first_epoch_start) = start;
        has_begun = true;
    }
    steps->epochs_are_marked = count > 0;
    if (!steps->epochs_are_marked)
        epochs_find(&finder->epochs, &steps->epoch_starts);
}

bool steps_find(struct steps *steps, const struct stream *stream, const struct roles *roles,
                struct error *error)
{
    const struct survey *survey = roles->survey;
    *steps = (struct steps){.work_starts.resolution = WORK_START_RESOLUTION_NS};
    struct step_finder finder = {.steps = steps,
                                 .survey = survey,
                                 .roles = roles,
                                 .trainer = roles->first_trainer,
                                 .step_kernel = gpus_step_kernel(survey)};
    finder.last_data_calls = checked(calloc(survey->threads.count, sizeof(struct range)));
    finder.graph_calls.resolution = WORK_START_RESOLUTION_NS;
    bool read = stream_read(stream, take_event, &finder, error);
    choose_work_starts(&finder);
    choose_steps(&finder);
    if (steps->step_source != STEPS_FROM_KERNELS || !finder.has_signs)
        steps->rhythm.kept.count = 0;
    prefer_sampled_starts(&finder);
    choose_epochs(&finder);
    steps->other_loops = other_loops_finish(&finder.other_loops, survey->run.ended);
    epochs_free(&finder.epochs);
    free(finder.marked_epochs.items);
    free(finder.data_hashes.items);
    free(finder.last_data_calls);
    return read;
}

size_t step_index_at(const struct step_list *list, int64_t time)
{
    size_t low = 0, high = list->kept.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->kept.items[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void steps_free(struct steps *steps)
{
    free(steps->work_starts.kept.items);
    free(steps->list.kept.items);
    free(steps->rhythm.kept.items);
    free(steps->epoch_starts.items);
    free(steps->collective_ends.items);
    free(steps->other_loops.items);
}
