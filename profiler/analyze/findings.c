#include "analyze/findings.h"

#include "base/units.h"

/* Beside a loss this many times as large, advice on a smaller one only distracts. */
enum {
    DWARFED_BY = 4
};

/* Keeps them in order of gain. Among equals the earlier stays first, which is the more specific. */
struct finding *finding_add(const struct advice *advice, const char *id, double percent, char *text,
                            char *cure)
{
    struct summary *summary = advice->summary;
    struct finding finding = {id, text, cure, NULL,
                              (int64_t)(percent / 100 * (double)window_span(summary))};
    struct finding *slot = ARRAY_ADD(summary->findings);
    for (; slot > summary->findings.items && slot[-1].gain < finding.gain; slot--)
        *slot = slot[-1];
    *slot = finding;
    return slot;
}

void finding_add_plain(const struct advice *advice, enum cause cause, char *cure)
{
    double percent = cause_percent(advice->summary, cause);
    finding_add(advice, causes[cause].id, percent,
                text_format("%.0f%% of the time went to %s.", percent, causes[cause].phrase), cure);
}

double finding_gain(const struct advice *advice, enum change change)
{
    const struct what_if *what_if = &advice->summary->what_if[change];
    return what_if->applies ? 100 - 100 / what_if->speedup : 0;
}

static void add_doubt(const struct advice *advice)
{
    static const char marks[] = "Mark where it takes a batch, with iopf_marks.py, iopf.h or an "
                                "NVTX range named \"data loading\", and run again.";
    struct doubts doubts = advice->evidence->doubts;
    if (doubts.unlinked_reader)
        finding_add(advice, "unlinked_reader", 0,
                    text_copy("A reader worked all the time, but the trainer was not seen to wait "
                              "for it, as happens when it polls its queue."),
                    text_copy(marks));
    else if (doubts.trainer_reads || doubts.trainer_maps)
        finding_add(advice, "inline_loader", 0,
                    text_copy("The trainer reads the data itself, so its decoding cannot be told "
                              "from its training."),
                    text_copy(marks));
    else if (advice->evidence->pipeline.marked_batches == 0 &&
             cause_percent(advice->summary, CAUSE_UNKNOWN) >= SIGNIFICANT_PERCENT &&
             advice->evidence->survey->dropped_events == 0)
        finding_add(
            advice, "unmarked_waits", 0,
            text_copy("The trainer waited for something that may or may not be its loader."),
            text_copy(marks));
}

static void add_limit_of_trace(const struct advice *advice)
{
    const struct summary *summary = advice->summary;
    double percent = percent_of(input_time(&summary->total), summary->total.span);
    if (summary->verdict.input_bound == ANSWER_NO)
        return;
    finding_add(
        advice, "imported_trace", percent,
        summary->verdict.input_bound == ANSWER_YES
            ? text_format("Loading cost %.0f%% of the time, and a trace shows little of why.",
                          percent)
            : text_copy("The trace does not show where the job loads its data."),
        text_copy("Record the job itself:"))
        ->command = text_copy("iopf run -- python train.py");
}

void findings_add(struct summary *summary, const struct evidence *evidence)
{
    struct advice advice = {summary, evidence};
    const struct device_time *total = &summary->total;
    enum answer answer = summary->verdict.input_bound;
    enum cause ranking[CAUSES];
    rank_causes(total, ranking);
    /* Input can matter as a whole while none of its causes does alone. */
    bool input_needs_advice = answer == ANSWER_YES;
    for (const enum cause *cause = ranking; cause < ranking + CAUSES; cause++) {
        bool matters = cause_percent(summary, *cause) >= SIGNIFICANT_PERCENT &&
                       total->idle_causes[*cause] >= total->idle_causes[ranking[0]] / DWARFED_BY;
        /* With no answer, the trainer's own time may be waiting for input in disguise. */
        if (answer == ANSWER_CANNOT_TELL)
            matters &= *cause != CAUSE_HOST_WAIT && *cause != CAUSE_HOST_CPU;
        advice.matters[*cause] = matters || (input_needs_advice && causes[*cause].is_input);
        input_needs_advice &= !causes[*cause].is_input;
    }
    if (summary->run.trace) {
        add_limit_of_trace(&advice);
    } else {
        if (answer == ANSWER_CANNOT_TELL)
            add_doubt(&advice);
        findings_of_storage(&advice);
        if (answer == ANSWER_YES)
            findings_of_loader(&advice);
    }
    findings_of_trainer(&advice);
    findings_of_gpu(&advice);
}
