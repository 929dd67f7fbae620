/* What a trace holds, in any order and whatever its format, until it is written as a run. The
 * items wait in a temporary database, which sorts them in bounded memory. */
#pragma once

#include "base/error.h"
#include "base/progress.h"
#include "base/table.h"
#include "store/part.h"

#include <sqlite3.h>

/* In the order in which items of one moment are taken. */
enum item_kind {
    ITEM_CALL_END,
    ITEM_LOAD_END,
    ITEM_STEP,
    ITEM_LOAD_START,
    ITEM_CALL_START,
    ITEM_LAUNCH,
    ITEM_SYNC,
    ITEM_WORK,
};

/* What an operating system call was for. */
enum call_purpose {
    CALL_OPENS,
    CALL_INSPECTS,
    CALL_READS_FILE,
    CALL_READS, /* a file, a pipe or a socket */
    CALL_SLEEPS,
    CALL_WAITS,
};

struct item {
    enum item_kind kind;
    int64_t start, end; /* on the trace's clock */
    int64_t pid, tid;
    int64_t correlation;
    int64_t device, stream;
    int64_t type;   /* an enum gpu_work or call_purpose */
    int64_t detail; /* bytes, or the hash of a kernel's name */
    int64_t pageable;
};

struct trace_thread {
    struct trace_thread_key {
        int64_t pid, tid;
    } key;
    int64_t loads, steps, launches, calls;
    /* While it is written. */
    int64_t id;
    struct trace_process *process;
    int64_t reached;
    int load_depth;
    bool is_in_call, has_opened;
};

struct trace_device {
    struct trace_device_key {
        int64_t pid, ordinal; /* a pid of 0 is any */
    } key;
    int64_t identity; /* the same in every process */
    char name[128];
};

struct trace {
    const char *path;
    progress_handler *progress;
    sqlite3 *items;
    sqlite3_stmt *insertion;
    int failure; /* SQLite's */
    struct table names, threads, devices;
    size_t name_bytes;
    int64_t count, work_count, skipped;
    int64_t rank;  /* or -1 */
    int64_t ranks; /* or 0 */
    bool is_cut_off;
};

struct trace_name {
    int64_t hash;
    int64_t id; /* once it is written */
    char *text;
};

/* Takes any of the formats. Free the trace whether or not this succeeds. */
bool trace_read(struct trace *trace, const char *path, progress_handler *progress,
                struct error *error);
bool trace_write(struct trace *trace, struct part_writer *writer, struct error *error);
void trace_free(struct trace *trace);

/* For the formats. An item whose times cannot be right is counted as skipped. */
void trace_add_work(struct trace *trace, struct item item, const char *kernel_name);
void trace_add_gpu_call(struct trace *trace, struct item item, const char *name);
void trace_add_range(struct trace *trace, struct item item, const char *name);
void trace_add_system_call(struct trace *trace, struct item item, const char *name);
void trace_add_device(struct trace *trace, struct trace_device_key key, int64_t identity,
                      const char *name);

/* `file` is closed. */
bool json_read(struct trace *trace, int file, struct error *error);
bool nsight_read(struct trace *trace, struct error *error);
