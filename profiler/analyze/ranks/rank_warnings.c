#include "analyze/ranks/rank_warnings.h"

#include "base/units.h"

#include <sys/param.h>

static void add_other_rank(struct coverage *coverage, const struct summary *other)
{
    coverage->partial |= other->coverage.partial;
    add_amount(&coverage->unexplained_bytes, MAX(other->coverage.unexplained_bytes, 0));
    ARRAY_FOR_EACH (warning, other->coverage.warnings) {
        /* Ranks are traced alike, so one rank's figures stand for all. */
        if (warning->kind == WARNING_GPU_IN_BURSTS || warning->kind == WARNING_TRACING_COST ||
            warning->kind == WARNING_ASSUMED_TRACING_COST)
            continue;
        struct warning *copy =
            coverage_warn(coverage, warning->kind, warning->amount, warning->name);
        copy->rank = other->run.rank;
        copy->is_of_other_rank = true;
    }
}

static void add_clocks(struct summary *job)
{
    const struct rank_summary *first = job->ranks.items, *worst = first;
    bool any_out_of_step = false, any_unchecked = false;
    int64_t error = 0;
    ARRAY_FOR_EACH (rank, job->ranks) {
        bool has_own_clock = rank->recording != first->recording;
        any_out_of_step |= rank->is_out_of_step;
        any_unchecked |= rank->clock_is_unchecked =
            !rank->is_out_of_step && has_own_clock && rank->clock_error == NOT_MEASURED;
        worst = llabs(rank->clock_offset) > llabs(worst->clock_offset) ? rank : worst;
        error = MAX(error, has_own_clock ? rank->clock_error : 0);
    }
    if (any_out_of_step)
        coverage_warn(&job->coverage, WARNING_RANKS_OUT_OF_STEP, 0, NULL);
    if (any_unchecked)
        coverage_warn(&job->coverage, WARNING_CLOCKS_UNCHECKED, 0, NULL);
    if (llabs(worst->clock_offset) > MAX(2 * error, NOTABLE_CLOCK_OFFSET_NS))
        coverage_warn(&job->coverage, WARNING_CLOCKS_CORRECTED, error, NULL)->rank = worst - first;
    else if (error > 0)
        coverage_warn(&job->coverage, WARNING_CLOCKS_AGREE, MAX(error, llabs(worst->clock_offset)),
                      NULL);
}

void rank_warnings_add(struct summary *job, const struct job_ranks *ranks,
                       const struct job_rank *slowest)
{
    ARRAY_FOR_EACH (job_rank, ranks->list)
        if (job_rank != slowest)
            add_other_rank(&job->coverage, &job_rank->summary);
    add_clocks(job);
    if (job->rank_verdict.absent.count > 0 && !job->rank_verdict.needs_merge) {
        job->coverage.partial |= !job->rank_verdict.sets_pace;
        coverage_warn(&job->coverage, WARNING_RANKS_ABSENT, 0, NULL);
    }
}
