/* Turns the evidence into the what-if model's loads. */
#include "analyze/evidence.h"

#include <sys/param.h>

enum {
    BUSY_PERCENT = 70,
    MIN_LONE_CALLS = 3,
    /* Workers that wait this much of their time for something else may only queue for it. */
    DOUBTFUL_PERCENT = 20,
};

/* Spinning is no load: neither a synchronisation's, nor that of compute threads while the trainer
 * waits. */
static double other_cpu(const struct evidence *evidence, double cores, double inline_cpu)
{
    const struct pipeline *pipeline = &evidence->pipeline;
    double own = MAX(pipeline->trainer_cpu - evidence->losses.sync_time - inline_cpu, 0);
    double not_waiting =
        (double)range_length(evidence->window->range) - blame_input(&evidence->losses.host);
    double helpers = MIN(MAX(cores - 1, 1), (double)MAX(pipeline->trainer_threads, 1));
    double rest =
        pipeline->job_cpu - pipeline->loader_cpu - pipeline->trainer_cpu - pipeline->helper_cpu;
    return own + MIN(pipeline->helper_cpu, helpers * MAX(not_waiting, 0)) + MAX(rest, 0);
}

/* One run can show that a disk is saturated, and never that it has room. Where calls overlap but
 * hardly any was alone, or page faults do, it shows neither. */
static bool disk_may_have_room(const struct summary *summary, const struct pipeline *pipeline)
{
    const struct place_summary *place = worst_place(summary);
    if (!place)
        return true;
    struct overlap_effect effect = place->access.overlap;
    return !is_saturated(place) &&
           (effect.lone >= MIN_LONE_CALLS || (effect.overlapped == 0 && pipeline->workers <= 1));
}

static void describe_workers(struct loads *loads, const struct summary *summary,
                             const struct evidence *evidence)
{
    const struct pipeline *pipeline = &evidence->pipeline;
    const double *host = evidence->losses.host.causes;
    struct work work = pipeline->mean_worker;
    if (pipeline->workers == 0) {
        work = (struct work){host[CAUSE_PREPROCESS], evidence->losses.host.parts[PART_OWN_STORAGE],
                             host[CAUSE_NETWORK] + host[CAUSE_LOADER_OTHER]};
        loads->inline_loading = work_total(work);
        loads->loader_cpu += work.cpu;
    }
    double doubtful = work_total(work) * DOUBTFUL_PERCENT / 100;
    double available = loads->span - host[CAUSE_LOADER_STARTUP];
    bool all_busy = pipeline->workers == 0 ||
                    (work_total(work) + work.locked_out >= available * BUSY_PERCENT / 100 &&
                     pipeline->idle_workers == 0);
    loads->workers_can_multiply =
        all_busy && !(evidence->doubts.loading_is_marked && evidence->doubts.unlinked_reader) &&
        (work.storage < doubtful || disk_may_have_room(summary, pipeline));
    /* Threads may share a lock that a lone one never had to wait for. */
    bool are_threads = pipeline->workers > 0 && !pipeline->workers_are_processes;
    loads->scaling_is_doubtful = work.storage + work.elsewhere >= doubtful || are_threads;
    loads->other_cpu = other_cpu(evidence, loads->cores, pipeline->workers ? 0 : work.cpu);
}

/* A trainer whose loading is hidden behind queued kernels can hide more, until it no longer has to
 * wait for them. */
static void describe_readers(struct loads *loads, const struct evidence *evidence)
{
    const struct device_losses *losses = &evidence->losses;
    struct work worker = evidence->pipeline.mean_worker;
    if (loads->workers > 0) {
        loads->reader_without_storage = worker.cpu + worker.elsewhere;
        return;
    }
    double own_storage = losses->host.parts[PART_OWN_STORAGE];
    double exposed = MIN(blame_input(&losses->idle) / (blame_input(&losses->host) + 1), 1);
    loads->reader_without_storage = MAX(loads->span - own_storage - losses->sync_time, 0);
    loads->hidden_storage =
        MAX(own_storage - (loads->trainer_unfed - loads->trainer_without_storage), 0) +
        (exposed < 0.5 && blame_input(&losses->host) > 0 ? losses->sync_time : 0);
}

/* The trainer's share of the losses, where the feeders that caused them could not be measured. */
static void assume_unseen_feeder(struct loads *loads, const struct evidence *evidence)
{
    const struct blame *host = &evidence->losses.host;
    double awaited = host->parts[PART_AWAITED];
    double storage = host->causes[CAUSE_STORAGE_READ] + host->causes[CAUSE_STORAGE_METADATA] -
                     host->parts[PART_OWN_STORAGE];
    if (loads->feeder >= awaited / 2)
        return;
    loads->feeder = awaited;
    loads->feeder_without_storage = MAX(awaited - storage, 0);
}

void loads_predict(struct summary *summary, const struct evidence *evidence)
{
    struct doubts doubts = evidence->doubts;
    bool is_undecided = summary->verdict.input_bound == ANSWER_CANNOT_TELL;
    /* An inline loader's decoding may be unknown, but what its reads cost is not. */
    bool only_decoding_is_unknown = (doubts.trainer_reads || doubts.trainer_maps) &&
                                    !doubts.unlinked_reader && !doubts.unseen_reads &&
                                    cause_percent(summary, CAUSE_UNKNOWN) < SIGNIFICANT_PERCENT;
    if (doubts.no_data_set || summary->total.span == 0 ||
        (is_undecided && !only_decoding_is_unknown))
        return;
    const struct pipeline *pipeline = &evidence->pipeline;
    const struct data_set_summary *data = &summary->data_set;
    double span = (double)window_span(summary), cores = usable_cores(&summary->run);
    struct loads loads = {
        span,
        .trainer = span * (1 - (double)input_time(&summary->total) / (double)summary->total.span),
        .trainer_unfed = span - evidence->losses.saved[REMOVE_SUPPLIERS],
        .trainer_without_storage = span - evidence->losses.saved[REMOVE_SUPPLIERS_AND_STORAGE],
        .feeder = MIN(pipeline->busiest_feeder, span),
        .feeder_without_storage = MIN(pipeline->busiest_feeder_without_storage, span),
        .loader_cpu = pipeline->loader_cpu,
        .storage_cpu = pipeline->storage_cpu,
        .cores = cores,
        .loader_cores = pipeline->loader_cores ? MIN((double)pipeline->loader_cores, cores) : cores,
        .workers = pipeline->workers,
        .is_short_of_cores = cause_percent(summary, CAUSE_CPU_STARVED) >= SIGNIFICANT_PERCENT,
        .bytes_to_cache = data->exceeds_memory ? data->bytes : 0,
    };
    assume_unseen_feeder(&loads, evidence);
    describe_workers(&loads, summary, evidence);
    describe_readers(&loads, evidence);
    summary->loads = loads;
    if (is_undecided)
        return;
    what_if_predict(&loads, summary->what_if);
    /* A loader with no finer evidence may be waiting for storage, or may not. */
    struct what_if *instant = &summary->what_if[CHANGE_INSTANT_STORAGE];
    if (cause_percent(summary, CAUSE_LOADER_OTHER) >= SIGNIFICANT_PERCENT) {
        instant->high = summary->what_if[CHANGE_NO_INPUT_WAIT].high;
        instant->applies =
            summary->total.idle_causes[CAUSE_LOADER_OTHER] < input_time(&summary->total) / 2;
    }
    /* A trace shows neither the workers nor the cores. */
    if (summary->run.trace) {
        summary->loads.span = 0;
        for (int change = 0; change < CHANGE_NO_INPUT_WAIT; change++)
            summary->what_if[change].applies = false;
    }
    if (summary->verdict.input_bound == ANSWER_NO)
        for (int change = CHANGE_MORE_WORKERS; change <= CHANGE_MORE_MEMORY; change++)
            summary->what_if[change].applies = false;
}
