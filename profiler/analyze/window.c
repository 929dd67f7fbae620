#include "analyze/window.h"

#include "base/units.h"

#include <sys/param.h>

#define RECENT_LAG_NS (700 * MILLISECOND)

enum {
    RECURRENCES = 8, /* a pause of some length is part of the rhythm once it comes this often */
    OUTLIER_FACTOR = 3,
    EDGE_PERCENT = 10, /* of the rhythmic time: where warm-up and wind-down can be */
    WARM_UP_BEATS = 4,
    RESTING_PERCENT = 10,
    COLLECTING_PERCENT = 97,
    COLD_PERCENT = 10,
    COLD_FACTOR = 4,
};

/* Beats `first` to `last`, both included. */
struct stretch {
    const struct beat *beats;
    size_t first, last;
};

static int64_t pause_after(struct stretch stretch, size_t index)
{
    return stretch.beats[index + 1].time - stretch.beats[index].time;
}

/* Longer pauses than this do not recur. 0 if there are too few beats to tell. */
static int64_t outlier_limit(struct stretch stretch)
{
    int64_t longest[RECURRENCES] = {0};
    for (size_t index = stretch.first; index < stretch.last; index++) {
        int64_t pause = pause_after(stretch, index);
        for (int rank = 0; rank < RECURRENCES && pause > longest[RECURRENCES - 1]; rank++) {
            int64_t shorter = MIN(pause, longest[rank]);
            longest[rank] = MAX(pause, longest[rank]);
            pause = shorter;
        }
    }
    return OUTLIER_FACTOR * longest[RECURRENCES - 1];
}

static int64_t rhythmic_time(struct stretch stretch, int64_t limit)
{
    int64_t sum = 0;
    for (size_t index = stretch.first; index < stretch.last; index++)
        sum += pause_after(stretch, index) <= limit ? pause_after(stretch, index) : 0;
    return sum;
}

/* Cuts off one-time pauses near either end: compiling, tuning, a final save. */
static struct stretch trim(struct stretch stretch, int64_t limit)
{
    int64_t edge = rhythmic_time(stretch, limit) / 100 * EDGE_PERCENT;
    int64_t passed = 0;
    for (size_t index = stretch.first; index < stretch.last && passed < edge; index++) {
        if (pause_after(stretch, index) > limit)
            stretch.first = index + 1;
        else
            passed += pause_after(stretch, index);
    }
    /* The very first steps are suspect already when they are half as far out of line. */
    for (size_t index = stretch.first, end = MIN(index + WARM_UP_BEATS, stretch.last);
         limit > 0 && index < end; index++)
        if (pause_after(stretch, index) > limit / 2)
            stretch.first = index + 1;
    passed = 0;
    for (size_t index = stretch.last; index > stretch.first && passed < edge; index--) {
        if (pause_after(stretch, index - 1) > limit)
            stretch.last = index - 1;
        else
            passed += pause_after(stretch, index - 1);
    }
    return stretch;
}

static struct range range_of(struct stretch stretch)
{
    return (struct range){stretch.beats[stretch.first].time, stretch.beats[stretch.last].time};
}

static bool recurs(struct stretch stretch, size_t pause, double within_factor)
{
    double length = (double)pause_after(stretch, pause);
    for (size_t index = stretch.first; index < stretch.last; index++) {
        double ratio = (double)pause_after(stretch, index) / length;
        if (index != pause && ratio <= within_factor && ratio >= 1 / within_factor)
            return true;
    }
    return false;
}

/* A rest, as between a notebook's cells, or a lone save. The cells may work on either side of the
 * rest. A program's sleeps are all as long, which a person's pauses are not, but its work varies.
 */
static bool divides(struct stretch stretch, size_t index, int64_t limit)
{
    int64_t pause = pause_after(stretch, index);
    if (limit == 0 || pause <= MAX(limit, SECOND))
        return false;
    const struct beat *before = &stretch.beats[index], *after = before + 1;
    int64_t effort = after->effort - before->effort;
    int64_t rest = pause - effort - (after->stall - before->stall);
    if (percent_of(effort, pause) < RESTING_PERCENT || rest > SECOND)
        return !recurs(stretch, index, 1.02 + (double)effort / 2 / (double)pause);
    return after->writing - before->writing > pause / 2 && !recurs(stretch, index, OUTLIER_FACTOR);
}

/* The longest burst of work, or the latest. */
static struct stretch choose_burst(struct window *window, struct stretch stretch, bool latest)
{
    int64_t limit = outlier_limit(stretch);
    struct stretch best = stretch, burst = stretch;
    for (size_t index = stretch.first, bursts = 0; index <= stretch.last; index++) {
        if (index < stretch.last && !divides(stretch, index, limit))
            continue;
        burst.last = index;
        if (burst.last > burst.first) {
            if (!bursts || latest || rhythmic_time(burst, limit) > rhythmic_time(best, limit))
                best = burst;
            window->other_bursts = (int64_t)bursts++;
        }
        burst.first = index + 1;
    }
    return best;
}

/* Only the cached epochs foretell a long job. */
static void set_cold_epoch_apart(struct window *window, const struct beats *beats,
                                 struct stretch steady)
{
    const int64_t *second = beats->epoch_starts.items;
    size_t index = steady.first;
    while (second && index < steady.last && steady.beats[index + 1].time <= *second)
        index++;
    if (index == steady.first || index + RECURRENCES > steady.last)
        return;
    const struct beat *first = &steady.beats[steady.first], *border = &steady.beats[index];
    const struct beat *last = &steady.beats[steady.last];
    double cold = (double)(border->stall - first->stall) / (double)(border->number - first->number);
    double later = (double)(last->stall - border->stall) / (double)(last->number - border->number);
    if (percent_of(border->stall - first->stall, border->time - first->time) >= COLD_PERCENT &&
        cold >= COLD_FACTOR * later) {
        window->cold_epoch = (struct range){first->time, border->time};
        window->range.start = border->time;
    }
}

/* Without marks, steps on a CPU are too rough a guess to set the window. */
static bool follows_steps(const struct beats *beats)
{
    return beats->step_source != STEPS_NOT_FOUND && beats->step_source != STEPS_FROM_HAND_OFFS;
}

/* The beats that belong to training and lie within what was recorded of the GPUs. */
static struct stretch usable_beats(const struct beats *beats, const struct survey *survey,
                                   struct range *whole)
{
    const struct beat_list *list = follows_steps(beats) ? &beats->steps : &beats->pulses;
    struct stretch stretch = {list->beats.items, 0, list->beats.count - 1};
    /* Kernels before the first batch only set the model up, unless they are most of the run's. */
    bool are_kernels = !follows_steps(beats) || beats->step_source == STEPS_FROM_KERNELS;
    if (are_kernels && beats->first_batch <= stretch.beats[stretch.last / 2].time)
        stretch.first = beats_find(list, beats->first_batch);
    stretch.first =
        MIN(MAX(stretch.first, beats_find(list, beats->first_epoch_start)), stretch.last);
    int64_t cut_off = survey->gpu_cut_off_at;
    if (cut_off > stretch.beats[stretch.first].time && cut_off < whole->end) {
        while (stretch.beats[stretch.last].time > cut_off)
            stretch.last--;
        whole->end = stretch.beats[stretch.last].time;
    }
    return stretch;
}

/* The work came after the beats. Between marked batches that were only collected, there is none. */
static bool was_loaded_once(const struct beats *beats, struct stretch all, int64_t end)
{
    struct range range = range_of(all);
    if (end - range.end <= 2 * range_length(range))
        return false;
    int64_t loading = all.beats[all.last].loading - all.beats[all.first].loading;
    return !follows_steps(beats) ||
           (end - range.end > SECOND &&
            percent_of(loading, range_length(range)) >= COLLECTING_PERCENT);
}

/* `window->range` holds the devices' whole activity on entry. */
static void follow_beats(struct window *window, const struct beats *beats,
                         const struct survey *survey, bool latest)
{
    bool on_gpu = survey->gpus.count > 0;
    struct stretch all = usable_beats(beats, survey, &window->range);
    struct stretch burst = choose_burst(window, all, latest);
    int64_t limit = outlier_limit(burst);
    struct stretch steady = trim(burst, limit);
    struct range range = range_of(steady);
    if (!on_gpu && was_loaded_once(beats, all, window->range.end)) {
        window->range.start = range_of(all).end;
        window->description = "the work after the data was loaded";
    } else if (limit > 0 && range_length(range) > 0 &&
               (follows_steps(beats) || rhythmic_time(steady, limit) > range_length(range) / 2)) {
        bool runs_to_the_end = on_gpu && !follows_steps(beats) && steady.last == all.last;
        window->range =
            (struct range){range.start, runs_to_the_end ? window->range.end : range.end};
        set_cold_epoch_apart(window, beats, steady);
        window->description = window->cold_epoch.end ? "the cached epochs" : "the steady state";
    } else {
        window->description = "all after the first batch (no steady rhythm)";
        window->range.start = range_of(burst).start;
        if (burst.last != all.last)
            window->range.end = range_of(burst).end;
    }
}

static struct range whole_activity(const struct survey *survey, int64_t trainer)
{
    struct range whole = {0};
    ARRAY_FOR_EACH (gpu, survey->gpus)
        range_include(&whole, gpu->active);
    if (survey->gpus.count == 0)
        whole = thread_facts(survey, trainer)->life;
    return whole.end ? whole : (struct range){survey->run.began, survey->run.ended};
}

static bool clip_to_recording(struct window *window, struct range wanted,
                              const struct run_facts *run, struct error *error)
{
    *window = (struct window){{MAX(wanted.start, run->began), MIN(wanted.end, run->ended)},
                              .kind = "range",
                              .description = "the chosen window"};
    return range_length(window->range) > 0 ||
           error_set(error, "the window lies outside the recording%s; choose one within %.3f:%.3f",
                     run->folded_until ? "'s detail, which --max-size cut short" : "",
                     (double)run->began / SECOND, (double)run->ended / SECOND);
}

/* A trainer's present call is not known until it returns, nor a GPU's work until it is flushed. */
static struct range recent_range(const struct survey *survey)
{
    int64_t end = survey->run.ended - (survey->ended ? 0 : RECENT_LAG_NS);
    end = MAX(survey->gpu_cut_off_at ? MIN(survey->gpu_cut_off_at, end) : end, survey->run.began);
    if (survey->run.ended - end > RECENT_NS)
        end = survey->run.ended - RECENT_LAG_NS;
    return (struct range){MAX(end - RECENT_NS, survey->run.began), end};
}

bool window_choose(struct window *window, struct window_request request, const struct beats *beats,
                   const struct survey *survey, int64_t trainer, struct error *error)
{
    if (request.kind == WINDOW_RANGE) {
        bool overlaps = clip_to_recording(window, request.range, &survey->run, error);
        window->kind = request.name ? request.name : window->kind;
        window->description = request.name ? request.description : window->description;
        return overlaps;
    }
    if (request.kind == WINDOW_RECENT) {
        *window = (struct window){recent_range(survey), .kind = "recent",
                                  .description = "the last seconds"};
        return true;
    }
    *window = (struct window){whole_activity(survey, trainer), request.kind == WINDOW_ALL,
                              .kind = "all", .description = "the whole run"};
    if (request.kind == WINDOW_ALL)
        return true;

    bool last = request.kind == WINDOW_LAST;
    window->kind = last ? "last" : "steady";
    window->description = "the whole run, since no steps were seen";
    if (follows_steps(beats) || beats->pulses.beats.count > 0) {
        follow_beats(window, beats, survey, last);
        window->range.end = MAX(window->range.start, window->range.end);
        if (last)
            window->description = "the latest burst of work";
    } else if (beats->first_supply > window->range.start &&
               beats->first_supply < window->range.end) {
        window->range.start = beats->first_supply;
        window->description = "all after the first read (no steps were seen)";
    }
    return true;
}
