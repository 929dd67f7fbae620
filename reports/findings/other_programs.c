/* The finding that programs outside the job take its cores. */
#include "findings/topics.h"

#include "base/text.h"

bool is_crowded(const struct advice *advice)
{
    const struct loader_usage *loader = &advice->detail->loader;
    bool needs_more =
        advice->matters[CAUSE_CPU_STARVED] ||
        window_percent(advice, loader->trainer_runnable) >= SIGNIFICANT_PERCENT ||
        (advice->matters[CAUSE_PREPROCESS] &&
         window_percent(advice, loader->job_cpu) >= BUSY_PERCENT * free_cores(advice->summary));
    return needs_more && loader->crowded_cores > 0 &&
           window_percent(advice, loader->others_cpu) >= CROWDED_PERCENT * loader->crowded_cores;
}

void findings_of_other_programs(const struct advice *advice)
{
    if (!is_crowded(advice))
        return;
    double cores = advice->detail->loader.crowded_cores;
    double taken = window_percent(advice, advice->detail->loader.others_cpu) / 100;
    finding_add(
        advice, causes[CAUSE_CPU_STARVED].id, gain_of_cores(advice->detail, taken / cores),
        text_format("Other programs or the kernel took %.1f of the job's %.3g core%s.", taken,
                    cores, cores == 1 ? "" : "s"),
        text_copy(
            "See which with top, and stop them or give the job cores of its own. Then run again."));
}
