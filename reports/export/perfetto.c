/* The Trace Event format, which Perfetto and chrome://tracing load. */
#include "export/export.h"

#include "base/table.h"
#include "json_parts.h"
#include "words/causes.h"

#include <sys/param.h>

/* No kernel gives a higher process or thread number. */
enum {
    FIRST_MADE_UP_ID = (1 << 22) + 1
};

enum track_kind {
    TRACK_PROCESS,
    TRACK_CALLS,
    TRACK_REQUESTS,
    TRACK_LAUNCHES,
    TRACK_MARKS,
    TRACK_FAULTS,
    TRACK_STREAM,
    TRACK_GAPS,
};

struct track {
    /* Slices that overlap without nesting are dropped, so each such one gets a further layer. */
    struct track_key {
        int64_t recording, kind, pid, first, second, layer;
    } key;
    int64_t pid, tid;
    int64_t busy_until;
    int64_t span_since; /* of its marks, or 0 */
    enum span span;
};

struct trace_writer {
    FILE *out;
    struct table tracks;
    int64_t last_id, flows, events;
};

static void *begin(FILE *out, const char *path)
{
    struct trace_writer *writer = NEW(struct trace_writer);
    *writer = (struct trace_writer){out, .last_id = FIRST_MADE_UP_ID};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    return writer;
}

static void put_string(FILE *out, const char *raw)
{
    json_object *string = string_of(raw);
    fputs(json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE), out);
    json_object_put(string);
}

/* Microseconds, exact to the nanosecond. */
static void put_time(FILE *out, const char *key, int64_t time)
{
    fprintf(out, ",\"%s\":%lld.%03d", key, (long long)MAX(time, 0) / 1000,
            (int)(MAX(time, 0) % 1000));
}

/* The caller closes the object. */
static void open_event(struct trace_writer *writer, char phase, const struct track *track,
                       const char *name)
{
    fprintf(writer->out,
            "%s\n{\"ph\":\"%c\",\"pid\":%lld,\"tid\":%lld,\"name\":", writer->events++ ? "," : "",
            phase, (long long)track->pid, (long long)track->tid);
    put_string(writer->out, name);
}

/* Frees the name. */
static void name_track(struct trace_writer *writer, const struct track *track, char *name)
{
    open_event(writer, 'M', track,
               track->key.kind == TRACK_PROCESS ? "process_name" : "thread_name");
    fputs(",\"args\":{\"name\":", writer->out);
    put_string(writer->out, name);
    fputs("}}", writer->out);
    free(name);
}

static char *title_of(struct track_key key)
{
    static const char *const things[] = {[TRACK_CALLS] = "calls and waits",
                                         [TRACK_REQUESTS] = "requests",
                                         [TRACK_LAUNCHES] = "GPU calls",
                                         [TRACK_MARKS] = "marks",
                                         [TRACK_FAULTS] = "page faults"};
    if (key.kind == TRACK_STREAM)
        return text_format("GPU %lld, stream %lld", (long long)key.first, (long long)key.second);
    if (key.kind == TRACK_GAPS && key.second != NOT_MEASURED)
        return text_format("Rank %lld idle", (long long)key.second);
    if (key.kind == TRACK_GAPS)
        return key.first == NOT_MEASURED ? text_copy("Trainer idle")
                                         : text_format("GPU %lld idle", (long long)key.first);
    return text_format("Thread %lld: %s", (long long)key.first, things[key.kind]);
}

/* The first recording keeps its real numbers. Gaps and counters have a process of their own. */
static struct track *process_of(struct trace_writer *writer, int64_t recording, int64_t pid)
{
    struct track_key key = {recording, TRACK_PROCESS, pid};
    struct track *process = table_get(&writer->tracks, &key, sizeof key, sizeof *process);
    if (process->pid)
        return process;
    process->pid = process->tid =
        recording == 0 && pid > 0 && pid < FIRST_MADE_UP_ID ? pid : ++writer->last_id;
    if (pid == NOT_MEASURED)
        name_track(writer, process, text_copy("iopf"));
    return process;
}

static struct track *track_of(struct trace_writer *writer, struct track_key key)
{
    struct track *track = table_get(&writer->tracks, &key, sizeof key, sizeof *track);
    if (track->tid)
        return track;
    bool is_real = key.recording == 0 && key.kind == TRACK_CALLS && key.layer == 0 &&
                   key.first > 0 && key.first < FIRST_MADE_UP_ID;
    track->pid = process_of(writer, key.recording, key.pid)->pid;
    track->tid = is_real ? key.first : ++writer->last_id;
    name_track(writer, track, title_of(key));
    return track;
}

/* The caller closes the object. */
static struct track *open_slice(struct trace_writer *writer, struct track_key key,
                                const char *category, const char *name, struct range time)
{
    time = (struct range){MAX(time.start, 0), MAX(time.end, 0)};
    while (track_of(writer, key)->busy_until > time.start)
        key.layer++;
    struct track *track = track_of(writer, key);
    track->busy_until = time.end;
    open_event(writer, 'X', track, name);
    fprintf(writer->out, ",\"cat\":\"%s\"", category);
    put_time(writer->out, "ts", time.start);
    put_time(writer->out, "dur", range_length(time));
    return track;
}

static void close_slice(struct trace_writer *writer, const char *path, int64_t bytes)
{
    fputs(",\"args\":{", writer->out);
    if (path) {
        fputs("\"path\":", writer->out);
        put_string(writer->out, path);
    }
    if (bytes != NOT_MEASURED)
        fprintf(writer->out, "%s\"bytes\":%lld", path ? "," : "", (long long)bytes);
    fputs("}}", writer->out);
}

static void put_flow(struct trace_writer *writer, char phase, const struct track *track,
                     int64_t time)
{
    open_event(writer, phase, track, "held up");
    put_time(writer->out, "ts", time);
    fprintf(writer->out, ",\"cat\":\"flow\",\"id\":%lld,\"bp\":\"e\"}", (long long)writer->flows);
}

static void add_gap(void *state, const struct gap_summary *gap)
{
    struct trace_writer *writer = state;
    struct range time = {gap->time.start + gap->shift, gap->time.end + gap->shift};
    const struct track *idle = open_slice(
        writer, (struct track_key){gap->recording, TRACK_GAPS, NOT_MEASURED, gap->gpu, gap->rank},
        "gap", cause_words[gap->cause].label, time);
    close_slice(writer, gap->files[0].path, NOT_MEASURED);
    int64_t read_at = gap->read_at + gap->shift;
    if (!gap->reader.tid || read_at < 1 || read_at >= time.end - 1)
        return;
    struct track_key key = {gap->recording, gap->read_by_fault ? TRACK_FAULTS : TRACK_CALLS,
                            gap->reader.pid, gap->reader.tid};
    const struct track *reader = track_of(writer, key);
    /* A fault is no event, so its flow needs a slice to start from. */
    if (gap->read_by_fault) {
        reader = open_slice(writer, key, "fault", "page faults",
                            (struct range){read_at - 1, read_at + 1});
        close_slice(writer, gap->files[0].path, NOT_MEASURED);
    }
    /* Perfetto draws a flow from the slice that starts first, so it ends on the gap's later part.
     */
    if (read_at > time.start) {
        open_event(writer, 'X', idle, "until that read is handed over");
        put_time(writer->out, "ts", read_at);
        put_time(writer->out, "dur", time.end - read_at);
        fputs(",\"cat\":\"gap_end\"}", writer->out);
    }
    writer->flows++;
    put_flow(writer, 's', reader, read_at);
    put_flow(writer, 'f', idle, time.end - 1);
}

static void add_mark(struct trace_writer *writer, const struct row *row, struct track_key key)
{
    static const char *const spans[SPANS] = {
        [SPAN_LOAD] = "loading", [SPAN_STARTUP] = "starting workers", [SPAN_FORK] = "forking"};
    struct track *track = track_of(writer, key);
    const struct event *event = row->event;
    if (track->span != SPAN_NONE && (int64_t)track->span != event->mark.span) {
        open_slice(writer, key, "mark", spans[track->span],
                   (struct range){track->span_since, MAX(row->end, track->span_since)});
        fputc('}', writer->out);
    }
    track->span_since = (int64_t)track->span == event->mark.span ? track->span_since : row->end;
    track->span = event->mark.span;
    if (event->mark.kind == MARK_STEP || event->mark.kind == MARK_EPOCH) {
        open_event(writer, 'i', track, row->name);
        put_time(writer->out, "ts", row->end);
        fputs(",\"cat\":\"mark\",\"s\":\"t\"}", writer->out);
    }
}

static void add_counter(struct trace_writer *writer, const struct row *row)
{
    open_event(writer, 'C', process_of(writer, row->recording, NOT_MEASURED), row->kind);
    put_time(writer->out, "ts", row->end);
    fprintf(writer->out, ",\"id\":%lld,\"args\":%s}", (long long)row->event->values[0],
            row->details);
}

static void add_row(void *state, const struct row *row)
{
    struct trace_writer *writer = state;
    struct track_key key = {row->recording, TRACK_CALLS, row->pid, row->tid};
    switch (row->event->kind) {
    case EVENT_PROCESS:
        if (row->name)
            name_track(writer, process_of(writer, row->recording, row->pid),
                       row->rank == NOT_MEASURED
                           ? text_copy(row->name)
                           : text_format("%s, rank %lld", row->name, (long long)row->rank));
        return;
    case EVENT_MARK:
        key.kind = TRACK_MARKS;
        add_mark(writer, row, key);
        return;
    case EVENT_CARD_LOAD:
    case EVENT_CARD_HEAT:
    case EVENT_DISK:
        add_counter(writer, row);
        return;
    case EVENT_GPU_WORK:
        key = (struct track_key){row->recording, TRACK_STREAM, row->pid, row->gpu, row->stream};
        break;
    case EVENT_REQUEST:
        key.kind = TRACK_REQUESTS;
        break;
    case EVENT_GPU_CALL:
        key.kind = TRACK_LAUNCHES;
        break;
    case EVENT_CALL:
    case EVENT_WAIT:
        break;
    default:
        return;
    }
    open_slice(writer, key, row->kind, row->name ? row->name : row->kind,
               (struct range){row->start, row->end});
    close_slice(writer, row->path, row->bytes);
}

static bool end(void *state, struct error *error)
{
    struct trace_writer *writer = state;
    fputs("\n]}\n", writer->out);
    table_free(&writer->tracks, free);
    free(writer);
    return true;
}

const struct export_format export_perfetto = {"perfetto", false, begin, add_gap, add_row, end};
