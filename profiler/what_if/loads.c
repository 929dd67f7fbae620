#include "what_if/loads.h"

#include "what_if/what_if.h"

#include "base/units.h"

#include <math.h>
#include <sys/param.h>

/* Spinning is no load: neither a synchronisation's, nor that of compute threads while the trainer
 * waits. */
static double other_cpu(const struct summary *summary, double cores, double inline_cpu)
{
    const struct detail *detail = &summary->detail;
    const struct loader_usage *loader = &detail->loader;
    double own = MAX(loader->trainer_cpu - detail->losses.sync_time - inline_cpu, 0);
    double not_waiting = (double)(summary->window.end - summary->window.start) -
                         breakdown_input(&detail->losses.trainer);
    double helpers = MIN(MAX(cores - 1, 1), (double)MAX(loader->trainer_threads, 1));
    double rest = loader->job_cpu - loader->loader_cpu - loader->trainer_cpu - loader->helper_cpu;
    return own + MIN(loader->helper_cpu, helpers * MAX(not_waiting, 0)) + MAX(rest, 0);
}

/* One run can show that a disk is saturated, and never that it has room. Where calls overlap but
 * hardly any was alone, or page faults do, it shows neither. Servers are made for many at once. */
static bool disk_may_have_room(const struct summary *summary, const struct loader_usage *loader)
{
    const struct place_summary *place = worst_place(summary);
    if (!place)
        return true;
    struct overlap_effect effect = place->access.overlap;
    return !is_saturated(place) && (place->is_network || effect.lone >= MIN_LONE_CALLS ||
                                    (effect.overlapped == 0 && loader->workers <= 1));
}

static void describe_workers(struct loads *loads, const struct summary *summary)
{
    const struct detail *detail = &summary->detail;
    const struct loader_usage *loader = &detail->loader;
    const double *trainer = detail->losses.trainer.causes;
    struct work work = loader->mean_worker;
    if (loader->workers == 0) {
        work = (struct work){.cpu = trainer[CAUSE_PREPROCESS],
                             .storage = detail->losses.trainer.parts[PART_OWN_STORAGE],
                             .elsewhere = trainer[CAUSE_LOADER_OTHER]};
        loads->inline_loading = work_total(work);
        double in_client = detail->losses.trainer.parts[PART_OWN_CLIENT];
        loads->loader_cpu += work.cpu + in_client;
        loads->storage_cpu += in_client;
        loads->client_cpu += in_client;
    }
    loads->reader_storage = loader->workers
                                ? fmax(work.storage, loads->producer - work.cpu - work.elsewhere)
                                : work.storage;
    double doubtful = work_total(work) * DOUBTFUL_PERCENT / 100;
    double available = loads->span - trainer[CAUSE_LOADER_STARTUP];
    bool all_busy = loader->workers == 0 ||
                    (work_total(work) + work.locked_out >= available * BUSY_PERCENT / 100 &&
                     loader->idle_workers == 0);
    loads->workers_can_multiply =
        all_busy &&
        !(detail->uncertainty.loading_is_marked && detail->uncertainty.unlinked_reader) &&
        (work.storage < doubtful || disk_may_have_room(summary, loader));
    /* Threads may share a lock that a lone one never had to wait for. */
    bool are_threads = loader->workers > 0 && !loader->workers_are_processes;
    double awaited = loader->workers ? 0 : detail->losses.trainer.parts[PART_AWAITED];
    loads->scaling_is_doubtful = work.storage + work.elsewhere + awaited >= doubtful || are_threads;
    loads->other_cpu = other_cpu(summary, loads->cores, loads->loader_cpu - loader->loader_cpu);
}

/* A trainer whose loading is hidden behind queued kernels can hide more, until it no longer has to
 * wait for them. */
static void describe_readers(struct loads *loads, const struct detail *detail)
{
    const struct device_losses *losses = &detail->losses;
    struct work worker = detail->loader.mean_worker;
    if (loads->workers > 0) {
        loads->reader_without_storage = worker.cpu + worker.elsewhere;
        return;
    }
    double own_storage = losses->trainer.parts[PART_OWN_STORAGE];
    double exposed =
        MIN(breakdown_input(&losses->idle) / (breakdown_input(&losses->trainer) + 1), 1);
    loads->reader_without_storage = MAX(loads->span - own_storage - losses->sync_time, 0);
    loads->hidden_storage =
        MAX(own_storage - (loads->trainer_without_waits - loads->trainer_without_storage), 0) +
        (exposed < 0.5 && breakdown_input(&losses->trainer) > 0 ? losses->sync_time : 0);
}

/* Only the host's CPU work runs slowly after a wait, so a GPU's own time is the least. */
static void describe_cold_trainer(struct loads *loads, const struct summary *summary)
{
    const struct detail *detail = &summary->detail;
    bool is_gpu = summary->devices.items[0].is_gpu;
    double busy = loads->span * (double)summary->total.busy / (double)summary->total.span;
    double factor = is_gpu ? COLD_LAUNCHING_FACTOR : COLD_COMPUTING_FACTOR;
    double room = fmin(is_gpu ? fmax(loads->trainer - busy, 0) : busy,
                       loads->trainer * (1 - 1 / (2 * factor)));
    loads->cold = fmin(detail->cold_time, room);

    double slowdown = 1 + (factor - 1) * (1 - loads->trainer / loads->span);
    double most = fmin((is_gpu ? loads->trainer : busy) * (1 - 1 / slowdown), room);
    if (summary->phases.steps > 0)
        most = fmin(most, (double)summary->phases.steps * LONGEST_COOLING_NS);
    /* Steps that found their batch ready come soon after a wait, so they may not be fully warm. */
    if (summary->verdict.input_bound != ANSWER_YES)
        most = fmin(most, 2 * loads->cold);
    else if (detail->knows_cold_time)
        most = fmin(most, fmax(2 * loads->cold, most * READY_COOLING_PERCENT / 100));
    loads->cold_at_most = fmax(most, loads->cold);
}

static double unseen_storage_cpu(const struct loads *loads, const struct summary *summary)
{
    double time = 0;
    ARRAY_FOR_EACH (place, summary->places) {
        if (place->is_network)
            time += (double)place->requests.count * CLIENT_NS_PER_REQUEST;
        else if (place->access.faults > 0)
            time += (double)MAX(place->device_bytes - place->access.blocked_read_bytes, 0) *
                    FAULT_NS_PER_BYTE;
    }
    return fmax(fmin(time, loads->loader_cpu - loads->storage_cpu), 0);
}

/* If the producers could not be measured, the trainer's wait for them stands for their load. */
static void describe_waits(struct loads *loads, const struct detail *detail)
{
    const struct breakdown *trainer = &detail->losses.trainer;
    double awaited = trainer->parts[PART_AWAITED];
    double storage = trainer->causes[CAUSE_STORAGE_READ] + trainer->causes[CAUSE_STORAGE_METADATA] +
                     trainer->causes[CAUSE_NETWORK] - trainer->parts[PART_OWN_STORAGE];
    loads->awaited_storage = fmin(fmax(storage, 0) / (awaited + 1), 1);
    if (loads->producer >= awaited / 2)
        return;
    loads->producer = awaited;
    loads->producer_without_storage = MAX(awaited - storage, 0);
}

static struct prediction predict_from(const struct loads *loads, const struct summary *summary)
{
    const struct device_time *total = &summary->total;
    struct prediction prediction = {.loads = *loads};
    struct what_if *what_if = prediction.what_if;
    what_if_predict(loads, what_if);
    /* A loader with no finer evidence may be waiting for storage, or may not. */
    if (is_significant(total->idle_causes[CAUSE_LOADER_OTHER], total)) {
        what_if[CHANGE_INSTANT_STORAGE].high = what_if[CHANGE_NO_INPUT_WAIT].high;
        what_if[CHANGE_INSTANT_STORAGE].applies =
            total->idle_causes[CAUSE_LOADER_OTHER] < input_time(total) / 2;
    }
    /* An imported trace shows neither the storage, the workers nor the cores. */
    if (summary->run.trace) {
        prediction.loads.span = 0;
        what_if[CHANGE_INSTANT_STORAGE].applies = false;
    }
    if (summary->run.trace || summary->verdict.input_bound == ANSWER_NO)
        what_if[CHANGE_MORE_WORKERS].applies = what_if[CHANGE_MORE_CORES].applies =
            what_if[CHANGE_MORE_MEMORY].applies = false;
    return prediction;
}

struct prediction loads_predict(const struct summary *summary)
{
    const struct detail *detail = &summary->detail;
    struct uncertainty uncertainty = detail->uncertainty;
    bool is_undecided = summary->verdict.input_bound == ANSWER_CANNOT_TELL;
    /* An inline loader's decoding may be unknown, but what its reads cost is not. */
    bool only_decoding_is_unknown =
        (uncertainty.trainer_reads || uncertainty.trainer_maps) && !uncertainty.unlinked_reader &&
        !uncertainty.unseen_reads &&
        cause_percent(&summary->total, CAUSE_UNKNOWN) < SIGNIFICANT_PERCENT;
    if (uncertainty.no_data_set || summary->total.span == 0 ||
        (is_undecided && !only_decoding_is_unknown))
        return (struct prediction){0};
    const struct loader_usage *loader = &detail->loader;
    const struct data_set_summary *data = &summary->data_set;
    double span = (double)window_span(summary) - summary->tracing.window_time,
           cores = usable_cores(&summary->run);
    double untraced = (double)window_span(summary) - summary->tracing.trainer_time;
    struct loads loads = {
        .span = span,
        .trainer = span * (1 - (double)input_time(&summary->total) / (double)summary->total.span),
        .trainer_without_waits = untraced - detail->losses.saved[REMOVE_PRODUCERS],
        .trainer_without_storage = untraced - detail->losses.saved[REMOVE_PRODUCERS_AND_STORAGE],
        .assumed_tracing = summary->tracing.is_measured ? 0 : summary->tracing.trainer_time,
        .producer = MIN(loader->busiest_producer, span),
        .producer_without_storage = MIN(loader->busiest_producer_without_storage, span),
        .loader_cpu = loader->loader_cpu,
        .storage_cpu = loader->storage_cpu,
        .client_cpu = loader->client_cpu,
        .cores = cores,
        .taken_cores = cores - free_cores(summary),
        .loader_cores = loader->loader_cores ? MIN((double)loader->loader_cores, cores) : cores,
        .workers = loader->workers,
        .workers_are_processes = loader->workers_are_processes,
        .is_short_of_cores =
            cause_percent(&summary->total, CAUSE_CPU_STARVED) >= SIGNIFICANT_PERCENT,
        .bytes_to_cache = data->exceeds_memory ? data->bytes : 0,
    };
    describe_cold_trainer(&loads, summary);
    describe_waits(&loads, detail);
    describe_workers(&loads, summary);
    describe_readers(&loads, detail);
    loads.unseen_storage_cpu = unseen_storage_cpu(&loads, summary);
    return is_undecided ? (struct prediction){.loads = loads} : predict_from(&loads, summary);
}

double loads_gain_without(const struct summary *summary, const struct code_entry *entry)
{
    const struct loads *loads = &summary->prediction.loads;
    const struct breakdown *idle = &summary->detail.losses.idle;
    double span = (double)window_span(summary);
    if (loads->span == 0 || loads->workers == 0) {
        /* Loading that hides behind queued kernels costs nothing, but is removed too. */
        double input = breakdown_input(idle);
        double spent = entry->lost * breakdown_input(&summary->detail.losses.trainer) / (input + 1);
        double saved = entry->is_input ? MIN(spent, input) : entry->lost;
        return span / MAX(span - saved, span / 100);
    }
    double by_producers = idle->parts[PART_AWAITED] + idle->parts[PART_LOCKED_OUT];
    return what_if_less_work(loads, entry->in_trainer, entry->is_input ? 0 : entry->in_trainer,
                             MIN(entry->in_producer / (by_producers + 1), 1));
}

struct throughput loads_throughput(const struct summary *summary)
{
    const struct phases *phases = &summary->phases;
    if (phases->step_time <= 0 || phases->step_source == STEPS_FROM_HAND_OFFS)
        return (struct throughput){0};
    /* A step that the job marks itself may take several batches. */
    double marked = (double)summary->detail.loader.marked_batches / (double)phases->steps;
    double per_step = phases->step_source == STEPS_FROM_STEP_MARKS ? fmax(round(marked), 1) : 1;
    struct throughput rates = {.actual = per_step * SECOND / (double)phases->step_time};
    const struct loads *loads = &summary->prediction.loads;
    const struct what_if *ready = &summary->prediction.what_if[CHANGE_NO_INPUT_WAIT];
    if (!ready->applies)
        return rates;
    /* Some part of the loader is at work whenever the trainer waits for it. */
    double load = fmax(loads->producer, breakdown_input(&summary->detail.losses.trainer));
    load = summary->run.trace ? 0 : fmax(load, loads->loader_cpu / loads->loader_cores);
    rates.trainer_demand = rates.actual * ready->speedup;
    rates.loader_capacity = load > 0 ? rates.actual * fmax(loads->span / load, 1) : 0;
    return rates;
}
