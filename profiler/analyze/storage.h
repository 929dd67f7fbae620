/* Gives reads, bytes and stalls to files: over the whole run, and by place in the window. */
#pragma once

#include "analyze/file_table.h"
#include "analyze/timeline.h"

struct storage;

/* `handle` may be NULL. The `top` slowest files are kept for the summary. */
struct storage *storage_new(struct survey *survey, struct range window, size_t top,
                            file_totals_handler *handle, void *context);

/* Returns what a call was on, or what an EVENT_USAGE's page faults were in. */
struct target storage_add(struct storage *storage, const struct event *event);
void storage_add_stall(struct storage *storage, const struct slice *slice);

/* Adds the places, files and mounts to the summary, and frees `storage`.
 * Returns how many of the job's bytes from devices it could account for. */
int64_t storage_finish(struct storage *storage, const double *idle_by_place,
                       struct summary *summary);

/* It holds until the next event is added. */
const struct file_state *storage_file(const struct storage *storage, int64_t file);

/* Whether even the first reads of the data came from memory. */
bool storage_was_cached_from_start(const struct storage *storage);
