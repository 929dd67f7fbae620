#include "findings/findings.h"

#include "base/text.h"
#include "findings/topics.h"

static void find_what_matters(struct advice *advice)
{
    const struct device_time *total = &advice->detail->time;
    enum answer answer = advice->detail->input_bound;
    enum cause ranking[CAUSES];
    sort_causes(total, ranking);
    /* Input can matter as a whole while none of its causes does alone. */
    bool input_needs_advice = answer == ANSWER_YES;
    for (const enum cause *cause = ranking; cause < ranking + CAUSES; cause++) {
        bool matters =
            cause_percent(total, *cause) >= SIGNIFICANT_PERCENT &&
            total->idle_causes[*cause] >= total->idle_causes[ranking[0]] / DWARFED_FACTOR;
        /* With no answer, the trainer's own time may be waiting for input in disguise. */
        if (answer == ANSWER_CANNOT_TELL)
            matters &= *cause != CAUSE_HOST_WAIT && *cause != CAUSE_HOST_CPU;
        advice->matters[*cause] = matters || (input_needs_advice && causes[*cause].is_input);
        input_needs_advice &= !causes[*cause].is_input;
    }
}

finding_list findings_of(const struct summary *summary)
{
    finding_list findings = {0};
    struct advice advice = {.summary = summary, .detail = &summary->detail, .findings = &findings};
    find_what_matters(&advice);
    /* One rank of several can give no advice for the job. */
    bool is_whole_job = !summary->rank_verdict.needs_merge;
    bool has_trained = is_whole_job && !summary->detail.uncertainty.never_trained;
    bool was_recorded = has_trained && !summary->run.trace;
    const struct {
        enum advice_topic topic;
        void (*add)(const struct advice *advice);
        bool applies;
    } topics[] = {
        {ADVICE_EVIDENCE, findings_of_missing_evidence, is_whole_job},
        {ADVICE_STORAGE, findings_of_nfs, was_recorded},
        {ADVICE_STORAGE, findings_of_storage, was_recorded},
        {ADVICE_STORAGE, findings_of_servers, was_recorded && advice.matters[CAUSE_NETWORK]},
        {ADVICE_LOADER, findings_of_stages, was_recorded},
        {ADVICE_LOADER, findings_of_loader,
         was_recorded && summary->detail.input_bound == ANSWER_YES},
        {ADVICE_OTHER, findings_of_other_programs, was_recorded},
        {ADVICE_OTHER, findings_of_trainer, has_trained},
        {ADVICE_OTHER, findings_of_gpu, has_trained},
        {ADVICE_OTHER, findings_of_ranks, true},
    };
    for (size_t index = 0; index < COUNT(topics); index++) {
        advice.topic = topics[index].topic;
        if (topics[index].applies)
            topics[index].add(&advice);
    }
    return findings;
}

char *finding_gain_sentence(const struct finding *finding)
{
    if (finding->high == 0)
        return text_copy("");
    return finding->low >= WORTHWHILE_FACTOR
               ? text_format("Expect %.1f to %.1f times the speed.", finding->low, finding->high)
               : text_format("Expect up to %.1f times the speed.", finding->high);
}

void findings_free(finding_list *findings)
{
    ARRAY_FOR_EACH (finding, *findings) {
        free(finding->text);
        free(finding->cure);
        free(finding->command);
    }
    free(findings->items);
}
