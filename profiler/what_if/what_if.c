#include "what_if/what_if.h"

#include "model/thresholds.h"

#include <math.h>
#include <sys/param.h>

enum {
    MAX_COUNT = 4096
};

static double cores_load(const struct loads *loads, double loader_cpu)
{
    return fmax((loader_cpu + loads->other_cpu) / loads->cores, loader_cpu / loads->loader_cores);
}

/* Time that no single load accounts for: an empty queue at each epoch, or no prefetching at all. */
static double unexplained_time(const struct loads *loads)
{
    double largest = fmax(loads->trainer_without_waits,
                          fmax(loads->producer, cores_load(loads, loads->loader_cpu)));
    return fmax(loads->span - largest, 0);
}

/* The speed-up with those three loads. Time that no load explains is taken to shrink in step with
 * the producer's load, or to `left_at_most`, and for the range's high end with its square. Two
 * loads that are nearly equal never overlap perfectly, so the low end takes the hypotenuse of the
 * trainer's load and the larger of the others. */
static struct what_if gain_or_loss(const struct loads *loads, double trainer, double producer,
                                   double cores, double left_at_most)
{
    /* The trainer warms up as far as its waits go away. */
    double warmed =
        fmin(fmax((loads->span - trainer) / fmax(loads->span - loads->trainer, 1), 0), 1);
    const double each[LIMITS] = {trainer - warmed * loads->cold, producer, cores};
    struct what_if result = {.applies = true};
    for (int limit = 0; limit < LIMITS; limit++)
        result.limit = each[limit] > each[result.limit] ? (enum limit)limit : result.limit;
    double shrunk = loads->producer > 0 ? fmin(producer / loads->producer, left_at_most) : 0;
    double rest = unexplained_time(loads) * shrunk;
    double best = fmax(each[result.limit], loads->span / MAX_COUNT);
    result.speedup = loads->span / (best + rest);
    double worst = hypot(trainer + loads->assumed_tracing, fmax(producer, cores));
    result.low = fmin(loads->span / (worst + rest + 1) / RERUN_NOISE_FACTOR, result.speedup);
    best = fmax(fmax(trainer - warmed * loads->cold_at_most, loads->span / MAX_COUNT),
                fmax(producer, cores));
    result.high = loads->span / (best + rest * shrunk) * RERUN_NOISE_FACTOR;
    return result;
}

static struct what_if no_worse(struct what_if result)
{
    result.speedup = fmax(result.speedup, 1);
    result.low = fmax(result.low, 1);
    result.high = fmax(result.high, RERUN_NOISE_FACTOR);
    return result;
}

static struct what_if outcome(const struct loads *loads, double trainer, double producer,
                              double cores)
{
    return no_worse(gain_or_loss(loads, trainer, producer, cores, 1));
}

/* With storage that costs so much. At best, CPU time that is not known to be storage's goes too. A
 * trainer that loads for itself competes for cores with nobody. */
static struct what_if with_storage(const struct loads *loads, struct storage_cost cost,
                                   double scale, bool at_best)
{
    double waiting = scale * cost.per_reader, less_cpu = at_best ? loads->unseen_storage_cpu : 0;
    /* Where storage stalls in bursts, it is more of the trainer's waits than of the loader's load.
     */
    double left =
        1 - loads->awaited_storage * fmax(1 - waiting / fmax(loads->reader_storage, 1), 0);
    if (loads->workers == 0) {
        double trainer = fmax(loads->trainer_without_storage - less_cpu, loads->trainer) +
                         fmax(waiting - loads->hidden_storage, 0);
        double storage = scale * cost.in_all > trainer ? scale * cost.in_all : 0;
        return gain_or_loss(loads, trainer, fmax(loads->producer_without_storage, storage), 0,
                            left);
    }
    double producer =
        fmax(loads->producer_without_storage, loads->reader_without_storage + waiting) -
        less_cpu / (double)loads->workers;
    double storage_cpu = waiting > 0 ? loads->client_cpu - cost.client_cpu : loads->storage_cpu;
    /* Taking a batch over from a process comes straight after the wait, so it runs coldest of all.
     */
    double hand_off = fmax(loads->trainer_without_storage - loads->trainer, 0);
    double factor = at_best ? COLD_LAUNCHING_FACTOR : COLD_COMPUTING_FACTOR;
    bool mostly_waits = loads->span - loads->trainer_without_waits > hand_off;
    double warming = mostly_waits && loads->workers_are_processes ? hand_off * (1 - 1 / factor) : 0;
    return gain_or_loss(loads, loads->trainer_without_storage - warming,
                        fmax(producer, scale * cost.in_all),
                        cores_load(loads, loads->loader_cpu - storage_cpu - less_cpu), left);
}

struct what_if what_if_storage(const struct loads *loads, struct storage_cost cost)
{
    struct what_if result = with_storage(loads, cost, 1, false);
    result.low = with_storage(loads, cost, cost.doubt, false).low;
    result.high = with_storage(loads, cost, 1 / cost.doubt, true).high;
    return result;
}

struct what_if what_if_server(const struct loads *loads, double waits_left, double requests_left)
{
    double in_client = loads->client_cpu / (double)MAX(loads->workers, 1);
    struct storage_cost cost = {.per_reader =
                                    waits_left * fmax(loads->reader_storage - in_client, 0) +
                                    requests_left * in_client,
                                .client_cpu = requests_left * loads->client_cpu,
                                .doubt = 1};
    return no_worse(what_if_storage(loads, cost));
}

static int64_t count_needed(double work, double time)
{
    return (int64_t)fmin(fmax(ceil(work / fmax(time, 1)), 1), MAX_COUNT);
}

/* The work of all workers together, or the trainer's loading if it has none. */
static double loader_work(const struct loads *loads)
{
    return loads->workers ? loads->producer * (double)loads->workers : loads->inline_loading;
}

static double trainer_with_workers(const struct loads *loads)
{
    return loads->workers ? loads->trainer_without_waits : loads->trainer;
}

static struct what_if more_workers(const struct loads *loads)
{
    double trainer = trainer_with_workers(loads);
    double cores =
        fmax(cores_load(loads, loads->loader_cpu),
             (loads->loader_cpu + loads->other_cpu) / (loads->cores - loads->taken_cores));
    int64_t workers = count_needed(loader_work(loads), fmax(trainer, cores));
    if (loads->scaling_is_doubtful)
        workers = MIN(workers, DOUBTFUL_WORKERS_FACTOR * MAX(loads->workers, 1));
    struct what_if result = outcome(loads, trainer, loader_work(loads) / (double)workers, cores);
    result.workers = workers;
    result.applies = loads->workers_can_multiply && workers > loads->workers &&
                     result.speedup >= WORTHWHILE_FACTOR;
    /* What it costs to take a batch over from those workers has not been measured. */
    result.high = outcome(loads, loads->trainer, loader_work(loads) / (double)workers, cores).high;
    result.high = fmax(result.high, result.speedup);
    if (loads->workers == 0)
        result.low = fmax(result.low / HAND_OFF_FACTOR, 1);
    if (loads->scaling_is_doubtful)
        result.low = 1;
    return result;
}

/* With as many workers as those cores can keep busy. */
static struct what_if more_cores(const struct loads *loads, double gain_without)
{
    double trainer = loads->is_short_of_cores ? loads->trainer : trainer_with_workers(loads);
    bool multiplies = loads->workers_can_multiply && !loads->scaling_is_doubtful;
    int64_t workers = multiplies ? count_needed(loader_work(loads), trainer) : 0;
    workers = workers > loads->workers ? workers : 0;
    double producer = workers ? loader_work(loads) / (double)workers : loads->producer;
    if (!workers && !loads->workers)
        trainer = loads->trainer_without_waits;
    double cpu = loads->loader_cpu + loads->other_cpu;
    int64_t cores = count_needed(cpu, fmax(trainer, producer));
    if (loads->is_short_of_cores && (double)cores <= loads->loader_cores)
        cores = (int64_t)loads->loader_cores + 1;
    struct what_if result = outcome(loads, trainer, producer, cpu / (double)cores);
    result.workers = workers;
    result.cores = cores;
    result.applies =
        (double)cores > loads->loader_cores && result.speedup >= WORTHWHILE_FACTOR * gain_without;
    return result;
}

void what_if_predict(const struct loads *loads, struct what_if results[CHANGES])
{
    struct what_if instant = no_worse(what_if_storage(loads, (struct storage_cost){.doubt = 1}));
    results[CHANGE_INSTANT_STORAGE] = instant;
    struct what_if workers = results[CHANGE_MORE_WORKERS] = more_workers(loads);
    results[CHANGE_MORE_CORES] = more_cores(loads, workers.applies ? workers.speedup : 1);
    instant.bytes = loads->bytes_to_cache;
    instant.applies = instant.bytes > 0 && instant.speedup >= WORTHWHILE_FACTOR;
    results[CHANGE_MORE_MEMORY] = instant;
    struct what_if ceiling = results[CHANGE_NO_INPUT_WAIT] = outcome(loads, loads->trainer, 0, 0);
    for (struct what_if *result = results; result <= results + CHANGE_NO_INPUT_WAIT; result++) {
        result->speedup = fmin(result->speedup, ceiling.speedup);
        result->low = fmin(result->low, result->speedup);
        result->high = fmin(result->high, ceiling.high);
    }
}

double what_if_less_work(const struct loads *loads, double trainer_time, double trainer_cpu,
                         double producer_share)
{
    struct loads after = *loads;
    after.other_cpu = fmax(loads->other_cpu - trainer_cpu, 0);
    double left = 1 - producer_share;
    return outcome(loads, fmax(loads->trainer_without_waits - trainer_time, 0),
                   left * loads->producer,
                   loads->workers ? cores_load(&after, left * loads->loader_cpu) : 0)
        .speedup;
}

void what_if_limit_workers(struct what_if *more_workers, double headroom)
{
    if (100 * headroom < FULL_HEADROOM_PERCENT) {
        more_workers->speedup = fmin(more_workers->speedup, fmax(headroom, 1));
        more_workers->applies &= headroom >= WORTHWHILE_FACTOR * RERUN_NOISE_FACTOR;
    }
    more_workers->low =
        fmax(fmin(more_workers->speedup / HAND_OFF_FACTOR, headroom) / RERUN_NOISE_FACTOR, 1);
}
