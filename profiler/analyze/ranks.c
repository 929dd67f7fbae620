#include "analyze/ranks.h"

#include "analyze/chart.h"
#include "base/statistics.h"
#include "base/units.h"

#include <math.h>
#include <sys/param.h>

/* Of the window: how much more than a typical rank a straggler loses. */
#define STRAGGLING_SHARE 0.05

static double loss_of(const struct step_loss *loss)
{
    double sum = 0;
    for (int cause = 0; cause < OWN_CAUSES; cause++)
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

/* A rank that is late for any reason spends less time than the others in collectives. */
static double lateness(const struct member *member)
{
    const struct device_time *time = &member->summary.total;
    return share_of(own_loss(time), time) - share_of(time->collective_only, time) -
           (time->span == 0);
}

struct member *ranks_focus(const struct team *team)
{
    struct member *focus = team->members.items;
    ARRAY_FOR_EACH (member, team->members)
        focus = lateness(member) > lateness(focus) ? member : focus;
    return focus;
}

/* As shares of the window. Step by step where the steps are known, since a straggler can change. */
static void find_job_losses(const struct team *team, double shares[OWN_CAUSES])
{
    const struct summary *first = &team->members.items[0].summary;
    double span = (double)(first->window.end - MAX(first->window.start, first->run.folded_until));
    double most = 0;
    for (int cause = 0; cause < OWN_CAUSES; cause++) {
        shares[cause] = 0;
        for (size_t step = 0; step < team->steps.count && span > 0; step++)
            shares[cause] += team->steps.worst[step].causes[cause] / span;
        most += shares[cause];
    }
    ARRAY_FOR_EACH (member, team->members) {
        const struct device_time *time = &member->summary.total;
        if (share_of(own_loss(time), time) <= most)
            continue;
        most = share_of(own_loss(time), time);
        for (int cause = 0; cause < OWN_CAUSES; cause++)
            shares[cause] = share_of(time->idle_causes[cause], time);
    }
}

/* CAUSES stands for the busy time of a trainer that stands in for a GPU. */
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

/* What is left of its collectives, beyond the latest rank's, is that one's other idle time or its
 * longer computing. */
static void charge_collectives(struct device_time *as_job, const struct device_time *latest)
{
    double excess =
        share_of(as_job->collective_only, as_job) - share_of(latest->collective_only, latest);
    double shortfalls[CAUSES] = {0}, in_all = 0;
    if (excess <= 0)
        return;
    for (int cause = OWN_CAUSES; cause < CAUSES; cause++)
        in_all += shortfalls[cause] = fmax(share_of(latest->idle_causes[cause], latest) -
                                               share_of(as_job->idle_causes[cause], as_job),
                                           0);
    int64_t time = (int64_t)(excess * (double)as_job->span);
    as_job->collective_only -= time;
    charge(as_job, time, shortfalls, fmax(in_all, excess));
}

/* Returns the device's time as the job's verdict counts it. */
static struct device_time explain_waiting(struct device_summary *device,
                                          const double job_losses[OWN_CAUSES],
                                          const struct device_time *latest)
{
    const struct device_time *time = &device->time;
    double shortfalls[CAUSES] = {0}, in_all = 0, waited = 0;
    for (int cause = 0; cause < OWN_CAUSES; cause++) {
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
    give_to_other_rank(device, device->is_gpu ? CAUSE_HOST_CPU : CAUSES, left);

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
    if (summary->chart)
        summary->chart->shift = shift;
}

static void add_rank(struct summary *summary, struct member *member)
{
    struct summary *own = &member->summary;
    struct rank_summary *rank = ARRAY_ADD(summary->ranks);
    *rank = (struct rank_summary){own->run.rank,
                                  text_copy(own->run.host),
                                  (int64_t)member->stream,
                                  .shift = member->alignment.shift,
                                  member->alignment.clock_offset,
                                  member->alignment.error};
    ARRAY_FOR_EACH (device, own->devices) {
        ARRAY_FOR_EACH (interval, device->intervals) {
            interval->start += rank->shift;
            interval->end += rank->shift;
        }
        device_time_add(&rank->time, &device->time);
        *ARRAY_ADD(summary->devices) = *device;
    }
    own->devices.count = 0;
}

/* Against the lower of two middle ranks, so that one of two can straggle. */
static void find_stragglers(struct summary *summary, const double *latenesses)
{
    size_t count = summary->ranks.count;
    double *sorted = checked(calloc(count + 1, sizeof *sorted));
    for (size_t index = 0; index < count; index++)
        sorted[index] = latenesses[index];
    statistics_median(sorted, count);
    for (size_t index = 0; index < count; index++) {
        struct rank_summary *rank = &summary->ranks.items[index];
        /* A GPU's delay shows twice: as its own loss, and as the others' collectives. */
        double needed = STRAGGLING_SHARE * (summary->total.collective_only > 0 ? 2 : 1);
        rank->is_straggler = latenesses[index] - sorted[(count - 1) / 2] >= needed;
    }
    free(sorted);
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
                                      text_format("Rank %lld", (long long)rank->rank), device);
        }
    }
}

void ranks_combine(struct team *team, struct member *focus, struct summary *summary)
{
    double job_losses[OWN_CAUSES];
    find_job_losses(team, job_losses);
    struct device_time total = {0}, latest = focus->summary.total;
    double *latenesses = checked(calloc(team->members.count, sizeof *latenesses));
    struct summary job = {0};
    ARRAY_FOR_EACH (member, team->members) {
        latenesses[member - team->members.items] = lateness(member);
        bool waits = team->members.count > 1 && !member->alignment.is_out_of_step &&
                     !focus->alignment.is_out_of_step;
        ARRAY_FOR_EACH (device, member->summary.devices) {
            bool did_work = device->time.busy > 0 || member->summary.total.busy == 0;
            struct device_time as_job =
                waits && did_work ? explain_waiting(device, job_losses, &latest) : device->time;
            if (did_work)
                device_time_add(&total, &as_job);
        }
        add_rank(&job, member);
    }
    *summary = focus->summary;
    free(summary->devices.items);
    summary->devices = job.devices;
    summary->ranks = job.ranks;
    summary->total = total;
    shift_summary(summary, focus->alignment.shift);
    find_stragglers(summary, latenesses);
    free(latenesses);
    if (summary->chart && summary->ranks.count > 1)
        add_lanes(summary);
    ranks_describe(summary, team, focus);
    focus->summary = (struct summary){0};
}
