#include "live/watcher_verdict.h"

#include "analyze/conclude/verdict.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#define SIGNIFICANT_SHARE (SIGNIFICANT_PERCENT / 100.0)

struct view {
    const struct watcher *watcher;
    double span;
    pid_t trainer;
};

static void add_activity(struct activity *sum, struct activity more)
{
    *sum = (struct activity){.cpu = sum->cpu + more.cpu,
                             .runnable = sum->runnable + more.runnable,
                             .storage = sum->storage + more.storage,
                             .bytes = sum->bytes + more.bytes,
                             .reads = sum->reads + more.reads};
}

/* Times as shares of the span; bytes and reads as rates. */
static struct activity activity_of(const struct view *view, const struct watched_thread *thread)
{
    struct activity sum = {0};
    for (int second = 0; second < WATCHED_SECONDS; second++)
        add_activity(&sum, thread->seconds[second]);
    return (struct activity){.cpu = sum.cpu / view->span,
                             .runnable = sum.runnable / view->span,
                             .storage = fmin(sum.storage / view->span, 1),
                             .bytes = sum.bytes * SECOND / view->span,
                             .reads = sum.reads * SECOND / view->span};
}

static struct activity activity_of_process(const struct view *view, pid_t pid)
{
    struct activity sum = {0};
    TABLE_FOR_EACH (const struct watched_thread, thread, view->watcher->threads)
        if (thread->pid == pid)
            add_activity(&sum, activity_of(view, thread));
    return sum;
}

static bool reads_data(struct activity activity)
{
    return activity.bytes >= READING_BYTES_PER_SECOND || activity.storage >= SIGNIFICANT_SHARE;
}

static bool holds(const card_pid_list *holders, pid_t pid)
{
    ARRAY_FOR_EACH (holder, *holders)
        if ((pid_t)*holder == pid)
            return true;
    return false;
}

/* The eldest process that holds a GPU; else the eldest that does anything, unlike a shell. */
static pid_t find_trainer(const struct view *view)
{
    const struct watcher *watcher = view->watcher;
    ARRAY_FOR_EACH (pid, watcher->family)
        for (size_t card = 0; card < watcher->cards.count; card++)
            if (holds(&watcher->readings[card].pids, *pid))
                return *pid;
    ARRAY_FOR_EACH (pid, watcher->family)
        if (activity_of_process(view, *pid).cpu >= ACTIVE_SHARE)
            return *pid;
    return watcher->root;
}

static void add_worker(struct frame *frame, const struct watched_thread *thread,
                       struct activity work)
{
    double scale = 1 / fmax(work.cpu + work.storage + work.runnable, 1);
    struct worker_summary *worker = ARRAY_ADD(frame->summary.workers);
    *worker = (struct worker_summary){.identity = {.pid = thread->pid, .tid = thread->tid},
                                      .cpu = scale * work.cpu,
                                      .storage = scale * work.storage,
                                      .elsewhere = 0,
                                      .runnable = scale * work.runnable};
    snprintf(worker->identity.name, sizeof worker->identity.name, "%s", thread->name);
}

/* Returns the trainer's own activity, with the CPU time of the threads that compute for it. */
static struct activity sort_threads(const struct view *view, struct frame *frame)
{
    struct activity trainer = {0};
    TABLE_FOR_EACH (const struct watched_thread, thread, view->watcher->threads) {
        struct activity own = activity_of(view, thread);
        frame->bytes_per_second += own.bytes;
        frame->reads_per_second += own.reads;
        if (thread->pid != view->trainer) {
            own = thread->tid == thread->pid ? activity_of_process(view, thread->pid)
                                             : (struct activity){0};
            if (reads_data(own) || own.cpu >= SIGNIFICANT_SHARE)
                add_worker(frame, thread, own);
        } else if (thread->tid == thread->pid) {
            add_activity(&trainer, own);
        } else if (reads_data(own)) {
            add_worker(frame, thread, own);
        } else {
            trainer.cpu += own.cpu;
        }
    }
    ARRAY_SORT(frame->summary.workers, worker_by_load);
    return trainer;
}

static void add_device(struct summary *summary, struct device_summary device, double span,
                       double busy)
{
    device.rank = NOT_MEASURED;
    device.time = (struct device_time){.span = (int64_t)span,
                                       .busy = (int64_t)(fmin(fmax(busy, 0), 1) * span)};
    device.time.idle = device.time.idle_causes[CAUSE_UNKNOWN] = device.time.span - device.time.busy;
    *ARRAY_ADD(summary->devices) = device;
}

static void add_cards(const struct view *view, struct summary *summary)
{
    const struct watcher *watcher = view->watcher;
    summary->run.card_driver = watcher->cards.driver;
    for (size_t index = 0; index < watcher->cards.count; index++) {
        const struct card_reading *card = &watcher->readings[index].last;
        if (!holds(&watcher->readings[index].pids, view->trainer) || card->busy_percent < 0)
            continue;
        double busy = 0;
        for (int second = 0; second < WATCHED_SECONDS; second++)
            busy += watcher->readings[index].busy_percent[second] * watcher->lengths[second] /
                    view->span;
        *ARRAY_ADD(summary->cards) = (struct card_summary){
            .index = card->index,
            .name = text_copy(card->name),
            .busy_percent = llround(busy),
            .memory_used = card->memory_used,
            .memory_total = card->memory_total,
            .celsius = card->celsius,
            .watts = card->milliwatts < 0 ? NOT_MEASURED : card->milliwatts / 1000,
            .clock_percent = card->clock_percent,
            .throttled_percent = {NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED}};
        add_device(summary,
                   (struct device_summary){.is_gpu = true,
                                           .is_sampled = true,
                                           .index = card->index,
                                           .name = text_copy(card->name)},
                   view->span, busy / 100);
    }
}

static struct verdict blame_loader(double storage, double cpu, bool is_trainer)
{
    return (struct verdict){
        .bound = causes[storage >= cpu ? CAUSE_STORAGE_READ : CAUSE_PREPROCESS].id,
        .input_bound = ANSWER_YES,
        .storage_part = storage >= cpu                               ? STORAGE_PART_MAIN
                        : storage >= cpu / (STORAGE_PART_ONE_IN - 1) ? STORAGE_PART_PART
                                                                     : STORAGE_PART_NONE,
        .trainer_is_blocked = is_trainer,
        .blocked_share = storage};
}

static struct verdict judge(const struct summary *summary, struct activity trainer)
{
    const struct worker_summary *worker = summary->workers.items;
    bool is_idle = is_significant(summary->total.idle, &summary->total);
    if (is_idle && trainer.storage >= SIGNIFICANT_SHARE &&
        trainer.bytes >= READING_BYTES_PER_SECOND)
        return blame_loader(trainer.storage, 0, true);
    if (is_idle && worker &&
        worker->cpu + worker->storage + worker->runnable >= BUSY_PERCENT / 100.0)
        return blame_loader(worker->storage, worker->cpu + worker->runnable, false);
    if (!is_idle && (summary->cards.count > 0 || worker || !reads_data(trainer)))
        return (struct verdict){
            .bound = "compute", .input_bound = ANSWER_NO, .storage_part = STORAGE_PART_NONE};
    bool may_be_storage = worker || trainer.storage >= SIGNIFICANT_SHARE;
    return (struct verdict){.bound = "inconclusive",
                            .input_bound = ANSWER_CANNOT_TELL,
                            .storage_part =
                                may_be_storage ? STORAGE_PART_UNKNOWN : STORAGE_PART_NONE};
}

void watcher_judge(const struct watcher *watcher, struct frame *frame)
{
    struct view view = {.watcher = watcher, .span = 1};
    for (int second = 0; second < WATCHED_SECONDS; second++)
        view.span += watcher->lengths[second];
    view.trainer = find_trainer(&view);
    struct summary *summary = &frame->summary;
    summary->window.end = (int64_t)(watcher->counted_at - watcher->began);
    summary->window.start = MAX(summary->window.end - (int64_t)view.span, 0);

    struct activity trainer = sort_threads(&view, frame);
    add_cards(&view, summary);
    if (summary->devices.count == 0)
        add_device(summary, (struct device_summary){.pid = view.trainer}, view.span,
                   fmin(trainer.cpu + trainer.runnable, 1 - trainer.storage));
    summary->total = verdict_sum_devices(&summary->devices).time;
    summary->verdict = judge(summary, trainer);
    summary->verdict.is_coarse = true;
    coverage_warn(&summary->coverage, WARNING_SEEN_FROM_OUTSIDE, 0, NULL);
    if (summary->cards.count == 0)
        coverage_warn(&summary->coverage, WARNING_NO_CARD, 0, NULL);
}
