#include "analyze/file_table.h"

#include "analyze/data_use.h"

#include <string.h>

enum {
    SPARE_CANDIDATES = 4096,
    MAX_FOLDERS = 1024
};

void file_table_init(struct file_table *table)
{
    table->places = checked(calloc(table->survey->places.chosen.count, sizeof *table->places));
    ARRAY_EXTEND(table->files, table->survey->files.count);
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct file_summary *)a)->path, ((const struct file_summary *)b)->path);
}

static int by_stall(const void *a, const void *b)
{
    const struct file_summary *left = a, *right = b;
    return left->stall != right->stall ? ORDER(right->stall, left->stall) : by_path(a, b);
}

static void keep_slowest(struct file_table *table)
{
    ARRAY_SORT(table->slowest, by_path);
    size_t kept = 0;
    ARRAY_FOR_EACH (file, table->slowest) {
        struct file_summary *previous = kept ? &table->slowest.items[kept - 1] : NULL;
        if (previous && by_path(previous, file) == 0) {
            add_amount(&previous->reads, file->reads);
            add_amount(&previous->bytes_read, file->bytes_read);
            add_amount(&previous->stall, file->stall);
            free(file->path);
        } else {
            table->slowest.items[kept++] = *file;
        }
    }
    table->slowest.count = kept;
    ARRAY_SORT(table->slowest, by_stall);
    while (table->slowest.count > table->top)
        free(table->slowest.items[--table->slowest.count].path);
}

static void hand_over(struct file_table *table, const struct file_state *file)
{
    const struct tally *whole = &file->whole;
    struct file_totals totals = {
        table->survey->run.host, file->path,          whole->reads, whole->bytes_read,
        file->bytes_written,     whole->device_bytes, whole->stall};
    if (file->pooled_in) {
        tally_add(&table->files.items[file->pooled_in].whole,
                  (struct tally){.device_bytes = whole->device_bytes, .stall = whole->stall});
        totals.device_bytes = totals.stall_ns = NOT_MEASURED;
    }
    if (whole->device_bytes_unknown)
        totals.device_bytes = NOT_MEASURED;
    bool was_used = whole->reads || whole->stall || whole->device_bytes || file->bytes_written ||
                    file->is_mapped;
    if (table->handle && was_used && file->path[0] == '/')
        table->handle(table->context, &totals);
}

static void retire(struct file_table *table, struct file_state *file)
{
    if (!file->path)
        return;
    hand_over(table, file);
    tally_add(&table->places[file->place], file->windowed);
    if (file->place && file->windowed.stall > 0)
        *ARRAY_ADD(table->slowest) = (struct file_summary){
            file->path, file->windowed.reads, file->windowed.bytes_read, file->windowed.stall};
    else
        free(file->path);
    if (table->slowest.count > 2 * table->top + SPARE_CANDIDATES)
        keep_slowest(table);
    *file = (struct file_state){0};
}

void file_table_define(struct file_table *table, const struct event *event)
{
    struct file_state *file = &table->files.items[event->file.id];
    retire(table, file);
    *file = (struct file_state){text_copy(event->text), data_place_of(table->survey, event),
                                event->file.mount, event->file.size};
}

int64_t file_table_folder(struct file_table *table, int64_t mount, const char *path)
{
    size_t first = table->survey->files.count, id = first;
    while (id < table->files.count && (table->files.items[id].mount != mount ||
                                       strcmp(table->files.items[id].path, path) != 0))
        id++;
    if (id == table->files.count && id - first < MAX_FOLDERS) {
        ARRAY_EXTEND(table->files, id + 1);
        file_table_define(table, &(struct event){.file = {(int64_t)id, mount}, .text = path});
    }
    return id < table->files.count ? (int64_t)id : 0;
}

void file_table_finish(struct file_table *table, struct summary *summary)
{
    ARRAY_FOR_EACH (file, table->files)
        retire(table, file);
    keep_slowest(table);
    ARRAY_FOR_EACH (file, table->slowest)
        *ARRAY_ADD(summary->files) = *file;
}

void file_table_free(struct file_table *table)
{
    free(table->slowest.items);
    free(table->files.items);
    free(table->places);
}
