#include "analyze/storage/workload.h"
#include "store/calls.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_CALLS = 1 << 18,
    PAGE_BYTES = 4096,
    SMALL_MAPPING_BYTES = 4 << 20, /* is read whole, as a sample is */
    MAX_FAULTS_AT_ONCE = 256,
    MINOR_LANE_FACTOR = 4,
    MINOR_PLACE_PERCENT = 2,
};

static struct workload_file *file_of(struct workload *workload, const struct file_state *state)
{
    size_t length = strlen(state->path);
    struct workload_file *file = table_find(&workload->by_path, state->path, length);
    if (!file) {
        file = checked(malloc(sizeof *file + length + 1));
        *file = (struct workload_file){
            .index = (uint32_t)workload->files.count, .place = state->place, .size = state->size};
        memcpy(file->path, state->path, length + 1);
        table_add(&workload->by_path, file->path, length, file);
        *ARRAY_ADD(workload->files) = file;
    }
    file->size = MAX(file->size, state->size);
    return file;
}

/* An offset of -1 follows the file's last read. */
static void add_call(struct workload *workload, const struct file_state *state,
                     struct workload_call call)
{
    workload->calls_in_window++;
    if (workload->calls_kept == MAX_CALLS)
        return;
    workload->calls_kept++;
    struct workload_file *file = file_of(workload, state);
    call.file = file->index;
    call.bytes = call.action == WORKLOAD_READ ? MIN(call.bytes, WORKLOAD_MAX_READ) : 0;
    if (call.offset < 0 || call.offset > AMOUNT_LIMIT)
        call.offset = file->size && file->position >= file->size ? 0 : file->position;
    if (call.action != WORKLOAD_STAT)
        file->position = call.action == WORKLOAD_READ ? call.offset + call.bytes : 0;
    file->size = MAX(file->size, file->position);
    *ARRAY_ADD(workload->calls) = call;
}

static int64_t scattered_place(const struct workload *workload, int64_t places)
{
    return (int64_t)(((uint64_t)workload->calls_in_window * UINT64_C(0x9e3779b97f4a7c15) >> 24) %
                     (uint64_t)places);
}

/* Where in a mapping a fault was is not recorded, so they are scattered. */
static void add_faults(struct workload *workload, const struct event *usage,
                       const struct file_state *state)
{
    int64_t count = MIN(usage->usage.major_faults, MAX_FAULTS_AT_ONCE);
    for (int64_t index = 0; index < count; index++) {
        int64_t bytes = MAX(usage->usage.device_bytes / count, PAGE_BYTES);
        int64_t page = scattered_place(workload, MAX(state->size - bytes, 0) / PAGE_BYTES + 1);
        add_call(workload, state,
                 (struct workload_call){.action = WORKLOAD_READ,
                                        .offset = page * PAGE_BYTES,
                                        .bytes = bytes,
                                        .thread = usage->thread,
                                        .time = {usage->start, usage->end}});
    }
}

/* A server's objects are laid end to end in one file, with a seek before each. */
static void add_download(struct workload *workload, const struct event *event, struct target target,
                         const struct file_state *state)
{
    if (event->call.operation != OP_READ || event->call.bytes == 0 || target.phase == PHASE_CONNECT)
        return;
    int64_t end = file_of(workload, state)->position;
    add_call(
        workload, state,
        (struct workload_call){.action = WORKLOAD_READ,
                               .offset = target.begins_reply ? roundup(end + 1, PAGE_BYTES) : end,
                               .bytes = event->call.bytes,
                               .thread = event->thread,
                               .time = {event->start, event->end}});
}

/* Scattered reads are spread over the file. */
static void add_sum(struct workload *workload, const struct event *sum, struct target target,
                    const struct file_state *file)
{
    int64_t index = 0;
    for (; index < sum->sum.count && workload->calls_kept < MAX_CALLS; index++) {
        struct event call = event_call_of_sum(sum, index);
        int64_t places = file->size / MAX(call.call.bytes, 1);
        if (call.call.offset < 0 && places > 0)
            call.call.offset = scattered_place(workload, places) * call.call.bytes;
        workload_add(workload, &call, target, file);
    }
    workload->calls_in_window += sum->sum.count - index;
}

void workload_add(struct workload *workload, const struct event *event, struct target target,
                  const struct file_state *file)
{
    if (target.is_output || !file->path || event->kind == EVENT_WAIT)
        return;
    if (target.is_network) {
        add_download(workload, event, target, file);
        return;
    }
    if (event->kind == EVENT_SUM) {
        add_sum(workload, event, target, file);
        return;
    }
    bool is_small = file->size > 0 && file->size <= SMALL_MAPPING_BYTES;
    if (event->kind == EVENT_USAGE) {
        if (!is_small)
            add_faults(workload, event, file);
        return;
    }
    struct workload_call call = {.action = WORKLOAD_READ,
                                 .offset = event->call.offset,
                                 .bytes = event->call.bytes,
                                 .is_direct = event->call.direct,
                                 .is_request = event->kind == EVENT_REQUEST,
                                 .thread = event->thread,
                                 .time = {event->start, event->end}};
    enum operation operation = event->call.operation;
    if (operation == OP_OPEN || operation == OP_STAT)
        call.action = operation == OP_OPEN ? WORKLOAD_OPEN : WORKLOAD_STAT;
    else if (operation == OP_MAP && is_small && !target.is_memory)
        call.offset = 0;
    else if (operation != OP_READ || call.bytes == 0)
        return;
    add_call(workload, file, call);
}

struct place_use {
    double reads, bytes;
};

/* A job also reads a little from elsewhere, such as its settings. */
static void drop_minor_places(struct workload *workload)
{
    ARRAY(struct place_use) places = {0};
    double reads = 0, bytes = 0;
    ARRAY_FOR_EACH (call, workload->calls) {
        struct place_use *place = ARRAY_AT(places, workload->files.items[call->file]->place);
        place->reads += call->action == WORKLOAD_READ;
        place->bytes += (double)call->bytes;
        reads += call->action == WORKLOAD_READ;
        bytes += (double)call->bytes;
    }
    size_t kept = 0;
    ARRAY_FOR_EACH (call, workload->calls) {
        struct place_use *place = ARRAY_AT(places, workload->files.items[call->file]->place);
        if (100 * place->reads > MINOR_PLACE_PERCENT * reads ||
            100 * place->bytes > MINOR_PLACE_PERCENT * bytes)
            workload->calls.items[kept++] = *call;
    }
    workload->calls.count = kept;
    free(places.items);
}

/* The shortest of those that are free by `start`, or a new one. */
static size_t choose_lane(struct workload *workload, const int64_t *busy_until, int64_t start)
{
    size_t count = workload->lanes.count, best = count;
    for (size_t lane = 0; lane < count; lane++)
        if ((busy_until[lane] <= start || count == WORKLOAD_MAX_LANES) &&
            (best == count ||
             workload->lanes.items[lane].count < workload->lanes.items[best].count))
            best = lane;
    return best;
}

/* A stream's buffer makes one read of many small ones. */
static void append(workload_lane *lane, struct workload_call call)
{
    struct workload_call *last = lane->count ? &lane->items[lane->count - 1] : NULL;
    call.continues = last && last->action == WORKLOAD_READ && call.action == WORKLOAD_READ &&
                     last->file == call.file && last->offset + last->bytes == call.offset;
    if (call.continues && last->bytes < PAGE_BYTES && !call.is_direct)
        last->bytes = MIN(last->bytes + call.bytes, WORKLOAD_MAX_READ);
    else
        *ARRAY_ADD(*lane) = call;
}

struct reader {
    int64_t end;
    size_t lane_plus_one;
};

/* A thread keeps a lane from its first call to its last, and a request only while in flight. */
static void deal(struct workload *workload)
{
    ARRAY(struct reader) threads = {0};
    ARRAY_FOR_EACH (call, workload->calls)
        ARRAY_AT(threads, call->thread)->end = call->time.end;
    int64_t busy_until[WORKLOAD_MAX_LANES] = {0};
    ARRAY_FOR_EACH (call, workload->calls) {
        struct reader *thread = ARRAY_AT(threads, call->thread);
        size_t lane = thread->lane_plus_one - 1;
        if (call->is_request || !thread->lane_plus_one) {
            lane = choose_lane(workload, busy_until, call->time.start);
            busy_until[lane] = call->is_request ? call->time.end : thread->end;
            thread->lane_plus_one = call->is_request ? thread->lane_plus_one : lane + 1;
        }
        append(ARRAY_AT(workload->lanes, lane), *call);
    }
    free(threads.items);
}

static int longest_first(const void *a, const void *b)
{
    return ORDER(((const workload_lane *)b)->count, ((const workload_lane *)a)->count);
}

/* One that did little, such as a validation worker, did not add to the readers at work. */
static void merge_minor_lanes(struct workload *workload)
{
    ARRAY_SORT(workload->lanes, longest_first);
    workload_lane *lanes = workload->lanes.items;
    size_t kept = 0;
    while (kept < workload->lanes.count && lanes[kept].count * MINOR_LANE_FACTOR >= lanes[0].count)
        kept++;
    for (size_t index = kept; kept > 0 && index < workload->lanes.count; index++) {
        ARRAY_FOR_EACH (call, lanes[index])
            *ARRAY_ADD(lanes[index % kept]) = *call;
        free(lanes[index].items);
    }
    workload->lanes.count = kept;
}

void workload_finish(struct workload *workload)
{
    drop_minor_places(workload);
    deal(workload);
    merge_minor_lanes(workload);
    free(workload->calls.items);
    workload->calls = (workload_lane){0};
    int64_t continuing = 0;
    ARRAY_FOR_EACH (lane, workload->lanes) {
        ARRAY_FOR_EACH (call, *lane) {
            workload->reads += call->action == WORKLOAD_READ;
            workload->bytes += call->bytes;
            workload->largest_read = MAX(workload->largest_read, call->bytes);
            continuing += call->continues && !call->is_direct;
        }
    }
    workload->needs_read_ahead = 3 * continuing > workload->reads;
}

void workload_free(struct workload *workload)
{
    ARRAY_FOR_EACH (lane, workload->lanes)
        free(lane->items);
    table_free(&workload->by_path, free);
    free(workload->lanes.items);
    free(workload->files.items);
    free(workload->calls.items);
}
