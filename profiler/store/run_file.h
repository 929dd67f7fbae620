/* Builds the SQLite run file: the run's blocks, and the result tables that any client can read. */
#pragma once

#include "store/run.h"

/* A value that was not measured, stored as null. */
#define NOT_MEASURED INT64_C(-1)

struct file_totals {
    const char *host;
    const char *path;
    int64_t reads;
    int64_t bytes_read;
    int64_t bytes_written;
    int64_t device_bytes;
    int64_t stall_ns;
};

struct run_file;

/* May get one path several times. */
typedef void file_totals_handler(void *context, const struct file_totals *totals);

/* Starts the file under a temporary name, with the blocks of `run` unless that is NULL. */
struct run_file *run_file_create(const char *temporary_path, struct run *run, struct error *error);

/* Copies one of the run's recordings, as the file's next. */
bool run_file_add_recording(struct run_file *file, struct run *run, int64_t recording,
                            struct error *error);

/* Makes what was added so far readable under the temporary name. */
bool run_file_flush(struct run_file *file, struct error *error);

/* Adds to the row of that path; its context is the file. Failures of this and of run_file_insert()
 * are reported by run_file_commit(). */
file_totals_handler run_file_add_totals;

/* Each row, in order. */
bool run_file_read_totals(struct run_file *file, file_totals_handler *handle, void *context,
                          struct error *error);

/* Inserts a row. Each letter of `types` takes one argument: 's' a string or NULL, 'i' an int64_t.
 */
void run_file_insert(struct run_file *file, const char *table, const char *types, ...);

/* Both free `file`. */
bool run_file_commit(struct run_file *file, const char *path, bool overwrite, struct error *error);
void run_file_discard(struct run_file *file);
