#include "page_data.h"

#include "base/text.h"
#include "base/units.h"
#include "json_parts.h"
#include "words/causes.h"
#include "words/code.h"
#include "words/names.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_MARKS = 200,
    LONGEST_PATH = 300,
};

static const struct cause_words awaiting = {.label = "Waiting for the loader",
                                            .explanation = "The trainer had asked for a batch."};

static const char *state_id(int state)
{
    return state < CAUSES ? causes[state].id : "awaiting_loader";
}

static json_object *rounded(double number, const char *format)
{
    char text[48];
    snprintf(text, sizeof text, format, number);
    return json_object_new_double_s(number, text);
}

static json_object *milliseconds(double time)
{
    return rounded(time / MILLISECOND, "%.4f");
}

static json_object *list_of(json_object *data, const char *key)
{
    return json_object_object_get(data, key);
}

static json_object *add_list(json_object *parent, const char *key)
{
    return add(parent, key, json_object_new_array());
}

/* Any text that the script shows. */
static void add_shown(json_object *parent, const char *key, const char *raw)
{
    char *text = text_printable(raw);
    add_text(parent, key, text);
    free(text);
}

json_object *page_data_new(struct range range)
{
    static const char *const lists[] = {"lanes", "series", "gaps", "steps", "marks", "histograms"};
    json_object *data = json_object_new_object(), *states = add_list(data, "states");
    for (int state = 0; state < STATES; state++) {
        json_object *object = append_object(states);
        const struct cause_words *words = state < CAUSES ? &cause_words[state] : &awaiting;
        add_text(object, "id", state_id(state));
        add_text(object, "label", words->label);
        add_text(object, "explanation", words->explanation);
    }
    add(data, "start", milliseconds((double)range.start));
    add(data, "end", milliseconds((double)range.end));
    add_number(data, "buckets", CHART_BUCKETS);
    for (size_t index = 0; index < COUNT(lists); index++)
        add_list(data, lists[index]);
    return data;
}

/* What rounding leaves over is carried along, so that a thin state does not vanish. */
static void add_states(json_object *object, const struct chart *chart, const struct lane *lane)
{
    static const char levels[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const double top = (double)strlen(levels) - 1;
    json_object *states = add(object, "states", json_object_new_object());
    for (int state = 0; state < STATES; state++) {
        char letters[CHART_BUCKETS + 1] = "";
        double carried = 0, sum = 0;
        for (int bucket = 0; bucket < CHART_BUCKETS; bucket++) {
            carried += fmin(
                fmax(top * lane->buckets[bucket][state] / (double)chart_bucket_length(chart), 0),
                top);
            double level = fmin(floor(carried + 0.5), top);
            letters[bucket] = levels[(int)level];
            carried -= level;
            sum += level;
        }
        if (sum > 0)
            add_text(states, state_id(state), letters);
    }
}

static void add_spans(json_object *object, const struct chart *chart, const struct lane *lane)
{
    json_object *spans = add(object, "spans", lane->is_coarse ? NULL : json_object_new_array());
    int64_t last = 0;
    ARRAY_FOR_EACH (span, lane->spans) {
        int64_t start = (span->time.start - chart->window.start) / MICROSECOND;
        const int64_t numbers[] = {start - last,
                                   (span->time.end - chart->window.start) / MICROSECOND - start,
                                   span->state};
        for (size_t index = 0; index < COUNT(numbers); index++)
            json_object_array_add(spans, json_object_new_int64(numbers[index]));
        last = start;
    }
}

static void add_thread(json_object *gap, const char *key, const struct thread_identity *identity)
{
    json_object *object = add(gap, key, identity->tid ? json_object_new_object() : NULL);
    if (object) {
        add_number(object, "tid", identity->tid);
        add_shown(object, "name", identity->name);
    }
}

static void add_gap(json_object *data, const struct gap_summary *gap, size_t lane, int64_t shift)
{
    json_object *object = append_object(list_of(data, "gaps"));
    add_number(object, "lane", (int64_t)lane);
    add(object, "start", milliseconds((double)(gap->time.start + shift)));
    add(object, "end", milliseconds((double)(gap->time.end + shift)));
    add_text(object, "cause", causes[gap->cause].id);
    json_object *times = add(object, "causes", json_object_new_object());
    for (int cause = 0; cause < CAUSES; cause++)
        if (gap->causes[cause] > (double)range_length(gap->time) / 100)
            add(times, causes[cause].id, milliseconds(gap->causes[cause]));
    add_thread(object, "waiter", &gap->waiter);
    add_thread(object, "relay", &gap->relay);
    add_thread(object, "worker", &gap->worker);
    if (gap->code.function[0]) {
        char *location = code_location(
            (struct code_place){.file = (char *)gap->code.file, .line = gap->code.line});
        char *code = text_format("%s, %s %s", gap->code.function,
                                 gap->code.is_called ? "called from" : "at", location);
        free(location);
        add_shown(object, "code", code);
        free(code);
    }
    add(object, "earlier", json_object_new_boolean(gap->read_earlier));
    json_object *files = add_list(object, "files");
    for (int index = 0; index < GAP_FILES && gap->files[index].path; index++) {
        json_object *file = append_object(files);
        const char *path = gap->files[index].path;
        add_shown(file, "path", path + strlen(path) - MIN(strlen(path), LONGEST_PATH));
        add(file, "blocked", milliseconds((double)gap->files[index].blocked));
    }
}

static void add_lane(json_object *data, const struct chart *chart, const struct lane *lane,
                     const char *title, int64_t shift, bool is_brief)
{
    size_t number = json_object_array_length(list_of(data, "lanes"));
    json_object *object = append_object(list_of(data, "lanes"));
    add_shown(object, "title", title);
    add_text(object, "kind", lane->kind <= LANE_DEVICE ? "device" : "thread");
    add(object, "start", milliseconds((double)(chart->window.start + shift)));
    add(object, "bucket", rounded((double)chart_bucket_length(chart) / MILLISECOND, "%.6f"));
    add_states(object, chart, lane);
    add_spans(object, chart,
              is_brief && lane->spans.count > CHART_SPANS / 10 ? &(struct lane){.is_coarse = true}
                                                               : lane);
    ARRAY_FOR_EACH (gap, chart->longest) {
        if (gap->device != lane->device)
            continue;
        add(object, "is_trainer", json_object_new_boolean(gap->gpu == NOT_MEASURED));
        add_gap(data, gap, number, shift);
    }
}

/* `scale` divides the values. */
static json_object *series_of(const struct chart_series *series, const char *title,
                              const char *unit, int64_t shift, double scale)
{
    json_object *object = json_object_new_object();
    add_shown(object, "title", title);
    add_text(object, "unit", unit);
    json_object *times = add_list(object, "times"), *values = add_list(object, "values");
    bool has_peaks = false;
    ARRAY_FOR_EACH (point, series->points) {
        json_object_array_add(times, milliseconds((double)(point->time + shift)));
        json_object_array_add(values, rounded(point->value / scale, "%.4g"));
        has_peaks |= point->peak > point->value;
    }
    json_object *peaks = has_peaks ? add_list(object, "peaks") : NULL;
    for (size_t index = 0; peaks && index < series->points.count; index++)
        json_object_array_add(peaks, rounded(series->points.items[index].peak / scale, "%.4g"));
    return object;
}

static void add_throughput(json_object *data, const struct chart *chart)
{
    struct chart_series series = {0};
    int64_t length = chart_bucket_length(chart);
    double sum = 0;
    for (int bucket = 0; bucket < CHART_BUCKETS; bucket++) {
        *ARRAY_ADD(series.points) =
            (struct chart_point){chart->window.start + (bucket + 1) * length,
                                 chart->bytes[bucket] * SECOND / (double)length};
        sum += chart->bytes[bucket];
    }
    if (sum > 0)
        json_object_array_add(list_of(data, "series"),
                              series_of(&series, "Data read", "B/s", chart->shift, 1));
    free(series.points.items);
}

static void add_mark(json_object *data, int64_t time, char *label)
{
    json_object *mark = append_object(list_of(data, "marks"));
    add(mark, "time", milliseconds((double)time));
    add_text(mark, "label", label);
    free(label);
}

static void add_phases(json_object *data, const struct summary *summary)
{
    const struct phases *phases = &summary->phases;
    json_object *window = add_list(data, "window");
    json_object_array_add(window, milliseconds((double)summary->window.start));
    json_object_array_add(window, milliseconds((double)summary->window.end));
    if (phases->cold_epoch.end)
        add_mark(data, phases->cold_epoch.start, text_copy("Cold epoch"));
    bool change_is_due = phases->change.at != 0;
    size_t count = phases->epoch_starts.count;
    for (size_t index = 0; index < count; index += count / MAX_MARKS + 1) {
        if (change_is_due && phases->change.at < phases->epoch_starts.items[index]) {
            add_mark(data, phases->change.at, text_copy("Lasting change"));
            change_is_due = false;
        }
        add_mark(data, phases->epoch_starts.items[index], text_format("Epoch %zu", index + 2));
    }
    if (change_is_due)
        add_mark(data, phases->change.at, text_copy("Lasting change"));
}

void page_data_add_run(json_object *data, const struct summary *summary, const char *name)
{
    const struct chart *chart = summary->chart;
    int64_t shift = name ? -chart->window.start : chart->shift;
    if (chart->steps.points.count > 1)
        json_object_array_add(
            list_of(data, "steps"),
            series_of(&chart->steps, name ? name : "Time of a step", "ms", shift, MILLISECOND));
    if (name) {
        add_lane(data, chart, chart->lanes.items, name, shift, true);
        return;
    }
    for (enum lane_kind kind = LANE_COARSE; kind <= LANE_WORKER; kind++)
        ARRAY_FOR_EACH (lane, chart->lanes)
            if (lane->kind == kind) {
                char *title = lane_title(lane->name);
                add_lane(data, chart, lane, title, shift, false);
                free(title);
            }
    add_throughput(data, chart);
    ARRAY_FOR_EACH (series, chart->cards) {
        char *title = text_format("Card %lld", (long long)series->gpu);
        json_object_array_add(list_of(data, "series"), series_of(series, title, "%", shift, 1));
        free(title);
    }
    add_phases(data, summary);
}

static void add_histogram(json_object *data, char *title, const char *unit,
                          const int64_t bins[BINS])
{
    json_object *object = append_object(list_of(data, "histograms"));
    add_shown(object, "title", title);
    add_text(object, "unit", unit);
    json_object *counts = add_list(object, "bins");
    for (int bin = 0; bin < BINS; bin++)
        json_object_array_add(counts, json_object_new_int64(bins[bin]));
    free(title);
}

void page_data_add_place(json_object *data, const struct place_summary *place, const char *name)
{
    if (place->calls.count + place->requests.count == 0)
        return;
    add_histogram(data, text_format("Time of a read: %s", name ? name : place->path), "ns",
                  place->latency_bins);
    add_histogram(data, text_format("Size of a read: %s", name ? name : place->path), "B",
                  place->size_bins);
}

char *page_data_summarised(const struct chart *chart)
{
    bool is_coarse = false;
    ARRAY_FOR_EACH (lane, chart->lanes)
        is_coarse |= lane->is_coarse && lane->kind != LANE_COARSE;
    bool lacks_gaps = chart->gap_count > (int64_t)chart->longest.count;
    if (!is_coarse && !lacks_gaps && !chart->threads_left_out)
        return NULL;
    char *text = NULL;
    size_t size = 0;
    FILE *out = checked(open_memstream(&text, &size));
    fputs("Summarised:", out);
    if (is_coarse)
        fprintf(out, " the busiest lanes show means over %s.",
                units_time(chart_bucket_length(chart)).text);
    if (lacks_gaps)
        fprintf(out, " %she %s longest of %s gaps have their chains.", is_coarse ? "T" : "t",
                units_count((int64_t)chart->longest.count).text,
                units_count(chart->gap_count).text);
    if (chart->threads_left_out)
        fprintf(out, " %s further threads have no lane.",
                units_count(chart->threads_left_out).text);
    fputs(" For any part in detail: iopf report RUN --format html --window FROM:TO", out);
    fclose(out);
    return text;
}
