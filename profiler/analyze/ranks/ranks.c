#include "analyze/ranks/ranks.h"

#include "analyze/attribute/chart_builder.h"
#include "analyze/conclude/verdict.h"
#include "analyze/ranks/rank_warnings.h"
#include "analyze/ranks/stragglers.h"
#include "base/statistics.h"
#include "base/units.h"

#include <math.h>
#include <sys/param.h>

static double loss_of(const struct step_loss *loss)
{
    double sum = 0;
    for (int cause = 0; cause < CAUSES; cause++)
        sum += loss->causes[cause];
    return sum;
}

void ranks_add_steps(struct job_steps *steps, const struct step_loss *losses, size_t count,
                     int64_t step_shift)
{
    for (size_t index = 0; index < count; index++) {
        size_t step = index + (size_t)step_shift;
        if (step < steps->count && loss_of(&losses[index]) > loss_of(&steps->worst[step]))
            steps->worst[step] = losses[index];
    }
}

static double share_of(int64_t time, const struct device_time *whole)
{
    return percent_of(time, whole->span) / 100;
}

size_t ranks_slowest(const struct job_ranks *ranks)
{
    const struct job_rank *slowest = ranks->list.items;
    ARRAY_FOR_EACH (job_rank, ranks->list)
        slowest = rank_lateness(job_rank) > rank_lateness(slowest) ? job_rank : slowest;
    return (size_t)(slowest - ranks->list.items);
}

/* As shares of the window. Step by step where the steps are known, since a straggler can change. */
static void find_job_losses(const struct job_ranks *ranks, double shares[CAUSES])
{
    const struct summary *first = &ranks->list.items[0].summary;
    double span = (double)(first->window.end - MAX(first->window.start, first->run.folded_until));
    double most = 0;
    for (int cause = 0; cause < CAUSES; cause++) {
        shares[cause] = 0;
        for (size_t step = 0; step < ranks->steps.count && span > 0; step++)
            shares[cause] += ranks->steps.worst[step].causes[cause] / span;
        most += shares[cause];
    }
    ARRAY_FOR_EACH (job_rank, ranks->list) {
        const struct device_time *time = &job_rank->summary.total;
        if (share_of(own_loss(time), time) <= most)
            continue;
        most = share_of(own_loss(time), time);
        for (int cause = 0; cause < CAUSES; cause++)
            shares[cause] = causes[cause].is_own ? share_of(time->idle_causes[cause], time) : 0;
    }
}

/* CAUSES stands for the busy time of a device whose kernels were not seen. */
static int64_t time_in(const struct interval *interval, enum cause cause)
{
    int64_t busy = interval->end - interval->start;
    for (int other = 0; cause == CAUSES && other < CAUSES; other++)
        busy -= interval->idle_causes[other];
    return cause == CAUSES ? MAX(busy, 0) : interval->idle_causes[cause];
}

/* Returns how much of `wanted` it found there. */
static int64_t give_to_other_rank(struct device_summary *device, enum cause from, int64_t wanted)
{
    struct device_time *time = &device->time;
    int64_t *source = from == CAUSES ? &time->busy : &time->idle_causes[from];
    int64_t given = MAX(MIN(wanted, *source), 0);
    ARRAY_FOR_EACH (interval, device->intervals) {
        int64_t part =
            (int64_t)((double)time_in(interval, from) * (double)given / (double)MAX(*source, 1));
        if (from != CAUSES)
            interval->idle_causes[from] -= part;
        interval->idle_causes[CAUSE_OTHER_RANK] += part;
    }
    *source -= given;
    time->idle_causes[CAUSE_OTHER_RANK] += given;
    time->idle = time->span - time->busy;
    return given;
}

/* Moves `time` of the job's total to the causes, as far as each falls short of its share. */
static void charge(struct device_time *total, int64_t time, const double shortfalls[CAUSES],
                   double in_all)
{
    for (int cause = 0; cause < CAUSES && in_all > 0; cause++) {
        int64_t part = (int64_t)((double)time * shortfalls[cause] / in_all);
        total->idle_causes[cause] += part;
        total->idle += part;
    }
}

/* If a rank still spends longer in collectives than the slowest does, it is waiting for that rank's
 * other idle time, or for its longer computing. */
static void charge_collectives(struct device_time *as_job, const struct device_time *latest)
{
    double excess =
        share_of(as_job->collective_only, as_job) - share_of(latest->collective_only, latest);
    double shortfalls[CAUSES] = {0}, in_all = 0;
    if (excess <= 0)
        return;
    for (int cause = 0; cause < CAUSES; cause++)
        if (!causes[cause].is_own)
            in_all += shortfalls[cause] = fmax(share_of(latest->idle_causes[cause], latest) -
                                                   share_of(as_job->idle_causes[cause], as_job),
                                               0);
    int64_t time = (int64_t)(excess * (double)as_job->span);
    as_job->collective_only -= time;
    charge(as_job, time, shortfalls, fmax(in_all, excess));
}

/* Returns the device's time as the job's verdict counts it. */
static struct device_time explain_waiting(struct device_summary *device,
                                          const double job_losses[CAUSES],
                                          const struct device_time *latest)
{
    const struct device_time *time = &device->time;
    double shortfalls[CAUSES] = {0}, in_all = 0, waited = 0;
    for (int cause = 0; cause < CAUSES; cause++) {
        if (!causes[cause].is_own)
            continue;
        double shortfall = job_losses[cause] - share_of(time->idle_causes[cause], time);
        in_all += shortfalls[cause] = fmax(shortfall, 0);
        waited += shortfall;
    }
    int64_t left = (int64_t)(fmin(fmax(waited, 0), 1) * (double)time->span) -
                   time->idle_causes[CAUSE_OTHER_RANK];
    int64_t in_collectives = MAX(MIN(left, time->collective_only), 0);
    left -= in_collectives;
    left -= give_to_other_rank(device, CAUSE_UNKNOWN, left);
    left -= give_to_other_rank(device, CAUSE_HOST_WAIT, left);
    if (device->is_gpu)
        left -= give_to_other_rank(device, CAUSE_HOST_CPU, left);
    if (!device->is_gpu || device->is_sampled)
        give_to_other_rank(device, CAUSES, left);

    struct device_time as_job = *time;
    int64_t for_others = in_all > 0 ? time->idle_causes[CAUSE_OTHER_RANK] : 0;
    as_job.idle_causes[CAUSE_OTHER_RANK] -= for_others;
    as_job.idle -= for_others;
    as_job.collective_only -= in_collectives;
    charge(&as_job, for_others + in_collectives, shortfalls, in_all);
    charge_collectives(&as_job, latest);
    as_job.busy = as_job.span - as_job.idle;
    return as_job;
}

static void shift_summary(struct summary *summary, int64_t shift)
{
    struct phases *phases = &summary->phases;
    summary->window.start += shift;
    summary->window.end += shift;
    summary->run.folded_until += summary->run.folded_until ? shift : 0;
    phases->first_step_at += phases->first_step_at == NOT_MEASURED ? 0 : shift;
    phases->change.at += phases->change.at ? shift : 0;
    ARRAY_FOR_EACH (start, phases->epoch_starts)
        *start += shift;
    ARRAY_FOR_EACH (stage, phases->stages)
        stage->range = (struct range){stage->range.start + shift, stage->range.end + shift};
    if (summary->chart)
        summary->chart->shift = shift;
}

/* Adds the rank and its devices. Returns the time of those that did work, as the job's verdict
 * counts it. */
static struct device_time add_rank(struct summary *job, const struct job_rank *job_rank,
                                   const double *job_losses, const struct device_time *latest)
{
    const struct summary *own = &job_rank->summary;
    struct rank_summary rank = {.rank = own->run.rank,
                                .host = text_copy(own->run.host),
                                .recording = (int64_t)job_rank->stream,
                                .processes = local_ranks_processes(job_rank->local, own->run.rank),
                                .is_out_of_step = job_rank->alignment.is_out_of_step,
                                .shift = job_rank->alignment.shift,
                                .clock_offset = job_rank->alignment.clock_offset,
                                .clock_error = job_rank->alignment.error};
    struct device_time total = {0};
    ARRAY_FOR_EACH (original, own->devices) {
        struct device_summary device = device_copy(original);
        if (device.time.busy > 0 || own->total.busy == 0) {
            struct device_time as_job =
                job_losses ? explain_waiting(&device, job_losses, latest) : device.time;
            as_job = device_without_tracing(&device, as_job);
            device_time_add(&total, &as_job);
        }
        ARRAY_FOR_EACH (interval, device.intervals) {
            interval->start += rank.shift;
            interval->end += rank.shift;
        }
        device_time_add(&rank.time, &device.time);
        *ARRAY_ADD(job->devices) = device;
    }
    *ARRAY_ADD(job->ranks) = rank;
    return total;
}

/* The stragglers first, since there is room for only some. */
static void add_lanes(struct summary *summary)
{
    size_t added = 0;
    for (int round = 0; round < 2; round++) {
        const struct rank_summary *rank = summary->ranks.items;
        ARRAY_FOR_EACH (device, summary->devices) {
            rank += device->rank != rank->rank;
            if (rank->is_straggler == (round == 0) && added++ < CHART_DEVICES)
                chart_add_coarse_lane(summary->chart,
                                      (struct lane_name){.owner = OWNER_RANK, .number = rank->rank},
                                      device);
        }
    }
}

/* One rank's prediction takes its waits for the others as fixed, though a cure shortens those too.
 * So the job's upper bounds are raised. */
static void widen_gains(struct summary *summary)
{
    struct what_if *ceiling = &summary->prediction.what_if[CHANGE_NO_INPUT_WAIT];
    double speedup =
        100 / fmax(100 - percent_of(input_time(&summary->total), summary->total.span), 0.1);
    if (!ceiling->applies || speedup <= ceiling->speedup)
        return;
    double growth = speedup / ceiling->speedup;
    for (int change = 0; change < CHANGES; change++)
        summary->prediction.what_if[change].high *= growth;
    *ceiling = (struct what_if){.applies = true,
                                .speedup = speedup,
                                .low = ceiling->low,
                                .high = ceiling->high,
                                .limit = ceiling->limit};
}

/* Ranks keep the slowest one's pace. */
static void scale_throughput(struct summary *job)
{
    const struct what_if *ready = &job->prediction.what_if[CHANGE_NO_INPUT_WAIT];
    struct throughput *rates = &job->throughput;
    rates->actual *= (double)job->ranks.count;
    rates->loader_capacity *= ready->applies ? (double)job->ranks.count : 0;
    rates->trainer_demand = ready->applies ? rates->actual * ready->speedup : 0;
}

static struct uncertainty uncertainty_of_all(const struct job_ranks *ranks)
{
    struct uncertainty all = {.loading_is_marked = true};
    ARRAY_FOR_EACH (job_rank, ranks->list) {
        all.loading_is_marked &= job_rank->summary.detail.uncertainty.loading_is_marked;
        all.trainer_reads |= job_rank->summary.detail.uncertainty.trainer_reads;
        all.trainer_maps |= job_rank->summary.detail.uncertainty.trainer_maps;
        all.unlinked_reader |= job_rank->summary.detail.uncertainty.unlinked_reader;
        all.python_is_unseen |= job_rank->summary.detail.uncertainty.python_is_unseen;
        all.undecided_share =
            fmax(all.undecided_share, job_rank->summary.detail.uncertainty.undecided_share);
        all.unseen_reads |= job_rank->summary.detail.uncertainty.unseen_reads;
        all.turns_on_assumed_cost |= job_rank->summary.detail.uncertainty.turns_on_assumed_cost;
        all.never_trained |= job_rank->summary.detail.uncertainty.never_trained;
        all.absent_ranks |= job_rank->summary.total.span == 0;
        /* If nobody waits for an input-bound rank, the mean of all ranks can hide it. */
        all.absent_ranks |= job_rank->summary.verdict.input_bound == ANSWER_YES;
    }
    return all;
}

struct summary ranks_combine(const struct job_ranks *ranks, const struct job_rank *slowest)
{
    struct summary job = slowest->summary;
    job.devices = (device_list){0};
    ARRAY_FOR_EACH (job_rank, ranks->list)
        job.run.ranks = MAX(job.run.ranks, job_rank->summary.run.ranks);
    job.total = (struct device_time){0};
    double job_losses[CAUSES];
    find_job_losses(ranks, job_losses);
    ARRAY_FOR_EACH (job_rank, ranks->list) {
        bool waits = ranks->list.count > 1 && !job_rank->alignment.is_out_of_step &&
                     !slowest->alignment.is_out_of_step;
        struct device_time time =
            add_rank(&job, job_rank, waits ? job_losses : NULL, &slowest->summary.total);
        device_time_add(&job.total, &time);
    }
    device_list own_devices = slowest->summary.devices;
    device_list_free(&own_devices);
    shift_summary(&job, slowest->alignment.shift);
    stragglers_mark(&job, ranks);
    if (job.chart && job.ranks.count > 1)
        add_lanes(&job);
    job.rank_verdict = stragglers_judge(&job, ranks, (size_t)(slowest - ranks->list.items));
    struct uncertainty uncertainty = uncertainty_of_all(ranks);
    uncertainty.absent_ranks |= job.rank_verdict.absent.count > 0 && !job.rank_verdict.sets_pace;
    job.verdict = verdict_reach(&(struct device_total){.time = job.total,
                                                       .devices = (int)job.devices.count,
                                                       .is_gpu = job.devices.items[0].is_gpu},
                                uncertainty);
    widen_gains(&job);
    if (job.rank_verdict.needs_merge)
        job.prediction = (struct prediction){0};
    scale_throughput(&job);
    rank_warnings_add(&job, ranks, slowest);
    return job;
}
