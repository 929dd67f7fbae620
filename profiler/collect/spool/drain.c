#include "collect/spool/drain.h"

#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

/* Sleeping threads must not hold the spool. */
#define IDLE_CHUNK_NS (200 * MILLISECOND)

enum {
    LOOK_AHEAD_BYTES = 1024,
    MAX_BACKLOG_BYTES = 32 << 20, /* past it, records stay in the spool */
    RECORDS_IN_A_PASS = 1 << 16,
    HURRIED_RECORDS_A_CHUNK = 32, /* a tenth of what one holds */
};

static const struct {
    size_t size;
    bool has_text;
} layouts[RECORD_KINDS] = {
    [RECORD_PROCESS] = {sizeof(struct process_record), true},
    [RECORD_FORK] = {sizeof(struct fork_record)},
    [RECORD_THREAD] = {sizeof(struct record), true},
    [RECORD_DIRECTORY] = {sizeof(struct record), true},
    [RECORD_USAGE] = {sizeof(struct usage_record)},
    [RECORD_PATH] = {sizeof(struct path_record), true},
    [RECORD_DUP] = {sizeof(struct dup_record)},
    [RECORD_FILE] = {sizeof(struct file_record)},
    [RECORD_SUM] = {sizeof(struct sum_record)},
    [RECORD_OPEN_SUM] = {sizeof(struct sum_record)},
    [RECORD_WAIT] = {sizeof(struct wait_record)},
    [RECORD_RING_SUBMIT] = {sizeof(struct ring_record)},
    [RECORD_RING_COMPLETE] = {sizeof(struct ring_record)},
    [RECORD_RING_CALL] = {sizeof(struct file_record)},
    [RECORD_RING_FILE] = {sizeof(struct ring_record)},
    [RECORD_SOCKET] = {sizeof(struct socket_record)},
    [RECORD_LOOKUP] = {sizeof(struct lookup_record), true},
    [RECORD_EXEC] = {sizeof(struct exec_record), true},
    [RECORD_HIDDEN_IO] = {sizeof(struct hidden_io_record), true},
    [RECORD_MARK] = {sizeof(struct mark_record)},
    [RECORD_PYTHON] = {sizeof(struct python_record)},
    [RECORD_GPU_STATUS] = {sizeof(struct gpu_status_record), true},
    [RECORD_GPU_DEVICE] = {sizeof(struct gpu_device_record), true},
    [RECORD_GPU_NAME] = {sizeof(struct gpu_name_record), true},
    [RECORD_GPU_WORK] = {sizeof(struct gpu_work_record)},
    [RECORD_GPU_CALL] = {sizeof(struct gpu_call_record)},
    [RECORD_GPU_LOSS] = {sizeof(struct gpu_loss_record)},
};

/* Records copied from one chunk, which are in order already. */
struct batch {
    struct record_origin origin;
    uint64_t time; /* of its next record */
    size_t next;
    size_t size;
    _Alignas(8) unsigned char data[];
};

struct chunk_progress {
    uint32_t taken; /* bytes */
    uint64_t last_change;
};

struct drain {
    const struct arena *arena;
    uint32_t pid_namespace;
    record_handler *handle;
    void *context;
    uint64_t damaged;
    uint64_t taken_at;
    size_t backlog;             /* bytes in the heap */
    ARRAY(struct batch *) heap; /* by the time of each batch's next record */
    struct chunk_progress progress[SPOOL_MAX_CHUNKS];
};

struct drain *drain_new(const struct arena *arena, uint32_t pid_namespace, record_handler *handle,
                        void *context)
{
    struct drain *drain = NEW(struct drain);
    drain->arena = arena;
    drain->pid_namespace = pid_namespace;
    drain->handle = handle;
    drain->context = context;
    return drain;
}

static struct record *next_record(const struct batch *batch)
{
    return (struct record *)(batch->data + batch->next);
}

static bool is_earlier(const struct batch *a, const struct batch *b)
{
    return a->time < b->time;
}

static void heap_add(struct drain *drain, struct batch *batch)
{
    size_t at = drain->heap.count;
    ARRAY_EXTEND(drain->heap, at + 1);
    struct batch **heap = drain->heap.items;
    for (; at > 0 && is_earlier(batch, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = batch;
}

static void heap_replace_first(struct drain *drain, struct batch *batch)
{
    struct batch **heap = drain->heap.items;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < drain->heap.count; at = child) {
        child += child + 1 < drain->heap.count && is_earlier(heap[child + 1], heap[child]);
        if (!is_earlier(heap[child], batch))
            break;
        heap[at] = heap[child];
    }
    heap[at] = batch;
}

static bool size_fits(size_t size, size_t room)
{
    return size >= sizeof(struct record) && size % 8 == 0 && size <= room;
}

/* Copies records up to the first that is still being written. If the writer is gone, it never
 * will be. */
static void take_records(struct drain *drain, size_t index, uint32_t used, bool writer_is_gone)
{
    struct spool_chunk *chunk = &drain->arena->spool->chunks[index];
    uint32_t *taken = &drain->progress[index].taken;
    struct batch *batch = checked(malloc(sizeof *batch + used - *taken));
    *batch = (struct batch){chunk->origin};
    while (*taken < used) {
        struct record *record = (struct record *)(chunk->data + *taken);
        bool has_room = used - *taken >= sizeof *record;
        unsigned kind = has_room ? atomic_load_explicit(&record->kind, memory_order_acquire) : 0;
        bool published = kind != RECORD_UNPUBLISHED;
        if (has_room && (!published || kind == RECORD_OPEN_SUM) && !writer_is_gone)
            break;
        uint16_t size = has_room ? record->size : 0;
        if (!size_fits(size, used - *taken)) {
            drain->damaged += published;
            *taken = used;
            break;
        }
        if (published) {
            struct record *copy = (struct record *)(batch->data + batch->size);
            __builtin_prefetch((char *)record + LOOK_AHEAD_BYTES);
            memcpy(copy, record, size);
            copy->size = size;
            batch->size += size;
        }
        *taken += size;
    }
    if (batch->size == 0) {
        free(batch);
        return;
    }
    batch->time = next_record(batch)->time;
    drain->backlog += batch->size;
    heap_add(drain, batch);
}

static void free_chunk(struct drain *drain, size_t index, uint64_t state, uint32_t used)
{
    struct spool *spool = drain->arena->spool;
    memset(spool->chunks[index].data, 0, used);
    drain->progress[index].taken = 0;
    spool->chunks[index].state = (uint64_t)(CHUNK_GENERATION(state) + 1) << 32 | CHUNK_SEALED;
    atomic_fetch_or(&spool->free_chunks[index / 64], UINT64_C(1) << index % 64);
}

static bool process_is_gone(const struct drain *drain, struct record_origin origin)
{
    return origin.pid_namespace == drain->pid_namespace && (pid_t)origin.pid > 0 &&
           kill((pid_t)origin.pid, 0) != 0 && errno == ESRCH;
}

static void drain_chunk(struct drain *drain, size_t index, uint64_t now, bool last_pass)
{
    struct spool_chunk *chunk = &drain->arena->spool->chunks[index];
    struct chunk_progress *progress = &drain->progress[index];
    uint64_t state = atomic_load_explicit(&chunk->state, memory_order_acquire);
    uint32_t used = MIN(CHUNK_USED(state), sizeof chunk->data);
    if (used == 0) /* claimed a moment ago */
        return;
    uint32_t taken_before = progress->taken;
    bool idle = taken_before > 0 && now - progress->last_change > IDLE_CHUNK_NS;
    if (progress->taken < used)
        take_records(drain, index, used, last_pass);
    if (progress->taken < used && process_is_gone(drain, chunk->origin))
        take_records(drain, index, used, true);
    if (progress->taken != taken_before)
        progress->last_change = now;
    else if (idle && atomic_compare_exchange_strong(&chunk->state, &state, state | CHUNK_SEALED))
        state |= CHUNK_SEALED;
    /* A failed exchange has reloaded the state, which may have more records. */
    if ((state & CHUNK_SEALED) && progress->taken >= MIN(CHUNK_USED(state), sizeof chunk->data))
        free_chunk(drain, index, state, progress->taken);
}

static void handle_record(struct drain *drain, const struct batch *batch)
{
    struct record *record = next_record(batch);
    unsigned kind = record->kind;
    if (kind == RECORD_UNPUBLISHED || kind >= RECORD_KINDS ||
        record->size < layouts[kind].size + layouts[kind].has_text) {
        drain->damaged++;
        return;
    }
    char *bytes = (char *)record;
    if (layouts[kind].has_text)
        bytes[record->size - 1] = '\0';
    drain->handle(drain->context, &batch->origin, record,
                  layouts[kind].has_text ? bytes + layouts[kind].size : "");
}

static void take_chunks(struct drain *drain, uint64_t now, bool last_pass)
{
    for (size_t index = 0; index < drain->arena->chunk_count; index++) {
        uint64_t free_bits = atomic_load_explicit(&drain->arena->spool->free_chunks[index / 64],
                                                  memory_order_relaxed);
        if (!(free_bits >> index % 64 & 1))
            drain_chunk(drain, index, now, last_pass);
    }
}

/* Handles the first batch's records until another's come first. Returns how many. */
static size_t handle_first_batch(struct drain *drain, uint64_t limit)
{
    struct batch *first = drain->heap.items[0];
    for (size_t child = 1; child < MIN(drain->heap.count, 3); child++)
        limit = MIN(limit, drain->heap.items[child]->time);
    size_t count = 0;
    do {
        handle_record(drain, first);
        count++;
        first->next += next_record(first)->size;
    } while (first->next < first->size && (first->time = next_record(first)->time) < limit);
    if (first->next < first->size) {
        heap_replace_first(drain, first);
        return count;
    }
    struct batch *last = drain->heap.items[--drain->heap.count];
    if (drain->heap.count > 0)
        heap_replace_first(drain, last);
    drain->backlog -= first->size;
    free(first);
    return count;
}

bool drain_until(struct drain *drain, uint64_t now)
{
    size_t handled = 0;
    /* All chunks or none, since a thread's records must not overtake each other. */
    if (drain->backlog < MAX_BACKLOG_BYTES || drain->heap.items[0]->time >= drain->taken_at) {
        take_chunks(drain, now, false);
        drain->taken_at = now;
    }
    while (handled < RECORDS_IN_A_PASS && drain->heap.count > 0 &&
           drain->heap.items[0]->time < drain->taken_at)
        handled += handle_first_batch(drain, drain->taken_at);
    return handled >= MIN(RECORDS_IN_A_PASS, drain->arena->chunk_count * HURRIED_RECORDS_A_CHUNK);
}

void drain_all(struct drain *drain)
{
    take_chunks(drain, 0, true);
    while (drain->heap.count > 0)
        handle_first_batch(drain, UINT64_MAX);
}

uint64_t drain_damaged_count(const struct drain *drain)
{
    return drain->damaged;
}

void drain_free(struct drain *drain)
{
    ARRAY_FOR_EACH (batch, drain->heap)
        free(*batch);
    free(drain->heap.items);
    free(drain);
}
