#include "analyze/verdict.h"

#include "base/units.h"

static bool is_significant(int64_t time, const struct device_time *total)
{
    return total->span > 0 && percent_of(time, total->span) >= SIGNIFICANT_PERCENT;
}

int verdict_sum_devices(struct summary *summary)
{
    bool any_worked = false;
    ARRAY_FOR_EACH (device, summary->devices)
        any_worked |= device->time.busy > 0;
    struct device_time *total = &summary->total;
    *total = (struct device_time){0};
    int count = 0;
    ARRAY_FOR_EACH (device, summary->devices) {
        if (any_worked && device->time.busy == 0)
            continue;
        count++;
        device_time_add(total, &device->time);
    }
    return count;
}

/* The input causes compete as one, under the name of the largest. */
static enum cause leading_cause(const struct device_time *total, int64_t *loss)
{
    enum cause ranking[CAUSES], input = CAUSES, other = CAUSES;
    rank_causes(total, ranking);
    for (int rank = CAUSES; rank-- > 0;)
        *(causes[ranking[rank]].is_input ? &input : &other) = ranking[rank];
    bool input_leads = input_time(total) > total->idle_causes[other];
    *loss = input_leads ? input_time(total) : total->idle_causes[other];
    return input_leads ? input : other;
}

static const char *find_bound(const struct device_time *total)
{
    int64_t compute = total->busy - total->copy_only - total->collective_only;
    if (percent_of(compute, total->span) >= 100 - SIGNIFICANT_PERCENT)
        return "compute";
    int64_t loss = 0;
    enum cause cause = leading_cause(total, &loss);
    if (total->copy_only > loss && total->copy_only >= total->collective_only)
        return "copy";
    if (total->collective_only > loss)
        return "collective";
    return cause == CAUSE_UNKNOWN || total->span == 0 ? "inconclusive" : causes[cause].id;
}

static enum answer find_answer(const struct summary *summary, struct doubts doubts)
{
    const struct device_time *total = &summary->total;
    if (is_significant(input_time(total), total))
        return ANSWER_YES;
    int64_t could_be_input = input_time(total) + total->idle_causes[CAUSE_UNKNOWN];
    bool is_gpu = summary->devices.items[0].is_gpu;
    int64_t trainer_cpu = is_gpu ? total->idle_causes[CAUSE_HOST_CPU] : total->busy;
    bool waits_may_hide =
        !doubts.loading_is_marked && (doubts.unlinked_reader || doubts.unseen_reads);
    if (doubts.trainer_reads || doubts.trainer_maps || waits_may_hide)
        could_be_input += trainer_cpu;
    if (waits_may_hide)
        could_be_input += total->idle_causes[CAUSE_HOST_WAIT];
    return total->span == 0 || doubts.absent_ranks || is_significant(could_be_input, total)
               ? ANSWER_CANNOT_TELL
               : ANSWER_NO;
}

static const char *storage_clause(const struct device_time *total, struct doubts doubts)
{
    const int64_t *idle = total->idle_causes;
    int64_t storage = idle[CAUSE_STORAGE_READ] + idle[CAUSE_STORAGE_METADATA];
    int64_t input = input_time(total);
    if (storage >= input / 2)
        return "and storage is the main reason";
    if (storage >= input / 5 || is_significant(storage, total))
        return "and storage is part of the reason";
    bool loader_is_unseen = doubts.loading_is_marked && doubts.unlinked_reader;
    if (loader_is_unseen || storage + idle[CAUSE_LOADER_OTHER] + idle[CAUSE_UNKNOWN] >= input / 5)
        return "but whether storage has a part in it is unknown";
    return "but storage is not the reason";
}

static char *first_sentence(const struct summary *summary, struct doubts doubts)
{
    const struct device_time *total = &summary->total;
    const int64_t *idle = total->idle_causes;
    if (summary->verdict.input_bound == ANSWER_YES)
        return text_format("Yes: data loading limits this job, %s.", storage_clause(total, doubts));
    if (summary->verdict.input_bound == ANSWER_NO)
        return text_format("No: data loading does not limit this job, %s.",
                           is_significant(idle[CAUSE_STORAGE_WRITE], total)
                               ? "but writing to storage does"
                               : "and neither does storage");
    bool storage_is_clear = total->span > 0 && !doubts.unlinked_reader && !doubts.unseen_reads &&
                            !doubts.absent_ranks &&
                            !is_significant(input_time(total) + idle[CAUSE_UNKNOWN], total);
    return text_format("Cannot tell whether data loading limits this job%s.",
                       storage_is_clear ? ", but reading from storage does not"
                                        : ", or whether storage has a part in it");
}

static char *subject_of(const struct summary *summary, int working_devices)
{
    if (working_devices > 1)
        return text_format("The %d %s were", working_devices,
                           summary->devices.items[0].is_gpu ? "GPUs" : "trainers");
    const struct device_summary *device = summary->devices.items;
    ARRAY_FOR_EACH (other, summary->devices)
        device = other->time.busy > device->time.busy ? other : device;
    return device->is_gpu ? text_format("GPU %lld was", (long long)device->index)
                          : text_copy("The trainer was");
}

/* A place is named only if it explains most of the cause. */
char *verdict_place_phrase(const struct summary *summary, enum cause cause, int64_t time)
{
    const struct place_summary *place = summary->places.items;
    bool is_storage = cause <= CAUSE_NETWORK || cause == CAUSE_STORAGE_WRITE;
    if (!is_storage || !place || place->idle_caused < time / 10 * 9)
        return text_copy("");
    return text_format(" %s %s (%s)",
                       cause == CAUSE_STORAGE_METADATA ? "in"
                       : cause == CAUSE_STORAGE_WRITE  ? "to"
                                                       : "from",
                       place->path, place->storage);
}

static char *explanation(const struct summary *summary)
{
    const struct device_time *total = &summary->total;
    int64_t loss = 0;
    enum cause cause = leading_cause(total, &loss);
    double points = percent_of(total->idle_causes[cause], total->span);
    bool copies = total->copy_only >= total->collective_only;
    int64_t transfers = copies ? total->copy_only : total->collective_only;
    if (transfers > loss && is_significant(transfers, total))
        return text_format(" Another %.0f%% went to %s alone.", percent_of(transfers, total->span),
                           copies ? "copies" : "collectives");
    if (points < 1.5)
        return text_copy("");
    char *place = verdict_place_phrase(summary, cause, total->idle_causes[cause]);
    char *text =
        text_format(" %.0f points of that were %s%s.", points, causes[cause].phrase, place);
    free(place);
    return text;
}

void verdict_judge(struct summary *summary, int working_devices, struct doubts doubts)
{
    free(summary->verdict.answer);
    free(summary->verdict.detail);
    const struct device_time *total = &summary->total;
    summary->verdict.bound = find_bound(total);
    summary->verdict.input_bound = find_answer(summary, doubts);
    summary->verdict.answer = first_sentence(summary, doubts);
    char *subject = subject_of(summary, working_devices);
    char *reason = explanation(summary);
    summary->verdict.detail = total->span == 0
                                  ? text_copy("Nothing was recorded.")
                                  : text_format("%s idle %.0f%% of the time.%s", subject,
                                                percent_of(total->idle, total->span), reason);
    free(subject);
    free(reason);
}

void verdict_reach(struct summary *summary, struct doubts doubts)
{
    verdict_judge(summary, verdict_sum_devices(summary), doubts);
}
