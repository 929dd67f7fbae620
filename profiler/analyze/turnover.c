#include "analyze/turnover.h"

#include "base/units.h"

/* A new process waits this long for a core at most, and a large one takes as long to be torn down.
 */
#define LAG_NS (100 * MILLISECOND)

static int by_time(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

struct turnover turnover_find(const struct survey *survey)
{
    struct turnover turnover = {0};
    ARRAY_FOR_EACH (process, survey->processes) {
        const struct thread_facts *main = thread_facts(survey, process->main_thread);
        if (main->role == ROLE_SUPPLIER && main->in_pipeline && !process->trainer) {
            *ARRAY_ADD(turnover.births) = process->life.start;
            *ARRAY_ADD(turnover.deaths) = process->life.end;
        }
    }
    ARRAY_SORT(turnover.births, by_time);
    ARRAY_SORT(turnover.deaths, by_time);
    return turnover;
}

static bool any_within(const int64_t *times, size_t count, struct range range)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (times[middle] < range.start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && times[low] <= range.end;
}

bool turnover_explains(const struct turnover *turnover, const struct slice *slice)
{
    struct range time = slice->time;
    if (slice->span == SPAN_FORK)
        return any_within(turnover->births.items, turnover->births.count,
                          (struct range){time.start, time.end + LAG_NS});
    return slice->blocked_on == BLOCKED_ON_WAKER && slice->queue && !slice->waker &&
           any_within(turnover->deaths.items, turnover->deaths.count,
                      (struct range){time.end - LAG_NS, time.end});
}

void turnover_free(struct turnover *turnover)
{
    free(turnover->births.items);
    free(turnover->deaths.items);
}
