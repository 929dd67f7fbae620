#include "analyze/storage/storage.h"

#include "analyze/storage/access.h"
#include "analyze/storage/mapped.h"
#include "analyze/storage/servers.h"
#include "analyze/survey/mounts.h"
#include "base/units.h"
#include "model/histogram.h"
#include "store/calls.h"

#include <string.h>
#include <sys/param.h>

struct place_state {
    struct histogram calls, requests, stalls;
    int64_t latency_bins[BINS], size_bins[BINS];
    double depth_sum;
    int64_t max_depth;
};

/* A thread's latest call on a file, since its last counters. */
struct last_call {
    int64_t file;
    int64_t end;
    bool is_request;
    bool file_was_read;
    struct event call;
};

struct storage {
    const struct survey *survey;
    struct range window;
    struct file_table table;
    struct mapped mapped;
    struct access access;
    struct servers *servers; /* or NULL */
    struct place_state *places;
    struct last_call *last_calls; /* by thread */
    int64_t device_bytes_explained;
    int64_t bytes_first_read, bytes_fetched; /* of the data set, over the whole run */
};

struct storage *storage_new(const struct survey *survey, struct range window, size_t top,
                            file_totals_handler *handle, void *context)
{
    struct storage *storage = NEW(struct storage);
    *storage = (struct storage){
        .survey = survey,
        .window = window,
        .table = {.survey = survey, .top = top, .handle = handle, .context = context}};
    file_table_init(&storage->table);
    mapped_init(&storage->mapped, survey);
    access_init(&storage->access, survey, window);
    storage->servers = survey->has_servers ? servers_new(&storage->table, window) : NULL;
    storage->places = checked(calloc(survey->places.chosen.count, sizeof *storage->places));
    storage->last_calls = checked(calloc(survey->threads.count, sizeof *storage->last_calls));
    return storage;
}

static struct file_state *file_of(const struct storage *storage, int64_t file)
{
    return &storage->table.files.items[file];
}

static enum mount_medium medium_of(const struct storage *storage, const struct file_state *file)
{
    return storage->survey->mounts.items[file->mount].medium;
}

static struct target target_of(const struct storage *storage, int64_t id)
{
    const struct file_state *file = file_of(storage, id);
    return (struct target){.file = (uint32_t)id,
                           .place = file->place,
                           .is_network = medium_of(storage, file) == MEDIUM_NETWORK,
                           .is_output = file->is_output,
                           .is_memory = medium_of(storage, file) == MEDIUM_MEMORY};
}

static bool in_window(const struct storage *storage, int64_t time)
{
    return time >= storage->window.start && time <= storage->window.end;
}

static inline void count(struct storage *storage, struct file_state *file, int64_t time,
                         struct tally tally)
{
    enum mount_medium medium = medium_of(storage, file);
    tally.device_bytes_unknown |= medium == MEDIUM_UNKNOWN || medium == MEDIUM_NETWORK;
    if (file->place && medium != MEDIUM_NETWORK) {
        add_amount(&storage->bytes_first_read,
                   MAX(MIN(tally.bytes_read, file->size - file->whole.bytes_read), 0));
        add_amount(&storage->bytes_fetched, tally.device_bytes);
    }
    tally_add(&file->whole, tally);
    if (in_window(storage, time))
        tally_add(&file->windowed, tally);
}

/* A request's buffered read may be done by a kernel thread, whose counters are not seen. */
static void add_read(struct storage *storage, struct file_state *file, const struct event *event)
{
    bool is_request = event->kind == EVENT_REQUEST;
    int64_t device_bytes = is_request ? event->call.bytes : 0;
    add_amount(&storage->device_bytes_explained, device_bytes);
    count(storage, file, event->end,
          (struct tally){.reads = event_calls(event),
                         .bytes_read = event->call.bytes,
                         .device_bytes = device_bytes,
                         .device_bytes_unknown = is_request && !event->call.direct});
    struct place_state *place = &storage->places[file->place];
    /* Finding a file's end says nothing of the storage. */
    if (!file->place || !in_window(storage, event->end) || event->call.bytes == 0)
        return;
    int64_t calls = event_calls(event), time = event_time_in_calls(event),
            bytes = event->call.bytes;
    if (calls > 1) {
        time /= calls;
        bytes /= calls;
    }
    histogram_add(is_request ? &place->requests : &place->calls, time, calls);
    place->latency_bins[bin_of(time)] += calls;
    place->size_bins[bin_of(bytes)] += calls;
    if (is_request) {
        place->depth_sum += (double)event->call.depth;
        place->max_depth = MAX(place->max_depth, event->call.depth);
    }
}

static void add_mapping(struct storage *storage, struct file_state *file, const struct event *event)
{
    if (!file->place || medium_of(storage, file) == MEDIUM_MEMORY)
        return;
    if (event->call.operation == OP_UNMAP) {
        mapped_remove(&storage->mapped, event, file->mount);
        return;
    }
    file->is_mapped = true;
    count(storage, file, event->end, (struct tally){0});
    mapped_add(&storage->mapped, event, file->mount, file->path);
}

static struct target add_call(struct storage *storage, const struct event *event)
{
    struct file_state *file = file_of(storage, event->call.file);
    enum operation operation = event->call.operation;
    struct last_call *last = &storage->last_calls[event->thread];
    if (operation != OP_UNMAP && operation != OP_INHERIT_MAP) {
        last->file_was_read =
            operation == OP_READ || (last->file_was_read && last->file == event->call.file);
        last->file = event->call.file;
        last->end = event->kind == EVENT_SUM ? 0 : event->end; /* none of those blocked */
        last->is_request = event->kind == EVENT_REQUEST || operation == OP_RING_READ;
        last->call = *event;
    }
    access_add_call(&storage->access, file, event);
    if (event->kind == EVENT_REQUEST)
        access_add_blocked(&storage->access, file, event);
    if (operation == OP_READ) {
        file->is_output = false;
        add_read(storage, file, event);
    } else if (operation == OP_WRITE || operation == OP_CREATE) {
        file->is_output = true;
        add_amount(&file->bytes_written, event->call.bytes);
        /* Its size was taken when it was first opened. */
        int64_t end = MIN(event->call.offset, AMOUNT_LIMIT);
        add_amount(&end, event->call.bytes);
        file->size = MAX(file->size, event->call.offset < 0 ? file->bytes_written : end);
    } else if (operation == OP_MAP || operation == OP_INHERIT_MAP || operation == OP_UNMAP) {
        add_mapping(storage, file, event);
    }
    struct target target = target_of(storage, event->call.file);
    return storage->servers && target.is_network && target.place
               ? servers_add_call(storage->servers, event, target)
               : target;
}

/* The file, if it is the only one mapped from the mount that was read; otherwise their folder. */
static int64_t mapped_target(struct storage *storage, const struct event *usage)
{
    struct mapped_group *group = mapped_source(&storage->mapped, usage);
    if (!group || group->other_files == 0)
        return group ? group->files.items[0] : 0;
    int64_t folder = file_table_folder(&storage->table, group->mount, group->folder);
    if (group->changed)
        ARRAY_FOR_EACH (file, group->files)
            file_of(storage, *file)->pooled_in = folder;
    group->changed = false;
    return folder;
}

/* The kernel counts swapped pages for the whole machine only. Each fault in them brings one in. */
static bool may_be_swap(const struct storage *storage, const struct event *usage)
{
    int64_t faults = usage->usage.major_faults;
    return faults > 0 &&
           mounts_pages_swapped_in(storage->survey, (struct range){usage->start, usage->end}) >
               faults / 2;
}

/* Starting I/O makes a call long, so counters that follow a call at once hold its bytes. Other
 * bytes are a mapping's. Faults with no data mapped bring in code or swap. */
static struct target add_usage(struct storage *storage, const struct event *event)
{
    struct last_call call = storage->last_calls[event->thread];
    storage->last_calls[event->thread] = (struct last_call){0};
    int64_t bytes = event->usage.device_bytes, faults = event->usage.major_faults;
    if (may_be_swap(storage, event)) {
        add_amount(&storage->device_bytes_explained, bytes);
        return (struct target){.is_swap = true};
    }
    bool follows_call = call.file && event->end - call.end < SAME_MOMENT_NS;
    if (follows_call && !call.is_request && event->usage.voluntary_switches > 0) {
        access_add_blocked(&storage->access, file_of(storage, call.file), &call.call);
        /* FUSE and some file servers count no device bytes. */
        if (bytes == 0 && call.call.call.operation == OP_READ && file_of(storage, call.file)->place)
            add_amount(&storage->bytes_fetched, call.call.call.bytes);
    }
    if (bytes == 0 && faults == 0)
        return (struct target){0};
    int64_t mapped = mapped_target(storage, event);
    if (mapped)
        access_add_faults(&storage->access, file_of(storage, mapped), event);
    /* Read-ahead can start in a short call, and does not block. Reads that are not seen do. */
    bool was_read_ahead = !faults && (call.file_was_read || event->usage.voluntary_switches <= 1);
    bool was_the_call = follows_call && (!faults || call.file_was_read);
    int64_t file = mapped && (faults || !follows_call) ? mapped
                   : was_the_call || was_read_ahead    ? call.file
                                                       : 0;
    if (call.is_request && file == call.file) /* counted with the request */
        return (struct target){0};
    if (file || faults)
        add_amount(&storage->device_bytes_explained, bytes);
    if (file)
        count(storage, file_of(storage, file), event->end, (struct tally){.device_bytes = bytes});
    return mapped ? target_of(storage, mapped) : (struct target){0};
}

struct target storage_add(struct storage *storage, const struct event *event)
{
    if (event_is_on_file(event))
        return add_call(storage, event);
    if (storage->servers && event->kind == EVENT_WAIT)
        return servers_add_wait(storage->servers, event);
    if (storage->servers && event->kind == EVENT_USAGE)
        servers_add_usage(storage->servers, event);
    if (event->kind == EVENT_USAGE)
        return add_usage(storage, event);
    if (event->kind == EVENT_MARK && event->mark.kind == MARK_EPOCH)
        storage->access.epoch_start = event->end;
    if (event->kind == EVENT_FILE)
        file_table_define(&storage->table, event);
    if (event->kind == EVENT_FILE_TOTAL && storage->table.handle)
        storage->table.handle(
            storage->table.context,
            &(struct file_totals){.host = storage->survey->run.host,
                                  .path = event->text,
                                  .reads = event->file_total.reads,
                                  .bytes_read = event->file_total.bytes_read,
                                  .bytes_written = event->file_total.bytes_written,
                                  .device_bytes = event->file_total.device_bytes,
                                  .stall_ns = event->file_total.stall});
    return (struct target){0};
}

const struct file_state *storage_file(const struct storage *storage, int64_t file)
{
    return file_of(storage, file);
}

void storage_add_stall(struct storage *storage, const struct slice *slice)
{
    int64_t stall = slice_blocked(slice);
    if (!slice->file || stall <= 0 || slice->blocked_on == BLOCKED_UNSEEN)
        return;
    struct file_state *file = file_of(storage, slice->file);
    add_amount(&file->whole.stall, stall);
    int64_t windowed = (int64_t)((double)stall / (double)range_length(slice->time) *
                                 (double)range_overlap(slice->time, storage->window));
    add_amount(&file->windowed.stall, windowed);
    if (storage->servers)
        servers_add_stall(storage->servers, slice, windowed);
    if (slice->blocked_on == BLOCKED_ON_READ)
        histogram_add(&storage->places[file->place].stalls, stall / MAX(slice->waits, 1), 1);
}

static void summarize_place(const struct storage *storage, size_t index, double idle,
                            place_list *places)
{
    const struct place *place = &storage->survey->places.chosen.items[index];
    const struct mount_facts *mount = &storage->survey->mounts.items[place->mount];
    const struct place_state *state = &storage->places[index];
    struct access_facts access = storage->access.places[index].facts;
    const struct tally *tally = &storage->table.places[index];
    /* Loaders hand batches over in memory files, which they only map. */
    bool is_hand_off = mount->medium == MEDIUM_MEMORY && access.bytes_written == 0;
    bool took_time = tally->stall > 0 || tally->device_bytes > 0 || idle >= 1;
    bool is_output = mount->medium != MEDIUM_MEMORY && access.bytes_written >= NOTABLE_OUTPUT_BYTES;
    if (tally->reads == 0 && (is_hand_off || !(took_time || is_output))) {
        free(access.pattern);
        free(access.written_pattern);
        return;
    }
    struct place_summary *result = ARRAY_ADD(*places);
    /* Virtual disks and USB sticks claim to rotate too. */
    bool is_hard_disk = mount->medium == MEDIUM_CLAIMS_TO_ROTATE &&
                        histogram_latency(&state->stalls).median >= SEEK_NS;
    int64_t idle_caused = (int64_t)MIN(idle, (double)AMOUNT_LIMIT);
    bool is_whole_mount = strcmp(place->path, "/") == 0 && mount->point && mount->point[0] == '/';
    *result = (struct place_summary){
        .path = text_copy(is_whole_mount ? mount->point : place->path),
        .mount_point = text_copy(mount->point ? mount->point : ""),
        .file_system = mount->type ? text_copy(mount->type) : NULL,
        .source = mount->type ? text_copy(mount->source) : NULL,
        .medium = mount->medium,
        .is_hard_disk = is_hard_disk,
        .reads = tally->reads,
        .bytes_read = tally->bytes_read,
        .device_bytes = tally->device_bytes_unknown ? NOT_MEASURED : tally->device_bytes,
        .stall = tally->stall,
        .idle_caused = idle_caused,
        .idle_in_detail = idle_caused,
        .calls = histogram_latency(&state->calls),
        .requests = histogram_latency(&state->requests),
        .mean_depth = state->depth_sum / (double)MAX(state->requests.count, 1),
        .max_depth = state->max_depth,
        .is_network = mount->medium == MEDIUM_NETWORK,
        .access = access};
    memcpy(result->latency_bins, state->latency_bins, sizeof result->latency_bins);
    memcpy(result->size_bins, state->size_bins, sizeof result->size_bins);
    if (storage->servers)
        servers_describe(storage->servers, index, result);
}

static int by_harm(const void *a, const void *b)
{
    const struct place_summary *left = a, *right = b;
    if (left->idle_caused != right->idle_caused)
        return ORDER(right->idle_caused, left->idle_caused);
    return left->stall != right->stall ? ORDER(right->stall, left->stall)
                                       : ORDER(right->bytes_read, left->bytes_read);
}

struct storage_result storage_finish(struct storage *storage, const double *idle_by_place)
{
    if (storage->servers)
        servers_finish(storage->servers);
    struct storage_result result = {.files = file_table_finish(&storage->table),
                                    .mounts = mounts_summarize(storage->survey, storage->window),
                                    .device_bytes_explained = storage->device_bytes_explained,
                                    .was_cached_from_start =
                                        storage->bytes_fetched <
                                        storage->bytes_first_read / FETCHED_IF_COLD_ONE_IN};
    access_finish(&storage->access);
    for (size_t index = 0; index < storage->survey->places.chosen.count; index++) {
        if (index > 0)
            summarize_place(storage, index, idle_by_place[index], &result.places);
        histogram_free(&storage->places[index].calls);
        histogram_free(&storage->places[index].requests);
        histogram_free(&storage->places[index].stalls);
    }
    ARRAY_SORT(result.places, by_harm);
    if (storage->servers)
        servers_free(storage->servers);
    file_table_free(&storage->table);
    mapped_free(&storage->mapped);
    access_free(&storage->access);
    free(storage->places);
    free(storage->last_calls);
    free(storage);
    return result;
}
