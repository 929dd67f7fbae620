#include "analyze/storage.h"

#include "analyze/histogram.h"
#include "analyze/software.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>
#include <sys/param.h>

/* A seek takes longer than this, and flash storage hardly ever does. */
#define SEEK_NS (2 * MILLISECOND)

struct tally {
    int64_t reads;
    int64_t bytes_read;
    int64_t device_bytes;
    int64_t stall;
    bool device_bytes_unknown;
};

struct file_state {
    char *path;
    uint32_t place;
    bool counts_device_bytes;
    bool mapped;
    bool is_output;
    int64_t bytes_written;
    struct tally whole, windowed;
};

struct place_state {
    struct tally windowed;
    struct histogram calls, requests, stalls;
};

struct storage {
    struct survey *survey;
    struct range window;
    size_t top;
    file_totals_handler *handle;
    void *context;
    ARRAY(struct file_state) files;
    struct place_state *places;
    int64_t *last_file_read; /* by thread, since its last counters */
    ARRAY(struct file_summary) slowest;
};

struct storage *storage_new(struct survey *survey, struct range window, size_t top,
                            file_totals_handler *handle, void *context)
{
    struct storage *storage = NEW(struct storage);
    *storage = (struct storage){survey, window, top, handle, context};
    storage->places = checked(calloc(survey->places.chosen.count, sizeof *storage->places));
    storage->last_file_read = checked(calloc(survey->threads.count, sizeof(int64_t)));
    ARRAY_EXTEND(storage->files, survey->files.count);
    return storage;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct file_summary *)a)->path, ((const struct file_summary *)b)->path);
}

static int by_stall(const void *a, const void *b)
{
    int order =
        ORDER(((const struct file_summary *)b)->stall, ((const struct file_summary *)a)->stall);
    return order ? order : by_path(a, b);
}

static void keep_slowest(struct storage *storage)
{
    ARRAY_SORT(storage->slowest, by_path);
    size_t kept = 0;
    ARRAY_FOR_EACH (file, storage->slowest) {
        struct file_summary *previous = kept ? &storage->slowest.items[kept - 1] : NULL;
        if (previous && by_path(previous, file) == 0) {
            previous->reads += file->reads;
            previous->bytes_read += file->bytes_read;
            previous->stall += file->stall;
            free(file->path);
        } else {
            storage->slowest.items[kept++] = *file;
        }
    }
    storage->slowest.count = kept;
    ARRAY_SORT(storage->slowest, by_stall);
    while (storage->slowest.count > storage->top)
        free(storage->slowest.items[--storage->slowest.count].path);
}

static void add_tally(struct tally *sum, struct tally more)
{
    sum->reads += more.reads;
    sum->bytes_read += more.bytes_read;
    sum->device_bytes += more.device_bytes;
    sum->stall += more.stall;
    sum->device_bytes_unknown |= more.device_bytes_unknown;
}

static void retire_file(struct storage *storage, struct file_state *file)
{
    enum {
        SPARE_CANDIDATES = 4096
    };
    const struct tally *whole = &file->whole;
    if (storage->handle && file->path &&
        (whole->reads || whole->stall || file->bytes_written || (file->mapped && file->place)))
        storage->handle(
            storage->context,
            &(struct file_totals){storage->survey->run.host, file->path, whole->reads,
                                  whole->bytes_read, file->bytes_written,
                                  whole->device_bytes_unknown ? NOT_MEASURED : whole->device_bytes,
                                  file->mapped ? NOT_MEASURED : whole->stall});
    add_tally(&storage->places[file->place].windowed, file->windowed);
    if (file->place && file->windowed.stall > 0) {
        *ARRAY_ADD(storage->slowest) = (struct file_summary){
            file->path, file->windowed.reads, file->windowed.bytes_read, file->windowed.stall};
        file->path = NULL;
    }
    if (storage->slowest.count > 2 * storage->top + SPARE_CANDIDATES)
        keep_slowest(storage);
    free(file->path);
    *file = (struct file_state){0};
}

static void define_file(struct storage *storage, const struct event *event)
{
    struct survey *survey = storage->survey;
    struct file_state *file = &storage->files.items[event->file.id];
    retire_file(storage, file);
    file->path = text_copy(event->text);
    file->counts_device_bytes = survey->mounts.items[event->file.mount].medium != MEDIUM_UNKNOWN;
    if (!path_is_software(file->path))
        file->place =
            folder_place(places_folder_of(&survey->places, event->file.mount, file->path));
}

static bool in_window(const struct storage *storage, int64_t time)
{
    return time >= storage->window.start && time <= storage->window.end;
}

static void count(const struct storage *storage, struct file_state *file, int64_t time,
                  struct tally tally)
{
    add_tally(&file->whole, tally);
    if (in_window(storage, time))
        add_tally(&file->windowed, tally);
}

/* A ring's buffered reads may be done by kernel threads, whose counters are not seen. */
static void add_read(struct storage *storage, struct file_state *file, const struct event *event)
{
    bool is_request = event->kind == EVENT_REQUEST;
    count(storage, file, event->end,
          (struct tally){1, event->call.bytes, is_request ? event->call.bytes : 0,
                         .device_bytes_unknown =
                             !file->counts_device_bytes || (is_request && !event->call.direct)});
    struct place_state *place = &storage->places[file->place];
    if (file->place && in_window(storage, event->end))
        histogram_add(is_request ? &place->requests : &place->calls, event->end - event->start);
    if (!is_request)
        storage->last_file_read[event->thread] = event->call.file;
}

static uint32_t add_call(struct storage *storage, const struct event *event)
{
    struct file_state *file = &storage->files.items[event->call.file];
    enum operation operation = event->call.operation;
    storage->last_file_read[event->thread] = 0;
    if (operation == OP_READ) {
        file->is_output = false;
        add_read(storage, file, event);
    } else if (operation == OP_WRITE || operation == OP_CREATE) {
        file->is_output = true;
        file->bytes_written += event->call.bytes;
    } else if (operation == OP_MAP) {
        file->mapped = true;
        count(storage, file, event->end, (struct tally){.device_bytes_unknown = true});
    }
    return file->place;
}

/* Starting I/O takes long enough to be followed by counters, so their bytes are the last call's. */
static void add_usage(struct storage *storage, const struct event *event)
{
    int64_t *file = &storage->last_file_read[event->thread];
    count(storage, &storage->files.items[*file], event->end,
          (struct tally){.device_bytes = event->usage.device_bytes});
    *file = 0;
}

uint32_t storage_add(struct storage *storage, const struct event *event)
{
    if (event->kind == EVENT_FILE)
        define_file(storage, event);
    else if (event->kind == EVENT_USAGE)
        add_usage(storage, event);
    else if (event->kind == EVENT_CALL || event->kind == EVENT_REQUEST)
        return add_call(storage, event);
    return 0;
}

bool storage_is_output(const struct storage *storage, int64_t file)
{
    return storage->files.items[file].is_output;
}

void storage_add_stall(struct storage *storage, const struct slice *slice)
{
    int64_t stall = slice_blocked(slice);
    if (!slice->file || stall <= 0 || slice->blocked_on == BLOCKED_UNSEEN)
        return;
    struct file_state *file = &storage->files.items[slice->file];
    file->whole.stall += stall;
    file->windowed.stall += (int64_t)((double)stall / (double)range_length(slice->time) *
                                      (double)range_overlap(slice->time, storage->window));
    if (slice->blocked_on == BLOCKED_ON_READ)
        histogram_add(&storage->places[file->place].stalls, stall);
}

static char *describe_storage(const struct mount_facts *mount, const struct place_state *place)
{
    static const char *const media[MEDIUMS] = {[MEDIUM_MEMORY] = "memory",
                                               [MEDIUM_BLOCK] = "disk",
                                               [MEDIUM_CLAIMS_TO_ROTATE] = "disk",
                                               [MEDIUM_SOLID_STATE] = "SSD",
                                               [MEDIUM_NVME] = "NVMe"};
    /* Virtual disks claim to rotate too. */
    if (mount->medium == MEDIUM_CLAIMS_TO_ROTATE &&
        histogram_latency(&place->stalls).median >= SEEK_NS)
        return text_copy("hard disk");
    if (mount->medium != MEDIUM_UNKNOWN)
        return text_copy(media[mount->medium]);
    if (!mount->type)
        return text_copy("unknown storage");
    if (text_starts_with(mount->type, "fuse."))
        return text_format("FUSE, %s", mount->type + strlen("fuse."));
    return text_copy(text_starts_with(mount->type, "nfs") ? "NFS" : mount->type);
}

static void summarize_place(const struct storage *storage, size_t index, double idle,
                            struct summary *summary)
{
    const struct place *place = &storage->survey->places.chosen.items[index];
    const struct mount_facts *mount = &storage->survey->mounts.items[place->mount];
    const struct place_state *state = &storage->places[index];
    const struct tally *tally = &state->windowed;
    if (tally->reads == 0 && tally->stall == 0 && idle < 1)
        return;
    *ARRAY_ADD(summary->places) =
        (struct place_summary){text_copy(place->path),
                               text_copy(mount->point ? mount->point : ""),
                               describe_storage(mount, state),
                               tally->reads,
                               tally->bytes_read,
                               tally->device_bytes_unknown ? NOT_MEASURED : tally->device_bytes,
                               tally->stall,
                               (int64_t)idle,
                               histogram_latency(&state->calls),
                               histogram_latency(&state->requests)};
}

static int by_harm(const void *a, const void *b)
{
    const struct place_summary *left = a, *right = b;
    if (left->idle_caused != right->idle_caused)
        return ORDER(right->idle_caused, left->idle_caused);
    return left->stall != right->stall ? ORDER(right->stall, left->stall)
                                       : ORDER(right->bytes_read, left->bytes_read);
}

void storage_finish(struct storage *storage, const double *idle_by_place, struct summary *summary)
{
    ARRAY_FOR_EACH (file, storage->files)
        retire_file(storage, file);
    keep_slowest(storage);
    ARRAY_FOR_EACH (file, storage->slowest)
        *ARRAY_ADD(summary->files) = *file;
    for (size_t index = 0; index < storage->survey->places.chosen.count; index++) {
        if (index > 0)
            summarize_place(storage, index, idle_by_place[index], summary);
        histogram_free(&storage->places[index].calls);
        histogram_free(&storage->places[index].requests);
        histogram_free(&storage->places[index].stalls);
    }
    ARRAY_SORT(summary->places, by_harm);
    free(storage->slowest.items);
    free(storage->files.items);
    free(storage->places);
    free(storage->last_file_read);
    free(storage);
}
