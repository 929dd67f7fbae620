#include "analyze/solo.h"

#include "analyze/cards.h"
#include "analyze/chart.h"
#include "analyze/evidence.h"
#include "analyze/roles.h"
#include "analyze/totals.h"
#include "analyze/trainers.h"
#include "base/units.h"

#include <sys/param.h>

#define CATCH_UP_PERIOD_NS (20 * MILLISECOND)

struct attribution {
    struct range window;
    const struct solo *solo;
    const struct host *host;
    struct chart *chart; /* or NULL */
    struct gaps gaps;
    struct timelines timelines;
    struct storage *storage;
    struct devices *devices;
    struct devices *cold_devices; /* over a cold first epoch, or NULL */
    struct pipeline_meter *meter;
    struct script *script; /* or NULL */
    int64_t caught_up_at;
    double *work_in_window; /* by thread */
};

static void take_settled(void *context, int64_t thread, const struct slice *slice)
{
    struct attribution *pass = context;
    storage_add_stall(pass->storage, slice);
    pipeline_add_slice(pass->meter, thread, slice);
    if (pass->chart)
        chart_add_slice(pass->chart, thread, slice,
                        thread_facts(&pass->solo->survey, thread)->role == ROLE_TRAINER &&
                            feeders_awaited(pass->host->feeders, thread, slice));
    int64_t work = slice->file ? range_length(slice->time) : slice->cpu + slice->runnable;
    pass->work_in_window[thread] += (double)work / (double)range_length(slice->time) *
                                    (double)range_overlap(slice->time, pass->window);
}

static void add_step_loss(const struct solo *solo, const struct booking *booking)
{
    size_t next = beats_find(&solo->beats.steps, booking->time.start + 1);
    double devices = (double)MAX(solo->survey.gpus.count, 1);
    for (int cause = 0; next > 0 && cause < OWN_CAUSES; cause++)
        solo->losses[next - 1].causes[cause] += (float)(booking->blame->causes[cause] / devices);
}

static void take_booking(void *context, const struct booking *booking)
{
    struct attribution *pass = context;
    if (pass->chart)
        chart_add_booking(pass->chart, booking);
    if (pass->gaps.handler.take)
        gaps_add(&pass->gaps, booking);
    if (pass->solo->losses)
        add_step_loss(pass->solo, booking);
}

static void attribute(void *context, const struct event *event)
{
    struct attribution *pass = context;
    struct target target = storage_add(pass->storage, event);
    timelines_add(&pass->timelines, event, target);
    pipeline_add_event(pass->meter, event, target);
    if (pass->chart)
        chart_add_event(pass->chart, event, target);
    if (pass->script && target.place && event->end >= pass->window.start &&
        event->end <= pass->window.end)
        script_add(pass->script, event, target, storage_file(pass->storage, target.file));
    devices_add(pass->devices, event);
    if (pass->cold_devices)
        devices_add(pass->cold_devices, event);
    if (event->time - pass->caught_up_at >= CATCH_UP_PERIOD_NS) {
        pass->caught_up_at = event->time;
        int64_t cold =
            pass->cold_devices ? devices_catch_up(pass->cold_devices, event->time) : INT64_MAX;
        int64_t steady = devices_catch_up(pass->devices, event->time);
        pass->timelines.unexplained_from = MIN(cold, steady);
        timelines_forget_ended(&pass->timelines);
    }
}

static void judge_cold_epoch(struct summary *summary, struct devices *devices, double starved_share,
                             const struct evidence *evidence)
{
    struct summary cold = {0};
    devices_finish(devices, starved_share, &cold);
    verdict_reach(&cold, evidence->doubts);
    struct range range = evidence->window->cold_epoch;
    summary->phases.cold_epoch =
        (struct cold_epoch){range.start, range.end,          NOT_MEASURED,
                            cold.total,  cold.verdict.bound, cold.verdict.input_bound};
    summary_free(&cold);
}

static void conclude(struct summary *summary, const struct evidence *evidence)
{
    summary->window.start = evidence->window->range.start;
    summary->window.end = evidence->window->range.end;
    summary->window.kind = evidence->window->kind;
    summary->window.description = evidence->window->description;
    cards_summarize(evidence->survey, evidence->window->range, summary);
    ARRAY_FOR_EACH (device, summary->devices)
        device->rank = summary->run.rank;
    if (summary->chart)
        chart_finish(summary->chart, evidence->beats, summary);
    verdict_reach(summary, evidence->doubts);
    phases_describe(summary, evidence);
    summary->metric = figures_summarize(&evidence->survey->figures, evidence->window->range);
    outlook_describe(summary, evidence);
    loads_predict(summary, evidence);
    findings_add(summary, evidence);
    coverage_describe(summary, evidence->survey, evidence->doubts);
    coverage_describe_options(summary, evidence->was_cached_from_start);
    totals_add(summary, evidence->survey, evidence->doubts);
}

static bool explain_window(struct solo *solo, const struct analysis_request *request,
                           struct evidence *evidence, struct summary *summary, struct error *error)
{
    struct survey *survey = &solo->survey;
    const struct window *window = evidence->window;
    bool linked = roles_assign(survey, window->cold_epoch.end ? window->cold_epoch.start
                                                              : window->range.start);
    struct attribution pass = {window->range, solo, .script = request->script};
    pass.work_in_window = checked(calloc(survey->threads.count, sizeof(double)));
    size_t places = survey->places.chosen.count;
    double *idle_by_place =
        checked(calloc(2 * places, sizeof(double))); /* the cold epoch's follow */
    timelines_init(&pass.timelines, survey, take_settled, &pass);
    struct host host = {&pass.timelines,
                        feeders_new(&pass.timelines, window->cold_epoch.start, window->range.start),
                        linked || roles_trainer_reads(survey, window->range) ||
                            doubts_loading_is_marked(evidence),
                        linked, turnover_find(survey)};
    pass.storage = storage_new(survey, window->range, request->top_files, request->file_totals,
                               request->context);
    pass.meter = pipeline_meter_new(&pass.timelines, window->range);
    pass.host = &host;
    pass.chart = summary->chart = request->wants_chart ? chart_new(survey, window->range) : NULL;
    pass.gaps = (struct gaps){&pass.timelines, pass.storage,
                              pass.chart ? chart_gap_handler(pass.chart) : request->gaps,
                              solo->stream->recording, solo->shift};
    pass.timelines.keeps_order = request->gaps.take != NULL;
    pass.devices = devices_new(&host, window, evidence->trainer, idle_by_place,
                               (struct booking_tap){take_booking, &pass});
    if (window->cold_epoch.end)
        pass.cold_devices =
            devices_new(&host, &(struct window){window->cold_epoch}, evidence->trainer,
                        idle_by_place + places, (struct booking_tap){0});

    bool read = stream_read(solo->stream, attribute, &pass, error);
    timelines_settle_all(&pass.timelines);
    evidence->pipeline = pipeline_finish(pass.meter, summary);
    double starved_share =
        MIN(evidence->pipeline.loader_cpu / (evidence->pipeline.trainer_runnable + 1), 1);
    evidence->losses = devices_finish(pass.devices, starved_share, summary);
    gaps_finish(&pass.gaps);
    bool was_cached = storage_was_cached_from_start(pass.storage);
    int64_t device_bytes_explained = storage_finish(pass.storage, idle_by_place, summary);
    evidence->doubts = doubts_find(evidence, pass.work_in_window, linked);
    evidence->was_cached_from_start = was_cached;
    bool reads_were_missed = coverage_reconcile(summary, survey, device_bytes_explained);
    evidence->doubts.unseen_reads = reads_were_missed && !linked;
    if (pass.cold_devices)
        judge_cold_epoch(summary, pass.cold_devices, starved_share, evidence);
    feeders_free(host.feeders);
    turnover_free(&host.turnover);
    timelines_free(&pass.timelines);
    free(idle_by_place);
    free(pass.work_in_window);
    return read;
}

bool solo_survey(struct solo *solo, const struct stream *stream, struct error *error)
{
    *solo = (struct solo){stream};
    return survey_run(&solo->survey, stream, error);
}

bool solo_listen(struct solo *solo, struct error *error)
{
    solo->trainer = trainers_find(&solo->survey);
    return beats_listen(&solo->beats, solo->stream, &solo->survey, solo->trainer,
                        roles_assign(&solo->survey, 0), error);
}

bool solo_judge(struct solo *solo, const struct analysis_request *request, struct summary *summary,
                struct error *error)
{
    *summary = (struct summary){0};
    struct window window;
    struct evidence evidence = {&solo->survey, &solo->beats, &window, solo->trainer};
    if (!window_choose(&window, request->window, &solo->beats, &solo->survey, solo->trainer,
                       error) ||
        !explain_window(solo, request, &evidence, summary, error)) {
        summary_free(summary);
        return false;
    }
    summary->run = solo->survey.run;
    solo->survey.run_is_handed_over = true;
    conclude(summary, &evidence);
    solo->doubts = evidence.doubts;
    return true;
}

void solo_free(struct solo *solo)
{
    beats_free(&solo->beats);
    survey_free(&solo->survey);
    free(solo->losses);
}
