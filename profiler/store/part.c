#include "store/part.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    BLOCK_TARGET_BYTES = 1 << 20,
    GPU_BLOCK_EVENTS = 1 << 16,
    SEGMENT_BYTES = 256 << 20,
};

struct part_writer {
    char *folder;
    FILE *segment;
    int segments;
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

void part_remove(const char *folder)
{
    char *draft = part_draft_path(folder);
    unlink(draft);
    free(draft);
    for (int number = 0, result = 0; result == 0; number++) {
        char *path = part_segment_path(folder, number);
        result = unlink(path);
        free(path);
    }
    rmdir(folder);
}

struct part_writer *part_writer_new(const char *folder)
{
    struct part_writer *writer = NEW(struct part_writer);
    writer->folder = text_copy(folder);
    for (int source = 0; source < SOURCES; source++)
        writer->encoders[source].info.source = source;
    return writer;
}

static bool close_segment(struct part_writer *writer)
{
    bool closed = !writer->segment || fclose(writer->segment) == 0;
    writer->segment = NULL;
    return closed;
}

static bool ensure_segment(struct part_writer *writer)
{
    if (writer->segment && ftell(writer->segment) < SEGMENT_BYTES)
        return true;
    if (!close_segment(writer))
        return false;
    char *path = part_segment_path(writer->folder, writer->segments++);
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
        block_add(&writer->encoders[SOURCE_GPU], event);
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
    struct event placed = *event;
    placed.time = writer->last_time[source] = MAX(event->time, writer->last_time[source]);
    block_add(&writer->encoders[source], &placed);
    if (writer->encoders[source].plain_size >= BLOCK_TARGET_BYTES)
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
    free(writer->folder);
    free(writer);
    return whole;
}
