/* The coarse verdict on a watched job. With no links between threads to follow, a loader is taken
 * to be the limit when it hardly rests while the trainer or its GPU does. */
#include "live/watcher.h"

#include "analyze/pipeline.h"
#include "analyze/verdict.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#define SATURATED_SHARE 0.8
#define ACTIVE_SHARE 0.001
#define SIGNIFICANT_SHARE (SIGNIFICANT_PERCENT / 100.0)

/* Slower than this, a thread may only be taking messages from a pipe. */
#define READING_BYTES_PER_SECOND 1e5

struct view {
    const struct watcher *watcher;
    double span;
    pid_t trainer;
};

static void add_activity(struct activity *sum, struct activity more)
{
    *sum = (struct activity){sum->cpu + more.cpu, sum->runnable + more.runnable,
                             sum->storage + more.storage, sum->bytes + more.bytes,
                             sum->reads + more.reads};
}

/* Times as shares of the span; bytes and reads as rates. */
static struct activity activity_of(const struct view *view, const struct watched_thread *thread)
{
    struct activity sum = {0};
    for (int second = 0; second < WATCHED_SECONDS; second++)
        add_activity(&sum, thread->seconds[second]);
    return (struct activity){sum.cpu / view->span, sum.runnable / view->span,
                             fmin(sum.storage / view->span, 1), sum.bytes * SECOND / view->span,
                             sum.reads * SECOND / view->span};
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

static bool holds(const struct card_reading *card, pid_t pid)
{
    for (size_t index = 0; index < card->process_count; index++)
        if ((pid_t)card->pids[index] == pid)
            return true;
    return false;
}

/* The eldest process that holds a GPU; else the eldest that does anything, unlike a shell. */
static pid_t find_trainer(const struct view *view)
{
    const struct watcher *watcher = view->watcher;
    ARRAY_FOR_EACH (pid, watcher->family)
        for (size_t card = 0; card < watcher->cards; card++)
            if (holds(&watcher->readings[card].last, *pid))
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
    *worker = (struct worker_summary){{thread->pid, thread->tid},
                                      scale * work.cpu,
                                      scale * work.storage,
                                      0,
                                      scale * work.runnable};
    snprintf(worker->party.name, sizeof worker->party.name, "%s", thread->name);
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
    device.time = (struct device_time){(int64_t)span, (int64_t)(fmin(fmax(busy, 0), 1) * span)};
    device.time.idle = device.time.idle_causes[CAUSE_UNKNOWN] = device.time.span - device.time.busy;
    *ARRAY_ADD(summary->devices) = device;
}

static void add_cards(const struct view *view, struct summary *summary)
{
    const struct watcher *watcher = view->watcher;
    for (size_t index = 0; index < watcher->cards; index++) {
        const struct card_reading *card = &watcher->readings[index].last;
        if (!holds(card, view->trainer) || card->busy_percent < 0)
            continue;
        double busy = 0;
        for (int second = 0; second < WATCHED_SECONDS; second++)
            busy += watcher->readings[index].busy_percent[second] * watcher->lengths[second] /
                    view->span;
        *ARRAY_ADD(summary->cards) =
            (struct card_summary){card->index,
                                  text_copy(card->name),
                                  llround(busy),
                                  card->memory_used,
                                  card->memory_total,
                                  card->celsius,
                                  card->milliwatts < 0 ? NOT_MEASURED : card->milliwatts / 1000,
                                  card->clock_percent,
                                  {NOT_MEASURED, NOT_MEASURED, NOT_MEASURED}};
        add_device(summary, (struct device_summary){true, true, card->index, text_copy(card->name)},
                   view->span, busy / 100);
    }
}

static void conclude(struct summary *summary, enum answer answer, const char *bound,
                     const char *text, char *detail)
{
    summary->verdict.input_bound = answer;
    summary->verdict.bound = bound;
    summary->verdict.answer = text_copy(text);
    summary->verdict.detail = detail;
}

static void blame_loader(struct summary *summary, const char *who, double storage, double cpu)
{
    bool is_storage = storage >= cpu;
    conclude(
        summary, ANSWER_YES, causes[is_storage ? CAUSE_STORAGE_READ : CAUSE_PREPROCESS].id,
        is_storage ? "Probably: data loading limits this job, and storage is the main reason."
        : storage >= cpu / 4
            ? "Probably: data loading limits this job, and storage is part of the reason."
            : "Probably: data loading limits this job, but storage is not the reason.",
        text_format("%s was idle %.0f%% of the time, while %s was blocked on storage for %.0f%%.",
                    summary->cards.count ? "The GPU" : "The trainer",
                    percent_of(summary->total.idle, summary->total.span), who, 100 * storage));
}

static void judge(struct summary *summary, struct activity trainer)
{
    bool on_gpu = summary->cards.count > 0;
    double idle = percent_of(summary->total.idle, summary->total.span);
    const struct worker_summary *worker = summary->workers.items;
    bool is_idle = idle >= SIGNIFICANT_PERCENT;
    if (is_idle && trainer.storage >= SIGNIFICANT_SHARE &&
        trainer.bytes >= READING_BYTES_PER_SECOND) {
        blame_loader(summary, "the trainer itself", trainer.storage, 0);
        return;
    }
    if (is_idle && worker && worker->cpu + worker->storage + worker->runnable >= SATURATED_SHARE) {
        blame_loader(summary, "its busiest worker hardly rested, and", worker->storage,
                     worker->cpu + worker->runnable);
        return;
    }
    char *detail =
        text_format("%s was idle %.0f%% of the time.", on_gpu ? "The GPU" : "The trainer", idle);
    if (!is_idle && (on_gpu || worker || !reads_data(trainer)))
        conclude(summary, ANSWER_NO, "compute",
                 "Probably not: data loading does not limit this job.", detail);
    else
        conclude(summary, ANSWER_CANNOT_TELL, "inconclusive",
                 worker || trainer.storage >= SIGNIFICANT_SHARE
                     ? "Cannot tell whether data loading limits this job."
                     : "Cannot tell whether data loading limits this job, but storage does not.",
                 detail);
}

void watcher_judge(const struct watcher *watcher, struct frame *frame)
{
    struct view view = {watcher, 1};
    for (int second = 0; second < WATCHED_SECONDS; second++)
        view.span += watcher->lengths[second];
    view.trainer = find_trainer(&view);
    struct summary *summary = &frame->summary;
    summary->window.end = (int64_t)(watcher->counted_at - watcher->began);
    summary->window.start = MAX(summary->window.end - (int64_t)view.span, 0);
    summary->run.command = text_format("process %d", view.trainer);
    struct activity trainer = sort_threads(&view, frame);
    add_cards(&view, summary);
    if (summary->devices.count == 0)
        add_device(summary, (struct device_summary){.name = text_copy(summary->run.command)},
                   view.span, fmin(trainer.cpu + trainer.runnable, 1 - trainer.storage));
    verdict_sum_devices(summary);
    judge(summary, trainer);
    *ARRAY_ADD(summary->coverage.warnings) = text_copy(
        "From outside, iopf cannot see who waits for whom, which files are read, reads against "
        "writes, or decoding in the trainer itself. For those, start the job with 'iopf run'.");
    if (summary->cards.count == 0)
        *ARRAY_ADD(summary->coverage.warnings) =
            text_copy("NVML shows no GPU of this job, so the trainer stands in for one.");
}
