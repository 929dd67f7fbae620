#include "analyze/conclude/conclude.h"

#include "analyze/conclude/card_devices.h"
#include "analyze/conclude/coverage.h"
#include "analyze/conclude/data_set.h"
#include "analyze/conclude/overhead.h"
#include "analyze/conclude/phases.h"
#include "analyze/conclude/slow_code.h"
#include "analyze/conclude/uncertainty.h"
#include "analyze/conclude/verdict.h"

/* With no traced GPU, those that the driver measured replace the trainer that stood in. */
static device_list choose_devices(const struct evidence *evidence, const card_list *nvml)
{
    device_list traced = evidence->attribution->idle.devices;
    device_list estimated =
        evidence->survey->gpus.count ? (device_list){0} : card_estimate_devices(nvml, traced.items);
    if (estimated.count == 0)
        return traced;
    device_list_free(&traced);
    return estimated;
}

static struct detail detail_of(const struct evidence *evidence, const struct summary *summary,
                               struct uncertainty uncertainty)
{
    const struct survey *survey = evidence->survey;
    const struct attribution *attribution = evidence->attribution;
    int64_t trainer = evidence->roles->first_trainer, logger = attribution->idle.losses.idle.logger;
    const char *program = process_of_thread(survey, logger)->name;
    return (struct detail){.span = window_span(summary),
                           .time = summary->total,
                           .devices = summary->devices.count,
                           .input_bound = summary->verdict.input_bound,
                           .uncertainty = uncertainty,
                           .dropped_events = survey->dropped_events,
                           .losses = attribution->idle.losses,
                           .loader = attribution->loader,
                           .knows_cold_time = evidence->pace->knows_cold,
                           .cold_time = evidence->pace->cold,
                           .framework = process_of_thread(survey, trainer)->framework,
                           .trainer = identity_of(survey, trainer),
                           .busiest_worker =
                               identity_of(survey, attribution->loader.busiest_worker),
                           .logger = identity_of(survey, logger),
                           .logger_program = logger ? text_copy(program ? program : "") : NULL};
}

static void find_started_programs(struct detail *detail, const struct evidence *evidence)
{
    const struct survey *survey = evidence->survey;
    struct range window = evidence->window->range;
    int64_t most_cpu = -1;
    ARRAY_FOR_EACH (process, survey->processes) {
        const struct process_facts *parent = &survey->processes.items[process->parent];
        if (!parent->is_marked_worker || process->life.start < window.start ||
            process->life.end > window.end)
            continue;
        detail->programs_started++;
        if (process->cpu > most_cpu) {
            most_cpu = process->cpu;
            detail->started_program = identity_of(survey, process->main_thread);
        }
    }
}

struct summary conclude(const struct evidence *evidence, int64_t rank)
{
    const struct survey *survey = evidence->survey;
    const struct window *window = evidence->window;
    const struct attribution *attribution = evidence->attribution;
    struct summary summary = {.run = run_facts_copy(&survey->run),
                              .window = {.start = window->range.start,
                                         .end = window->range.end,
                                         .kind = window->kind,
                                         .extent = window->extent},
                              .workers = attribution->workers,
                              .chart = attribution->chart,
                              .places = attribution->storage.places,
                              .files = attribution->storage.files,
                              .mounts = attribution->storage.mounts,
                              .cards = card_summarize(survey, window->range),
                              .metric = metric_summarize(&survey->metric, window->range)};
    summary.run.rank = rank;
    summary.devices = choose_devices(evidence, &summary.cards);
    if (summary.chart)
        card_add_to_chart(summary.chart, survey, &summary);

    struct uncertainty uncertainty = uncertainty_find(evidence);
    struct device_total total = verdict_sum_devices(&summary.devices);
    struct device_time recorded = total.time;
    summary.tracing = overhead_find(evidence, &summary.devices);
    total = verdict_sum_devices(&summary.devices);
    uncertainty.turns_on_assumed_cost = overhead_decides(&summary.tracing, &recorded, &total.time);
    summary.total = total.time;
    summary.verdict = verdict_reach(&total, uncertainty);
    summary.detail = detail_of(evidence, &summary, uncertainty);
    find_started_programs(&summary.detail, evidence);
    summary.phases = phases_find(evidence, &summary, uncertainty);
    if (!uncertainty.never_trained)
        summary.code = slow_code_find(evidence);
    summary.data_set = data_set_find(evidence, &summary);
    summary.coverage = coverage_find(evidence, &summary);
    return summary;
}
