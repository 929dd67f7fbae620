/* Writes a made-up run, thread by thread, and analyses it. Each thread has a clock of its own. */
#pragma once

#include "analyze/analyze.h"
#include "base/units.h"

enum {
    MAX_THREADS = 8,
    TRAINER = 1,
    DATA_FILE = 1
};

struct scenario {
    ARRAY(struct event) events;
    int64_t clock[MAX_THREADS];
    int64_t correlation;
};

/* Threads 1 to `threads`, each the only one of a child process of the first. */
void scenario_begin(struct scenario *scenario, int threads);
void scenario_add_thread(struct scenario *scenario, int thread, int process);

void scenario_compute(struct scenario *scenario, int thread, int64_t length);
void scenario_sleep(struct scenario *scenario, int thread, int64_t length);

/* The call takes `length`, of which `run_queue` is spent waiting for a core. */
void scenario_read(struct scenario *scenario, int thread, int64_t length, int64_t run_queue);

/* Takes a batch from a pipe, at `time` or at once. */
void scenario_take(struct scenario *scenario, int thread, int waker, int64_t time);

/* Work on GPU 0 that the trainer launched, in a call that returned at `launched`. */
void scenario_gpu(struct scenario *scenario, enum gpu_work work, bool collective, int64_t launched,
                  struct range time);
struct event *scenario_add(struct scenario *scenario, enum event_kind kind, int thread,
                           struct range time);

/* Frees the scenario. */
struct summary scenario_analyze(struct scenario *scenario, struct window_request window);
