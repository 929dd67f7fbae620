#include "analyze/analyze.h"

#include "analyze/devices.h"
#include "analyze/roles.h"
#include "analyze/trainers.h"
#include "analyze/verdict.h"
#include "base/units.h"

#include <sys/param.h>

#define CATCH_UP_PERIOD_NS (20 * MILLISECOND)

enum {
    SATURATED_PERCENT = 90,
    /* A linked reader that the trainer never waits for, and that never waits either, is polled. */
    NEVER_IDLE_PERCENT = 96,
};

struct attribution {
    struct range window;
    struct timelines timelines;
    struct storage *storage;
    struct devices *devices;
    int64_t caught_up_at;
    double *work_in_window; /* by thread */
};

static void take_settled(void *context, int64_t thread, const struct slice *slice)
{
    struct attribution *pass = context;
    storage_add_stall(pass->storage, slice);
    int64_t work = slice->file ? range_length(slice->time) : slice->cpu + slice->runnable;
    pass->work_in_window[thread] += (double)work / (double)range_length(slice->time) *
                                    (double)range_overlap(slice->time, pass->window);
}

static void attribute(void *context, const struct event *event)
{
    struct attribution *pass = context;
    timelines_add(&pass->timelines, event, storage_add(pass->storage, event));
    devices_add(pass->devices, event);
    if (event->time - pass->caught_up_at >= CATCH_UP_PERIOD_NS) {
        pass->caught_up_at = event->time;
        pass->timelines.unexplained_from = devices_catch_up(pass->devices, event->time);
        timelines_forget_ended(&pass->timelines);
    }
}

static struct doubts find_doubts(const struct survey *survey, const struct attribution *pass,
                                 bool linked)
{
    struct doubts doubts = {.no_data_set = true,
                            .trainer_reads = roles_trainer_reads(survey, pass->window)};
    for (size_t id = 1; id < survey->threads.count; id++) {
        const struct thread_facts *thread = &survey->threads.items[id];
        doubts.no_data_set &= thread->data.bytes == 0;
        doubts.trainer_maps |=
            !linked && thread->data.mapped && survey->processes.items[thread->process].trainer;
        /* A reader ends before the trainer does, so its own time counts, if that is most of the
         * window. */
        int64_t present =
            MAX(range_overlap(thread->life, pass->window), range_length(pass->window) / 2);
        double worked = 100 * pass->work_in_window[id] / (double)(present + 1);
        if (thread->role == ROLE_SUPPLIER && thread->data.reads > 0)
            doubts.unlinked_reader |= linked ? thread_facts(survey, thread->actor)->feeds_trainer &&
                                                   worked >= NEVER_IDLE_PERCENT
                                             : worked >= SATURATED_PERCENT;
    }
    return doubts;
}

static bool explain_window(struct run *run, const struct analysis_request *request,
                           struct survey *survey, const struct window *window, int64_t trainer,
                           struct summary *summary, struct error *error)
{
    bool linked = roles_assign(survey, window->range.start);
    struct attribution pass = {window->range};
    pass.work_in_window = checked(calloc(survey->threads.count, sizeof(double)));
    double *idle_by_place = checked(calloc(survey->places.chosen.count, sizeof(double)));
    timelines_init(&pass.timelines, survey, take_settled, &pass);
    struct host host = {&pass.timelines, feeders_new(&pass.timelines),
                        linked || roles_trainer_reads(survey, window->range)};
    pass.storage = storage_new(survey, window->range, request->top_files, request->file_totals,
                               request->context);
    pass.devices = devices_new(&host, window, trainer, idle_by_place);

    bool read = run_read_events(run, attribute, &pass, error);
    timelines_settle_all(&pass.timelines);
    devices_finish(pass.devices, summary);
    int64_t device_bytes_explained = storage_finish(pass.storage, idle_by_place, summary);

    summary->window.start = window->range.start;
    summary->window.end = window->range.end;
    summary->window.kind = window->kind;
    summary->window.description = window->description;
    struct doubts doubts = find_doubts(survey, &pass, linked);
    bool reads_were_missed = coverage_reconcile(summary, survey, device_bytes_explained);
    doubts.unseen_reads = reads_were_missed && !linked;
    verdict_reach(summary, doubts);
    findings_add(summary, doubts);
    coverage_describe(summary, survey, doubts);
    feeders_free(host.feeders);
    timelines_free(&pass.timelines);
    free(idle_by_place);
    free(pass.work_in_window);
    return read;
}

static bool analyze_surveyed(struct run *run, const struct analysis_request *request,
                             struct survey *survey, struct summary *summary, struct error *error)
{
    int64_t trainer = trainers_find(survey);
    struct window window;
    if (!window_choose(&window, request->window, run, survey, trainer, roles_assign(survey, 0),
                       error) ||
        !explain_window(run, request, survey, &window, trainer, summary, error))
        return false;
    summary->run = survey->run;
    survey->run = (struct run_facts){0};
    return true;
}

bool analyze(struct run *run, const struct analysis_request *request, struct summary *summary,
             struct error *error)
{
    *summary = (struct summary){0};
    struct survey survey;
    bool done =
        survey_run(&survey, run, error) && analyze_surveyed(run, request, &survey, summary, error);
    survey_free(&survey);
    if (!done)
        summary_free(summary);
    return done;
}
