#include "analyze/attribute/attribute.h"

#include "analyze/attribute/bursts.h"
#include "analyze/attribute/chart_builder.h"
#include "analyze/attribute/loader_usage.h"
#include "base/units.h"

#include <sys/param.h>

#define CATCH_UP_PERIOD_NS (20 * MILLISECOND)

/* The parts of the pass, each of which sees the events that concern it. */
struct pass {
    const struct roles *roles;
    const struct steps *steps;
    const stage_list *stages;
    struct range window;
    struct attribution *result;
    struct timelines timelines;
    struct cause_context cause_context;
    struct storage *storage;
    struct loader_meter *meter;
    struct code_charger *charger;
    struct bursts *bursts;
    struct idle_gaps *devices;
    struct idle_gaps *cold_devices; /* over a cold first epoch, or NULL */
    struct idle_gaps *all_stages;   /* or NULL */
    double *idle_by_place;          /* followed by that of those two, which is not used */
    struct gap_chains gaps;
    struct chart_builder *chart; /* or NULL */
    struct workload *workload;   /* or NULL */
    int64_t caught_up_at;
};

static void take_slice(void *context, int64_t thread, const struct slice *slice)
{
    struct pass *pass = context;
    storage_add_stall(pass->storage, slice);
    loader_meter_add_slice(pass->meter, thread, slice);
    code_charger_add_slice(pass->charger, thread, slice);
    if (pass->chart)
        chart_add_slice(pass->chart, thread, slice,
                        role_of(pass->roles, thread)->role == ROLE_TRAINER &&
                            producers_awaited(pass->cause_context.producers, thread, slice));
    int64_t work = slice->file ? range_length(slice->time) : slice->cpu + slice->runnable;
    pass->result->work_in_window[thread] += (double)work / (double)range_length(slice->time) *
                                            (double)range_overlap(slice->time, pass->window);
}

static void add_step_loss(const struct pass *pass, const struct idle_span *idle_span)
{
    size_t next = step_index_at(&pass->steps->list, idle_span->time.start + 1);
    double devices = (double)MAX(pass->roles->survey->gpus.count, 1);
    for (int cause = 0; next > 0 && cause < CAUSES; cause++)
        if (causes[cause].is_own)
            pass->result->step_losses[next - 1].causes[cause] +=
                (float)(idle_span->breakdown->causes[cause] / devices);
}

static void take_idle_span(void *context, const struct idle_span *idle_span)
{
    struct pass *pass = context;
    code_charger_add_span(pass->charger, idle_span);
    if (pass->chart)
        chart_add_idle_span(pass->chart, idle_span);
    if (pass->gaps.handler.take)
        gap_chains_add(&pass->gaps, idle_span);
    if (pass->result->step_losses)
        add_step_loss(pass, idle_span);
}

static void add_to_stages(void *context, const struct idle_span *idle_span)
{
    struct pass *pass = context;
    struct range time = idle_span->time;
    for (size_t index = 0; index < pass->stages->count; index++)
        for (struct range part = time; part.start < time.end;
             part = (struct range){part.end, time.end})
            if (ranges_hold_start(&pass->stages->items[index].parts, &part))
                breakdown_add_scaled(&pass->result->idle_by_stage[index], idle_span->breakdown,
                                     (double)range_length(part) / (double)range_length(time));
}

static void catch_up(struct pass *pass, int64_t now)
{
    pass->caught_up_at = now;
    int64_t bursts = bursts_catch_up(pass->bursts, now);
    int64_t cold = pass->cold_devices ? idle_gaps_catch_up(pass->cold_devices, now) : INT64_MAX;
    int64_t steady = idle_gaps_catch_up(pass->devices, now);
    int64_t stages = pass->all_stages ? idle_gaps_catch_up(pass->all_stages, now) : INT64_MAX;
    pass->timelines.unexplained_from = MIN(MIN(bursts, stages), MIN(cold, steady));
    timelines_forget_ended(&pass->timelines);
}

static void take_event(void *context, const struct event *event)
{
    struct pass *pass = context;
    struct target target = storage_add(pass->storage, event);
    timelines_add(&pass->timelines, event, target);
    loader_meter_add_event(pass->meter, event, target);
    if (pass->chart)
        chart_add_event(pass->chart, event, target);
    if (pass->workload && target.place && event->end >= pass->window.start &&
        event->end <= pass->window.end)
        workload_add(pass->workload, event, target, storage_file(pass->storage, target.file));
    bursts_add(pass->bursts, event);
    idle_gaps_add(pass->devices, event);
    if (pass->cold_devices)
        idle_gaps_add(pass->cold_devices, event);
    if (pass->all_stages)
        idle_gaps_add(pass->all_stages, event);
    if (event->time - pass->caught_up_at >= CATCH_UP_PERIOD_NS)
        catch_up(pass, event->time);
}

static bool loading_is_marked(const struct roles *roles, const struct steps *steps,
                              struct range window)
{
    return thread_facts(roles->survey, roles->first_trainer)->marked_batches > 0 &&
           steps_are_marked(steps) &&
           step_index_at(&steps->list, window.end + 1) > step_index_at(&steps->list, window.start);
}

static void begin_pass(struct pass *pass, const struct window *window,
                       const struct attribution_request *request, int64_t recording)
{
    const struct roles *roles = pass->roles;
    const struct attribution_extras *extras = &request->extras;
    size_t places = roles->survey->places.chosen.count;
    pass->idle_by_place = checked(calloc(2 * places, sizeof(double)));
    timelines_init(&pass->timelines, roles, take_slice, pass);
    pass->timelines.client_cpu.starts_afresh_at = window->range.start;
    pass->timelines.keeps_order = extras->gaps.take != NULL;
    pass->cause_context = (struct cause_context){
        .timelines = &pass->timelines,
        .producers = producers_new(&pass->timelines, window->cold_epoch.start, window->range.start),
        .pipeline_is_visible = roles->is_linked || roles_trainer_reads(roles, window->range) ||
                               pass->result->loading_is_marked || roles->code.has_input,
        .lock_holders = lock_holders_find(roles),
        .has_producers = roles->is_linked,
        .worker_lives = worker_lives_find(roles)};
    pass->charger = code_charger_new(&pass->cause_context, window->range);
    pass->storage = storage_new(roles->survey, window->range, extras->top_files,
                                extras->file_totals, extras->context);
    pass->meter = loader_meter_new(&pass->timelines, window->range);
    pass->chart = extras->wants_chart ? chart_builder_new(roles, window->range) : NULL;
    pass->gaps =
        (struct gap_chains){.timelines = &pass->timelines,
                            .storage = pass->storage,
                            .handler = pass->chart ? chart_gap_handler(pass->chart) : extras->gaps,
                            .rank = request->rank,
                            .recording = recording,
                            .shift = request->shift};
    pass->bursts = bursts_new(&pass->cause_context, pass->steps);
    struct between_bursts between_bursts = {.steps = pass->steps,
                                            .patterns = bursts_patterns(pass->bursts)};
    pass->devices = idle_gaps_new(&pass->cause_context, window, between_bursts, pass->idle_by_place,
                                  (struct idle_span_tap){.take = take_idle_span, .context = pass});
    if (window->cold_epoch.end)
        pass->cold_devices =
            idle_gaps_new(&pass->cause_context, &(struct window){.range = window->cold_epoch},
                          between_bursts, pass->idle_by_place + places, (struct idle_span_tap){0});
    if (pass->stages->count > 1) {
        pass->result->idle_by_stage =
            checked(calloc(pass->stages->count, sizeof(struct breakdown)));
        pass->all_stages = idle_gaps_new(
            &pass->cause_context, &(struct window){.range = stages_range(pass->stages)},
            between_bursts, pass->idle_by_place + places,
            (struct idle_span_tap){.take = add_to_stages, .context = pass});
    }
}

static void end_pass(struct pass *pass)
{
    struct attribution *result = pass->result;
    timelines_settle_all(&pass->timelines);
    result->workers = loader_meter_workers(pass->meter);
    result->loader = loader_meter_finish(pass->meter);
    double starved_share = share_starved_by_loader(&result->loader);
    bursts_catch_up(pass->bursts, INT64_MAX);
    result->idle = idle_gaps_finish(pass->devices, starved_share);
    gap_chains_finish(&pass->gaps);
    result->line_losses = code_charger_finish(pass->charger);
    result->storage = storage_finish(pass->storage, pass->idle_by_place);
    if (pass->cold_devices)
        result->cold_epoch = idle_gaps_finish(pass->cold_devices, starved_share).devices;
    if (pass->all_stages) {
        device_list unused = idle_gaps_finish(pass->all_stages, starved_share).devices;
        device_list_free(&unused);
    }
    result->latest_burst = bursts_finish(pass->bursts);
    result->chart = pass->chart ? chart_finish(pass->chart, pass->steps) : NULL;
    producers_free(pass->cause_context.producers);
    worker_lives_free(&pass->cause_context.worker_lives);
    free(pass->cause_context.lock_holders);
    timelines_free(&pass->timelines);
    free(pass->idle_by_place);
}

bool attribute(struct attribution *result, const struct stream *stream, const struct roles *roles,
               const struct steps *steps, const struct window *window, const stage_list *stages,
               const struct attribution_request *request, struct error *error)
{
    *result = (struct attribution){
        .loading_is_marked = loading_is_marked(roles, steps, window->range),
        .work_in_window = checked(calloc(roles->survey->threads.count, sizeof(double)))};
    if (request->wants_step_losses)
        result->step_losses = checked(calloc(steps->list.kept.count, sizeof(struct step_loss)));
    struct pass pass = {.roles = roles,
                        .steps = steps,
                        .stages = stages,
                        .window = window->range,
                        .result = result,
                        .workload = request->extras.workload};
    begin_pass(&pass, window, request, stream->recording);
    bool read = stream_read(stream, take_event, &pass, error);
    end_pass(&pass);
    ARRAY_FOR_EACH (device, result->idle.devices)
        device->rank = request->rank;
    return read;
}

void attribution_free(struct attribution *attribution)
{
    device_list_free(&attribution->cold_epoch);
    free(attribution->work_in_window);
    free(attribution->idle_by_stage);
    free(attribution->line_losses);
}
