#include "live/watcher.h"

#include "collect/host/proc.h"
#include "live/watcher_verdict.h"
#include "store/sink.h"

#include <stdio.h>
#include <string.h>

/* Returns false once the thread has ended. */
static bool read_counts(const struct watched_thread *thread, struct activity *counts)
{
    char text[512], *rest = NULL;
    if (!proc_read(text, sizeof text, thread->pid, thread->tid, "schedstat"))
        return false;
    counts->cpu = strtod(text, &rest);
    counts->runnable = strtod(rest, NULL);
    if (proc_read(text, sizeof text, thread->pid, thread->tid, "io")) {
        counts->bytes = (double)MAX(proc_number(text, "rchar:"), proc_number(text, "read_bytes:"));
        counts->reads = (double)proc_number(text, "syscr:");
    }
    return true;
}

/* A FUSE request is waited for in an ordinary sleep. */
static bool waits_for_storage(const struct watched_thread *thread)
{
    char text[512];
    const char *state = proc_read(text, sizeof text, thread->pid, thread->tid, "stat")
                            ? proc_stat_fields(text)
                            : NULL;
    if (!state || *state != 'S')
        return state && *state == 'D';
    return proc_read(text, sizeof text, thread->pid, thread->tid, "wchan") &&
           (strstr(text, "request_wait_answer") || strstr(text, "folio_wait") ||
            strstr(text, "wait_on_page"));
}

static void count_thread(struct watcher *watcher, pid_t pid, pid_t tid)
{
    struct watched_thread *thread = table_get(&watcher->threads, &tid, sizeof tid, sizeof *thread);
    if (!thread->pid && proc_read(thread->name, sizeof thread->name, pid, 0, "comm"))
        thread->name[strcspn(thread->name, "\n")] = '\0';
    thread->pid = pid;
    struct activity now = thread->counted, before = now;
    if (!read_counts(thread, &now))
        return;
    struct activity *second = &thread->seconds[watcher->round % WATCHED_SECONDS];
    if (watcher->round > 0)
        *second = (struct activity){.cpu = now.cpu - before.cpu,
                                    .runnable = now.runnable - before.runnable,
                                    .storage = second->storage,
                                    .bytes = now.bytes - before.bytes,
                                    .reads = now.reads - before.reads};
    thread->is_active = now.cpu > before.cpu || waits_for_storage(thread);
    thread->counted = now;
    thread->seen_in = watcher->round;
}

static void count_threads(struct watcher *watcher)
{
    pid_array family = proc_family(watcher->root);
    watcher->family.count = 0;
    ARRAY_FOR_EACH (pid, family) {
        *ARRAY_ADD(watcher->family) = *pid;
        char *folder = text_format("/proc/%d/task", *pid);
        pid_array tids = proc_list(folder);
        ARRAY_FOR_EACH (tid, tids)
            count_thread(watcher, *pid, *tid);
        free(tids.items);
        free(folder);
    }
    free(family.items);
    uint64_t now = monotonic_now();
    watcher->lengths[watcher->round % WATCHED_SECONDS] =
        watcher->round ? (double)(now - watcher->counted_at) : 0;
    watcher->counted_at = now;
}

static void begin_second(struct watcher *watcher)
{
    watcher->round++;
    struct table kept = {0};
    TABLE_FOR_EACH (struct watched_thread, thread, watcher->threads) {
        thread->seconds[watcher->round % WATCHED_SECONDS] = (struct activity){0};
        if (watcher->round - thread->seen_in > WATCHED_SECONDS)
            free(thread);
        else
            table_add(&kept, &thread->tid, sizeof thread->tid, thread);
    }
    table_free(&watcher->threads, NULL);
    watcher->threads = kept;
}

static bool is_running(pid_t pid)
{
    char text[512];
    const char *state =
        proc_read(text, sizeof text, pid, 0, "stat") ? proc_stat_fields(text) : NULL;
    return state && *state != 'Z';
}

bool watcher_open(struct watcher *watcher, pid_t pid, struct error *error)
{
    char text[512];
    if (!is_running(pid))
        return error_set(error, "there is no process %d; nvidia-smi or ps shows the job's PID",
                         pid);
    if (!proc_read(text, sizeof text, pid, 0, "io"))
        return error_set(error, "cannot read /proc/%d/io; watch it as the user who started it",
                         pid);
    *watcher = (struct watcher){.root = pid, .cards = cards_open(), .began = monotonic_now()};
    count_threads(watcher);
    begin_second(watcher);
    return true;
}

void watcher_sample(struct watcher *watcher, int64_t since_last)
{
    TABLE_FOR_EACH (struct watched_thread, thread, watcher->threads)
        if (thread->is_active && waits_for_storage(thread))
            thread->seconds[watcher->round % WATCHED_SECONDS].storage += (double)since_last;
}

void watcher_next(struct watcher *watcher, struct frame *frame)
{
    *frame = (struct frame){.is_coarse = true, .is_last = !is_running(watcher->root)};
    count_threads(watcher);
    for (size_t card = 0; card < watcher->cards.count; card++) {
        watcher->readings[card].last =
            cards_read(watcher->cards, card, &watcher->readings[card].pids);
        watcher->readings[card].busy_percent[watcher->round % WATCHED_SECONDS] =
            (double)watcher->readings[card].last.busy_percent;
    }
    watcher_judge(watcher, frame);
    begin_second(watcher);
}

void watcher_close(struct watcher *watcher)
{
    table_free(&watcher->threads, free);
    free(watcher->family.items);
    for (size_t card = 0; card < watcher->cards.count; card++)
        free(watcher->readings[card].pids.items);
}
