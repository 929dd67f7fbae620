#include "store/part.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    BLOCK_TARGET_BYTES = 1 << 20,
    GPU_BLOCK_EVENTS = 1 << 16,
    SEGMENT_BYTES = 256 << 20,
    HOST_TIME_SHIFT = 8,
};

#define START_DRAFT "start.draft"

struct part_writer {
    char *folder;
    FILE *segment;
    ARRAY(int64_t) segment_sizes;
    int64_t segment_limit;
    int failure; /* an errno value */
    struct block_encoder encoders[SOURCES];
    int64_t last_time[SOURCES];
    ARRAY(struct event) unsorted_gpu_events;
};

char *part_folder_path(const char *run_path)
{
    return text_format("%s.part", run_path);
}

char *part_segment_path(const char *folder, int number)
{
    return text_format("%s/%06d.events", folder, number);
}

char *part_draft_path(const char *folder)
{
    return text_format("%s/draft.sqlite", folder);
}

char *part_start_path(const char *folder, int number)
{
    return text_format("%s/%06d.start", folder, number);
}

/* -1 unless the name is a number with that ending. */
static int number_in(const char *name, const char *ending)
{
    char *rest = NULL;
    long number = strtol(name, &rest, 10);
    return rest != name && number < INT_MAX && strcmp(rest, ending) == 0 ? (int)number : -1;
}

int part_first_segment(const char *folder)
{
    int first = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        first = MAX(first, number_in(entry->d_name, ".start"));
    if (listing)
        closedir(listing);
    return first;
}

static void remove_before(const char *folder, int first)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        int number = MAX(number_in(name, ".events"), number_in(name, ".start"));
        if ((number >= 0 && number < first) || strcmp(name, START_DRAFT) == 0)
            unlinkat(dirfd(listing), name, 0);
    }
    if (listing)
        closedir(listing);
}

bool part_is_locked(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool locked =
        descriptor >= 0 && flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (descriptor >= 0)
        close(descriptor);
    return locked;
}

void part_remove(const char *folder)
{
    char *draft = part_draft_path(folder);
    unlink(draft);
    free(draft);
    remove_before(folder, INT_MAX);
    rmdir(folder);
}

struct part_writer *part_writer_new(const char *folder)
{
    struct part_writer *writer = NEW(struct part_writer);
    writer->folder = text_copy(folder);
    writer->segment_limit = SEGMENT_BYTES;
    for (int source = 0; source < SOURCES; source++)
        writer->encoders[source].info.source = source;
    return writer;
}

void part_set_segment_size(struct part_writer *writer, int64_t bytes)
{
    writer->segment_limit = MIN(bytes, SEGMENT_BYTES);
}

void part_round_host_times(struct part_writer *writer)
{
    writer->encoders[SOURCE_HOST].time_shift = HOST_TIME_SHIFT;
    writer->encoders[SOURCE_SAMPLER].time_shift = HOST_TIME_SHIFT;
}

int part_segment_count(const struct part_writer *writer)
{
    return (int)writer->segment_sizes.count;
}

int64_t part_size_from(const struct part_writer *writer, int number)
{
    int64_t size = 0;
    for (; number < part_segment_count(writer); number++)
        size += writer->segment_sizes.items[number];
    return size;
}

static bool close_segment(struct part_writer *writer)
{
    bool closed = !writer->segment || fclose(writer->segment) == 0;
    writer->segment = NULL;
    return closed;
}

static bool ensure_segment(struct part_writer *writer)
{
    if (writer->segment && ftell(writer->segment) < writer->segment_limit)
        return true;
    if (!close_segment(writer))
        return false;
    char *path = part_segment_path(writer->folder, part_segment_count(writer));
    *ARRAY_ADD(writer->segment_sizes) = 0;
    writer->segment = fopen(path, "wxe");
    free(path);
    return writer->segment != NULL;
}

static void write_block(struct part_writer *writer, enum block_source source)
{
    if (writer->encoders[source].info.events == 0)
        return;
    struct part_header header = {PART_MAGIC, RUN_FORMAT_VERSION};
    void *data = block_finish(&writer->encoders[source], &header.info);
    if (!writer->failure &&
        (!ensure_segment(writer) || fwrite(&header, sizeof header, 1, writer->segment) != 1 ||
         fwrite(data, (size_t)header.info.size, 1, writer->segment) != 1 ||
         fflush(writer->segment) != 0))
        writer->failure = errno;
    if (!writer->failure && writer->segment_sizes.count > 0)
        writer->segment_sizes.items[writer->segment_sizes.count - 1] = ftell(writer->segment);
    free(data);
}

static int by_time(const void *a, const void *b)
{
    return ORDER(((const struct event *)a)->time, ((const struct event *)b)->time);
}

static void write_gpu_block(struct part_writer *writer)
{
    ARRAY_SORT(writer->unsorted_gpu_events, by_time);
    ARRAY_FOR_EACH (event, writer->unsorted_gpu_events)
        block_add(&writer->encoders[SOURCE_GPU], event, event->time);
    writer->unsorted_gpu_events.count = 0;
    write_block(writer, SOURCE_GPU);
}

void part_add(struct part_writer *writer, enum block_source source, const struct event *event)
{
    if (source == SOURCE_GPU) {
        *ARRAY_ADD(writer->unsorted_gpu_events) = *event;
        if (writer->unsorted_gpu_events.count >= GPU_BLOCK_EVENTS)
            write_gpu_block(writer);
        return;
    }
    writer->last_time[source] = MAX(event->time, writer->last_time[source]);
    block_add(&writer->encoders[source], event, writer->last_time[source]);
    if ((int64_t)writer->encoders[source].plain_size >=
        MIN(BLOCK_TARGET_BYTES, writer->segment_limit))
        write_block(writer, source);
}

void part_flush(struct part_writer *writer)
{
    write_block(writer, SOURCE_HOST);
    write_block(writer, SOURCE_SAMPLER);
    write_gpu_block(writer);
}

bool part_writer_close(struct part_writer *writer, struct error *error)
{
    part_flush(writer);
    if (!close_segment(writer) && !writer->failure)
        writer->failure = errno;
    bool whole = !writer->failure || error_set(error, "cannot write to %s: %s", writer->folder,
                                               strerror(writer->failure));
    for (int source = 0; source < SOURCES; source++)
        block_encoder_free(&writer->encoders[source]);
    free(writer->unsorted_gpu_events.items);
    free(writer->segment_sizes.items);
    free(writer->folder);
    free(writer);
    return whole;
}

struct part_writer *part_start_writer_new(const char *folder)
{
    struct part_writer *writer = part_writer_new(folder);
    char *draft = text_format("%s/" START_DRAFT, folder);
    writer->segment_limit = INT64_MAX;
    writer->segment = fopen(draft, "we");
    writer->failure = writer->segment ? 0 : errno;
    free(draft);
    return writer;
}

bool part_start_commit(struct part_writer *writer, int number, struct error *error)
{
    char *folder = text_copy(writer->folder), *path = part_start_path(folder, number);
    char *draft = text_format("%s/" START_DRAFT, folder);
    bool done = part_writer_close(writer, error) &&
                (rename(draft, path) == 0 ||
                 error_set(error, "cannot write %s: %s", path, strerror(errno)));
    remove_before(folder, done ? number : 0);
    free(draft);
    free(path);
    free(folder);
    return done;
}
