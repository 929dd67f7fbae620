#include "analyze/devices.h"

#include "analyze/gpus.h"
#include "analyze/turns.h"
#include "base/units.h"

#include <string.h>
#include <sys/param.h>

#define RIPE_AFTER_NS (500 * MILLISECOND)
#define LONGEST_SILENCE_NS (60 * SECOND)

/* A launch takes microseconds, unless it waits for room in the queue. */
#define BLOCKED_LAUNCH_NS (500 * MICROSECOND)

/* A framework takes less than this from one launch to the next. */
#define LAUNCH_GAP_NS (200 * MICROSECOND)

/* CUDA's queue holds about a thousand launches, so a launch's slot outlives its wait. */
enum {
    LAUNCH_SLOTS = 1 << 16
};

enum work_class {
    WORK_COMPUTE,
    WORK_COPY,
    WORK_COLLECTIVE,
    WORK_CLASSES
};

struct launch {
    int64_t correlation;
    int64_t thread;
    struct range call;
};

struct gap {
    size_t device;
    struct range time;
    struct launch ended_by; /* a thread of 0 if the launch is not known */
};

struct device {
    struct ledger ledger;
    struct replay replay;
    int64_t swept_to;
    int64_t busy_until[WORK_CLASSES];
    int64_t trainer;
    struct turns turns; /* of its trainer's other GPUs */
    struct work_mix mix;
};

struct devices {
    const struct host *host;
    const struct survey *survey;
    ARRAY(struct device) list;
    struct launch **launches; /* by process, then by correlation */
    ARRAY(struct gap) gaps;
};

struct devices *devices_new(const struct host *host, const struct window *window, int64_t trainer,
                            double *idle_by_place, struct booking_tap tap)
{
    struct devices *devices = NEW(struct devices);
    const struct survey *survey = devices->survey = host->timelines->survey;
    devices->host = host;
    devices->launches = checked(calloc(survey->processes.count, sizeof(struct launch *)));
    for (size_t index = 0; index < MAX(survey->gpus.count, 1); index++) {
        struct device *device = ARRAY_ADD(devices->list);
        device->ledger.survey = survey;
        device->ledger.idle_by_place = idle_by_place;
        device->ledger.window = window->range;
        device->ledger.device = index;
        device->ledger.tap = tap;
        device->trainer = trainer;
        if (index < survey->gpus.count) {
            const struct gpu_facts *gpu = &survey->gpus.items[index];
            device->trainer = process_of_thread(survey, gpu->first_binding->main_thread)->trainer;
            device->ledger.window = window->each_device_its_own ? gpu->active : window->range;
        }
        device->swept_to = device->ledger.window.start;
        device->replay =
            (struct replay){host, device->trainer, device->ledger.window, device->swept_to};
    }
    return devices;
}

static struct launch *launch_slot(struct devices *devices, int64_t thread, int64_t correlation)
{
    struct launch **slots = &devices->launches[thread_facts(devices->survey, thread)->process];
    if (!*slots)
        *slots = checked(calloc(LAUNCH_SLOTS, sizeof **slots));
    return &(*slots)[(uint64_t)correlation % LAUNCH_SLOTS];
}

/* A graph launch or a runtime call is recorded again by the driver call inside it, with the same
 * correlation. The work can start once the inner one has returned. */
static void add_launch(struct devices *devices, const struct event *event)
{
    *launch_slot(devices, event->thread, event->gpu_call.correlation) =
        (struct launch){event->gpu_call.correlation, event->thread, {event->start, event->end}};
}

/* Books the busy time up to `time`. Returns the idle range that then remains before it. */
static struct range sweep(struct device *device, int64_t time)
{
    struct ledger *ledger = &device->ledger;
    const int64_t *until = device->busy_until;
    struct range range = {device->swept_to, MAX(MIN(time, ledger->window.end), device->swept_to)};
    int64_t last = MAX(until[WORK_COMPUTE], MAX(until[WORK_COPY], until[WORK_COLLECTIVE]));
    ledger->busy += range_overlap(range, (struct range){range.start, last});
    ledger->copy_only += range_overlap(
        range, (struct range){MAX(until[WORK_COMPUTE], until[WORK_COLLECTIVE]), until[WORK_COPY]});
    ledger->collective_only += range_overlap(
        range, (struct range){MAX(until[WORK_COMPUTE], until[WORK_COPY]), until[WORK_COLLECTIVE]});
    device->swept_to = range.end;
    return (struct range){MAX(range.start, last), range.end};
}

static enum work_class class_of(const struct survey *survey, const struct event *event)
{
    if (event->gpu_work.work == GPU_COPY)
        return WORK_COPY;
    return gpus_is_collective(survey, event) ? WORK_COLLECTIVE : WORK_COMPUTE;
}

/* A loader's threads synchronise too, for their copies, without holding the trainer up. */
static void add_sync(struct devices *devices, int64_t thread, struct range call)
{
    const struct thread_facts *caller = thread_facts(devices->survey, thread);
    ARRAY_FOR_EACH (device, devices->list)
        if (caller->role != ROLE_SUPPLIER &&
            caller->process == thread_facts(devices->survey, device->trainer)->process) {
            replay_add_sync(&device->replay, call);
            if (devices->list.count > 1)
                turns_add_sync(&device->turns, call);
        }
}

static void add_to_mix(struct device *device, const struct event *event, struct range gap)
{
    struct work_mix *mix = &device->mix;
    double time =
        (double)range_overlap((struct range){event->start, event->end}, device->ledger.window);
    if (event->gpu_work.work == GPU_COPY) {
        mix->copy_time += time;
        mix->pageable_time += event->gpu_work.pageable ? time : 0;
    } else if (time > 0) {
        mix->kernels++;
        mix->kernel_time += time;
    }
    if (range_length(gap) > 0 && range_length(gap) < LAUNCH_GAP_NS)
        mix->launch_gap_time += (double)range_length(gap);
}

static void add_work(struct devices *devices, const struct event *event)
{
    size_t index = gpus_device_of(devices->survey, event);
    if (index >= devices->list.count)
        return;
    struct device *device = &devices->list.items[index];
    struct launch launch = *launch_slot(devices, event->thread, event->gpu_work.correlation);
    if (launch.correlation != event->gpu_work.correlation)
        launch = (struct launch){0};
    struct gap gap = {index, sweep(device, event->start), launch};
    if (range_length(gap.time) > 0)
        *ARRAY_ADD(devices->gaps) = gap;
    add_to_mix(device, event, gap.time);
    ARRAY_FOR_EACH (other, devices->list)
        if (other != device && other->trainer == device->trainer)
            turns_add_work(&other->turns, (struct range){event->start, event->end});
    /* A copy that is over when its call returns was a blocking one. */
    if (launch.thread && event->gpu_work.work == GPU_COPY && launch.call.end >= event->end)
        add_sync(devices, launch.thread,
                 (struct range){MAX(launch.call.start, event->start), launch.call.end});
    int64_t *until = &device->busy_until[class_of(devices->survey, event)];
    *until = MAX(*until, event->end);
}

void devices_add(struct devices *devices, const struct event *event)
{
    if (event->kind == EVENT_GPU_WORK)
        add_work(devices, event);
    if (event->kind != EVENT_GPU_CALL)
        return;
    if (!event->gpu_call.synchronizes)
        add_launch(devices, event);
    if (event->gpu_call.synchronizes || event->end - event->start >= BLOCKED_LAUNCH_NS)
        add_sync(devices, event->thread, (struct range){event->start, event->end});
}

static void book_idle(struct device *device, struct range idle, bool is_queued,
                      const struct entry *entry)
{
    struct entry waiting = *entry;
    waiting.thread = 0;
    waiting.cause = CAUSE_OTHER_GPU;
    for (struct range part = idle; part.start < idle.end;
         part = (struct range){part.end, idle.end}) {
        bool waits = turns_explain_start(&device->turns, &part, is_queued);
        ledger_book(&device->ledger, part, waits ? &waiting : entry);
    }
}

static void explain_gap(struct devices *devices, const struct gap *gap)
{
    struct device *device = &devices->list.items[gap->device];
    int64_t launched = gap->ended_by.thread ? gap->ended_by.call.end : gap->time.end;
    launched = MIN(MAX(launched, gap->time.start), gap->time.end);
    struct entry entry = {devices->host, gap->ended_by.thread, CAUSE_UNKNOWN};
    if (launched > gap->time.start)
        replay_gap(&device->replay, gap->time, launched, &entry);
    book_idle(device, (struct range){gap->time.start, launched}, false, &entry);
    entry.thread = 0;
    entry.cause = CAUSE_GPU_QUEUE;
    book_idle(device, (struct range){launched, gap->time.end}, true, &entry);
}

static int64_t explain_gaps(struct devices *devices, int64_t ripe)
{
    struct gap *gaps = devices->gaps.items;
    size_t done = 0;
    for (; done < devices->gaps.count && gaps[done].time.end <= ripe; done++)
        explain_gap(devices, &gaps[done]);
    devices->gaps.count -= done;
    if (done > 0)
        memmove(gaps, gaps + done, devices->gaps.count * sizeof *gaps);
    int64_t earliest = INT64_MAX;
    ARRAY_FOR_EACH (gap, devices->gaps)
        earliest = MIN(earliest, gap->time.start);
    ARRAY_FOR_EACH (device, devices->list)
        earliest =
            MIN(earliest, device->swept_to < device->ledger.window.end ? device->swept_to : ripe);
    ARRAY_FOR_EACH (device, devices->list) {
        replay_busy_until(&device->replay, MIN(earliest, ripe));
        turns_forget_before(&device->turns, MIN(earliest, ripe));
    }
    return earliest;
}

/* Piece by piece, so that its gaps have their true bounds. */
static void book_trainer(struct devices *devices, struct device *device, struct range range)
{
    struct piece piece;
    while (timeline_next(&devices->host->timelines->threads[device->trainer], &range, &piece))
        ledger_book(&device->ledger, piece.time,
                    &(struct entry){devices->host, device->trainer, CAUSE_UNKNOWN});
}

/* The trainer's present call is not known until it returns, and a wait that has timed out is not
 * over. Only a trainer that computes for long without a call is judged from outside meanwhile. */
static int64_t explain_stand_in(struct devices *devices, int64_t ripe)
{
    struct device *device = devices->list.items;
    const struct timeline *timeline = &devices->host->timelines->threads[device->trainer];
    const struct slice *own = series_newest(&timeline->own);
    const struct slice *sampled = series_newest(&timeline->sampled);
    int64_t known = own && own->blocked_on != BLOCKED_ON_TIMEOUT ? own->time.end : 0;
    if (own && own->blocked_on == BLOCKED_ON_TIMEOUT)
        known = own->time.end - LONGEST_SILENCE_NS;
    if (sampled && sampled->cpu > range_length(sampled->time) / 2)
        known = MAX(known, ripe - LONGEST_SILENCE_NS);
    struct range range = {device->swept_to, MIN(known, ripe)};
    book_trainer(devices, device, range);
    return device->swept_to = MAX(range.start, range.end);
}

int64_t devices_catch_up(struct devices *devices, int64_t now)
{
    int64_t ripe = now - RIPE_AFTER_NS;
    return MIN(ripe,
               (devices->survey->gpus.count ? explain_gaps : explain_stand_in)(devices, ripe));
}

static char *stand_in_name(const struct survey *survey, int64_t trainer)
{
    const struct process_facts *process = process_of_thread(survey, trainer);
    return trainer ? text_format("%s, thread %lld", process->name ? process->name : "",
                                 (long long)thread_facts(survey, trainer)->tid)
                   : text_copy("no traced thread");
}

static int by_index(const void *a, const void *b)
{
    return ORDER(((const struct device_summary *)a)->index,
                 ((const struct device_summary *)b)->index);
}

static void add_savings(struct device_losses *losses, const struct device *device, bool is_gpu,
                        double share)
{
    const struct blame *idle = &device->ledger.total;
    blame_add_scaled(&losses->idle, idle, share);
    blame_add_scaled(&losses->host, is_gpu ? &device->replay.host_time : idle, share);
    for (int removal = 0; removal < REMOVALS; removal++)
        losses->saved[removal] +=
            share * (is_gpu ? device->replay.saved[removal] : replay_removes(removal, idle));
    losses->mix.kernels += share * device->mix.kernels;
    losses->mix.kernel_time += share * device->mix.kernel_time;
    losses->mix.launch_gap_time += share * device->mix.launch_gap_time;
    losses->mix.copy_time += share * device->mix.copy_time;
    losses->mix.pageable_time += share * device->mix.pageable_time;
    losses->syncs += share * (double)device->replay.gaps_after_syncs;
    losses->sync_time += share * device->replay.sync_time;
}

struct device_losses devices_finish(struct devices *devices, double starved_share,
                                    struct summary *summary)
{
    const struct survey *survey = devices->survey;
    struct device_losses losses = {0};
    for (size_t index = 0; index < survey->gpus.count; index++) {
        struct device *device = &devices->list.items[index];
        struct range tail = sweep(device, INT64_MAX);
        if (range_length(tail) > 0)
            *ARRAY_ADD(devices->gaps) =
                (struct gap){index, tail, {.thread = device->trainer, .call = tail}};
    }
    explain_gaps(devices, INT64_MAX);
    for (size_t index = 0; index < devices->list.count; index++) {
        struct device *device = &devices->list.items[index];
        book_trainer(devices, device, sweep(device, INT64_MAX));
        struct device_summary *result = ARRAY_ADD(summary->devices);
        if (index < survey->gpus.count) {
            const struct gpu_facts *gpu = &survey->gpus.items[index];
            const char *name = gpu->first_binding->name;
            *result =
                (struct device_summary){true, false, gpu->index, text_copy(name ? name : "GPU")};
        } else {
            result->name = stand_in_name(survey, device->trainer);
        }
        ledger_close(&device->ledger, starved_share, result);
        add_savings(&losses, device, result->is_gpu, 1 / (double)devices->list.count);
        replay_free(&device->replay);
        turns_free(&device->turns);
    }
    ARRAY_SORT(summary->devices, by_index);
    for (size_t process = 0; process < survey->processes.count; process++)
        free(devices->launches[process]);
    free(devices->launches);
    free(devices->gaps.items);
    free(devices->list.items);
    free(devices);
    return losses;
}
