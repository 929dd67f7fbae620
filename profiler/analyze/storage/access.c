#include "analyze/storage/access.h"

#include "base/text.h"
#include "store/calls.h"

#include <string.h>
#include <sys/param.h>

void access_init(struct access *access, const struct survey *survey, struct range window)
{
    *access = (struct access){
        .survey = survey,
        .window = window,
        .places = checked(calloc(survey->places.chosen.count, sizeof *access->places)),
        .overlap_meters = checked(calloc(survey->mounts.count, sizeof(struct overlap_meter *))),
        .runs = checked(calloc(survey->threads.count, sizeof *access->runs))};
}

static bool in_window(const struct access *access, const struct event *event)
{
    return event->end >= access->window.start && event->end <= access->window.end;
}

/* Returns false for a peer. */
static bool add_name(struct patterns *patterns, const struct access *access,
                     const struct file_state *file)
{
    const char *folder = access->survey->places.chosen.items[file->place].path;
    if (file->path[0] != '/' || !text_starts_with(file->path, folder))
        return false;
    const char *below = file->path + strlen(folder);
    patterns_add(patterns, below + (*below == '/'));
    return true;
}

/* File numbers are reused, so a path can come here again in a later epoch. */
static void add_file(struct access *access, struct file_state *file)
{
    file->hash = distinct_hash_text(file->path) | 1;
    if (!add_name(&access->places[file->place].patterns, access, file))
        return;
    struct distinct_item *item = distinct_find(&access->files, file->hash, 0);
    if (item)
        *item =
            (struct distinct_item){.hash = item->hash, .bytes = file->size, .place = file->place};
}

static int64_t scaled(const struct distinct *sample, int64_t amount)
{
    return (int64_t)MIN(distinct_weight(sample) * (double)amount, (double)AMOUNT_LIMIT);
}

static void visit_range(struct access *access, struct distinct_item *range,
                        const struct file_state *file, const struct event *call)
{
    bool by_worker = process_of_thread(access->survey, call->thread)->is_marked_worker;
    uint32_t worker = by_worker ? (uint32_t)thread_facts(access->survey, call->thread)->process : 0;
    if (worker && range->visitor && worker != range->visitor &&
        range->last_visit >= access->epoch_start)
        add_amount(&access->places[file->place].facts.duplicated_bytes,
                   scaled(&access->ranges, call->call.bytes));
    *range = (struct distinct_item){.hash = range->hash,
                                    .last_visit = call->end,
                                    .bytes = MAX(range->bytes, call->call.bytes),
                                    .place = file->place,
                                    .visitor = worker};
}

static void add_read(struct access *access, const struct file_state *file, const struct event *call)
{
    struct access_facts *facts = &access->places[file->place].facts;
    int64_t offset = call->call.offset, bytes = call->call.bytes;
    struct read_run *run = &access->runs[call->thread];
    add_amount(&facts->direct_bytes, call->call.direct ? bytes : 0);
    if (offset < 0 || offset > AMOUNT_LIMIT || bytes == 0)
        return;
    add_amount(&facts->located_bytes, bytes);
    struct distinct_item *range = distinct_find(&access->ranges, file->hash, offset);
    if (range)
        visit_range(access, range, file, call);
    if (offset == 0 || (run->file == call->call.file && run->end == offset)) {
        *run = (struct read_run){.file = call->call.file, .end = offset + bytes};
        add_amount(&facts->leading_bytes, bytes);
    }
}

static void add_sum(struct access *access, const struct file_state *file, const struct event *sum)
{
    struct read_run run = access->runs[sum->thread];
    bool leads = run.file == sum->sum.file && run.end == sum->sum.offset;
    FOR_EACH_BLOCK_OF_SUM (offset, sum) {
        access->runs[sum->thread].end = leads ? offset : -1;
        add_read(access, file,
                 &(struct event){
                     .kind = EVENT_CALL,
                     .end = sum->end,
                     .thread = sum->thread,
                     .call = {.file = sum->sum.file, .bytes = SUM_BLOCK_BYTES, .offset = offset}});
    }
    run.end += leads ? sum->sum.bytes : 0;
    access->runs[sum->thread] = run;
}

void access_add_call(struct access *access, struct file_state *file, const struct event *call)
{
    enum operation operation = call->call.operation;
    if (!file->place)
        return;
    if (!file->hash && (operation == OP_READ || operation == OP_MAP || operation == OP_INHERIT_MAP))
        add_file(access, file);
    if (!in_window(access, call))
        return;
    if (operation == OP_READ)
        (call->kind == EVENT_SUM ? add_sum : add_read)(access, file, call);
    bool hands_over = access->survey->mounts.items[file->mount].medium == MEDIUM_MEMORY &&
                      process_of_thread(access->survey, call->thread)->is_marked_worker;
    if (operation == OP_WRITE && !hands_over) {
        add_amount(&access->places[file->place].facts.bytes_written, call->call.bytes);
        add_name(&access->places[file->place].written, access, file);
    }
}

void access_add_blocked(struct access *access, const struct file_state *file,
                        const struct event *call)
{
    struct place_access *place = &access->places[file->place];
    enum operation operation = call->call.operation;
    bool is_metadata = operation == OP_OPEN || operation == OP_STAT || operation == OP_LIST;
    if (is_metadata && in_window(access, call)) {
        place->facts.metadata_calls++;
        add_amount(&place->facts.metadata_time, call->end - call->start);
    }
    bool has_data = operation == OP_READ && call->call.bytes > 0;
    if (has_data && in_window(access, call)) {
        place->facts.blocked_reads++;
        add_amount(&place->facts.blocked_read_time, call->end - call->start);
        add_amount(&place->facts.blocked_read_bytes, call->call.bytes);
    }
    if (!file->place || (operation != OP_OPEN && !has_data))
        return;
    struct overlap_meter **overlap_meter = &access->overlap_meters[file->mount];
    if (!*overlap_meter)
        *overlap_meter = NEW(struct overlap_meter);
    overlap_meter_add(*overlap_meter, (struct range){call->start, call->end}, !has_data);
}

void access_add_faults(struct access *access, const struct file_state *file,
                       const struct event *usage)
{
    if (in_window(access, usage))
        add_amount(&access->places[file->place].facts.faults, usage->usage.major_faults);
}

void access_finish(struct access *access)
{
    TABLE_FOR_EACH (const struct distinct_item, file, access->files.items) {
        struct access_facts *facts = &access->places[file->place].facts;
        add_amount(&facts->files, scaled(&access->files, 1));
        add_amount(&facts->size, scaled(&access->files, file->bytes));
    }
    TABLE_FOR_EACH (const struct distinct_item, range, access->ranges.items)
        add_amount(&access->places[range->place].facts.distinct_bytes,
                   scaled(&access->ranges, range->bytes));
    for (size_t mount = 0; mount < access->survey->mounts.count; mount++)
        if (access->overlap_meters[mount])
            overlap_meter_finish(access->overlap_meters[mount]);
    for (size_t index = 0; index < access->survey->places.chosen.count; index++) {
        struct access_facts *facts = &access->places[index].facts;
        facts->pattern = patterns_finish(&access->places[index].patterns);
        facts->written_pattern = patterns_finish(&access->places[index].written);
        const struct overlap_meter *overlap_meter =
            access->overlap_meters[access->survey->places.chosen.items[index].mount];
        if (overlap_meter)
            facts->overlap = facts->metadata_time > facts->blocked_read_time ? overlap_meter->opens
                                                                             : overlap_meter->reads;
    }
}

void access_free(struct access *access)
{
    for (size_t index = 0; index < access->survey->mounts.count; index++)
        free(access->overlap_meters[index]);
    free(access->overlap_meters);
    distinct_free(&access->files);
    distinct_free(&access->ranges);
    free(access->places);
    free(access->runs);
}
