/* Gives paths their numbers in the run. The table is bounded: when it is full, the oldest path that
 * nobody has open gives up its number. */
#pragma once

#include "collect/host/mounts.h"
#include "shared/record.h"

#include "base/table.h"

struct file {
    int64_t id;
    int64_t holders; /* descriptors and requests; a held file keeps its number */
    uint64_t device; /* with the path, the table's key */
    char path[];
};

struct files;

struct files *files_new(const struct sink *sink, struct mounts *mounts);

/* `directory` is where a relative `path` starts. Returns NULL if the path cannot be made absolute.
 * Unless it is held, the result is valid until the next call. */
struct file *files_find(struct files *files, const char *directory, const char *path,
                        uint64_t device, uint64_t size, int pid);
struct file *files_find_peer(struct files *files, const char *name, int64_t listener);
void files_free(struct files *files);

/* Both accept NULL. */
struct file *file_hold(struct file *file);
void file_release(struct file *file);

/* Cuts off the mark that /proc puts after the name of a deleted file. */
void path_strip_deleted(char *path);

/* Removes ".", ".." and doubled slashes from an absolute path, without looking at the disk. */
void path_normalize(char *path);
