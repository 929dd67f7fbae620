/* Turns a trace's items, in order of time, into a run's events. */
#include "import/trace.h"

#include "base/units.h"

#include <sys/param.h>

/* The run begins this long before the first item, so that launches can be placed early. */
#define LEAD_NS (2 * MILLISECOND)
#define SHORTEST_STRETCH_NS (200 * MICROSECOND)

/* An item further than this from the middle of the GPU's work has a damaged time. */
#define REACH_NS (SECOND * 7 * 24 * 3600)

/* A read this quick was more likely a copy from the page cache. */
#define BLOCKED_READ_NS MILLISECOND

enum {
    UNNAMED_FILE = 1
};

struct trace_process {
    int64_t pid, id;
    struct trace_thread *trainer;
    bool has_loads, has_calls;
};

struct writing {
    struct trace *trace;
    struct part_writer *writer;
    int64_t origin, last_time, last_thread, last_name;
    struct table processes, announced_devices;
};

static void add(struct writing *writing, struct event event)
{
    part_add(writing->writer, event_is_placed_by_start(event.kind) ? SOURCE_GPU : SOURCE_HOST,
             &event);
}

static void add_note(struct writing *writing, enum note_key key, int64_t value, const char *text)
{
    int64_t time = writing->last_time;
    add(writing, (struct event){EVENT_NOTE, time, time, time, .note = {key, value}, .text = text});
}

static int compare_as_trainers(const struct trace_thread *a, const struct trace_thread *b)
{
    if (a->loads != b->loads || a->steps != b->steps)
        return a->loads != b->loads ? ORDER(a->loads, b->loads) : ORDER(a->steps, b->steps);
    if (!a->launches != !b->launches)
        return ORDER(a->launches, b->launches);
    return ORDER(b->key.tid, a->key.tid); /* the main thread is the eldest */
}

static int by_key(const void *a, const void *b)
{
    const struct trace_thread *left = *(struct trace_thread *const *)a,
                              *right = *(struct trace_thread *const *)b;
    return left->key.pid != right->key.pid ? ORDER(left->key.pid, right->key.pid)
                                           : compare_as_trainers(right, left);
}

/* Each process's trainer comes first, which makes it the main thread. */
static void add_threads(struct writing *writing)
{
    ARRAY(struct trace_thread *) threads = {0};
    TABLE_FOR_EACH (struct trace_thread, thread, writing->trace->threads)
        *ARRAY_ADD(threads) = thread;
    ARRAY_SORT(threads, by_key);
    ARRAY_FOR_EACH (entry, threads) {
        struct trace_thread *thread = *entry;
        struct trace_process *process = thread->process = table_get(
            &writing->processes, &thread->key.pid, sizeof thread->key.pid, sizeof *process);
        if (!process->trainer) {
            *process = (struct trace_process){thread->key.pid, (int64_t)writing->processes.count,
                                              thread, thread->loads > 0};
            add(writing, (struct event){EVENT_PROCESS, .process = {process->id, process->pid}});
        }
        process->has_calls |= thread->calls > 0;
        thread->id = ++writing->last_thread;
        add(writing, (struct event){EVENT_THREAD, .thread = thread->id,
                                    .thread_of = {process->id, thread->key.tid}});
    }
    free((void *)threads.items);
}

/* Outside its loader's ranges, a trainer is taken to run. With no such ranges any of its time may
 * be loading, and within them only system calls show what it does. */
static void reach(struct writing *writing, struct trace_thread *thread, int64_t time)
{
    const struct trace_process *process = thread->process;
    if (thread->is_in_call || time <= thread->reached)
        return;
    bool runs = thread == process->trainer && process->has_loads &&
                (thread->load_depth == 0 || process->has_calls);
    add(writing, (struct event){EVENT_STRETCH, time, thread->reached, time, thread->id,
                                .stretch = {runs ? STRETCH_RUNNING : STRETCH_UNSEEN}});
    thread->reached = time;
}

static void add_mark(struct writing *writing, struct trace_thread *thread, const struct item *item,
                     int64_t time)
{
    reach(writing, thread, time);
    struct event event = {EVENT_MARK, time, time, time, thread->id, .mark = {MARK_STEP}};
    if (item->kind != ITEM_STEP) {
        thread->load_depth += item->kind == ITEM_LOAD_START ? 1 : -1;
        event.mark.kind = item->kind == ITEM_LOAD_START ? MARK_LOAD : MARK_END;
        event.mark.value = item->kind == ITEM_LOAD_END;
    }
    event.mark.span = thread->load_depth > 0 ? SPAN_LOAD : SPAN_NONE;
    add(writing, event);
}

/* The trace does not say what a `read` is of. It is taken for a file's if the thread has opened one
 * since it last waited. */
static void end_call(struct writing *writing, struct trace_thread *thread, const struct item *item)
{
    struct event event = {EVENT_CALL, item->end,  item->start,
                          item->end,  thread->id, .call = {OP_READ, UNNAMED_FILE, .offset = -1}};
    bool is_on_file = item->type == CALL_READS ? thread->has_opened : item->type < CALL_READS;
    thread->has_opened =
        item->type == CALL_OPENS || (thread->has_opened && item->type != CALL_WAITS);
    thread->is_in_call = false;
    if (is_on_file && item->end - item->start < BLOCKED_READ_NS)
        return;
    if (item->type == CALL_SLEEPS)
        event = (struct event){EVENT_WAIT, item->end,  item->start,
                               item->end,  thread->id, .wait = {WAIT_SLEEP, .since_woken = -1}};
    else if (item->type <= CALL_INSPECTS)
        event.call.operation = item->type == CALL_OPENS ? OP_OPEN : OP_STAT;
    bool is_known = is_on_file || (item->type == CALL_SLEEPS && thread->process->has_loads);
    if (is_known)
        add(writing, event);
    add(writing,
        (struct event){EVENT_STRETCH, item->end, MIN(MAX(item->start, thread->reached), item->end),
                       item->end, thread->id,
                       .stretch = {is_known ? STRETCH_IN_CALL : STRETCH_UNSEEN}});
    thread->reached = item->end;
}

static void announce_device(struct writing *writing, const struct item *item, int64_t thread)
{
    struct trace_device_key key = {item->pid, item->device};
    if (table_find(&writing->announced_devices, &key, sizeof key))
        return;
    table_get(&writing->announced_devices, &key, sizeof key, sizeof key);
    const struct trace_device *device = table_find(&writing->trace->devices, &key, sizeof key);
    key.pid = 0;
    device = device ? device : table_find(&writing->trace->devices, &key, sizeof key);
    add(writing,
        (struct event){EVENT_GPU_DEVICE, .thread = thread,
                       .gpu_device = {item->device, device ? device->identity : item->device},
                       .text = device && *device->name ? device->name : "GPU"});
}

static void add_work(struct writing *writing, const struct item *item, int64_t thread)
{
    struct event event = {EVENT_GPU_WORK,
                          item->start,
                          item->start,
                          item->end,
                          thread,
                          .gpu_work = {item->type, item->device, item->stream, item->correlation,
                                       MIN(MAX(item->detail, 0), INT64_C(1) << 55),
                                       item->pageable != 0}};
    announce_device(writing, item, thread);
    if (item->type == GPU_KERNEL) {
        struct trace_name *name =
            table_find(&writing->trace->names, &item->detail, sizeof item->detail);
        if (!name->id)
            add(writing, (struct event){EVENT_NAME, .name = {name->id = ++writing->last_name},
                                        .text = name->text});
        event.gpu_work.detail = name->id;
    }
    add(writing, event);
}

static void add_item(struct writing *writing, const struct item *item, int64_t time)
{
    struct trace_thread *thread =
        table_find(&writing->trace->threads, &(struct trace_thread_key){item->pid, item->tid},
                   sizeof thread->key);
    struct trace_thread *trainer = thread->process->trainer;
    writing->last_time = MAX(writing->last_time, item->end);
    if (item->kind == ITEM_CALL_START) {
        reach(writing, thread, time);
        thread->is_in_call = true;
    } else if (item->kind == ITEM_CALL_END) {
        end_call(writing, thread, item);
    } else if (item->kind == ITEM_WORK) {
        add_work(writing, item, trainer->id);
    } else if (item->kind == ITEM_LAUNCH || item->kind == ITEM_SYNC) {
        add(writing,
            (struct event){EVENT_GPU_CALL, item->start - LEAD_NS / 2, item->start, item->end,
                           thread->id, .gpu_call = {item->correlation, item->kind == ITEM_SYNC}});
    } else {
        add_mark(writing, thread, item, time);
    }
    if (time - trainer->reached >= SHORTEST_STRETCH_NS)
        reach(writing, trainer, time);
}

static int64_t query_number(sqlite3 *database, const char *query, int64_t first, int64_t second)
{
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(database, query, -1, &row, NULL);
    sqlite3_bind_int64(row, 1, first);
    sqlite3_bind_int64(row, 2, second);
    int64_t number = sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_finalize(row);
    return number;
}

/* Sorted by every column, so that the order in the file makes no difference. */
static int add_items(struct writing *writing, int64_t middle)
{
    struct trace *trace = writing->trace;
    sqlite3_stmt *row = NULL;
    int result = sqlite3_prepare_v2(
        trace->items, "SELECT * FROM items ORDER BY 1,2,3,4,5,6,7,8,9,10,11,12", -1, &row, NULL);
    for (int64_t done = 0; row && (result = sqlite3_step(row)) == SQLITE_ROW; done++) {
        int64_t time = sqlite3_column_int64(row, 0);
        struct item item = {sqlite3_column_int(row, 1)};
        int64_t *fields[] = {&item.start,       &item.end,     &item.pid,    &item.tid,
                             &item.correlation, &item.device,  &item.stream, &item.type,
                             &item.detail,      &item.pageable};
        for (int index = 0; index < (int)COUNT(fields); index++)
            *fields[index] = sqlite3_column_int64(row, index + 2);
        if (llabs(item.start - middle) > REACH_NS) {
            trace->skipped += item.kind != ITEM_CALL_END && item.kind != ITEM_LOAD_END;
            continue;
        }
        item.start -= writing->origin;
        item.end -= writing->origin;
        add_item(writing, &item, time - writing->origin);
        trace->progress("Writing the run", (double)done / (double)trace->count);
    }
    sqlite3_finalize(row);
    return result;
}

bool trace_write(struct trace *trace, struct part_writer *writer, struct error *error)
{
    int64_t middle = query_number(
        trace->items, "SELECT start FROM items WHERE kind = ? ORDER BY 1 LIMIT 1 OFFSET ?",
        ITEM_WORK, trace->work_count / 2);
    int64_t first = query_number(trace->items, "SELECT min(start) FROM items WHERE start >= ? - ?",
                                 middle, REACH_NS);
    struct writing writing = {trace, writer, first - LEAD_NS};
    add_note(&writing, NOTE_VERSION, 0, IOPF_VERSION);
    add_note(&writing, NOTE_IMPORTED, writing.origin, trace->path);
    add_note(&writing, NOTE_RECORDING_BEGAN, 0, NULL);
    if (trace->rank >= 0)
        add_note(&writing, NOTE_RANK, trace->rank, NULL);
    if (trace->rank >= 0 && trace->ranks > trace->rank)
        add_note(&writing, NOTE_RANKS, trace->ranks, NULL);
    add(&writing,
        (struct event){EVENT_MOUNT, .mount = {1, MEDIUM_UNKNOWN}, .text = "unknown unknown /"});
    add(&writing,
        (struct event){EVENT_FILE, .file = {UNNAMED_FILE, 1}, .text = "/(unnamed files)/(any)"});
    add_threads(&writing);
    int result = add_items(&writing, middle);
    TABLE_FOR_EACH (struct trace_process, process, writing.processes)
        reach(&writing, process->trainer, writing.last_time);
    add_note(&writing, NOTE_SKIPPED, trace->skipped, NULL);
    if (!trace->is_cut_off)
        add_note(&writing, NOTE_RECORDING_ENDED, 0, NULL);
    table_free(&writing.processes, free);
    table_free(&writing.announced_devices, free);
    return result == SQLITE_DONE ||
           error_set(error, "cannot sort the trace: %s; set TMPDIR to a folder with room",
                     sqlite3_errstr(result));
}
