#include "analyze/attribute/timeline.h"

#include "base/units.h"

#include <string.h>
#include <sys/param.h>

enum {
    HISTORY_SLICES = 1 << 14, /* a thread with more keeps only its recent past */
    MAX_SLICES = 1 << 18,
    MERGE_DEPTH = 4,
    MAX_UNSETTLED = 1 << 12,
};

/* How far before an unexplained moment a producer's batch, or its last second, may have begun. */
#define HISTORY_NS (30 * SECOND)
#define RECENT_PAST_NS (2 * SECOND)

#define MERGE_SPAN_NS (5 * MILLISECOND)

/* The kernel brings a running thread's sampled CPU time up to date once a tick. */
#define SCHEDULER_TICK_NS (10 * MILLISECOND)

void timelines_init(struct timelines *timelines, const struct roles *roles, slice_handler *settled,
                    void *context)
{
    const struct survey *survey = roles->survey;
    *timelines = (struct timelines){
        .survey = survey,
        .roles = roles,
        .threads = checked(calloc(survey->threads.count, sizeof(struct timeline))),
        .processes = checked(calloc(survey->processes.count, sizeof(struct process_timelines))),
        .settled = settled,
        .context = context,
    };
}

const struct slice *series_newest(const struct series *series)
{
    return series->slices.count > series->first ? &series->slices.items[series->slices.count - 1]
                                                : NULL;
}

static bool can_drop(const struct slice *oldest, size_t kept, int64_t unexplained_from)
{
    int64_t age = unexplained_from - oldest->time.end;
    return kept > MAX_SLICES || age > (kept > HISTORY_SLICES ? RECENT_PAST_NS : HISTORY_NS);
}

static void series_add(struct series *series, const struct slice *slice, int64_t unexplained_from,
                       size_t must_keep)
{
    ARRAY_APPEND(series->slices, *slice);
    struct slice *slices = series->slices.items;
    size_t kept = series->slices.count - series->first;
    for (; kept > must_keep && can_drop(&slices[series->first], kept, unexplained_from); kept--)
        series->first++;
    if (series->first > kept) {
        memmove(slices, slices + series->first, kept * sizeof *slices);
        series->slices.count = kept;
        series->first = 0;
    }
}

static bool is_storage(enum blocked_on blocked_on)
{
    return blocked_on == BLOCKED_ON_READ || blocked_on == BLOCKED_ON_METADATA ||
           blocked_on == BLOCKED_ON_WRITE;
}

/* Waiting for a core is no stall. The sampled wait goes first to the slices known to hold some,
 * and the rest to the blocked ones by their context switches, each of which can end in a queue. */
static int64_t share_run_queue(struct slice *slices, size_t count, int64_t left)
{
    int64_t switches = 0;
    for (struct slice *slice = slices; slice < slices + count; slice++) {
        left -= slice->runnable + MAX(slice->since_woken, 0);
        switches += slice->since_woken < 0 && slice_blocked(slice) > 0 ? slice->switches : 0;
    }
    for (struct slice *slice = slices; slice < slices + count && left > 0; slice++) {
        if (slice->since_woken >= 0 || slice_blocked(slice) <= 0 || slice->switches == 0)
            continue;
        int64_t share = (int64_t)((double)left * slice->switches / (double)switches);
        share = MIN(share, slice_blocked(slice));
        slice->runnable += share;
        left -= share;
        switches -= slice->switches;
    }
    return MAX(left, 0);
}

static bool is_work(const struct slice *slice)
{
    return slice->blocked_on <= BLOCKED_ON_SOFTWARE;
}

/* Within a few milliseconds of unbroken work a producer's order does not matter, only its totals.
 * Adds `slice` to a like one among the last of `slices`, and moves those after it along. */
static bool merge_work(struct slice *slices, size_t count, const struct slice *slice)
{
    for (size_t depth = 1; depth <= MIN(count, MERGE_DEPTH) && is_work(slice); depth++) {
        struct slice *like = &slices[count - depth];
        if (!is_work(like) || slice->time.end - like->time.start > MERGE_SPAN_NS ||
            like->time.end != (depth == 1 ? slice : like + 1)->time.start)
            return false;
        if (like->blocked_on != slice->blocked_on || like->place != slice->place)
            continue;
        int64_t length = range_length(slice->time);
        like->time.end += length;
        like->cpu += slice->cpu;
        like->storage_cpu += slice->storage_cpu;
        like->runnable += slice->runnable;
        for (struct slice *later = like + 1; later < slices + count; later++)
            later->time = (struct range){later->time.start + length, later->time.end + length};
        return true;
    }
    return false;
}

static void settle(struct timelines *timelines, int64_t thread)
{
    struct timeline *timeline = &timelines->threads[thread];
    if (timeline->unsettled == 0)
        return;
    struct slice *slices =
        timeline->own.slices.items + timeline->own.slices.count - timeline->unsettled;
    timeline->run_queue_left =
        share_run_queue(slices, timeline->unsettled, timeline->run_queue_left);
    const struct thread_facts *facts = thread_facts(timelines->survey, thread);
    bool order_matters = timelines->keeps_order ||
                         role_of(timelines->roles, thread)->role == ROLE_TRAINER ||
                         facts->launches > 0;
    size_t kept = 0;
    for (size_t index = 0; index < timeline->unsettled; index++) {
        samples_label(&timeline->samples, &slices[index],
                      slices[index].blocked_on == BLOCKED_ON_WAKER &&
                          role_of(timelines->roles, slices[index].waker)->role == ROLE_PRODUCER);
        client_cpu_weigh(&timelines->client_cpu, timelines->roles, thread, &timeline->samples,
                         &slices[index]);
        timelines->settled(timelines->context, thread, &slices[index]);
        if (order_matters || !merge_work(slices, kept, &slices[index]))
            slices[kept++] = slices[index];
    }
    timeline->own.slices.count -= timeline->unsettled - kept;
    timeline->unsettled = 0;
}

static void add_own(struct timelines *timelines, int64_t thread, struct slice slice)
{
    if (range_length(slice.time) <= 0)
        return;
    if (timelines->survey->no_switch_counts)
        slice = (struct slice){.time = slice.time, .cpu = slice.cpu, .blocked_on = BLOCKED_UNSEEN};
    if (slice.blocked_on == BLOCKED_ON_NOTHING)
        slice.runnable = range_length(slice.time) - slice.cpu;
    struct timeline *timeline = &timelines->threads[thread];
    slice.span = timeline->span;
    series_add(&timeline->own, &slice, timelines->unexplained_from, ++timeline->unsettled);
    if (timeline->unsettled >= MAX_UNSETTLED)
        settle(timelines, thread);
}

/* A call with no voluntary context switch did not block, however long it took. It may still have
 * spent its CPU time on starting I/O, as a ring's submission does. */
static struct slice finish_call(struct slice call, int64_t bytes, int64_t off_cpu,
                                const struct event *usage)
{
    call.cpu = range_length(call.time) - off_cpu;
    call.switches = (uint32_t)(usage->usage.voluntary_switches + usage->usage.involuntary_switches);
    call.since_woken = MIN(call.since_woken, off_cpu);
    call.waits = (uint32_t)usage->usage.voluntary_switches;
    bool blocked = usage->usage.voluntary_switches > 0;
    if (!blocked) {
        call.runnable = off_cpu;
        call.since_woken = -1;
    }
    if (is_storage(call.blocked_on) && (blocked || usage->usage.device_bytes > 0)) {
        call.storage_cpu = MAX(call.cpu - bytes / CACHED_BYTES_PER_NS, 0);
    } else if (!blocked) {
        call.copies_data = call.blocked_on == BLOCKED_ON_READ;
        call.blocked_on = BLOCKED_ON_NOTHING;
    }
    return call;
}

/* Time outside any known call. Each major fault is one block; any others, such as a thread pool's,
 * keep their share of the blocked time. */
static void add_outside(struct timelines *timelines, const struct event *usage,
                        struct slice outside, struct target faulted)
{
    int64_t faults = MIN(usage->usage.major_faults, outside.waits);
    if (faults > 0) {
        double share = (double)faults / outside.waits;
        struct slice faulting = outside;
        faulting.time.end =
            outside.time.start + (int64_t)(share * (double)range_length(outside.time));
        faulting.time.end = MIN(faulting.time.end, outside.time.end);
        faulting.cpu = MIN((int64_t)(share * (double)outside.cpu), range_length(faulting.time));
        faulting.switches = (uint32_t)(share * outside.switches);
        faulting.waits = (uint32_t)faults;
        faulting.blocked_on = faulted.file ? BLOCKED_ON_READ : BLOCKED_ON_FAULT;
        faulting.is_fault = true;
        faulting.file = faulted.file;
        faulting.place = faulted.place;
        add_own(timelines, usage->thread, faulting);
        outside.time.start = faulting.time.end;
        outside.cpu = MIN(outside.cpu - faulting.cpu, range_length(outside.time));
        outside.switches -= faulting.switches;
    }
    add_own(timelines, usage->thread, outside);
}

/* Counters are read on entering and leaving a long call, so an interval holds one at most, at its
 * end, after a millisecond at most of other work. */
static void add_usage(struct timelines *timelines, const struct event *event, struct target faulted)
{
    struct timeline *timeline = &timelines->threads[event->thread];
    const struct slice *newest = series_newest(&timeline->own);
    struct range time = {MAX(event->start, newest ? newest->time.end : 0), event->end};
    if (range_length(time) <= 0)
        return;
    int64_t off_cpu = MAX(range_length(time) - event->usage.cpu, 0);
    int64_t blocks_outside = event->usage.voluntary_switches;

    struct slice call = timeline->call;
    timeline->call = (struct slice){0};
    bool has_call = call.time.end > 0 && time.end - call.time.end < SAME_MOMENT_NS;
    if (has_call) {
        call.time = (struct range){MIN(MAX(call.time.start, time.start), time.end), time.end};
        int64_t off_in_call = MIN(range_length(call.time), off_cpu);
        if (faulted.is_swap && is_storage(call.blocked_on))
            call = (struct slice){
                .time = call.time, .since_woken = -1, .blocked_on = BLOCKED_ON_FAULT};
        call = finish_call(call, timeline->call_bytes, off_in_call, event);
        time.end = call.time.start;
        off_cpu -= off_in_call;
        blocks_outside--;
    }
    struct slice outside = {.time = time, .cpu = range_length(time) - off_cpu, .since_woken = -1};
    if (blocks_outside > 0) {
        outside.blocked_on = BLOCKED_OUTSIDE_CALLS;
        outside.waits = (uint32_t)blocks_outside;
        outside.switches = (uint32_t)(blocks_outside + event->usage.involuntary_switches);
    }
    add_outside(timelines, event, outside, faulted);
    if (has_call)
        add_own(timelines, event->thread, call);
}

static void add_stretch(struct timelines *timelines, const struct event *stretch)
{
    struct event usage = {.kind = EVENT_USAGE,
                          .time = stretch->time,
                          .start = stretch->start,
                          .end = stretch->end,
                          .thread = stretch->thread};
    if (stretch->stretch.state == STRETCH_RUNNING)
        usage.usage.cpu = stretch->end - stretch->start;
    else
        usage.usage.voluntary_switches = 1;
    if (stretch->stretch.state != STRETCH_IN_CALL)
        timelines->threads[stretch->thread].call = (struct slice){0};
    add_usage(timelines, &usage, (struct target){0});
    settle(timelines, stretch->thread);
}

static enum blocked_on blocked_on_call(const struct event *event, struct target target)
{
    static const enum blocked_on by_operation[OPERATIONS] = {
        [OP_READ] = BLOCKED_ON_READ,      [OP_WRITE] = BLOCKED_ON_WRITE,
        [OP_OPEN] = BLOCKED_ON_METADATA,  [OP_CREATE] = BLOCKED_ON_WRITE,
        [OP_STAT] = BLOCKED_ON_METADATA,  [OP_LIST] = BLOCKED_ON_METADATA,
        [OP_CLOSE] = BLOCKED_ON_METADATA, [OP_SYNC] = BLOCKED_ON_WRITE,
        [OP_MAP] = BLOCKED_ON_METADATA,   [OP_AWAIT_READ] = BLOCKED_ON_READ,
        [OP_RING_READ] = BLOCKED_ON_READ, [OP_RING_WRITE] = BLOCKED_ON_WRITE,
    };
    if (event->call.file == 0)
        return BLOCKED_UNSEEN;
    if (target.is_network)
        return target.place && target.is_output ? BLOCKED_ON_WRITE : BLOCKED_ON_NETWORK;
    if (!target.place || target.is_memory)
        return BLOCKED_ON_SOFTWARE;
    /* Closing is when stdio and file servers write out. */
    return event->call.operation == OP_CLOSE && target.is_output
               ? BLOCKED_ON_WRITE
               : by_operation[event->call.operation];
}

static void add_call(struct timeline *timeline, const struct event *event, struct target target)
{
    timeline->call = (struct slice){.time = {event->start, event->end},
                                    .since_woken = -1,
                                    .file = (uint32_t)event->call.file,
                                    .place = target.place,
                                    .phase = target.phase,
                                    .blocked_on = blocked_on_call(event, target)};
    timeline->call_bytes = event->call.bytes;
}

/* Whether others' downloads can be what the thread waits for. One that downloads too is rather
 * waiting for room in a queue. */
static bool may_await_downloads(const struct timelines *timelines, const struct event *wait)
{
    const struct thread_role *role = role_of(timelines->roles, wait->thread);
    const struct thread_facts *waker = thread_facts(timelines->survey, wait->wait.waker);
    bool awaits_decoder =
        !waker->downloads && waker->own_cpu > range_length(waker->life) / BUSY_HELPER_ONE_IN;
    if (!trainer_of(timelines->roles, wait->thread))
        return role->representative == wait->thread && !awaits_decoder &&
               is_led_by_main_thread(timelines->survey, wait->thread);
    return wait->wait.outcome == WAIT_SLEEP || role->role == ROLE_TRAINER ||
           (!thread_facts(timelines->survey, wait->thread)->downloads && waker->downloads);
}

static void add_wait(const struct timelines *timelines, const struct event *event,
                     struct target target)
{
    struct timeline *timeline = &timelines->threads[event->thread];
    static const enum blocked_on by_outcome[WAIT_OUTCOMES] = {
        [WAIT_WOKEN] = BLOCKED_ON_WAKER,   [WAIT_TIMEOUT] = BLOCKED_ON_TIMEOUT,
        [WAIT_SLEEP] = BLOCKED_ON_SLEEP,   [WAIT_GIL] = BLOCKED_ON_GIL,
        [WAIT_OUTPUT] = BLOCKED_ON_OUTPUT,
    };
    bool retakes =
        event->wait.outcome == WAIT_GIL && event->start - timeline->last_wait_end < RETAKE_NS;
    timeline->last_waker = retakes ? timeline->last_waker : (uint32_t)event->wait.waker;
    timeline->last_wait_end = event->end;
    timeline->call = (struct slice){.time = {event->start, event->end},
                                    .since_woken = MAX(event->wait.since_woken, -1),
                                    .waker = timeline->last_waker,
                                    .queue = (uint32_t)event->wait.queue,
                                    .blocked_on = by_outcome[event->wait.outcome]};
    if (target.is_network) {
        timeline->call =
            (struct slice){.time = timeline->call.time,
                           .since_woken = -1,
                           .file = target.file,
                           .place = target.place,
                           .phase = target.phase,
                           .blocked_on = target.is_output ? BLOCKED_ON_WRITE : BLOCKED_ON_NETWORK};
    } else if (role_of(timelines->roles, event->thread)->role == ROLE_TRAINER &&
               role_of(timelines->roles, target.downloader)->role == ROLE_PRODUCER) {
        timeline->call.waker = target.downloader;
    } else if (target.place && may_await_downloads(timelines, event)) {
        timeline->call.server = target.place;
        timeline->call.fetch_share = target.fetch_share;
    }
}

static void add_sampled(const struct timelines *timelines, struct timeline *timeline,
                        struct slice slice)
{
    const struct slice *newest = series_newest(&timeline->sampled);
    slice.blocked_on = BLOCKED_UNSEEN;
    samples_label(&timeline->samples, &slice, false);
    if (range_length(slice.time) > 0 && (!newest || slice.time.start >= newest->time.end))
        series_add(&timeline->sampled, &slice, timelines->unexplained_from, 1);
}

static void add_schedule(struct timelines *timelines, const struct event *event)
{
    struct timeline *timeline = &timelines->threads[event->thread];
    add_amount(&timeline->run_queue_left, event->schedule.run_queue);
    settle(timelines, event->thread);
    /* What is left belongs to the stretch that the thread has not yet reported. */
    const struct slice *newest = series_newest(&timeline->own);
    int64_t unreported = MAX(event->end - (newest ? newest->time.end : 0), 0);
    timeline->run_queue_left = MIN(timeline->run_queue_left, unreported);

    int64_t length = event->end - event->start;
    int64_t runnable = MIN(event->schedule.run_queue, length);
    int64_t owed = event->schedule.cpu + event->schedule.run_queue - runnable + timeline->cpu_left;
    int64_t cpu = MIN(owed, length - runnable);
    timeline->cpu_left = MIN(owed - cpu, SCHEDULER_TICK_NS);
    add_sampled(
        timelines, timeline,
        (struct slice){.time = {event->start, event->end}, .cpu = cpu, .runnable = runnable});
}

static void add_gpu_call(struct timelines *timelines, const struct event *event)
{
    samples_add_gpu_call(&timelines->threads[event->thread].samples,
                         (struct range){event->start, event->end},
                         timelines->unexplained_from - HISTORY_NS);
}

static void add_sample(struct timelines *timelines, const struct event *event)
{
    struct timeline *timeline = &timelines->threads[event->thread];
    samples_add(&timeline->samples,
                (struct sample){
                    .time = event->time,
                    .node = node_of_frame(&timelines->survey->call_tree, event->sample.frame),
                    .blocked_on = event->sample.holds_lock ? BLOCKED_ON_NOTHING : BLOCKED_UNSEEN,
                    .weight = (uint8_t)(1 + event->sample.skipped),
                    .is_marked = timeline->span != SPAN_NONE,
                    .in_collector = event->sample.in_collector},
                timelines->unexplained_from - HISTORY_NS);
}

static void remember(struct timelines *timelines, int64_t thread)
{
    int64_t process = thread_facts(timelines->survey, thread)->process;
    if (timelines->processes[process].remembered.count == 0)
        *ARRAY_ADD(timelines->remembered) = process;
    *ARRAY_ADD(timelines->processes[process].remembered) = thread;
    if (role_of(timelines->roles, thread)->is_pool_thread)
        *ARRAY_ADD(timelines->processes[process].pool) = thread;
    timelines->threads[thread].is_remembered = true;
}

void timelines_add(struct timelines *timelines, const struct event *event, struct target target)
{
    if ((event->kind == EVENT_USAGE || event->kind == EVENT_SCHEDULE ||
         event->kind == EVENT_SAMPLE) &&
        !timelines->threads[event->thread].is_remembered)
        remember(timelines, event->thread);
    if (target.begins_reply)
        timelines->client_cpu.server = target.place;
    if (event->kind == EVENT_CALL && event->end > event->start)
        add_call(&timelines->threads[event->thread], event, target);
    else if (event->kind == EVENT_WAIT)
        add_wait(timelines, event, target);
    else if (event->kind == EVENT_USAGE)
        add_usage(timelines, event, target);
    else if (event->kind == EVENT_SAMPLE)
        add_sample(timelines, event);
    else if (event->kind == EVENT_GPU_CALL)
        add_gpu_call(timelines, event);
    else if (event->kind == EVENT_STRETCH)
        add_stretch(timelines, event);
    else if (event->kind == EVENT_MARK)
        timelines->threads[event->thread].span = event->mark.span;
    else if (event->kind == EVENT_SCHEDULE)
        add_schedule(timelines, event);
    else if (event->kind == EVENT_PROCESS_CPU)
        add_sampled(
            timelines, &timelines->processes[event->process_cpu.process].whole,
            (struct slice){.time = {event->start, event->end}, .cpu = event->process_cpu.cpu});
}

static void clear(struct timeline *timeline)
{
    free(timeline->own.slices.items);
    free(timeline->sampled.slices.items);
    samples_free(&timeline->samples);
    *timeline = (struct timeline){0};
}

int64_t timelines_horizon(const struct timelines *timelines)
{
    return timelines->unexplained_from - RECENT_PAST_NS;
}

static void forget_ended_threads(struct timelines *timelines, struct process_timelines *process)
{
    size_t kept = 0;
    ARRAY_FOR_EACH (thread, process->remembered) {
        if (thread_facts(timelines->survey, *thread)->life.end < timelines_horizon(timelines)) {
            settle(timelines, *thread);
            clear(&timelines->threads[*thread]);
        } else {
            process->remembered.items[kept++] = *thread;
        }
    }
    process->remembered.count = kept;
    kept = 0;
    ARRAY_FOR_EACH (thread, process->pool)
        if (timelines->threads[*thread].is_remembered)
            process->pool.items[kept++] = *thread;
    process->pool.count = kept;
}

void timelines_forget_ended(struct timelines *timelines)
{
    size_t kept = 0;
    ARRAY_FOR_EACH (id, timelines->remembered) {
        struct process_timelines *process = &timelines->processes[*id];
        forget_ended_threads(timelines, process);
        if (process->remembered.count > 0)
            timelines->remembered.items[kept++] = *id;
        else
            clear(&process->whole);
    }
    timelines->remembered.count = kept;
}

void timelines_settle_all(struct timelines *timelines)
{
    for (size_t thread = 0; thread < timelines->survey->threads.count; thread++)
        settle(timelines, (int64_t)thread);
}

void timelines_free(struct timelines *timelines)
{
    for (size_t thread = 0; thread < timelines->survey->threads.count; thread++)
        clear(&timelines->threads[thread]);
    for (size_t process = 0; process < timelines->survey->processes.count; process++) {
        clear(&timelines->processes[process].whole);
        free(timelines->processes[process].remembered.items);
        free(timelines->processes[process].pool.items);
    }
    free(timelines->remembered.items);
    free(timelines->threads);
    free(timelines->processes);
}

/* The first slice that ends after `time`. It is mostly near the one that was last found, so the
 * search widens from there. */
static size_t series_search(const struct series *series, int64_t time)
{
    const struct slice *slices = series->slices.items;
    size_t first = series->first, count = series->slices.count;
    size_t low = MIN(MAX(series->last_found, first), count), high = low;
    for (size_t step = 1; high < count && slices[high].time.end <= time; step *= 2) {
        low = high + 1;
        high = MIN(high + step, count);
    }
    for (size_t step = 1; low > first && slices[low - 1].time.end > time; step *= 2) {
        high = low - 1;
        low -= MIN(step, low - first);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (slices[middle].time.end <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return ((struct series *)series)->last_found = low;
}

/* The slice that holds `start`, or NULL. Either way `*end` is cut to where that answer stops being
 * true. */
static inline const struct slice *series_find(const struct series *series, int64_t start,
                                              int64_t *end)
{
    size_t index = series_search(series, start);
    if (index >= series->slices.count)
        return NULL;
    const struct slice *slice = &series->slices.items[index];
    bool holds = slice->time.start <= start;
    *end = MIN(*end, holds ? slice->time.end : slice->time.start);
    return holds ? slice : NULL;
}

bool timeline_next(const struct timeline *timeline, struct range *range, struct piece *piece)
{
    static const struct slice nothing_known = {.time = {0, 1}, .blocked_on = BLOCKED_UNSEEN};
    int64_t start = range->start, end = range->end;
    if (end <= start)
        return false;
    const struct slice *slice = series_find(&timeline->own, start, &end);
    if (!slice)
        slice = series_find(&timeline->sampled, start, &end);
    if (!slice)
        slice = &nothing_known;
    int64_t whole = range_length(slice->time);
    double part = end - start == whole ? 1 : (double)(end - start) / (double)whole;
    *piece = (struct piece){.slice = slice,
                            .time = {start, end},
                            .cpu = part * (double)slice->cpu,
                            .storage_cpu = part * (double)slice->storage_cpu,
                            .runnable = part * (double)slice->runnable,
                            .blocked = part * (double)slice_blocked(slice)};
    range->start = end;
    return true;
}

double timeline_sampled_cpu(const struct timeline *timeline, struct range range)
{
    double cpu = 0;
    struct piece piece;
    struct timeline outside = {.sampled = timeline->sampled};
    while (timeline_next(&outside, &range, &piece))
        cpu += piece.cpu;
    return cpu;
}
