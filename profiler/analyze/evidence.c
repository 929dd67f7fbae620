#include "analyze/evidence.h"

#include "base/units.h"

#include <sys/param.h>

/* Two callers that take turns at one lane wait between one and a half and two times as long. */
#define SATURATED_FACTOR 1.4

enum {
    MIN_OVERLAPS = 8
};

double cause_percent(const struct summary *summary, enum cause cause)
{
    return percent_of(summary->total.idle_causes[cause], summary->total.span);
}

const struct place_summary *worst_place(const struct summary *summary)
{
    ARRAY_FOR_EACH (place, summary->places)
        if (place->access.bytes_written <= place->bytes_read)
            return place;
    return NULL;
}

bool is_saturated(const struct place_summary *place)
{
    struct overlap_effect effect = place->access.overlap;
    return effect.overlapped >= MIN_OVERLAPS && effect.lone > 0 &&
           (double)effect.overlapped_time / (double)effect.overlapped >=
               SATURATED_FACTOR * (double)effect.lone_time / (double)effect.lone;
}

double usable_cores(const struct run_facts *run)
{
    double cores = (double)MAX(run->cores, 1);
    return run->cpu_quota ? MIN(cores, (double)run->cpu_quota / 1000) : cores;
}
