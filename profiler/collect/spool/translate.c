#include "collect/spool/translate.h"

#include "collect/spool/mappings.h"

#include <fcntl.h>

enum {
    BYTES_PER_BLOCK = 512
};

static const enum operation operations[RECORD_OPS] = {
    [RECORD_OP_READ] = OP_READ,        [RECORD_OP_WRITE] = OP_WRITE,
    [RECORD_OP_OPEN] = OP_OPEN,        [RECORD_OP_CREATE] = OP_CREATE,
    [RECORD_OP_STAT] = OP_STAT,        [RECORD_OP_LIST] = OP_LIST,
    [RECORD_OP_CLOSE] = OP_CLOSE,      [RECORD_OP_SYNC] = OP_SYNC,
    [RECORD_OP_MAP] = OP_MAP,          [RECORD_OP_UNMAP] = OP_UNMAP,
    [RECORD_OP_AWAIT] = OP_AWAIT_READ, [RECORD_OP_CONNECT] = OP_CONNECT,
};

static const enum wait_outcome outcomes[RECORD_WAITS] = {
    [RECORD_WAIT_WOKEN] = WAIT_WOKEN,   [RECORD_WAIT_TIMEOUT] = WAIT_TIMEOUT,
    [RECORD_WAIT_SLEEP] = WAIT_SLEEP,   [RECORD_WAIT_GIL] = WAIT_GIL,
    [RECORD_WAIT_OUTPUT] = WAIT_OUTPUT,
};

void translator_init(struct translator *translator, const struct sink *sink)
{
    struct mounts *mounts = mounts_new(sink);
    *translator = (struct translator){
        sink, {sink}, mounts, files_new(sink, mounts), {sink}, .programs = {sink}};
    translator->peers.files = translator->files;
}

static void add_call(const struct translator *translator, const struct thread *thread,
                     const struct file_record *record, struct open_file target)
{
    if (record->operation == RECORD_OP_NONE || record->operation >= RECORD_OP_SEEK)
        return;
    /* With every field given, the compiler does not clear the whole event first, which is slow. */
    int64_t end = sink_time(translator->sink, record->head.time);
    struct event event = {EVENT_CALL,
                          end,
                          MIN(sink_time(translator->sink, record->start), end),
                          end,
                          thread->id,
                          .call = {operations[record->operation], target.file ? target.file->id : 0,
                                   sink_amount(record->bytes),
                                   record->operation == RECORD_OP_MAP ? -1 : record->offset,
                                   target.direct, 0},
                          NULL};
    sink_add(translator->sink, &event);
}

static void add_file_call(const struct translator *translator, struct thread *thread,
                          const struct file_record *record)
{
    struct open_file target = process_descriptor(thread->process, record->descriptor);
    struct mapping range = {(uint64_t)record->offset, record->bytes, target.file};
    if (record->operation == RECORD_OP_UNMAP) {
        mappings_remove(translator->sink, thread, range, record->head.time);
        return;
    }
    if (record->operation == RECORD_OP_MAP)
        mappings_add(thread->process, range);
    thread->last_file = target.file ? target.file->id : 0;
    struct file_record call = *record;
    bool transfers = call.operation == RECORD_OP_READ || call.operation == RECORD_OP_WRITE;
    if (call.operation == RECORD_OP_SEEK) {
        process_seek(thread->process, call.descriptor, call.offset);
    } else if (target.connection) {
        call.offset = connection_or_offset(target.connection);
    } else if (transfers && call.offset == -1 && target.has_position) {
        call.offset = target.position;
        process_seek(thread->process, call.descriptor, call.offset + sink_amount(call.bytes));
    }
    add_call(translator, thread, &call, target);
}

/* A sum can arrive late, when another thread has closed its descriptor. */
static void add_sum(const struct translator *translator, const struct thread *thread,
                    const struct sum_record *sum)
{
    if (sum->count == 0 || (sum->operation != RECORD_OP_READ && sum->operation != RECORD_OP_WRITE))
        return;
    struct open_file target = process_descriptor(thread->process, sum->descriptor);
    struct event event = sink_event(translator->sink, EVENT_SUM, sum->start, sum->head.time);
    event.thread = thread->id;
    event.sum.operation = operations[sum->operation];
    event.sum.file = target.file ? target.file->id : thread->last_file;
    event.sum.bytes = sink_amount(sum->bytes);
    event.sum.offset = sum->is_scattered                          ? -1
                       : sum->offset == -1 && target.has_position ? target.position
                                                                  : sum->offset;
    event.sum.time_in_calls = sink_amount(sum->time_in_calls);
    event.sum.count = MIN(sum->count, EVENT_MAX_SUMMED - 1);
    if (sum->has_sought || (target.has_position && sum->position))
        process_seek(thread->process, sum->descriptor,
                     (sum->has_sought ? 0 : target.position) +
                         sink_amount((uint64_t)sum->position));
    sink_add(translator->sink, &event);
}

static void add_socket(struct translator *translator, struct process *process,
                       const struct socket_record *record)
{
    process_set_descriptor(
        process, record->opened.number,
        (struct open_file){peers_add_socket(&translator->peers, process->id, record),
                           record->opened.tag, .connection = ++translator->connections});
}

static void add_lookup(struct translator *translator, const struct thread *thread,
                       const struct lookup_record *record, const char *name)
{
    const struct file *peer = peers_add_lookup(&translator->peers, record->peer, name);
    if (!peer || !record->start)
        return;
    struct event event = sink_event(translator->sink, EVENT_CALL, record->start, record->head.time);
    event.thread = thread->id;
    event.call.operation = OP_LOOKUP;
    event.call.file = peer->id;
    event.call.offset = -1;
    sink_add(translator->sink, &event);
}

static void add_process(struct translator *translator, struct thread *thread,
                        const struct process_record *record, const char *name)
{
    tasks_announce_process(&translator->tasks, thread->process, record->parent_pid, name,
                           record->head.time);
    struct rank rank = record->rank;
    if (rank.rank < rank.ranks && rank.ranks < EVENT_MAX_RANK && rank.launcher < EVENT_MAX_ID)
        sink_add(translator->sink,
                 &(struct event){EVENT_RANK, .rank = {thread->process->id, rank.rank, rank.ranks,
                                                      rank.launcher}});
    programs_announced(&translator->programs, thread->process);
    if (translator->delayed && thread->process->mappings.count == 0)
        mappings_read_from_proc(thread->process, translator->files);
    mappings_announce(translator->sink, thread, record->head.time);
}

static void add_path_call(struct translator *translator, const struct thread *thread,
                          const struct path_record *record, const char *path)
{
    struct process *process = thread->process;
    const struct file *base = process_descriptor(process, record->directory).file;
    const char *directory = record->directory.number == AT_FDCWD ? process->directory
                            : base                               ? base->path
                                                                 : NULL;
    char *name = record->operation == RECORD_OP_NONE ? text_copy(path) : NULL;
    if (name)
        path_strip_deleted(name);
    struct open_file target = {files_find(translator->files, directory, name ? name : path,
                                          record->device, record->size, (int)process->origin.pid),
                               record->opened.tag, record->direct != 0,
                               record->operation == RECORD_OP_OPEN};
    free(name);
    process_set_descriptor(process, record->opened.number, target);
    struct file_record call = {{.time = record->head.time},
                               record->start,
                               .offset = -1,
                               .operation = MIN(record->operation, RECORD_OPS)};
    add_call(translator, thread, &call, target);
}

static void add_dup(struct process *process, const struct dup_record *record)
{
    process_seek(process, record->original, -1);
    process_set_descriptor(process, record->copy, process_descriptor(process, record->original));
}

static void add_wait(const struct translator *translator, const struct thread *thread,
                     const struct wait_record *record)
{
    if (record->outcome >= RECORD_WAITS)
        return;
    const struct thread *waker = tasks_find(&translator->tasks, record->waker);
    struct event event = sink_event(translator->sink, EVENT_WAIT, record->start, record->head.time);
    event.thread = thread->id;
    event.wait.outcome = outcomes[record->outcome];
    event.wait.waker = waker && waker != thread ? waker->id : 0;
    event.wait.queue = record->queue;
    event.wait.bytes = record->bytes;
    event.wait.is_poll = record->is_poll != 0;
    bool woken_within = record->woken_at >= record->start && record->woken_at <= record->head.time;
    event.wait.since_woken = woken_within ? sink_amount(record->head.time - record->woken_at) : -1;
    sink_add(translator->sink, &event);
}

/* The counters are totals, so a lost record only makes the next interval longer. */
static void add_usage(const struct translator *translator, struct thread *thread,
                      const struct usage_record *record)
{
    struct usage_record last = thread->usage;
    if (record->head.time < last.head.time)
        return;
    thread->usage = *record;
    if (!last.head.time && translator->delayed)
        return;
    /* Before its first record a thread has loaded its program, which takes none of its time here.
     */
    if (!last.head.time)
        last = (struct usage_record){{.time = record->head.time},
                                     record->cpu_ns,
                                     last.blocks_read,
                                     0,
                                     record->voluntary_switches,
                                     record->involuntary_switches};
    struct event event =
        sink_event(translator->sink, EVENT_USAGE, last.head.time, record->head.time);
    event.thread = thread->id;
    event.usage.cpu = sink_growth(last.cpu_ns, record->cpu_ns);
    event.usage.voluntary_switches = record->voluntary_switches - last.voluntary_switches;
    event.usage.involuntary_switches = record->involuntary_switches - last.involuntary_switches;
    event.usage.major_faults = record->major_faults - last.major_faults;
    event.usage.device_bytes =
        sink_growth(last.blocks_read * BYTES_PER_BLOCK, record->blocks_read * BYTES_PER_BLOCK);
    event.usage.bytes_seen = sink_growth(last.bytes_seen, record->bytes_seen);
    sink_add(translator->sink, &event);
}

static void add_mark(const struct translator *translator, const struct thread *thread,
                     const struct mark_record *record)
{
    static const enum mark marks[RECORD_MARKS] = {
        [RECORD_MARK_LOAD] = MARK_LOAD,       [RECORD_MARK_END] = MARK_END,
        [RECORD_MARK_STEP] = MARK_STEP,       [RECORD_MARK_EPOCH] = MARK_EPOCH,
        [RECORD_MARK_STARTUP] = MARK_STARTUP, [RECORD_MARK_WORKER_READY] = MARK_WORKER_READY,
        [RECORD_MARK_FORK] = MARK_FORK,       [RECORD_MARK_BATCH_SIZE] = MARK_BATCH_SIZE};
    static const enum span spans[RECORD_SPANS] = {[RECORD_SPAN_LOAD] = SPAN_LOAD,
                                                  [RECORD_SPAN_STARTUP] = SPAN_STARTUP,
                                                  [RECORD_SPAN_FORK] = SPAN_FORK};
    if (record->mark >= RECORD_MARKS || record->span >= RECORD_SPANS)
        return;
    struct event event =
        sink_event(translator->sink, EVENT_MARK, record->head.time, record->head.time);
    event.thread = thread->id;
    event.mark.kind = marks[record->mark];
    event.mark.span = spans[record->span];
    event.mark.loader = record->loader;
    event.mark.value = sink_amount(record->value);
    sink_add(translator->sink, &event);
}

static void set_directory(struct process *process, const char *path)
{
    free(process->directory);
    process->directory = text_copy(path);
}

void translate_record(void *context, const struct record_origin *origin,
                      const struct record *record, const char *text)
{
    struct translator *translator = context;
    struct tasks *tasks = &translator->tasks;
    struct thread *thread = tasks_thread_of(tasks, origin);
    if (!thread)
        return;
    thread->process->last_active = record->time;
    thread->sampling.period = thread->process->sampling.period = 0;
    const void *body = record;
    switch ((enum record_kind)record->kind) {
    case RECORD_PROCESS:
        add_process(translator, thread, body, text);
        break;
    case RECORD_FORK:
        tasks_fork(tasks, thread->process, ((const struct fork_record *)body)->child_image,
                   record->time);
        break;
    case RECORD_THREAD:
        tasks_announce_thread(tasks, thread, text, record->time);
        break;
    case RECORD_DIRECTORY:
        set_directory(thread->process, text);
        break;
    case RECORD_USAGE:
        add_usage(translator, thread, body);
        break;
    case RECORD_PATH:
        add_path_call(translator, thread, body, text);
        break;
    case RECORD_DUP:
        add_dup(thread->process, body);
        break;
    case RECORD_FILE:
        add_file_call(translator, thread, body);
        break;
    case RECORD_SUM:
    case RECORD_OPEN_SUM:
        add_sum(translator, thread, body);
        break;
    case RECORD_WAIT:
        add_wait(translator, thread, body);
        break;
    case RECORD_RING_SUBMIT:
        rings_submit(&translator->rings, thread, body);
        break;
    case RECORD_RING_COMPLETE:
        rings_complete(&translator->rings, thread, body);
        break;
    case RECORD_RING_CALL:
        rings_call(&translator->rings, thread, body);
        break;
    case RECORD_RING_FILE:
        rings_register(&translator->rings, thread, body);
        break;
    case RECORD_SOCKET:
        add_socket(translator, thread->process, body);
        break;
    case RECORD_LOOKUP:
        add_lookup(translator, thread, body, text);
        break;
    case RECORD_EXEC:
        programs_exec(&translator->programs, tasks, origin->pid_namespace, body, text);
        break;
    case RECORD_MARK:
        add_mark(translator, thread, body);
        break;
    case RECORD_PYTHON:
        thread->python = *(const struct python_record *)body;
        thread->process->is_python = true;
        break;
    case RECORD_HIDDEN_IO:
        programs_hidden_io(&translator->programs, body, text);
        break;
    default:
        gpu_translate(&translator->gpu_names, tasks, thread, record, text);
    }
}

void translator_free(struct translator *translator)
{
    gpu_names_free(&translator->gpu_names);
    rings_free(&translator->rings);
    tasks_free(&translator->tasks);
    programs_free(&translator->programs);
    peers_free(&translator->peers);
    files_free(translator->files);
    mounts_free(translator->mounts);
}
