#include "analyze/gpus.h"

#include "base/text.h"
#include "base/units.h"

#include <string.h>
#include <sys/param.h>

/* After --delay, CUPTI starts this soon in a process that is using a GPU already. */
#define DELAYED_START_NS SECOND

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
        *binding = (struct gpu_binding){thread, ordinal};
    }
    return binding;
}

static void add_status(struct survey *survey, const struct event *event)
{
    struct process_facts *process = process_of_thread(survey, event->thread);
    enum gpu_status status = event->gpu_status.status;
    process->gpu_complete_until = status == GPU_TRACING ? event->end : process->gpu_flushed_at;
    process->gpu_flushed_at = event->end;
    process->gpu_unfinished = status == GPU_TRACING || status == GPU_FLUSHED;
    if (status == GPU_FAILED && !survey->gpu_failure)
        survey->gpu_failure = text_copy(event->text);
    if (status == GPU_TRACING && survey->delayed &&
        event->end - survey->run.began < DELAYED_START_NS)
        *ARRAY_ADD(survey->losses) = (struct range){survey->run.began, event->end};
}

static void add_device(struct survey *survey, const struct event *event)
{
    struct gpu_binding *binding = binding_of(survey, event->thread, event->gpu_device.ordinal);
    binding->uuid[0] = event->gpu_device.uuid_low;
    binding->uuid[1] = event->gpu_device.uuid_high;
    free(binding->name);
    binding->name = text_copy(event->text);
}

void gpus_survey_event(struct survey *survey, const struct event *event)
{
    if (event->kind == EVENT_GPU_STATUS)
        add_status(survey, event);
    else if (event->kind == EVENT_GPU_DEVICE)
        add_device(survey, event);
    else if (event->kind == EVENT_NAME)
        *ARRAY_AT(survey->name_is_collective, event->name.id) =
            strstr(event->text, "ncclKernel") || strstr(event->text, "ncclDevKernel");
    else if (event->end > 0)
        range_include(&binding_of(survey, event->thread, event->gpu_work.ordinal)->active,
                      (struct range){event->start, event->end});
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
        struct gpu_facts gpu = {unused_index(survey, binding->ordinal), binding};
        *ARRAY_ADD(survey->gpus) = gpu;
    }
    range_include(&survey->gpus.items[binding->device].active, binding->active);
    process_of_thread(survey, binding->main_thread)->used_gpu = true;
}

void gpus_finish_survey(struct survey *survey)
{
    ARRAY_FOR_EACH (binding, survey->gpu_bindings)
        if (binding->active.end)
            assign_gpu(survey, binding);
    /* A signal, Ctrl-C included, ends a process without CUPTI's last flush. */
    ARRAY_FOR_EACH (process, survey->processes) {
        struct range tail = {process->gpu_complete_until,
                             MAX(process->life.end, process->gpu_flushed_at)};
        if (!process->used_gpu || !process->gpu_unfinished)
            continue;
        *ARRAY_ADD(survey->losses) = tail;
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
