/* Takes the calls on data, and gives how each place is read: which files, how much of it twice, and
 * whether overlapping calls are slower. */
#pragma once

#include "analyze/storage/file_table.h"
#include "analyze/storage/overlap.h"
#include "analyze/storage/patterns.h"
#include "base/distinct.h"

struct access {
    const struct survey *survey;
    struct range window;
    struct place_access {
        struct access_facts facts;
        struct patterns patterns, written;
    } *places;
    struct overlap_meter **overlap_meters; /* by mount; made when a call first blocks */
    struct read_run {
        int64_t file, end;
    } *runs; /* by thread: its unbroken reading from a file's start */
    struct distinct files, ranges;
    int64_t epoch_start; /* the latest that a loader marked */
};

void access_init(struct access *access, const struct survey *survey, struct range window);

/* Takes any event on a file. */
void access_add_call(struct access *access, struct file_state *file, const struct event *call);

/* Takes one that turned out to have blocked. */
void access_add_blocked(struct access *access, const struct file_state *file,
                        const struct event *call);
void access_add_faults(struct access *access, const struct file_state *file,
                       const struct event *usage);

/* Completes the facts of each place. The caller takes over their patterns. */
void access_finish(struct access *access);
void access_free(struct access *access);
