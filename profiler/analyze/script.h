/* The window's calls on data, in a form that can be played again on other storage. */
#pragma once

#include "analyze/file_table.h"
#include "analyze/timeline.h"

enum {
    SCRIPT_MAX_LANES = 256,
    SCRIPT_MAX_READ = 64 << 20,
};

enum script_action {
    SCRIPT_OPEN,
    SCRIPT_STAT,
    SCRIPT_READ,
};

struct script_call {
    enum script_action action;
    uint32_t file;
    int64_t offset, bytes;
    bool continues; /* where its lane's last read stopped */
    bool is_direct, is_request;
    int64_t thread;
    struct range time;
};

struct script_file {
    uint32_t index;
    uint32_t place;
    int64_t size; /* as far as it is known */
    int64_t position;
    char path[];
};

/* Calls that follow one another. Lanes run side by side. */
typedef ARRAY(struct script_call) script_lane;

struct script {
    script_lane calls; /* the window's first; empty after script_finish() */
    ARRAY(struct script_file *) files;
    struct table by_path;
    int64_t calls_kept, calls_in_window;
    /* Set by script_finish(). */
    ARRAY(script_lane) lanes;
    int64_t reads, bytes, largest_read;
    bool needs_read_ahead; /* most of it goes through files piece by piece, by way of the cache */
};

/* `target` and `file` are what the event concerns. */
void script_add(struct script *script, const struct event *event, struct target target,
                const struct file_state *file);

/* Deals the calls into as many lanes as were at work at once. */
void script_finish(struct script *script);
void script_free(struct script *script);

/* The job's time from that call to the lane's next. */
static inline int64_t script_pause_after(const script_lane *lane, size_t index)
{
    const struct script_call *call = &lane->items[index];
    return index + 1 < lane->count && call[1].time.start > call->time.end
               ? call[1].time.start - call->time.end
               : 0;
}

/* How many times the lanes' calls make the window's. */
static inline double script_scale(const struct script *script)
{
    return (double)script->calls_in_window / (double)script->calls_kept;
}
