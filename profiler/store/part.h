/* RUN.part: the folder of append-only segments that a run is while it is being recorded. It needs
 * no locks, and whatever reached it can be read after a crash. */
#pragma once

#include "base/error.h"
#include "store/block.h"

#define PART_MAGIC UINT32_C(0x6b6c6269) /* "iblk" */

/* Precedes each block in a segment. */
struct part_header {
    uint32_t magic;
    uint32_t format_version;
    struct block_info info;
};

char *part_folder_path(const char *run_path);
char *part_segment_path(const char *folder, int number);

/* Where the run file is built, before it is renamed. */
char *part_draft_path(const char *folder);

/* Removes the folder and the files that iopf puts there. */
void part_remove(const char *folder);

struct part_writer;

/* The folder must exist. */
struct part_writer *part_writer_new(const char *folder);

/* An event that comes later than its time is placed after those already added. GPU events may come
 * in any order, and have no text. */
void part_add(struct part_writer *writer, enum block_source source, const struct event *event);

/* Writes what is buffered. After a failed write, later events are discarded. */
void part_flush(struct part_writer *writer);

/* Frees the writer. Returns false if any write failed. */
bool part_writer_close(struct part_writer *writer, struct error *error);
