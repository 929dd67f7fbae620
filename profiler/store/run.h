/* Reads a run, finished (SQLite) or not (RUN.part), as one stream of events in time order. */
#pragma once

#include "base/error.h"
#include "store/block.h"

#define RUN_APPLICATION_ID 0x696f7066 /* "iopf" */

/* SQLite's file layer that takes no locks, which fail on NFS and Lustre. */
#define RUN_VFS "unix-none"

struct run;

/* `path` is a run file or a RUN.part folder. If the file is missing, its folder is tried. */
struct run *run_open(const char *path, struct error *error);
void run_close(struct run *run);

/* Sets the error for a run that makes no sense, and returns false. */
bool run_damaged(const struct run *run, struct error *error);

typedef void event_handler(void *context, const struct event *event);
bool run_read_events(struct run *run, event_handler *handle, void *context, struct error *error);

typedef bool block_handler(void *context, const struct block_info *info, const void *data);
bool run_read_blocks(struct run *run, block_handler *handle, void *context, struct error *error);
