#include "analyze/beats.h"

#include "analyze/data_use.h"
#include "analyze/gpus.h"
#include "analyze/marks.h"
#include "analyze/roles.h"
#include "analyze/timeline.h"
#include "base/units.h"

#include <sys/param.h>

#define LONGEST_READING_PAUSE_NS (100 * MILLISECOND)
#define PULSE_RESOLUTION_NS (100 * MICROSECOND)

enum {
    MAX_BEATS = 1 << 18,
    MIN_STEPS = 2,
    WHOLE_EPOCH_STEPS = 8, /* so many are an epoch, however long the others are */
    /* The pauses within one batch's hand-off are far shorter than a step's compute. */
    LULL_FACTOR = 4,
};

struct listener {
    struct beats *beats;
    struct survey *survey;
    int64_t trainer;
    bool linked;
    const struct kernel_facts *step_kernel; /* or NULL */
    ARRAY(uint64_t) data_hashes;            /* by file; 0 if it is not data */
    struct range *last_data_calls;          /* by thread */
    struct beat totals;
    int64_t last_contact;
    enum span span; /* the trainer's */
    int64_t span_since;
    int64_t last_unmarked_read;
    struct beat_list marked_steps, batches, kernels;
    struct beat_list graph_calls;
    int64_t last_graph_call;
    time_array marked_epochs;
    struct passes passes;
};

static void thin_out(struct beat_list *list)
{
    list->resolution = 2 * list->resolution + 1;
    struct beat *beats = list->beats.items;
    size_t kept = 1;
    for (size_t index = 1; index < list->beats.count; index++)
        if (beats[index].time - beats[kept - 1].time >= list->resolution)
            beats[kept++] = beats[index];
    list->beats.count = kept;
}

static void add_beat(struct beat_list *list, const struct beat *totals, int64_t time, int64_t lull)
{
    int64_t number = list->count++;
    size_t count = list->beats.count;
    if (count > 0 && time - list->beats.items[count - 1].time < list->resolution)
        return;
    struct beat *beat = ARRAY_ADD(list->beats);
    *beat = *totals;
    beat->time = time;
    beat->number = number;
    beat->lull = lull;
    while (list->beats.count >= MAX_BEATS)
        thin_out(list);
}

static uint64_t data_hash_of(struct listener *listener, const struct event *call)
{
    return *ARRAY_AT(listener->data_hashes, call->call.file);
}

/* With a prefetching loader the trainer may never wait, but then it wakes the loader. */
static bool is_contact(struct listener *listener, const struct event *event)
{
    const struct thread_facts *thread = thread_facts(listener->survey, event->thread);
    bool reads_itself = !listener->linked && thread->role == ROLE_TRAINER;
    if (event->kind == EVENT_CALL || event->kind == EVENT_REQUEST)
        return reads_itself && data_hash_of(listener, event) &&
               (event->call.operation == OP_READ || event->call.operation == OP_MAP);
    if (event->kind == EVENT_USAGE)
        return reads_itself && event->usage.major_faults > 0 && listener->beats->first_batch &&
               thread->data.mapped;
    if (event->kind != EVENT_WAIT || event->wait.outcome != WAIT_WOKEN || !listener->linked ||
        (!event->wait.queue && !event->wait.bytes))
        return false;
    return roles_meet(listener->survey, event->thread, event->wait.waker);
}

static void hear_contact(struct listener *listener, const struct event *event)
{
    struct beats *beats = listener->beats;
    beats->first_batch = beats->first_batch ? beats->first_batch : event->end;
    bool by_trainer = thread_facts(listener->survey, event->thread)->role != ROLE_SUPPLIER;
    int64_t lull = MAX((by_trainer ? event->start : event->end) - listener->last_contact, 0);
    listener->last_contact = event->end;
    if (listener->survey->gpus.count == 0)
        add_beat(&beats->pulses, &listener->totals, event->end, lull);
}

static void hear_wait(struct listener *listener, const struct event *event)
{
    if (event->thread != listener->trainer || listener->survey->gpus.count > 0 ||
        !thread_facts(listener->survey, event->wait.waker)->is_executor)
        return;
    add_beat(&listener->graph_calls, &listener->totals, event->end,
             MAX(event->end - listener->last_graph_call, 0));
    listener->last_graph_call = event->end;
}

static void hear_unmarked_read(struct listener *listener, int64_t time)
{
    add_amount(&listener->beats->unmarked_reading,
               MIN(MAX(time - listener->last_unmarked_read, 0), LONGEST_READING_PAUSE_NS));
    listener->last_unmarked_read = time;
}

static void hear_call(struct listener *listener, const struct event *event)
{
    enum operation operation = event->call.operation;
    add_amount(&listener->totals.effort, event->end - event->start);
    if (operation == OP_WRITE || operation == OP_SYNC)
        add_amount(&listener->totals.writing, event->end - event->start);
    else if (data_hash_of(listener, event))
        listener->last_data_calls[event->thread] = (struct range){event->start, event->end};
    if (operation != OP_READ || !data_hash_of(listener, event))
        return;
    if (event->thread == listener->trainer && listener->span == SPAN_NONE)
        hear_unmarked_read(listener, event->end);
    if (event->call.offset >= 0 && event->call.bytes > 0)
        passes_add_read(&listener->passes, data_hash_of(listener, event), event->call.offset,
                        event->end);
    if (!listener->beats->first_supply &&
        thread_facts(listener->survey, event->thread)->role == ROLE_SUPPLIER)
        listener->beats->first_supply = event->end;
}

static void hear_usage(struct listener *listener, const struct event *event)
{
    struct range call = listener->last_data_calls[event->thread];
    bool faulted = event->usage.major_faults > 0 &&
                   process_of_thread(listener->survey, event->thread)->data.mapped;
    bool called = call.end && event->end - call.end < SAME_MOMENT_NS;
    if (event->usage.voluntary_switches > 0 && (called || faulted))
        add_amount(&listener->totals.stall, MAX(event->end - event->start - event->usage.cpu, 0));
}

static void hear_mark(struct listener *listener, const struct event *event)
{
    struct survey *survey = listener->survey;
    if (event->thread == listener->trainer) {
        add_amount(&listener->totals.loading,
                   listener->span ? MAX(event->end - listener->span_since, 0) : 0);
        listener->span = event->mark.span;
        listener->span_since = event->end;
    }
    if (process_of_thread(survey, event->thread) != process_of_thread(survey, listener->trainer))
        return;
    if (event->mark.kind == MARK_STEP) {
        add_beat(&listener->marked_steps, &listener->totals, event->end, 0);
    } else if (event->mark.kind == MARK_END && event->mark.value) {
        /* A thread that takes batches from one loader may pass them on through another. */
        bool is_last_hand = event->thread == listener->trainer ||
                            thread_facts(survey, listener->trainer)->marked_batches == 0;
        if (is_last_hand && event->mark.span == SPAN_NONE && marks_is_training(survey, event))
            add_beat(&listener->batches, &listener->totals, event->end, 0);
    } else if (event->mark.kind == MARK_EPOCH && marks_is_training(survey, event)) {
        listener->beats->epoch_batches = event->mark.value;
        if (listener->marked_epochs.count < MAX_BEATS)
            *ARRAY_ADD(listener->marked_epochs) = event->end;
    }
}

static void hear_gpu_work(struct listener *listener, const struct event *event)
{
    add_beat(&listener->beats->pulses, &listener->totals, event->start, 0);
    if (listener->step_kernel && gpus_kernel_of(listener->survey, event) == listener->step_kernel)
        add_beat(&listener->kernels, &listener->totals, event->start, 0);
    add_amount(&listener->totals.effort, event->end - event->start);
    if (gpus_is_collective(listener->survey, event) &&
        listener->beats->collective_ends.count < MAX_BEATS)
        *ARRAY_ADD(listener->beats->collective_ends) = event->end;
    add_amount(&listener->totals.gpu_time, event->end - event->start);
}

static void listen(void *context, const struct event *event)
{
    struct listener *listener = context;
    if (event->kind == EVENT_FILE)
        *ARRAY_AT(listener->data_hashes, event->file.id) =
            data_place_of(listener->survey, event) ? distinct_hash_text(event->text) | 1 : 0;
    else if (event->kind == EVENT_CALL || event->kind == EVENT_REQUEST)
        hear_call(listener, event);
    else if (event->kind == EVENT_USAGE)
        hear_usage(listener, event);
    else if (event->kind == EVENT_WAIT)
        hear_wait(listener, event);
    else if (event->kind == EVENT_PROCESS_CPU)
        add_amount(&listener->totals.effort, event->process_cpu.cpu);
    else if (event->kind == EVENT_MARK)
        hear_mark(listener, event);
    else if (event->kind == EVENT_GPU_WORK && listener->survey->gpus.count > 0)
        hear_gpu_work(listener, event);
    if (is_contact(listener, event))
        hear_contact(listener, event);
}

/* A loader may only have served to compute statistics, or to evaluate, and a kernel to set up. */
static bool spans_the_work(const struct listener *listener, const struct beat_list *list)
{
    const struct beat *beats = list->beats.items;
    size_t count = list->beats.count;
    if (count < MIN_STEPS)
        return false;
    /* The last step's work comes after its beat. */
    int64_t covered = beats[count - 1].gpu_time - beats[0].gpu_time;
    return 2 * (covered + covered / (int64_t)(count - 1)) >= listener->totals.gpu_time;
}

static int by_size(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* The lull in which the trainer typically finds itself, the few longest aside. */
static int64_t typical_lull(const struct beat_list *pulses)
{
    enum {
        OUTLIERS = 8
    };
    time_array lulls = {0};
    ARRAY_FOR_EACH (pulse, pulses->beats)
        *ARRAY_ADD(lulls) = pulse->lull;
    ARRAY_SORT(lulls, by_size);
    lulls.count -= MIN(lulls.count, OUTLIERS);
    double left = 0;
    ARRAY_FOR_EACH (lull, lulls)
        left += (double)*lull / 2;
    int64_t typical = 0;
    for (size_t index = 0; index < lulls.count && left > 0; index++)
        left -= (double)(typical = lulls.items[index]);
    free(lulls.items);
    return typical;
}

/* A graph whose loader keeps well ahead may never be seen to meet it. Its calls then set the pace.
 */
static void choose_pulses(struct listener *listener)
{
    struct beat_list *unused = &listener->graph_calls, pulses = listener->beats->pulses;
    if (pulses.count < unused->count / 2) {
        listener->beats->pulses = *unused;
        unused = &pulses;
    }
    free(unused->beats.items);
}

static void choose_steps(struct listener *listener)
{
    struct beats *beats = listener->beats;
    struct beat_list *lists[] = {[STEPS_FROM_STEP_MARKS] = &listener->marked_steps,
                                 [STEPS_FROM_BATCHES] = &listener->batches,
                                 [STEPS_FROM_KERNELS] = &listener->kernels};
    for (size_t source = STEPS_FROM_STEP_MARKS; source < COUNT(lists); source++) {
        if (beats->step_source == STEPS_NOT_FOUND && spans_the_work(listener, lists[source])) {
            beats->step_source = source;
            beats->steps = *lists[source];
        } else {
            free(lists[source]->beats.items);
        }
    }
    bool is_whole = beats->pulses.resolution == PULSE_RESOLUTION_NS;
    int64_t lull = beats->step_source || !is_whole ? 0 : typical_lull(&beats->pulses);
    if (lull == 0)
        return;
    beats->step_source = STEPS_FROM_HAND_OFFS;
    ARRAY_FOR_EACH (pulse, beats->pulses.beats)
        if (pulse->lull >= lull / LULL_FACTOR)
            add_beat(&beats->steps, pulse, pulse->time, pulse->lull);
}

/* Since the epoch mark before that one. One past the last mark stands for the end. */
static size_t steps_before_mark(const struct listener *listener, size_t index)
{
    const struct beat_list *steps = &listener->beats->steps;
    const time_array *marks = &listener->marked_epochs;
    return (index < marks->count ? beats_find(steps, marks->items[index]) : steps->beats.count) -
           (index > 0 ? beats_find(steps, marks->items[index - 1]) : 0);
}

/* Jobs make iterators to peek at a batch, and frameworks some that they never use. */
static void choose_epochs(struct listener *listener)
{
    struct beats *beats = listener->beats;
    size_t count = listener->marked_epochs.count, longest = 0;
    for (size_t index = 0; index <= count; index++)
        longest = MAX(longest, steps_before_mark(listener, index));
    bool has_begun = false;
    for (size_t index = 0; index <= count; index++) {
        if (steps_before_mark(listener, index) < MIN(longest / 4 + 1, WHOLE_EPOCH_STEPS))
            continue;
        int64_t start = index ? listener->marked_epochs.items[index - 1] : 0;
        *(has_begun ? ARRAY_ADD(beats->epoch_starts) : &beats->first_epoch_start) = start;
        has_begun = true;
    }
    beats->epochs_are_marked = count > 0;
    if (!beats->epochs_are_marked)
        passes_find(&listener->passes, &beats->epoch_starts);
}

bool beats_listen(struct beats *beats, const struct stream *stream, struct survey *survey,
                  int64_t trainer, bool linked, struct error *error)
{
    *beats = (struct beats){.pulses.resolution = PULSE_RESOLUTION_NS};
    struct listener listener = {beats, survey, trainer, linked, gpus_step_kernel(survey)};
    listener.last_data_calls = checked(calloc(survey->threads.count, sizeof(struct range)));
    listener.graph_calls.resolution = PULSE_RESOLUTION_NS;
    bool read = stream_read(stream, listen, &listener, error);
    choose_pulses(&listener);
    choose_steps(&listener);
    choose_epochs(&listener);
    passes_free(&listener.passes);
    free(listener.marked_epochs.items);
    free(listener.data_hashes.items);
    free(listener.last_data_calls);
    return read;
}

size_t beats_find(const struct beat_list *list, int64_t time)
{
    size_t low = 0, high = list->beats.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->beats.items[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void beats_free(struct beats *beats)
{
    free(beats->pulses.beats.items);
    free(beats->steps.beats.items);
    free(beats->epoch_starts.items);
    free(beats->collective_ends.items);
}
