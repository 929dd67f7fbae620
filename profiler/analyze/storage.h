/* Reads, bytes and stalls: for each file over the whole run, and for each place in the window. */
#pragma once

#include "analyze/timeline.h"

/* May get one path several times, since only so many files are kept in memory. */
typedef void file_totals_handler(void *context, const struct file_totals *totals);

struct storage;

/* `handle` may be NULL. The `top` slowest files are kept for the summary. */
struct storage *storage_new(struct survey *survey, struct range window, size_t top,
                            file_totals_handler *handle, void *context);

/* Returns the place of a call's file, and 0 for software or any other event. */
uint32_t storage_add(struct storage *storage, const struct event *event);
void storage_add_stall(struct storage *storage, const struct slice *slice);

/* Whether the file was last opened or used for writing. */
bool storage_is_output(const struct storage *storage, int64_t file);

/* Adds the places and files to the summary, and frees `storage`. */
void storage_finish(struct storage *storage, const double *idle_by_place, struct summary *summary);
