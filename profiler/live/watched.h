/* What has been seen of a job that is watched from outside. */
#pragma once

#include "base/table.h"
#include "collect/gpu/cards.h"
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
    struct cards cards;
    int64_t round;
    uint64_t began, counted_at;
    double lengths[WATCHED_SECONDS];
    struct {
        struct card_reading last;
        card_pid_list pids;
        double busy_percent[WATCHED_SECONDS];
    } readings[EVENT_MAX_CARD];
};
