/* What a report says of a job with ranks. */
#include "analyze/ranks.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_NAMED = 8,
    MAX_WARNINGS = 12,
    CHANGING_PERCENT = 5,
};

/* As "rank 3" or "ranks 0, 2-5", of rising numbers. */
static char *name_ranks(const time_array *ranks)
{
    char *text = NULL;
    size_t size = 0, first = 0;
    FILE *out = checked(open_memstream(&text, &size));
    fputs(ranks->count == 1 ? "rank" : "ranks", out);
    for (size_t named = 0, last = 0; first < ranks->count && named < MAX_NAMED; first = last + 1) {
        for (last = first;
             last + 1 < ranks->count && ranks->items[last + 1] == ranks->items[last] + 1;)
            last++;
        fprintf(out, "%s %lld", named++ ? "," : "", (long long)ranks->items[first]);
        if (last > first)
            fprintf(out, "-%lld", (long long)ranks->items[last]);
    }
    if (first < ranks->count)
        fprintf(out, " and %zu more", ranks->count - first);
    fclose(out);
    return text;
}

static const char *host_of(const struct rank_summary *rank)
{
    return *rank->host ? rank->host : "an unnamed host";
}

/* Takes over the text. */
static void warn(struct summary *summary, char *text)
{
    *ARRAY_ADD(summary->coverage.warnings) = text;
}

static bool has_warning(const struct summary *summary, const char *text)
{
    ARRAY_FOR_EACH (warning, summary->coverage.warnings)
        if (text_ends_with(*warning, text))
            return true;
    return false;
}

static void add_coverage(struct summary *summary, const struct summary *other)
{
    summary->coverage.partial |= other->coverage.partial;
    add_amount(&summary->coverage.unexplained_bytes, MAX(other->coverage.unexplained_bytes, 0));
    ARRAY_FOR_EACH (warning, other->coverage.warnings)
        if (summary->coverage.warnings.count < MAX_WARNINGS && !has_warning(summary, *warning))
            warn(summary, text_format("Rank %lld: %s", (long long)other->run.rank, *warning));
}

static void describe_clocks(struct summary *summary, const struct team *team)
{
    const struct rank_summary *worst = summary->ranks.items;
    time_array unchecked = {0}, apart = {0};
    int64_t error = 0;
    ARRAY_FOR_EACH (rank, summary->ranks) {
        const struct member *member = &team->members.items[rank - summary->ranks.items];
        if (member->alignment.is_out_of_step)
            *ARRAY_ADD(apart) = rank->rank;
        else if (rank->clock_error == NOT_MEASURED &&
                 rank->recording != summary->ranks.items[0].recording)
            *ARRAY_ADD(unchecked) = rank->rank;
        worst = llabs(rank->clock_offset) > llabs(worst->clock_offset) ? rank : worst;
        error = MAX(error,
                    rank->recording == summary->ranks.items[0].recording ? 0 : rank->clock_error);
    }
    char *names[] = {name_ranks(&apart), name_ranks(&unchecked)};
    if (apart.count > 0)
        warn(summary, text_format("The steps of %s do not keep pace with the first rank's, so they "
                                  "are not taken to wait for each other.",
                                  names[0]));
    if (unchecked.count > 0)
        warn(summary, text_format("No steps of %s could be matched with the first rank's, so their "
                                  "hosts' clocks are taken on trust.",
                                  names[1]));
    if (llabs(worst->clock_offset) > MAX(2 * error, MILLISECOND))
        warn(summary, text_format("Clocks were corrected from the ranks' steps, to within %s. That "
                                  "of rank %lld on %s was furthest off, %s %s.",
                                  units_time(error).text, (long long)worst->rank, host_of(worst),
                                  units_time(llabs(worst->clock_offset)).text,
                                  worst->clock_offset > 0 ? "ahead" : "behind"));
    else if (error > 0)
        warn(summary, text_format("The ranks' steps show that their clocks agree to within %s.",
                                  units_time(MAX(error, llabs(worst->clock_offset))).text));
    void *owned[] = {names[0], names[1], unchecked.items, apart.items};
    for (size_t index = 0; index < COUNT(owned); index++)
        free(owned[index]);
}

/* NULL if there are none. */
static char *name_absent(const struct summary *summary)
{
    time_array absent = {0};
    size_t next = 0;
    for (int64_t rank = 0; rank < summary->run.ranks; rank++) {
        bool is_here = next < summary->ranks.count && summary->ranks.items[next].rank == rank;
        next += is_here;
        if (!is_here)
            *ARRAY_ADD(absent) = rank;
    }
    char *names = absent.count ? name_ranks(&absent) : NULL;
    free(absent.items);
    return names;
}

static void put_first(struct summary *summary, struct finding finding)
{
    struct finding *slot = ARRAY_ADD(summary->findings);
    for (; slot > summary->findings.items; slot--)
        *slot = slot[-1];
    *slot = finding;
}

static void ask_for_merge(struct summary *summary, const char *absent)
{
    ARRAY_FOR_EACH (finding, summary->findings) {
        free(finding->text);
        free(finding->cure);
        free(finding->command);
    }
    summary->findings.count = 0;
    memset(summary->what_if, 0, sizeof summary->what_if);
    summary->loads.span = 0;
    const char *files = summary->run.run_pattern;
    put_first(
        summary,
        (struct finding){"merge_ranks",
                         text_format("This run lacks %s of the job's %lld, and any rank can "
                                     "hold the others up.",
                                     absent, (long long)summary->run.ranks),
                         text_copy("Once all have ended, join their run files:"),
                         text_format("iopf merge -o merged.sqlite %s", files ? files : "RUN...")});
}

static const struct rank_summary *rank_of_focus(const struct summary *summary,
                                                const struct team *team, const struct member *focus)
{
    return &summary->ranks.items[focus - team->members.items];
}

/* What it does that the others do not. */
static char *delay_phrase(const struct summary *summary, const struct device_time *time)
{
    enum cause cause = own_cause(time), ranking[CAUSES];
    rank_causes(time, ranking);
    if (percent_of(own_loss(time), time->span) < CHANGING_PERCENT)
        cause = ranking[0];
    double percent = percent_of(time->idle_causes[cause], time->span);
    if (percent < CHANGING_PERCENT)
        return text_copy("it computes for longer than the others");
    char *place = verdict_place_phrase(summary, cause, time->idle_causes[cause]);
    char *text =
        text_format("%.0f%% of its time went to %s%s", percent, causes[cause].phrase, place);
    free(place);
    return text;
}

static double others_waiting(const struct summary *summary, const struct rank_summary *slowest)
{
    struct device_time others = {0};
    ARRAY_FOR_EACH (rank, summary->ranks)
        if (!rank->is_straggler)
            device_time_add(&others, &rank->time);
    return percent_of(others.idle_causes[CAUSE_OTHER_RANK], others.span) +
           fmax(percent_of(others.collective_only, others.span) -
                    percent_of(slowest->time.collective_only, slowest->time.span),
                0);
}

static void describe_straggler(struct summary *summary, const struct rank_summary *slowest)
{
    time_array others = {0};
    ARRAY_FOR_EACH (rank, summary->ranks)
        if (rank->is_straggler && rank != slowest)
            *ARRAY_ADD(others) = rank->rank;
    char *names = name_ranks(&others), *delay = delay_phrase(summary, &slowest->time);
    char *also = others.count ? text_format(" Also slow: %s.", names) : text_copy("");
    double waiting = others_waiting(summary, slowest);
    free(summary->verdict.detail);
    summary->verdict.detail = text_format("Rank %lld on %s holds the job up: %s.%s",
                                          (long long)slowest->rank, host_of(slowest), delay, also);
    put_first(summary,
              (struct finding){
                  "straggler",
                  text_format("The other ranks waited %.0f%% of the time for rank %lld on %s.",
                              waiting, (long long)slowest->rank, host_of(slowest)),
                  text_copy("Look at what that rank or its host does differently. The "
                            "other findings are its own."),
                  .gain = (int64_t)(waiting / 100 *
                                    (double)(summary->window.end - summary->window.start))});
    void *owned[] = {others.items, names, delay, also};
    for (size_t index = 0; index < COUNT(owned); index++)
        free(owned[index]);
}

static void describe_changing_straggler(struct summary *summary)
{
    struct device_time own = {0};
    ARRAY_FOR_EACH (rank, summary->ranks)
        device_time_add(&own, &rank->time);
    double each = percent_of(own_loss(&own), own.span);
    double job = percent_of(own_loss(&summary->total), summary->total.span);
    if (job - each < CHANGING_PERCENT || job < SIGNIFICANT_PERCENT)
        return;
    put_first(
        summary,
        (struct finding){"changing_straggler",
                         text_format("The slowest rank changes from step to step: each loses "
                                     "%.0f%% of the time, mostly to %s, and the job %.0f%%.",
                                     each, causes[own_cause(&own)].phrase, job),
                         text_copy("Prefetch more batches (prefetch_factor), or make them "
                                   "more alike in cost."),
                         .gain = (int64_t)((job - each) / 100 *
                                           (double)(summary->window.end - summary->window.start))});
}

/* One rank's model takes its waits for the others as given, though a cure shortens those too. */
static void widen_gains(struct summary *summary)
{
    struct what_if *ceiling = &summary->what_if[CHANGE_NO_INPUT_WAIT];
    double speedup =
        100 / fmax(100 - percent_of(input_time(&summary->total), summary->total.span), 0.1);
    if (!ceiling->applies || speedup <= ceiling->speedup)
        return;
    double growth = speedup / ceiling->speedup;
    for (int change = 0; change < CHANGE_NO_INPUT_WAIT; change++)
        summary->what_if[change].high *= growth;
    *ceiling =
        (struct what_if){true, speedup, ceiling->low, growth * ceiling->high, ceiling->limit};
}

static struct doubts doubts_of_all(const struct team *team)
{
    struct doubts all = {.loading_is_marked = true};
    ARRAY_FOR_EACH (member, team->members) {
        all.loading_is_marked &= member->doubts.loading_is_marked;
        all.trainer_reads |= member->doubts.trainer_reads;
        all.trainer_maps |= member->doubts.trainer_maps;
        all.unlinked_reader |= member->doubts.unlinked_reader;
        all.unseen_reads |= member->doubts.unseen_reads;
        all.absent_ranks |= member->summary.total.span == 0;
        /* With nobody waiting for it, the mean can hide it. */
        all.absent_ranks |= member->summary.verdict.input_bound == ANSWER_YES;
    }
    return all;
}

void ranks_describe(struct summary *summary, const struct team *team, const struct member *focus)
{
    ARRAY_FOR_EACH (member, team->members)
        if (member != focus)
            add_coverage(summary, &member->summary);
    char *absent = name_absent(summary);
    struct doubts doubts = doubts_of_all(team);
    doubts.absent_ranks |= absent != NULL;
    verdict_judge(summary, (int)summary->devices.count, doubts);
    const struct rank_summary *slowest = rank_of_focus(summary, team, focus);
    bool is_one_file =
        slowest->recording == 0 && summary->ranks.items[summary->ranks.count - 1].recording == 0;
    /* A slow rank that nobody waits for holds nothing up. */
    if (focus->alignment.is_out_of_step || others_waiting(summary, slowest) < CHANGING_PERCENT)
        ARRAY_FOR_EACH (rank, summary->ranks)
            rank->is_straggler = false;
    if (slowest->is_straggler)
        describe_straggler(summary, slowest);
    else if (summary->ranks.count > 1)
        describe_changing_straggler(summary);
    widen_gains(summary);
    describe_clocks(summary, team);
    if (absent && is_one_file) {
        ask_for_merge(summary, absent);
    } else if (absent) {
        summary->coverage.partial = true;
        warn(summary, text_format("This run lacks %s of the job's %lld.", absent,
                                  (long long)summary->run.ranks));
    }
    free(absent);
}
