#include "analyze/window.h"

#include "analyze/data_use.h"
#include "base/units.h"

#include <sys/param.h>

enum {
    MAX_BEATS = 1 << 18,
    RECURRENCES = 8, /* a pause of some length is part of the rhythm once it comes this often */
    OUTLIER_FACTOR = 3,
    EDGE_PERCENT = 10, /* of the rhythmic time: where warm-up and wind-down can be */
};

struct beats {
    struct survey *survey;
    bool linked;
    ARRAY(bool) file_is_data;
    ARRAY(int64_t) times;
    int64_t resolution;   /* closer beats count as one; it grows to bound memory */
    int64_t first_batch;  /* or 0 */
    int64_t first_supply; /* when a supplier first read, or 0 */
};

static void thin_out(struct beats *beats)
{
    beats->resolution *= 2;
    size_t kept = 1;
    for (size_t index = 1; index < beats->times.count; index++)
        if (beats->times.items[index] - beats->times.items[kept - 1] >= beats->resolution)
            beats->times.items[kept++] = beats->times.items[index];
    beats->times.count = kept;
}

static void add_beat(struct beats *beats, int64_t time)
{
    size_t count = beats->times.count;
    if (count > 0 && time - beats->times.items[count - 1] < beats->resolution)
        return;
    *ARRAY_ADD(beats->times) = time;
    while (beats->times.count >= MAX_BEATS)
        thin_out(beats);
}

/* With a prefetching loader the trainer may never wait, but then it wakes the loader. */
static bool is_contact(struct beats *beats, const struct event *event)
{
    enum role role = thread_facts(beats->survey, event->thread)->role;
    if (event->kind == EVENT_CALL || event->kind == EVENT_REQUEST)
        return !beats->linked && role == ROLE_TRAINER &&
               (event->call.operation == OP_READ || event->call.operation == OP_MAP) &&
               *ARRAY_AT(beats->file_is_data, event->call.file);
    if (event->kind == EVENT_USAGE)
        return !beats->linked && role == ROLE_TRAINER && event->usage.major_faults > 0 &&
               beats->first_batch && thread_facts(beats->survey, event->thread)->data.mapped;
    if (event->kind != EVENT_WAIT || event->wait.outcome != WAIT_WOKEN || !beats->linked ||
        (!event->wait.queue && !event->wait.bytes))
        return false;
    enum role waker = thread_facts(beats->survey, event->wait.waker)->role;
    return (role == ROLE_TRAINER && waker == ROLE_SUPPLIER) ||
           (role == ROLE_SUPPLIER && waker == ROLE_TRAINER);
}

static void listen(void *context, const struct event *event)
{
    struct beats *beats = context;
    if (!beats->first_supply && event->kind == EVENT_CALL && event->call.operation == OP_READ &&
        thread_facts(beats->survey, event->thread)->role == ROLE_SUPPLIER &&
        *ARRAY_AT(beats->file_is_data, event->call.file))
        beats->first_supply = event->end;
    if (event->kind == EVENT_FILE) {
        *ARRAY_AT(beats->file_is_data, event->file.id) = data_place_of(beats->survey, event) != 0;
    } else if (event->kind == EVENT_GPU_WORK) {
        add_beat(beats, event->start);
    } else if (is_contact(beats, event)) {
        beats->first_batch = beats->first_batch ? beats->first_batch : event->end;
        if (beats->survey->gpus.count == 0)
            add_beat(beats, event->end);
    }
}

/* Beats `first` to `last`, both included. */
struct stretch {
    const int64_t *times;
    size_t first, last;
};

static int64_t pause_after(struct stretch stretch, size_t index)
{
    return stretch.times[index + 1] - stretch.times[index];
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
    passed = 0;
    for (size_t index = stretch.last; index > stretch.first && passed < edge; index--) {
        if (pause_after(stretch, index - 1) > limit)
            stretch.last = index - 1;
        else
            passed += pause_after(stretch, index - 1);
    }
    return stretch;
}

static struct stretch latest_burst(struct stretch stretch, int64_t limit)
{
    size_t first = stretch.last;
    while (first > stretch.first && pause_after(stretch, first - 1) <= MAX(limit, SECOND))
        first--;
    stretch.first = first;
    return stretch;
}

/* `window->range` holds the devices' whole activity on entry. */
static void follow_beats(struct window *window, const struct beats *beats, bool last_burst)
{
    struct range whole = window->range;
    bool on_gpu = beats->survey->gpus.count > 0;
    struct stretch stretch = {beats->times.items, 0, beats->times.count - 1};
    const int64_t *times = stretch.times;
    /* Kernels before the first batch only set the model up, unless they are most of the run's. */
    if (beats->first_batch <= times[stretch.last / 2])
        while (times[stretch.first] < beats->first_batch)
            stretch.first++;
    if (beats->survey->gpu_cut_off_at > times[stretch.first] &&
        beats->survey->gpu_cut_off_at < whole.end) {
        while (times[stretch.last] > beats->survey->gpu_cut_off_at)
            stretch.last--;
        window->range.end = whole.end = times[stretch.last];
    }
    if (last_burst)
        stretch = latest_burst(stretch, outlier_limit(stretch));

    int64_t limit = outlier_limit(stretch);
    struct stretch steady = trim(stretch, limit);
    struct range range = {times[steady.first], times[steady.last]};
    int64_t afterwards = whole.end - times[stretch.last];
    if (!on_gpu && afterwards > 2 * (times[stretch.last] - times[stretch.first])) {
        /* The data was loaded once, and the work came after. */
        window->range.start = times[stretch.last];
    } else if (limit > 0 && rhythmic_time(steady, limit) > range_length(range) / 2) {
        window->has_rhythm = true;
        window->range = range;
        if (on_gpu && steady.last == stretch.last)
            window->range.end = whole.end;
    } else {
        window->range.start = times[stretch.first];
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
           error_set(error, "the window lies outside the recording; choose one within %.3f:%.3f",
                     (double)run->began / SECOND, (double)run->ended / SECOND);
}

bool window_choose(struct window *window, struct window_request request, struct run *run,
                   struct survey *survey, int64_t trainer, bool linked, struct error *error)
{
    if (request.kind == WINDOW_RANGE)
        return clip_to_recording(window, request.range, &survey->run, error);
    *window = (struct window){whole_activity(survey, trainer), request.kind == WINDOW_ALL,
                              .kind = "all", .description = "the whole run"};
    if (request.kind == WINDOW_ALL)
        return true;

    struct beats beats = {survey, linked, .resolution = 100 * MICROSECOND};
    bool read = run_read_events(run, listen, &beats, error);
    bool last = request.kind == WINDOW_LAST;
    window->kind = last ? "last" : "steady";
    window->description = "the whole run, since no steps were seen";
    if (read && beats.times.count > 0) {
        follow_beats(window, &beats, last);
        window->range.end = MAX(window->range.start, window->range.end);
        window->description = last                 ? "the latest burst of work"
                              : window->has_rhythm ? "the steady state"
                                                   : "all after the first batch (no steady rhythm)";
    } else if (beats.first_supply > window->range.start && beats.first_supply < window->range.end) {
        window->range.start = beats.first_supply;
        window->description = "all after the first read (no steps were seen)";
    }
    free(beats.file_is_data.items);
    free(beats.times.items);
    return read;
}
