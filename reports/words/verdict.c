#include "words/verdict.h"

#include "base/units.h"
#include "words/causes.h"
#include "words/names.h"
#include "words/phrases.h"

#include <sys/param.h>

enum {
    MENTIONED_PERCENT = 2
};

char *verdict_answer(const struct verdict *verdict)
{
    static const char *const storage_clauses[] = {
        [STORAGE_PART_UNKNOWN] = "but whether storage has a part in it is unknown",
        [STORAGE_PART_NONE] = "but storage is not the reason",
        [STORAGE_PART_PART] = "and storage is part of the reason",
        [STORAGE_PART_MAIN] = "and storage is the main reason",
    };
    bool is_coarse = verdict->is_coarse,
         storage_is_clear = verdict->storage_part == STORAGE_PART_NONE;
    if (verdict->input_bound == ANSWER_YES)
        return text_format("%s: data loading limits this job, %s.", is_coarse ? "Probably" : "Yes",
                           storage_clauses[verdict->storage_part]);
    if (verdict->input_bound == ANSWER_NO && is_coarse)
        return text_copy("Probably not: data loading does not limit this job.");
    if (verdict->input_bound == ANSWER_NO)
        return text_format("No: data loading does not limit this job, %s.",
                           verdict->writes_matter ? "but writing to storage does"
                                                  : "and neither does storage");
    const char *clear =
        is_coarse ? ", but storage does not" : ", but reading from storage does not";
    const char *unclear = is_coarse ? "" : ", or whether storage has a part in it";
    return text_format("Cannot tell whether data loading limits this job%s.",
                       storage_is_clear ? clear : unclear);
}

static char *coarse_detail(const struct summary *summary)
{
    const struct verdict *verdict = &summary->verdict;
    const char *device = summary->cards.count ? "The GPU" : "The trainer";
    double idle = percent_of(summary->total.idle, summary->total.span);
    if (verdict->input_bound != ANSWER_YES)
        return text_format("%s was idle %.0f%% of the time.", device, idle);
    return text_format(
        "%s was idle %.0f%% of the time, while %s was blocked on storage for %.0f%%.", device, idle,
        verdict->trainer_is_blocked ? "the trainer itself"
                                    : "its busiest worker hardly rested, and",
        100 * verdict->blocked_share);
}

static char *delay_phrase(const struct summary *summary, const struct device_time *time)
{
    enum cause cause = summary->rank_verdict.cause;
    if (cause == CAUSES)
        return text_copy("it computes for longer than the others");
    char *place = place_phrase(summary, cause, time->idle_causes[cause]);
    char *text = text_format("%.0f%% of its time went to %s%s", cause_percent(time, cause),
                             cause_words[cause].phrase, place);
    free(place);
    return text;
}

static char *straggler_detail(const struct summary *summary, const struct rank_summary *slowest)
{
    number_list others = {0};
    ARRAY_FOR_EACH (rank, summary->ranks)
        if (rank->is_straggler && rank != slowest)
            *ARRAY_ADD(others) = rank->rank;
    char *names = name_ranks(&others), *delay = delay_phrase(summary, &slowest->time);
    char *also = others.count ? text_format(" Also slow: %s.", names) : text_copy("");
    char *text = text_format("Rank %lld on %s holds the job up: %s.%s", (long long)slowest->rank,
                             host_of(slowest), delay, also);
    void *owned[] = {others.items, names, delay, also};
    for (size_t index = 0; index < COUNT(owned); index++)
        free(owned[index]);
    return text;
}

static char *subject_of(const struct summary *summary)
{
    const struct device_summary *device = summary->devices.items;
    if (summary->verdict.working_devices > 1)
        return text_format("The %d %s", summary->verdict.working_devices,
                           device->is_gpu ? "GPUs" : "trainers");
    ARRAY_FOR_EACH (other, summary->devices)
        device = other->time.busy > device->time.busy ? other : device;
    return device->is_gpu ? text_format("GPU %lld", (long long)device->index)
                          : text_copy("The trainer");
}

static char *reason_of(const struct summary *summary)
{
    const struct device_time *total = &summary->total;
    if (summary->verdict.transfers_lead && summary->verdict.input_bound != ANSWER_YES)
        return text_format(" Another %.0f%% went to %s alone.",
                           percent_of(MAX(total->copy_only, total->collective_only), total->span),
                           total->copy_only >= total->collective_only ? "copies" : "collectives");
    enum cause cause = summary->verdict.leading_cause;
    double percent = cause_percent(total, cause);
    if (percent < MENTIONED_PERCENT)
        return text_copy("");
    char *place = place_phrase(summary, cause, total->idle_causes[cause]);
    char *text =
        text_format(" %.0f%% of the time went to %s%s.", percent, cause_words[cause].phrase, place);
    free(place);
    return text;
}

static char *gpu_loading_sentence(const struct summary *summary)
{
    double percent = 100 * summary->detail.losses.mix.loading_share;
    return percent >= NAMED_CODE_PERCENT
               ? text_format(" The loader's own kernels took %.0f%% of the time.", percent)
               : text_copy("");
}

static char *failure_detail(const struct summary *summary)
{
    if (summary->run.wait_status == 0)
        return text_copy("It ended before it was seen to train.");
    char *ending = ending_phrase(&summary->run);
    char *text = text_format("It failed before it was seen to train: %s.", ending);
    free(ending);
    return text;
}

char *verdict_detail(const struct summary *summary)
{
    if (summary->verdict.is_coarse)
        return coarse_detail(summary);
    if (straggler_of(summary))
        return straggler_detail(summary, straggler_of(summary));
    if (summary->total.span == 0)
        return text_copy("Nothing was recorded.");
    if (summary->detail.uncertainty.never_trained)
        return failure_detail(summary);
    const struct device_time *total = &summary->total;
    char *subject = subject_of(summary), *reason = reason_of(summary);
    char *loading = gpu_loading_sentence(summary);
    double input = percent_of(input_time(total), total->span),
           idle = percent_of(total->idle, total->span);
    bool is_unsure = summary->verdict.input_bound == ANSWER_CANNOT_TELL;
    const char *was = summary->verdict.working_devices > 1 ? "were" : "was";
    char *text =
        is_unsure && input < 1
            ? text_format("%s %s idle %.0f%% of the time.%s%s", subject, was, idle, reason, loading)
            : text_format("%s waited for data %s%.0f%% of the time; all waits came to %.0f%%.%s%s",
                          subject, is_unsure ? "at least " : "", input, idle, reason, loading);
    free(loading);
    free(subject);
    free(reason);
    return text;
}
