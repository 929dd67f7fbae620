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

struct part_writer;

char *part_folder_path(const char *run_path);
char *part_segment_path(const char *folder, int number);

/* A start file stands for all segments before its number, which --max-size has let go. */
char *part_start_path(const char *folder, int number);

/* The highest start file's number, or 0. */
int part_first_segment(const char *folder);

struct part_writer *part_start_writer_new(const char *folder);

/* Makes what it wrote the start file of that number, removes what that stands for, and frees it. */
bool part_start_commit(struct part_writer *writer, int number, struct error *error);

/* Where the run file is built, before it is renamed. */
char *part_draft_path(const char *folder);

/* Whether an iopf is recording there. Without locks, as on some file servers, this says no. */
bool part_is_locked(const char *folder);

/* Removes the folder and the files that iopf puts there. */
void part_remove(const char *folder);

/* The folder must exist. */
struct part_writer *part_writer_new(const char *folder);

/* To 256 ns. The digits below that are noise, and would take a third of the file. */
void part_round_host_times(struct part_writer *writer);

/* Has a new segment begin after about that many bytes. */
void part_set_segment_size(struct part_writer *writer, int64_t bytes);

/* The bytes in the segments from that number on, and how many segments there are in all. */
int64_t part_size_from(const struct part_writer *writer, int number);
int part_segment_count(const struct part_writer *writer);

/* An event that comes later than its time is placed after those already added. GPU events may come
 * in any order, and have no text. */
void part_add(struct part_writer *writer, enum block_source source, const struct event *event);

/* Writes what is buffered. After a failed write, later events are discarded. */
void part_flush(struct part_writer *writer);

/* Frees the writer. Returns false if any write failed. */
bool part_writer_close(struct part_writer *writer, struct error *error);
