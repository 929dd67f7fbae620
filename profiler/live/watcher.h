/* Watches a job that was started without iopf, from /proc and the driver alone. */
#pragma once

#include "live/watched.h"

bool watcher_open(struct watcher *watcher, pid_t pid, struct error *error);

/* Looks at the threads' states. Call it many times a second. */
void watcher_sample(struct watcher *watcher, int64_t since_last);

/* Ends a second. Free the frame's summary. */
void watcher_next(struct watcher *watcher, struct frame *frame);
void watcher_close(struct watcher *watcher);
