/* Watches a job that was started without iopf, from /proc and NVML alone. */
#pragma once

#include "base/table.h"
#include "collect/nvml.h"
#include "live/frame.h"

enum {
    WATCHED_SECONDS = 5
};

/* Nanoseconds, but for the last two. */
struct activity {
    double cpu, runnable, storage;
    double bytes, reads;
};

struct watched_thread {
    pid_t tid, pid;
    char name[32];
    struct activity counted; /* by the kernel, so far */
    struct activity seconds[WATCHED_SECONDS];
    int64_t seen_in;
    bool is_active;
};

struct watcher {
    pid_t root;
    struct table threads;
    ARRAY(pid_t) family; /* parents first */
    size_t cards;
    int64_t round;
    uint64_t began, counted_at;
    double lengths[WATCHED_SECONDS];
    struct {
        struct card_reading last;
        double busy_percent[WATCHED_SECONDS];
    } readings[EVENT_MAX_CARD];
};

bool watcher_open(struct watcher *watcher, pid_t pid, struct error *error);

/* Looks at the threads' states. Call it many times a second. */
void watcher_sample(struct watcher *watcher, int64_t since_last);

/* Ends a second. Free the frame's summary. */
void watcher_next(struct watcher *watcher, struct frame *frame);
void watcher_close(struct watcher *watcher);

/* For watcher_next(). */
void watcher_judge(const struct watcher *watcher, struct frame *frame);
