#include "analyze/attribute/other_programs.h"

#include "base/text.h"

#include <sys/param.h>

void core_samples_add(struct core_samples *samples, const struct event *event)
{
    double time = (double)(event->end - event->start);
    samples->time += time;
    samples->core_time += time * (double)event->cores.count;
    samples->busy += (double)event->cores.busy;
}

/* A FUSE daemon, or a child that the shim did not enter, may be part of the loader. */
static bool others_may_work_for_job(const struct survey *survey)
{
    ARRAY_FOR_EACH (mount, survey->mounts)
        if (mount->holds_data && mount->type && text_starts_with(mount->type, "fuse"))
            return true;
    return survey->blind[BLIND_DROPPED_PRELOAD].count > 0 ||
           survey->blind[BLIND_IGNORED_PRELOAD].count > 0;
}

void other_programs_weigh(struct loader_usage *usage, const struct core_samples *samples,
                          const struct survey *survey, struct range window)
{
    double span = (double)range_length(window);
    /* Other ranks on the host cannot be told from other programs. */
    if (survey->run.ranks > 1 || samples->time <= span / 2)
        return;
    double cpu = samples->busy - usage->job_cpu * samples->time / span;
    ARRAY_FOR_EACH (process, survey->processes)
        if (process->life.start > window.start && process->life.start < window.end)
            cpu -= UNSEEN_PROCESS_CPU_NS;
    double watched = samples->core_time / samples->time;
    double usable = MIN(watched, usable_cores(&survey->run));
    double taken = MIN(cpu / samples->time - (watched - usable), usable);
    if (100 * taken < OTHERS_CORE_PERCENT)
        return;
    usage->others_cpu = taken * span;
    if (100 * samples->busy >= BUSY_PERCENT * samples->core_time &&
        !others_may_work_for_job(survey))
        usage->crowded_cores = usable;
}
