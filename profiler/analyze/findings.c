#include "analyze/verdict.h"

#include "base/units.h"

/* Below this, a read's cost is mostly the seek or the round trip. */
enum {
    SMALL_READ_BYTES = 256 * 1024
};

/* Beside a loss this many times as large, advice on a smaller one only distracts. */
enum {
    DWARFED_BY = 4
};

static const char *const cures[CAUSES] = {
    [CAUSE_STORAGE_READ] = "Copy the data to faster storage, such as a local NVMe drive.",
    [CAUSE_STORAGE_METADATA] =
        "Pack the small files into a few large shards, or copy them to a local disk.",
    [CAUSE_NETWORK] = "Fetch more samples at once, or keep a local copy of the data.",
    [CAUSE_PREPROCESS] =
        "Add loader workers if cores are free, or decode and resize the data once, "
        "ahead of training. A faster disk will not shorten this part.",
    [CAUSE_CPU_STARVED] = "Give the job more cores, or run fewer threads (OMP_NUM_THREADS).",
    [CAUSE_LOADER_STARTUP] = "Keep the workers between epochs (persistent_workers=True).",
    [CAUSE_LOADER_OTHER] =
        "Look in the loader for sleeps, locks, writes and reads that iopf cannot see.",
    [CAUSE_STORAGE_WRITE] = "Save less often, from another thread, or to a faster disk.",
    [CAUSE_GPU_QUEUE] = "Launch fewer, larger kernels: try a larger batch or CUDA graphs.",
    [CAUSE_HOST_CPU] = "Profile the training loop's CPU work, and avoid synchronising every step.",
    [CAUSE_HOST_WAIT] = "Look for sleeps, logging or other waits in the training loop.",
};

static void add_finding(struct summary *summary, const char *id, char *text, const char *cure)
{
    *ARRAY_ADD(summary->findings) = (struct finding){id, text, text_copy(cure)};
}

static void add_slow_reads(struct summary *summary, const struct place_summary *place, double share)
{
    const struct latency *latency =
        place->requests.count > place->calls.count ? &place->requests : &place->calls;
    int64_t size = place->bytes_read / place->reads;
    add_finding(summary, causes[CAUSE_STORAGE_READ].id,
                text_format("Reads cost %.0f%% of the time; they averaged %s and %s each.", share,
                            units_bytes(size).text, units_time(latency->mean).text),
                size < SMALL_READ_BYTES
                    ? "Read larger pieces, such as shards in order, or copy the data to faster "
                      "storage."
                    : cures[CAUSE_STORAGE_READ]);
}

static void add_cause(struct summary *summary, enum cause cause)
{
    double share = percent_of(summary->total.idle_causes[cause], summary->total.span);
    const struct place_summary *place = summary->places.items;
    if (cause == CAUSE_STORAGE_READ && place && place->reads > 0)
        add_slow_reads(summary, place, share);
    else if (cures[cause])
        add_finding(summary, causes[cause].id,
                    text_format("%.0f%% of the time went to %s.", share, causes[cause].phrase),
                    cures[cause]);
}

static void add_doubt(struct summary *summary, struct doubts doubts)
{
    if (doubts.unlinked_reader)
        add_finding(summary, "unlinked_reader",
                    text_copy("A reader worked all the time, but the trainer was not seen to wait "
                              "for it, as happens when it polls its queue."),
                    "If that reader is the loader, take its batches with a blocking call.");
    else if (doubts.trainer_reads || doubts.trainer_maps)
        add_finding(summary, "inline_loader",
                    text_copy("The trainer reads the data itself, so its decoding cannot be told "
                              "from its training."),
                    "Load in workers (in PyTorch, num_workers=2 or more) and run again.");
}

void findings_add(struct summary *summary, struct doubts doubts)
{
    const struct device_time *total = &summary->total;
    if (summary->verdict.input_bound == ANSWER_CANNOT_TELL)
        add_doubt(summary, doubts);
    enum cause ranking[CAUSES];
    rank_causes(total, ranking);
    /* Input can matter as a whole while none of its causes does alone. */
    bool input_needs_advice = summary->verdict.input_bound == ANSWER_YES;
    for (const enum cause *cause = ranking; cause < ranking + CAUSES; cause++) {
        int64_t loss = total->idle_causes[*cause];
        bool matters = percent_of(loss, total->span) >= SIGNIFICANT_PERCENT &&
                       loss >= total->idle_causes[ranking[0]] / DWARFED_BY;
        /* With no answer, the trainer's own time may be waiting for input in disguise. */
        if (summary->verdict.input_bound == ANSWER_CANNOT_TELL)
            matters &= *cause != CAUSE_HOST_WAIT && *cause != CAUSE_HOST_CPU;
        if (matters || (input_needs_advice && causes[*cause].is_input))
            add_cause(summary, *cause);
        input_needs_advice &= !causes[*cause].is_input;
    }
}
