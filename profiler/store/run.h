/* Reads a run, finished (SQLite) or not (RUN.part), as streams of events in time order. */
#pragma once

#include "base/error.h"
#include "base/progress.h"
#include "store/block.h"

#include <sqlite3.h>

#define RUN_APPLICATION_ID 0x696f7066 /* "iopf" */

/* SQLite's file layer that takes no locks, which fail on NFS and Lustre. */
#define RUN_VFS "unix-none"

struct run;

/* `path` is a run file or a RUN.part folder. If the file is missing, its folder is tried. */
struct run *run_open(const char *path, struct error *error);
void run_close(struct run *run);

/* Of the file or the folder, whichever was opened. */
const char *run_path(const struct run *run);

/* NULL for a folder. */
sqlite3 *run_database(const struct run *run);

/* Sets the error for a run that makes no sense, and returns false. */
bool run_damaged(const struct run *run, struct error *error);

/* A merged run has several recordings, each with its own clock and numbers. */
int64_t run_recordings(const struct run *run);

/* Has the next `passes` over all of its events show their progress. */
void run_show_progress(struct run *run, progress_handler *progress, int64_t passes);
void run_expect_more_passes(struct run *run, double passes);

typedef void event_handler(void *context, const struct event *event);

/* Events that can be read any number of times: a recording's, or another stream's with changes. */
struct stream {
    bool (*read)(const struct stream *stream, event_handler *handle, void *context,
                 struct error *error);
    struct run *run;
    int64_t recording;
    void *state;
};

struct stream run_stream(struct run *run, int64_t recording);

static inline bool stream_read(const struct stream *stream, event_handler *handle, void *context,
                               struct error *error)
{
    return stream->read(stream, handle, context, error);
}

typedef bool block_handler(void *context, const struct block_info *info, const void *data);
bool run_read_blocks(struct run *run, int64_t recording, block_handler *handle, void *context,
                     struct error *error);

/* The rest is for a folder that is still growing. */

/* Takes in the blocks that were written since. */
bool run_refresh(struct run *run, struct error *error);
int64_t run_last_time(const struct run *run);

/* Reads the blocks that ended before `time` for the last time. */
bool run_drop_before(struct run *run, int64_t time, event_handler *handle, void *context,
                     struct error *error);

/* Leaves out all events after the last of that segment, and returns that one's time. */
int64_t run_end_with_segment(struct run *run, int number);
