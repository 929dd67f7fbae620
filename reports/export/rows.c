#include "export/rows.h"

#include "base/demangle.h"
#include "store/calls.h"
#include <math.h>
#include <stdio.h>
#include <string.h>

/* A value with no name here has a column, or is of use to iopf alone. */
static const struct {
    const char *name;
    const char *details[EVENT_VALUES];
} kinds[EVENT_KINDS] = {
    [EVENT_NOTE] = {"note", {"key", "value"}},
    [EVENT_PROCESS] = {"process", {[3] = "parent_pid"}},
    [EVENT_THREAD] = {"thread"},
    [EVENT_MOUNT] = {"mount"},
    [EVENT_FILE] = {"file", {[2] = "size_bytes"}},
    [EVENT_CALL] = {"call"},
    [EVENT_REQUEST] = {"request", {[5] = "depth"}},
    [EVENT_WAIT] = {"wait"},
    [EVENT_USAGE] = {"usage",
                     {"cpu_ns", "voluntary_switches", "involuntary_switches", "major_faults",
                      "device_bytes"}},
    [EVENT_SCHEDULE] = {"schedule", {"cpu_ns", "run_queue_ns"}},
    [EVENT_PROCESS_CPU] = {"process_cpu", {[1] = "cpu_ns", "threads", "cores"}},
    [EVENT_LOSS] = {"loss", {"count", "on_gpu"}},
    [EVENT_DISK] = {"disk", {"mount", "busy_ns", "bytes_read"}},
    [EVENT_BLIND_SPOT] = {"blind_spot"},
    [EVENT_GPU_STATUS] = {"gpu_status", {"status"}},
    [EVENT_GPU_DEVICE] = {"gpu_device", {"gpu"}},
    [EVENT_NAME] = {"kernel_name"},
    [EVENT_GPU_WORK] = {"gpu_work", {[3] = "correlation", [5] = "pageable"}},
    [EVENT_GPU_CALL] = {"gpu_call", {"correlation"}},
    [EVENT_MARK] = {"mark", {[3] = "value"}},
    [EVENT_MEMORY] = {"memory", {"cache_room_bytes", "pages_swapped_in"}},
    [EVENT_CORES] = {"cores", {"cores", "busy_ns"}},
    [EVENT_CARD] = {"nvml_card", {"card", [3] = "memory_bytes"}},
    [EVENT_CARD_LOAD] = {"nvml_load", {"card", "busy_percent", "memory_bytes"}},
    [EVENT_CARD_HEAT] = {"nvml_heat",
                         {"card", "celsius", "milliwatts", "throttle_bits", "clock_percent"}},
    [EVENT_METRIC] = {"metric"},
    [EVENT_STRETCH] = {"stretch", {"state"}},
    [EVENT_RANK] = {"rank", {[1] = "rank", "ranks"}},
    [EVENT_TOTAL] = {"total", {"rank", "is_gpu", "index", "share", "time_ns"}},
    [EVENT_FILE_TOTAL] = {"file_total",
                          {"reads", "bytes_read", "bytes_written", "device_bytes", "stall_ns"}},
    [EVENT_INTERPRETER] = {"interpreter", {"status", "version"}},
    [EVENT_FUNCTION] = {"function", {"function", "is_generator"}},
    [EVENT_FRAME] = {"frame", {"frame", "parent", "function", "line"}},
    [EVENT_SAMPLE] = {"sample", {"frame", "holds_lock", "in_collector", "skipped"}},
    [EVENT_MOUNT_OPTIONS] = {"mount_options", {"mount"}},
    [EVENT_SERVER_READS] = {"server_reads",
                            {"mount", "calls", "retransmissions", "round_trip_ns", "queued_ns",
                             "bytes"}},
    [EVENT_SERVER_METADATA] = {"server_metadata",
                               {"mount", "calls", "retransmissions", "round_trip_ns", "queued_ns",
                                "bytes"}},
};

static const char *const operations[OPERATIONS] = {[OP_READ] = "read",
                                                   [OP_WRITE] = "write",
                                                   [OP_OPEN] = "open",
                                                   [OP_CREATE] = "create",
                                                   [OP_STAT] = "stat",
                                                   [OP_LIST] = "list",
                                                   [OP_CLOSE] = "close",
                                                   [OP_SYNC] = "sync",
                                                   [OP_MAP] = "map",
                                                   [OP_INHERIT_MAP] = "inherit_map",
                                                   [OP_UNMAP] = "unmap",
                                                   [OP_AWAIT_READ] = "await_read",
                                                   [OP_RING_READ] = "ring_read",
                                                   [OP_RING_WRITE] = "ring_write",
                                                   [OP_CONNECT] = "connect",
                                                   [OP_LOOKUP] = "lookup"};
static const char *const outcomes[WAIT_OUTCOMES] = {[WAIT_WOKEN] = "woken",
                                                    [WAIT_TIMEOUT] = "timeout",
                                                    [WAIT_SLEEP] = "sleep",
                                                    [WAIT_GIL] = "gil",
                                                    [WAIT_OUTPUT] = "output"};
static const char *const marks[MARKS] = {
    [MARK_LOAD] = "load",       [MARK_END] = "end",
    [MARK_STEP] = "step",       [MARK_EPOCH] = "epoch",
    [MARK_STARTUP] = "startup", [MARK_WORKER_READY] = "worker_ready",
    [MARK_FORK] = "fork",       [MARK_BATCH_SIZE] = "batch_size"};

struct owner {
    int64_t process, tid; /* of a thread */
    int64_t pid, rank;    /* of a process */
};

typedef ARRAY(char *) text_array;

struct reader {
    struct row common;
    int64_t shift;
    row_handler *handle;
    void *context;
    ARRAY(struct owner) threads, processes;
    text_array paths, kernels;
    int64_t summed; /* the calls in the sum that is being written, or 0 */
    char *function; /* the latest one's name */
};

static void replace(text_array *texts, int64_t id, char *text)
{
    free(*ARRAY_AT(*texts, id));
    texts->items[id] = text;
}

/* GPU events can come before the threads and kernels that they name. */
static void learn(void *context, const struct event *event)
{
    struct reader *reader = context;
    if (event->kind == EVENT_THREAD) {
        *ARRAY_AT(reader->threads, event->thread) =
            (struct owner){event->thread_of.process, event->thread_of.tid};
    } else if (event->kind == EVENT_PROCESS) {
        ARRAY_AT(reader->processes, event->process.id)->pid = event->process.pid;
    } else if (event->kind == EVENT_NAME) {
        replace(&reader->kernels, event->name.id, demangle(event->text));
    }
}

static const char *text_at(const text_array *texts, int64_t id)
{
    return (uint64_t)id < texts->count ? texts->items[id] : NULL;
}

static void describe_work(const struct reader *reader, const struct event *event, struct row *row)
{
    bool is_kernel = event->gpu_work.work == GPU_KERNEL;
    const char *kernel = text_at(&reader->kernels, event->gpu_work.detail);
    row->kind = is_kernel ? "kernel" : event->gpu_work.work == GPU_COPY ? "copy" : "memset";
    row->name = is_kernel ? kernel : NULL;
    row->bytes = is_kernel ? NOT_MEASURED : event->gpu_work.detail;
    row->gpu = event->gpu_work.ordinal;
    row->stream = event->gpu_work.stream;
    row->tid = NOT_MEASURED;
}

static void describe(struct reader *reader, const struct event *event, struct row *row)
{
    switch (event->kind) {
    case EVENT_FILE:
        replace(&reader->paths, event->file.id, text_copy(event->text));
        /* fall through */
    case EVENT_FILE_TOTAL:
        row->path = event->text;
        row->name = NULL;
        break;
    case EVENT_CALL:
    case EVENT_REQUEST:
        row->name = operations[event->call.operation];
        row->path = text_at(&reader->paths, event->call.file);
        row->bytes = event->call.bytes;
        row->offset = event->call.offset < 0 ? NOT_MEASURED : event->call.offset;
        break;
    case EVENT_WAIT:
        row->name = outcomes[event->wait.outcome];
        row->bytes = event->wait.bytes;
        row->waker_tid =
            event->wait.waker ? ARRAY_AT(reader->threads, event->wait.waker)->tid : NOT_MEASURED;
        break;
    case EVENT_FUNCTION: {
        const char *text = row->name ? row->name : "";
        size_t length = strcspn(text, "\t");
        free(reader->function);
        row->name = reader->function = checked(strndup(text, length));
        row->path = text + length + (text[length] != 0);
        break;
    }
    case EVENT_MARK:
        row->name = marks[event->mark.kind];
        break;
    case EVENT_GPU_CALL:
        row->name = event->gpu_call.synchronizes ? "synchronize" : "launch";
        break;
    case EVENT_GPU_WORK:
        describe_work(reader, event, row);
        break;
    default:
        break;
    }
}

/* Returns NULL if there are none. */
static const char *write_details(const struct event *event, char text[512])
{
    char *out = text;
    for (int index = 0; index < EVENT_VALUES; index++)
        if (kinds[event->kind].details[index])
            out += sprintf(out, "%c\"%s\":%lld", out == text ? '{' : ',',
                           kinds[event->kind].details[index], (long long)event->values[index]);
    if (event->kind == EVENT_METRIC && isfinite(event->metric))
        out += sprintf(out, "{\"value\":%.15g", event->metric);
    stpcpy(out, "}");
    return out == text ? NULL : text;
}

static void make_row(void *context, const struct event *event)
{
    struct reader *reader = context;
    if (event->kind == EVENT_SUM) {
        reader->summed = event_calls(event);
        for (int64_t index = 0; index < reader->summed; index++) {
            struct event call = event_call_of_sum(event, index);
            make_row(reader, &call);
        }
        reader->summed = 0;
        return;
    }
    struct owner thread = *ARRAY_AT(reader->threads, event->thread);
    bool names_process = event->kind == EVENT_PROCESS || event->kind == EVENT_PROCESS_CPU ||
                         event->kind == EVENT_RANK;
    int64_t id = names_process ? event->values[0] : thread.process;
    struct owner process = *ARRAY_AT(reader->processes, id);
    char details[512];
    struct row row = reader->common;
    row.event = event;
    row.rank = process.rank ? process.rank - 1 : row.rank;
    row.kind = kinds[event->kind].name;
    row.name = event->text && *event->text ? event->text : NULL;
    row.start = event->start + reader->shift;
    row.end = event->end + reader->shift;
    row.pid = id ? process.pid : NOT_MEASURED;
    row.tid = event->thread ? thread.tid : NOT_MEASURED;
    row.details = write_details(event, details);
    if (reader->summed) {
        sprintf(details, "{\"summed\":%lld}", (long long)reader->summed);
        row.details = details;
    }
    describe(reader, event, &row);
    reader->handle(reader->context, &row);
}

static void free_texts(text_array *texts)
{
    ARRAY_FOR_EACH (text, *texts)
        free(*text);
    free((void *)texts->items);
}

bool rows_read(struct run *run, const struct summary *summary, row_handler *handle, void *context,
               struct error *error)
{
    /* Any machine that trains has it, and iopf then needs no C++ to build. */
    bool done = true;
    for (int64_t recording = 0; done && recording < run_recordings(run); recording++) {
        struct reader reader = {{NULL, recording, summary->run.rank, summary->run.host,
                                 .bytes = NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED,
                                 NOT_MEASURED},
                                0,
                                handle,
                                context};
        size_t ranks = 0;
        ARRAY_FOR_EACH (rank, summary->ranks) {
            if (rank->recording != recording)
                continue;
            reader.common.rank = ranks++ ? NOT_MEASURED : rank->rank;
            reader.common.host = rank->host;
            reader.shift = rank->shift;
            ARRAY_FOR_EACH (process, rank->processes)
                ARRAY_AT(reader.processes, *process)->rank = rank->rank + 1;
        }
        struct stream stream = run_stream(run, recording);
        done = stream_read(&stream, learn, &reader, error) &&
               stream_read(&stream, make_row, &reader, error);
        free_texts(&reader.paths);
        free_texts(&reader.kernels);
        free(reader.function);
        free(reader.threads.items);
        free(reader.processes.items);
    }
    return done;
}
