#include "analyze/survey/gpus.h"

#include "analyze/survey/gpu_pauses.h"
#include "base/text.h"
#include "base/units.h"
#include "store/kernel_names.h"

#include <string.h>
#include <sys/param.h>

static struct gpu_binding *find_binding(const struct survey *survey, int64_t thread,
                                        int64_t ordinal)
{
    ARRAY_FOR_EACH (binding, survey->gpu_bindings)
        if (binding->main_thread == thread && binding->ordinal == ordinal)
            return binding;
    return NULL;
}

static struct gpu_binding *binding_of(struct survey *survey, int64_t thread, int64_t ordinal)
{
    struct gpu_binding *binding = find_binding(survey, thread, ordinal);
    if (!binding) {
        binding = ARRAY_ADD(survey->gpu_bindings);
        *binding = (struct gpu_binding){.main_thread = thread, .ordinal = ordinal};
    }
    return binding;
}

static void add_status(struct survey *survey, const struct event *event)
{
    struct process_facts *process = survey_process_of(survey, event->thread);
    enum gpu_status status = event->gpu_status.status;
    process->gpu_complete_until =
        status == GPU_TRACING ? event->end : MIN(process->gpu_flushed_at, event->start);
    process->gpu_flushed_at = MAX(process->gpu_flushed_at, event->end);
    gpu_pauses_add_status(process, event);
    process->gpu_was_stopped = status == GPU_FAILED;
    if (status == GPU_TRACING || status == GPU_FINISHED)
        process->gpu_unfinished = status == GPU_TRACING;
    if (status == GPU_FAILED && !survey->gpu_failure)
        survey->gpu_failure = text_copy(event->text);
    if (status == GPU_TRACING && survey->delayed && event->end > survey->run.began &&
        event->end - survey->run.began < DELAYED_START_NS)
        ranges_add(&survey->losses, (struct range){survey->run.began, event->end}, 0);
}

static void add_device(struct survey *survey, const struct event *event)
{
    struct gpu_binding *binding = binding_of(survey, event->thread, event->gpu_device.ordinal);
    binding->uuid[0] = event->gpu_device.uuid_low;
    binding->uuid[1] = event->gpu_device.uuid_high;
    free(binding->name);
    binding->name = text_copy(event->text);
}

struct kernel_facts *gpus_kernel_of(const struct survey *survey, const struct event *work)
{
    size_t name = (size_t)work->gpu_work.detail;
    if (work->gpu_work.work != GPU_KERNEL || name >= survey->kernels.count)
        return NULL;
    struct kernel_facts *kernel = &survey->kernels.items[name];
    return kernel->count == 0 || kernel->ordinal == work->gpu_work.ordinal ? kernel : NULL;
}

static void add_work(struct survey *survey, const struct event *event)
{
    struct range time = {event->start, event->end};
    struct gpu_binding *binding = binding_of(survey, event->thread, event->gpu_work.ordinal);
    range_include(&binding->active, time);
    binding->works++;
    binding->collectives += gpus_is_collective(survey, event);
    gpu_pauses_add_work(survey_process_of(survey, event->thread), event);
    ++*(event->gpu_work.work == GPU_KERNEL ? &survey->gpu_kernels : &survey->gpu_other_works);
    struct kernel_facts *kernel = gpus_kernel_of(survey, event);
    if (kernel) {
        kernel->ordinal = event->gpu_work.ordinal;
        kernel->count++;
        range_include(&kernel->active, time);
    }
}

static void name_kernel(struct kernel_facts *kernel, const char *name)
{
    kernel->is_collective = kernel_is_collective(name);
    kernel->is_decoder = kernel_is_decoder(name);
}

void gpus_survey_event(struct survey *survey, const struct event *event)
{
    if (event->kind == EVENT_GPU_STATUS)
        add_status(survey, event);
    else if (event->kind == EVENT_GPU_DEVICE)
        add_device(survey, event);
    else if (event->kind == EVENT_NAME)
        name_kernel(ARRAY_AT(survey->kernels, event->name.id), event->text);
    else if (event->end > 0)
        add_work(survey, event);
}

static int by_count(const void *a, const void *b)
{
    const struct kernel_facts *left = *(const struct kernel_facts *const *)a,
                              *right = *(const struct kernel_facts *const *)b;
    return left->count != right->count ? ORDER(left->count, right->count) : ORDER(left, right);
}

/* More kernels run once a step than any other number of times. Each votes for its count with the
 * time over which it was in use, which leaves out those that tuning tried. */
const struct kernel_facts *gpus_step_kernel(const struct survey *survey)
{
    ARRAY(const struct kernel_facts *) sorted = {0};
    ARRAY_FOR_EACH (kernel, survey->kernels)
        if (kernel->count >= MIN_KERNEL_STEPS)
            *ARRAY_ADD(sorted) = kernel;
    ARRAY_SORT(sorted, by_count);
    /* Each burst of tracing begins and ends within a step. */
    int64_t slack = 1;
    ARRAY_FOR_EACH (process, survey->processes)
        slack = MAX(slack, (int64_t)process->gpu_pauses.count);
    const struct kernel_facts *best = NULL;
    double best_votes = 0;
    for (size_t first = 0, next = 0; first < sorted.count; first = next) {
        const struct kernel_facts *longest = sorted.items[first];
        double votes = 0;
        for (;
             next < sorted.count && sorted.items[next]->count <= sorted.items[first]->count + slack;
             next++) {
            votes += (double)range_length(sorted.items[next]->active);
            if (range_length(sorted.items[next]->active) > range_length(longest->active))
                longest = sorted.items[next];
        }
        if (votes > best_votes) {
            best = longest;
            best_votes = votes;
        }
    }
    free(sorted.items);
    return best;
}

static bool is_same_gpu(const struct gpu_binding *a, const struct gpu_binding *b)
{
    return a->name && b->name ? memcmp(a->uuid, b->uuid, sizeof a->uuid) == 0
                              : a->ordinal == b->ordinal;
}

/* Its own number, unless CUDA_VISIBLE_DEVICES has given that to another GPU too. */
static int64_t unused_index(const struct survey *survey, int64_t index)
{
    for (size_t at = 0; at < survey->gpus.count;) {
        bool taken = survey->gpus.items[at].index == index;
        index += taken;
        at = taken ? 0 : at + 1;
    }
    return index;
}

static void assign_gpu(struct survey *survey, struct gpu_binding *binding)
{
    while (binding->device < survey->gpus.count &&
           !is_same_gpu(binding, survey->gpus.items[binding->device].first_binding))
        binding->device++;
    if (binding->device == survey->gpus.count) {
        struct gpu_facts gpu = {.index = unused_index(survey, binding->ordinal),
                                .first_binding = binding};
        *ARRAY_ADD(survey->gpus) = gpu;
    }
    range_include(&survey->gpus.items[binding->device].active, binding->active);
    survey_process_of(survey, binding->main_thread)->used_gpu = true;
}

/* If CUPTI was taken away before most of the work, its records would describe only the start. */
static void drop_early_work(struct survey *survey)
{
    bool any_kept = false;
    ARRAY_FOR_EACH (binding, survey->gpu_bindings) {
        const struct process_facts *process = process_of_thread(survey, binding->main_thread);
        any_kept |=
            binding->active.end &&
            (!process->gpu_was_stopped ||
             range_length(binding->active) +
                     (process->gpu_paused_at ? process->gpu_flushed_at - binding->active.end : 0) >=
                 MIN(process->life.end - process->gpu_flushed_at, ENOUGH_TRACED_NS));
    }
    if (any_kept)
        return;
    ARRAY_FOR_EACH (binding, survey->gpu_bindings)
        binding->active = (struct range){0};
    ARRAY_FOR_EACH (process, survey->processes)
        gpu_pauses_forget(process);
    survey->kernels.count = 0;
}

/* A CUPTI may start and yet time no kernel. The copies alone would make a busy GPU look idle. In a
 * job that does only copy, the copies account for the launches: two calls at most for each. */
static void drop_trace_without_kernels(struct survey *survey)
{
    bool has_finished = false;
    ARRAY_FOR_EACH (process, survey->processes)
        has_finished |=
            process->gpu_flushed_at && !process->gpu_unfinished && !process->gpu_was_stopped;
    int64_t launches = 0;
    ARRAY_FOR_EACH (thread, survey->threads)
        launches += thread->launches;
    bool only_copies = survey->gpu_other_works > 0 && launches <= 2 * survey->gpu_other_works;
    survey->gpu_trace_is_empty = has_finished && survey->gpu_kernels == 0 && !only_copies;
    if (survey->gpu_trace_is_empty)
        ARRAY_FOR_EACH (binding, survey->gpu_bindings)
            binding->active = (struct range){0};
}

void gpus_finish_survey(struct survey *survey)
{
    drop_trace_without_kernels(survey);
    drop_early_work(survey);
    ARRAY_FOR_EACH (binding, survey->gpu_bindings)
        if (binding->active.end)
            assign_gpu(survey, binding);
    gpu_pauses_finish(survey);
    /* A signal can end a process without CUPTI's last flush. */
    ARRAY_FOR_EACH (process, survey->processes) {
        struct range tail = {process->gpu_complete_until,
                             MAX(process->life.end, process->gpu_flushed_at)};
        if (!process->used_gpu || !process->gpu_unfinished)
            continue;
        ranges_add(&survey->losses, tail, 0);
        survey->gpu_cut_off_at = MAX(survey->gpu_cut_off_at, tail.start);
    }
    ARRAY_FOR_EACH (binding, survey->gpu_bindings)
        if (!process_of_thread(survey, binding->main_thread)->gpu_unfinished &&
            binding->active.end > survey->gpu_cut_off_at)
            survey->gpu_cut_off_at = 0;
}

size_t gpus_device_of(const struct survey *survey, const struct event *work)
{
    const struct gpu_binding *binding = find_binding(survey, work->thread, work->gpu_work.ordinal);
    return binding && binding->active.end ? binding->device : SIZE_MAX;
}

bool gpus_is_collective(const struct survey *survey, const struct event *work)
{
    size_t name = (size_t)work->gpu_work.detail;
    return work->gpu_work.work == GPU_KERNEL && name < survey->kernels.count &&
           survey->kernels.items[name].is_collective;
}
