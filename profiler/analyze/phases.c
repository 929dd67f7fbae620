/* Steps, epochs, and a lasting change in the step time. */
#include "analyze/evidence.h"

#include "base/statistics.h"
#include "base/units.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define LASTING_FACTOR 1.25

enum {
    MAX_BLOCKS = 24, /* of equally many steps, whose means smooth bursts out */
    MIN_BLOCKS = 10,
    MIN_BLOCK_STEPS = 3,
    STRAY_ONE_IN = 5, /* blocks that may lie on the wrong side, and the shortest side's share */
};

/* Mean nanoseconds; 0 if there is no step between them. */
static int64_t step_time(const struct beat *first, const struct beat *last)
{
    return last->number > first->number
               ? (last->time - first->time) / (last->number - first->number)
               : 0;
}

/* The first and last step that begin in `range`. Returns how many are kept in between. */
static size_t steps_in(const struct beat_list *steps, struct range range, const struct beat **first,
                       const struct beat **last)
{
    size_t from = beats_find(steps, range.start), to = beats_find(steps, range.end + 1);
    if (to <= from)
        return 0;
    *first = &steps->beats.items[from];
    *last = &steps->beats.items[to - 1];
    return to - 1 - from;
}

static int by_size(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

struct side {
    double low, high; /* without the strays */
    double deviation;
};

static struct side measure_side(const int64_t *blocks, size_t count)
{
    int64_t sorted[MAX_BLOCKS];
    memcpy(sorted, blocks, count * sizeof *blocks);
    qsort(sorted, count, sizeof *sorted, by_size);
    size_t strays = count / STRAY_ONE_IN;
    struct side side = {(double)sorted[strays], (double)sorted[count - 1 - strays]};
    for (size_t index = 0; index < count; index++)
        side.deviation += (double)llabs(blocks[index] - sorted[count / 2]);
    return side;
}

/* The block at which the two sides are most uniform, if they then lie well apart; or 0. */
static size_t find_break(const int64_t *blocks, size_t count)
{
    size_t best = 0;
    double least = INFINITY;
    bool apart = false;
    for (size_t at = count / STRAY_ONE_IN; at <= count - count / STRAY_ONE_IN; at++) {
        struct side before = measure_side(blocks, at),
                    after = measure_side(blocks + at, count - at);
        if (before.deviation + after.deviation < least) {
            least = before.deviation + after.deviation;
            best = at;
            apart = after.low >= LASTING_FACTOR * before.high ||
                    before.low >= LASTING_FACTOR * after.high;
        }
    }
    return apart ? best : 0;
}

/* Adds `factor` times the devices' idle time in `range`, by cause. */
static void add_idle(double idle[CAUSES], const struct summary *summary, struct range range,
                     double factor)
{
    ARRAY_FOR_EACH (device, summary->devices) {
        ARRAY_FOR_EACH (interval, device->intervals) {
            struct range time = {interval->start, interval->end};
            double share = (double)range_overlap(time, range) / (double)range_length(time);
            for (int cause = 0; cause < CAUSES; cause++)
                idle[cause] += factor * share * (double)interval->idle_causes[cause] /
                               (double)summary->devices.count;
        }
    }
}

/* The cause whose time in each step moved most in the direction of the change. */
static const char *cause_of_change(const struct summary *summary, const struct beat *first,
                                   const struct beat *border, const struct beat *last)
{
    double growth[CAUSES] = {0};
    add_idle(growth, summary, (struct range){first->time, border->time},
             -1 / (double)(border->number - first->number));
    add_idle(growth, summary, (struct range){border->time, last->time},
             1 / (double)(last->number - border->number));
    double busy = (double)(step_time(border, last) - step_time(first, border));
    double direction = busy > 0 ? 1 : -1;
    int leader = 0;
    for (int cause = 0; cause < CAUSES; cause++) {
        busy -= growth[cause];
        leader = direction * growth[cause] > direction * growth[leader] ? cause : leader;
    }
    return direction * busy > direction * growth[leader] ? "compute" : causes[leader].id;
}

static void find_change(struct summary *summary, const struct beat *first, size_t kept)
{
    size_t count = MIN(kept / MIN_BLOCK_STEPS, MAX_BLOCKS);
    if (count < MIN_BLOCKS)
        return;
    int64_t blocks[MAX_BLOCKS];
    for (size_t block = 0; block < count; block++)
        blocks[block] = step_time(first + block * kept / count, first + (block + 1) * kept / count);
    size_t at = find_break(blocks, count);
    if (at == 0)
        return;
    const struct beat *border = first + at * kept / count, *last = first + kept;
    summary->phases.change =
        (struct step_change){border->time, step_time(first, border), step_time(border, last),
                             cause_of_change(summary, first, border, last)};
}

static double step_error(const struct beat *first, size_t kept)
{
    double blocks[SPREAD_BLOCKS];
    size_t count = MIN(kept, SPREAD_BLOCKS);
    for (size_t block = 0; block < count; block++)
        blocks[block] =
            (double)step_time(first + block * kept / count, first + (block + 1) * kept / count);
    return statistics_relative_error(blocks, count);
}

void phases_describe(struct summary *summary, const struct evidence *evidence)
{
    const struct beats *beats = evidence->beats;
    const struct window *window = evidence->window;
    struct phases *phases = &summary->phases;
    phases->step_source = beats->step_source;
    phases->epoch_batches = beats->epoch_batches;
    phases->other_bursts = window->other_bursts;
    phases->first_step_at =
        beats->steps.beats.count ? beats->steps.beats.items[0].time : NOT_MEASURED;
    bool has_epochs = beats->epochs_are_marked || beats->epoch_starts.count > 0;
    phases->epochs = has_epochs ? (int64_t)beats->epoch_starts.count + 1 : NOT_MEASURED;
    phases->epochs_in_window = 1;
    ARRAY_FOR_EACH (start, beats->epoch_starts) {
        *ARRAY_ADD(phases->epoch_starts) = *start;
        phases->epochs_in_window += *start > window->range.start && *start < window->range.end;
    }
    const struct beat *first = NULL, *last = NULL;
    if (steps_in(&beats->steps, window->cold_epoch, &first, &last) > 0)
        phases->cold_epoch.step_time = step_time(first, last);
    phases->steps = phases->step_time = NOT_MEASURED;
    size_t kept = steps_in(&beats->steps, window->range, &first, &last);
    if (kept == 0)
        return;
    phases->steps = last->number - first->number;
    phases->step_time = step_time(first, last);
    phases->step_error = step_error(first, kept);
    find_change(summary, first, kept);
}
