#include "analyze/verdict.h"

#include "base/units.h"

#define WARN(...) (*ARRAY_ADD(summary->coverage.warnings) = text_format(__VA_ARGS__))

static void describe_gpu(struct summary *summary, const struct survey *survey)
{
    if (survey->gpu_failure)
        WARN("GPU work was not traced: %s.", survey->gpu_failure);
    if (survey->gpus.count == 0)
        WARN("No GPU work was recorded, so the trainer thread stands in for a GPU.");
    ARRAY_FOR_EACH (process, survey->processes) {
        if (process->used_gpu && process->gpu_unfinished) {
            WARN("The job's last GPU work is missing, since it was never flushed.");
            break;
        }
    }
}

static void describe_gaps_in_evidence(struct summary *summary, const struct survey *survey)
{
    if (survey->dropped_events)
        WARN("%s records were lost, so the file totals are incomplete and those moments are "
             "unknown.",
             units_count(survey->dropped_events).text);
    if (survey->unnamed_reads)
        WARN("%s reads were of files whose names are not known.",
             units_count(survey->unnamed_reads).text);
    if (survey->unfinished_requests)
        WARN("%s io_uring requests were never seen to complete, and are not counted.",
             units_count(survey->unfinished_requests).text);
    if (survey->no_switch_counts)
        WARN("This kernel does not count context switches, so all blocked time is unknown.");
}

void coverage_describe(struct summary *summary, const struct survey *survey, struct doubts doubts)
{
    summary->coverage.partial = !survey->ended;
    summary->coverage.events = survey->events;
    summary->coverage.dropped_events = survey->dropped_events;
    if (!survey->ended)
        WARN("This run is partial: it is still being recorded, or iopf was stopped.");
    if (!survey->began) {
        WARN("The recording never began; use a shorter --delay.");
        return;
    }
    if (survey->threads.count <= 1) {
        WARN("No process was traced. A static or setuid program ignores LD_PRELOAD; use a "
             "dynamically linked build.");
        return;
    }
    describe_gpu(summary, survey);
    describe_gaps_in_evidence(summary, survey);
    if (doubts.no_data_set)
        WARN("No input pipeline was found: the job read no data files.");
    if (doubts.trainer_maps)
        WARN("The trainer maps files into memory, and reads from those are not timed.");
}
