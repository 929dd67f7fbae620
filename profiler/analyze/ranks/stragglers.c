#include "analyze/ranks/stragglers.h"

#include "base/statistics.h"
#include "base/units.h"

#include <math.h>

/* A rank that is late for any reason spends less time than the others in collectives. */
double rank_lateness(const struct job_rank *job_rank)
{
    const struct device_time *time = &job_rank->summary.total;
    return percent_of(own_loss(time), time->span) / 100 -
           percent_of(time->collective_only, time->span) / 100 - (time->span == 0);
}

/* Each is held against the lower of two middle ranks, so that one of two can straggle. */
void stragglers_mark(struct summary *job, const struct job_ranks *ranks)
{
    size_t count = ranks->list.count;
    double *sorted = checked(calloc(count + 1, sizeof *sorted));
    for (size_t index = 0; index < count; index++)
        sorted[index] = rank_lateness(&ranks->list.items[index]);
    statistics_median(sorted, count);
    /* A GPU's delay shows twice: as its own loss, and as the others' collectives. */
    double needed = STRAGGLER_PERCENT / 100.0 * (job->total.collective_only > 0 ? 2 : 1);
    for (size_t index = 0; index < count; index++)
        job->ranks.items[index].is_straggler =
            rank_lateness(&ranks->list.items[index]) - sorted[(count - 1) / 2] >= needed;
    free(sorted);
}

static number_list find_absent(const struct summary *job)
{
    number_list absent = {0};
    size_t next = 0;
    for (int64_t rank = 0; rank < job->run.ranks; rank++) {
        bool is_here = next < job->ranks.count && job->ranks.items[next].rank == rank;
        next += is_here;
        if (!is_here)
            *ARRAY_ADD(absent) = rank;
    }
    return absent;
}

/* What it loses time to that the others do not, or CAUSES if nothing stands out. */
static enum cause cause_of_delay(const struct device_time *time)
{
    enum cause order[CAUSES];
    sort_causes(time, order);
    enum cause cause =
        percent_of(own_loss(time), time->span) < STRAGGLER_PERCENT ? order[0] : own_cause(time);
    return cause_percent(time, cause) < STRAGGLER_PERCENT ? CAUSES : cause;
}

static double others_waiting(const struct summary *job, const struct rank_summary *slowest)
{
    struct device_time others = {0};
    ARRAY_FOR_EACH (rank, job->ranks)
        if (!rank->is_straggler)
            device_time_add(&others, &rank->time);
    return percent_of(others.idle_causes[CAUSE_OTHER_RANK], others.span) +
           fmax(percent_of(others.collective_only, others.span) -
                    percent_of(slowest->time.collective_only, slowest->time.span),
                0);
}

/* Such a rank is not held up by any other, seen or not. */
static bool waits_for_nobody(const struct summary *rank, const struct device_summary *device)
{
    const struct device_time *time = &rank->total;
    int64_t waiting = time->collective_only + time->idle_causes[CAUSE_HOST_WAIT] +
                      time->idle_causes[CAUSE_UNKNOWN];
    if (rank->detail.uncertainty.may_wait_busily)
        waiting +=
            device->is_gpu && !device->is_sampled ? time->idle_causes[CAUSE_HOST_CPU] : time->span;
    return time->span > 0 && !rank->detail.uncertainty.never_trained &&
           percent_of(waiting, time->span) < STRAGGLER_PERCENT &&
           is_significant(input_time(time) + waiting, time) ==
               is_significant(input_time(time), time);
}

struct rank_verdict stragglers_judge(struct summary *job, const struct job_ranks *ranks,
                                     size_t slowest)
{
    const struct rank_summary *rank = &job->ranks.items[slowest];
    struct rank_verdict verdict = {
        .slowest = slowest,
        .cause = cause_of_delay(&rank->time),
        .waiting_percent = others_waiting(job, rank),
        .absent = find_absent(job),
        .sets_pace = waits_for_nobody(&ranks->list.items[slowest].summary, job->devices.items)};
    bool is_one_file =
        rank->recording == 0 && job->ranks.items[job->ranks.count - 1].recording == 0;
    verdict.needs_merge = verdict.absent.count > 0 && is_one_file && !verdict.sets_pace;
    if (rank->is_out_of_step || verdict.waiting_percent < STRAGGLER_PERCENT)
        ARRAY_FOR_EACH (other, job->ranks)
            other->is_straggler = false;
    return verdict;
}
