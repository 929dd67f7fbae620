#include "analyze/conclude/coverage.h"

#include "analyze/survey/mounts.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <sys/param.h>

/* A cold read is in both of the kernel's counts, so the larger shortfall is taken, not their sum.
 */
static int64_t unexplained_bytes(const struct evidence *evidence)
{
    const struct survey *survey = evidence->survey;
    int64_t shortfall =
        MAX(survey->kernel_bytes_read - survey->bytes_seen,
            survey->kernel_device_bytes - evidence->attribution->storage.device_bytes_explained);
    return survey->kernel_bytes_read == NOT_MEASURED ? NOT_MEASURED : MAX(shortfall, 0);
}

static int64_t negligible_bytes(const struct survey *survey)
{
    int64_t bytes = NEGLIGIBLE_BYTES;
    ARRAY_FOR_EACH (process, survey->processes)
        bytes += process->name && ONE_OF(process->name, "apptainer", "singularity")
                     ? NEGLIGIBLE_BYTES_PER_RUNTIME
                     : NEGLIGIBLE_BYTES_PER_PROCESS;
    return bytes;
}

static bool is_unexplained(const struct evidence *evidence, int percent)
{
    const struct survey *survey = evidence->survey;
    int64_t bytes = unexplained_bytes(evidence);
    return bytes > negligible_bytes(survey) &&
           percent_of(bytes, MAX(survey->kernel_bytes_read, survey->kernel_device_bytes)) >=
               percent;
}

bool coverage_may_miss_a_loader(const struct evidence *evidence)
{
    bool has_blind_spot = false;
    for (int kind = 0; kind < BLIND_SPOTS; kind++)
        has_blind_spot |= evidence->survey->blind[kind].count > 0;
    return has_blind_spot || is_unexplained(evidence, UNEXPLAINED_LOADER_PERCENT);
}

static void warn_if(struct coverage *coverage, bool applies, enum warning_kind kind)
{
    if (applies)
        coverage_warn(coverage, kind, 0, NULL);
}

static void warn_of_any(struct coverage *coverage, int64_t amount, enum warning_kind kind)
{
    if (amount)
        coverage_warn(coverage, kind, amount, NULL);
}

static void warn_of_blind_spots(struct coverage *coverage, const struct evidence *evidence)
{
    for (int kind = 0; kind < BLIND_SPOTS; kind++) {
        char *names = NULL;
        ARRAY_FOR_EACH (name, evidence->survey->blind[kind].names) {
            char *longer = names ? text_format("%s, %s", names, *name) : text_copy(*name);
            free(names);
            names = longer;
        }
        if (names)
            coverage_warn(coverage, WARNING_BLIND_SPOT, kind, names);
        free(names);
    }
    if (is_unexplained(evidence, UNEXPLAINED_NOTE_PERCENT))
        warn_of_any(coverage, coverage->unexplained_bytes, WARNING_UNEXPLAINED_BYTES);
}

static void warn_of_gpus(struct coverage *coverage, const struct survey *survey,
                         const struct summary *summary)
{
    if (survey->gpu_failure)
        coverage_warn(coverage,
                      survey->gpus.count ? WARNING_GPU_PARTLY_UNTRACED : WARNING_GPU_UNTRACED, 0,
                      survey->gpu_failure);
    warn_if(coverage, survey->gpu_trace_is_empty && !survey->gpu_failure, WARNING_GPU_TRACE_EMPTY);
    warn_if(coverage, survey->gpus.count == 0,
            summary->devices.items[0].is_sampled ? WARNING_CARD_ESTIMATE
                                                 : WARNING_TRAINER_STANDS_IN);
    ARRAY_FOR_EACH (card, summary->cards)
        if (card->is_shared)
            coverage_warn(coverage, WARNING_GPU_SHARED, card->index, NULL);
    const struct tracing_summary *tracing = &summary->tracing;
    if (tracing->traced_share < 1)
        coverage_warn(coverage, WARNING_GPU_IN_BURSTS, llrint(ceil(100 * tracing->traced_share)),
                      NULL);
    if (tracing->trainer_time > 0)
        coverage_warn(coverage,
                      tracing->is_measured ? WARNING_TRACING_COST : WARNING_ASSUMED_TRACING_COST,
                      llrint(100 * tracing->trainer_share), NULL);
    bool is_unflushed = false;
    ARRAY_FOR_EACH (process, survey->processes)
        is_unflushed |= process->used_gpu && process->gpu_unfinished && !process->gpu_was_stopped;
    warn_if(coverage, is_unflushed && summary->window.kind != WINDOW_RECENT, WARNING_GPU_UNFLUSHED);
}

static void warn_of_window(struct coverage *coverage, const struct survey *survey,
                           const struct window *window)
{
    /* A GPU's idle time before its first work is no part of any window. */
    struct range whole = survey->gpus.count ? survey->gpus.items[0].active
                                            : (struct range){survey->run.began, survey->run.ended};
    double judged = percent_of(range_length(window->range), range_length(whole));
    if (window->kind == WINDOW_STEADY && judged < SMALL_WINDOW_PERCENT &&
        range_length(whole) > SECOND)
        coverage_warn(coverage, WARNING_SMALL_WINDOW, llrint(judged), NULL);
    warn_of_any(coverage, mounts_pages_swapped_in(survey, window->range), WARNING_SWAP);
}

static void warn_of_recording(struct coverage *coverage, const struct evidence *evidence,
                              const struct summary *summary)
{
    const struct survey *survey = evidence->survey;
    warn_if(coverage, !survey->ended && summary->window.kind != WINDOW_RECENT, WARNING_PARTIAL);
    warn_if(coverage, job_has_failed(&survey->run) && !summary->detail.uncertainty.never_trained,
            WARNING_JOB_FAILED);
    warn_if(coverage, !survey->began, WARNING_NEVER_BEGAN);
    if (survey->began)
        warn_of_blind_spots(coverage, evidence);
    if (!survey->began || survey->threads.count <= 1)
        return;
    warn_of_gpus(coverage, survey, summary);
    warn_of_any(coverage, survey->dropped_events, WARNING_RECORDS_LOST);
    warn_of_any(coverage, survey->unnamed_reads, WARNING_UNNAMED_READS);
    warn_of_any(coverage, survey->unfinished_requests, WARNING_UNFINISHED_REQUESTS);
    warn_if(coverage, survey->no_switch_counts, WARNING_NO_SWITCH_COUNTS);
    enum stacks_status stacks =
        process_of_thread(survey, evidence->roles->first_trainer)->stacks_status;
    warn_of_any(coverage, stacks == STACKS_SWITCHED_OFF ? 0 : stacks, WARNING_NO_STACKS);
    warn_of_window(coverage, survey, evidence->window);
    warn_if(coverage,
            summary->detail.uncertainty.no_data_set && !summary->detail.uncertainty.unseen_reads,
            WARNING_NO_DATA_SET);
}

struct coverage coverage_find(const struct evidence *evidence, const struct summary *summary)
{
    const struct survey *survey = evidence->survey;
    const struct run_facts *run = &survey->run;
    struct coverage coverage = {.partial = !survey->ended,
                                .events = survey->events,
                                .dropped_events = survey->dropped_events,
                                .unexplained_bytes = unexplained_bytes(evidence)};
    if (run->trace) {
        warn_if(&coverage, !survey->ended, WARNING_TRACE_CUT_SHORT);
        warn_of_any(&coverage, survey->dropped_events, WARNING_TRACE_DAMAGED);
        warn_if(&coverage, summary->places.count > 0, WARNING_TRACE_HIDES_CACHE);
    } else {
        warn_of_recording(&coverage, evidence, summary);
    }
    if (run->cold_folder && evidence->attribution->storage.was_cached_from_start)
        coverage_warn(&coverage, WARNING_NOT_COLD, 0, run->cold_folder);
    if (run->metric_pattern && summary->metric.count == 0)
        coverage_warn(&coverage, WARNING_NO_METRIC, 0, run->metric_pattern);
    warn_if(&coverage, summary->metric.is_of_whole_run, WARNING_METRIC_OUTSIDE_WINDOW);
    return coverage;
}
