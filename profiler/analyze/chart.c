#include "analyze/chart.h"

#include "base/units.h"

#include <sys/param.h>

static struct lane *add_lane(struct chart *chart, enum lane_kind kind, char *title)
{
    struct lane *lane = ARRAY_ADD(chart->lanes);
    *lane =
        (struct lane){kind, title, SIZE_MAX, checked(calloc(CHART_BUCKETS, sizeof *lane->buckets))};
    return lane;
}

struct chart *chart_new(const struct survey *survey, struct range window)
{
    struct chart *chart = NEW(struct chart);
    chart->window = window;
    chart->survey = survey;
    chart->thread_lanes = checked(calloc(survey->threads.count, sizeof *chart->thread_lanes));
    for (size_t device = 0; device < MIN(MAX(survey->gpus.count, 1), CHART_DEVICES); device++) {
        char *title = survey->gpus.count
                          ? text_format("GPU %lld", (long long)survey->gpus.items[device].index)
                          : text_copy("Trainer");
        add_lane(chart, LANE_DEVICE, title)->device = device;
    }
    return chart;
}

/* Spreads `time` of that state evenly over the range. */
static void fill(const struct chart *chart, struct lane *lane, struct range range, int state,
                 double time)
{
    if (time <= 0)
        return;
    int64_t length = chart_bucket_length(chart), end = MIN(range.end, chart->window.end);
    double density = time / (double)range_length(range);
    for (int64_t at = MAX(range.start, chart->window.start), next = 0; at < end; at = next) {
        int64_t bucket = (at - chart->window.start) / length;
        next = MIN(end, chart->window.start + (bucket + 1) * length);
        lane->buckets[bucket][state] += (float)(density * (double)(next - at));
    }
}

static void coarsen_fullest(struct chart *chart)
{
    struct lane *fullest = chart->lanes.items;
    ARRAY_FOR_EACH (lane, chart->lanes)
        fullest = lane->spans.count > fullest->spans.count ? lane : fullest;
    chart->span_count -= fullest->spans.count;
    fullest->spans.count = 0;
    fullest->is_coarse = true;
}

static void add_span(struct chart *chart, struct lane *lane, struct range time, int state)
{
    time = (struct range){MAX(time.start, chart->window.start), MIN(time.end, chart->window.end)};
    struct lane_span *last = lane->spans.count ? &lane->spans.items[lane->spans.count - 1] : NULL;
    if (lane->is_coarse || range_length(time) <= 0 || (last && time.start < last->time.end))
        return;
    if (last && last->time.end == time.start && last->state == state) {
        last->time.end = time.end;
        return;
    }
    *ARRAY_ADD(lane->spans) = (struct lane_span){time, state};
    if (++chart->span_count > CHART_SPANS)
        coarsen_fullest(chart);
}

/* The span takes the largest state's colour, unless the background is larger than all together. */
static void add_times(struct chart *chart, struct lane *lane, struct range range,
                      const double times[STATES])
{
    int largest = 0;
    double sum = 0;
    for (int state = 0; state < STATES; state++) {
        if (times[state] <= 0)
            continue;
        fill(chart, lane, range, state, times[state]);
        largest = times[state] > times[largest] ? state : largest;
        sum += times[state];
    }
    if (sum >= (double)range_length(range) / 2)
        add_span(chart, lane, range, largest);
}

void chart_add_booking(struct chart *chart, const struct booking *booking)
{
    if (booking->device >= CHART_DEVICES)
        return;
    double times[STATES] = {0};
    for (int cause = 0; cause < CAUSES; cause++)
        times[cause] = booking->blame->causes[cause];
    if (chart->survey->gpus.count == 0)
        times[CAUSE_HOST_CPU] = 0;
    add_times(chart, &chart->lanes.items[booking->device], booking->time, times);
}

/* Returns its index plus one, or -1. */
static int choose_lane(struct chart *chart, int64_t thread)
{
    const struct thread_facts *facts = thread_facts(chart->survey, thread);
    bool is_trainer = facts->role == ROLE_TRAINER && chart->survey->gpus.count > 0;
    bool is_worker = facts->role == ROLE_SUPPLIER && facts->in_pipeline &&
                     (facts->actor == thread || facts->data.reads > 0);
    if (!is_trainer && !is_worker)
        return -1;
    enum lane_kind kind = is_trainer ? LANE_TRAINER : LANE_WORKER;
    int others = 0;
    ARRAY_FOR_EACH (lane, chart->lanes) {
        others += lane->kind == kind;
        if (lane->kind == kind && lane->taken_until <= facts->life.start) {
            free(lane->title);
            lane->title = text_format("%s slot %d", is_trainer ? "Trainer" : "Worker", others);
            lane->taken_until = facts->life.end;
            return (int)(lane - chart->lanes.items) + 1;
        }
    }
    if (others == CHART_WORKERS) {
        chart->threads_left_out++;
        return -1;
    }
    const char *role = is_trainer ? "Trainer" : facts->hops_from_reader ? "Relay" : "Worker";
    add_lane(chart, kind, text_format("%s %lld", role, (long long)facts->tid))->taken_until =
        facts->life.end;
    return (int)chart->lanes.count;
}

static int trainer_blocked_state(const struct slice *slice, bool awaits_loader)
{
    static const int on_files[] = {[BLOCKED_ON_READ] = CAUSE_STORAGE_READ,
                                   [BLOCKED_ON_METADATA] = CAUSE_STORAGE_METADATA,
                                   [BLOCKED_ON_WRITE] = CAUSE_STORAGE_WRITE};
    if (slice->blocked_on >= BLOCKED_ON_READ && slice->blocked_on <= BLOCKED_ON_WRITE)
        return on_files[slice->blocked_on];
    if (awaits_loader || slice->span == SPAN_LOAD)
        return STATE_AWAITING_LOADER;
    return slice->blocked_on >= BLOCKED_ON_FAULT ? CAUSE_UNKNOWN : CAUSE_HOST_WAIT;
}

void chart_add_slice(struct chart *chart, int64_t thread, const struct slice *slice,
                     bool awaits_loader)
{
    int *number = &chart->thread_lanes[thread];
    if (*number < 0 || range_overlap(slice->time, chart->window) == 0)
        return;
    if (*number == 0 && (*number = choose_lane(chart, thread)) < 0)
        return;
    struct lane *lane = &chart->lanes.items[*number - 1];
    struct piece piece = {slice,
                          slice->time,
                          (double)slice->cpu,
                          (double)slice->storage_cpu,
                          (double)slice->runnable,
                          (double)slice_blocked(slice)};
    double times[STATES] = {0};
    if (lane->kind == LANE_WORKER) {
        struct blame work = {0};
        feeders_add_own_work(chart->survey, thread, &piece, &work);
        for (int cause = 0; cause < CAUSES; cause++)
            times[cause] = work.causes[cause];
    } else if (slice->span == SPAN_STARTUP) {
        times[CAUSE_LOADER_STARTUP] = (double)range_length(slice->time);
    } else {
        times[slice->span == SPAN_LOAD ? CAUSE_PREPROCESS : CAUSE_HOST_CPU] =
            piece.cpu + piece.runnable;
        times[trainer_blocked_state(slice, awaits_loader)] += piece.blocked;
    }
    add_times(chart, lane, slice->time, times);
}

void chart_add_event(struct chart *chart, const struct event *event, struct target target)
{
    if (!target.place || event->end < chart->window.start || event->end >= chart->window.end)
        return;
    int64_t bytes = event->kind == EVENT_USAGE         ? event->usage.device_bytes
                    : event->call.operation == OP_READ ? event->call.bytes
                                                       : 0;
    chart->bytes[(event->end - chart->window.start) / chart_bucket_length(chart)] += (double)bytes;
}

static bool is_among_longest(void *context, const struct gap_summary *gap)
{
    struct chart *chart = context;
    chart->gap_count++;
    return gap->device < CHART_DEVICES && range_length(gap->time) > chart->shortest_kept;
}

static int by_length(const void *a, const void *b)
{
    const struct gap_summary *left = a, *right = b;
    int order = ORDER(range_length(right->time), range_length(left->time));
    return order ? order : ORDER(left->time.start, right->time.start);
}

static int by_start(const void *a, const void *b)
{
    const struct gap_summary *left = a, *right = b;
    int order = ORDER(left->time.start, right->time.start);
    return order ? order : ORDER(left->device, right->device);
}

static void keep_longest(struct chart *chart, size_t count)
{
    ARRAY_SORT(chart->longest, by_length);
    while (chart->longest.count > count) {
        struct gap_summary *gap = &chart->longest.items[--chart->longest.count];
        chart->shortest_kept = range_length(gap->time);
        for (int index = 0; index < GAP_FILES; index++)
            free(gap->files[index].path);
    }
}

static void take_gap(void *context, const struct gap_summary *gap)
{
    struct chart *chart = context;
    struct gap_summary *copy = ARRAY_ADD(chart->longest);
    *copy = *gap;
    for (int index = 0; index < GAP_FILES; index++)
        copy->files[index].path = gap->files[index].path ? text_copy(gap->files[index].path) : NULL;
    if (chart->longest.count == 2 * (size_t)CHART_GAPS)
        keep_longest(chart, CHART_GAPS);
}

struct gap_handler chart_gap_handler(struct chart *chart)
{
    return (struct gap_handler){is_among_longest, take_gap, chart};
}

static void add_steps(struct chart *chart, const struct beat_list *steps)
{
    const struct beat *beats = steps->beats.items;
    size_t count = steps->beats.count, stride = count / CHART_STEPS + 1;
    for (size_t first = 0; first + 1 < count; first += stride) {
        size_t last = MIN(first + stride, count - 1);
        struct chart_point point = {beats[last].time,
                                    (double)(beats[last].time - beats[first].time) /
                                        (double)(beats[last].number - beats[first].number)};
        for (size_t at = first; at < last; at++)
            point.peak = MAX(point.peak, (double)(beats[at + 1].time - beats[at].time) /
                                             (double)(beats[at + 1].number - beats[at].number));
        *ARRAY_ADD(chart->steps.points) = point;
    }
}

static void add_card(struct chart *chart, int64_t index)
{
    const struct card_facts *card = &chart->survey->cards.items[index];
    struct chart_series series = {text_format("NVML %lld", (long long)index)};
    double busy = 0, measured = 0;
    ARRAY_FOR_EACH (sample, card->samples) {
        if (range_overlap(sample->time, chart->window) == 0)
            continue;
        busy += sample->busy;
        measured += sample->measured;
        if (measured > (double)range_length(chart->window) / CHART_STEPS) {
            *ARRAY_ADD(series.points) =
                (struct chart_point){sample->time.end, 100 * busy / measured};
            busy = measured = 0;
        }
    }
    *ARRAY_ADD(chart->cards) = series;
}

void chart_finish(struct chart *chart, const struct beats *beats, const struct summary *summary)
{
    keep_longest(chart, CHART_GAPS);
    ARRAY_SORT(chart->longest, by_start);
    add_steps(chart, &beats->steps);
    ARRAY_FOR_EACH (card, summary->cards)
        if (chart->cards.count < CHART_DEVICES)
            add_card(chart, card->index);
    ARRAY_FOR_EACH (device, summary->devices)
        if (device->is_sampled && device - summary->devices.items < CHART_DEVICES)
            chart_add_coarse_lane(chart, text_format("GPU %lld", (long long)device->index), device);
    chart->survey = NULL;
}

void chart_add_coarse_lane(struct chart *chart, char *title, const struct device_summary *device)
{
    struct lane *lane = add_lane(chart, LANE_COARSE, title);
    lane->is_coarse = true;
    ARRAY_FOR_EACH (interval, device->intervals)
        for (int cause = 0; cause < CAUSES; cause++)
            fill(chart, lane,
                 (struct range){interval->start - chart->shift, interval->end - chart->shift},
                 cause, (double)interval->idle_causes[cause]);
}

void chart_free(struct chart *chart)
{
    keep_longest(chart, 0);
    ARRAY_FOR_EACH (lane, chart->lanes) {
        free(lane->title);
        free((void *)lane->buckets);
        free(lane->spans.items);
    }
    ARRAY_FOR_EACH (card, chart->cards) {
        free(card->title);
        free(card->points.items);
    }
    void *owned[] = {chart->lanes.items,   chart->cards.items,  chart->steps.points.items,
                     chart->longest.items, chart->thread_lanes, chart};
    for (size_t index = 0; index < COUNT(owned); index++)
        free(owned[index]);
}
