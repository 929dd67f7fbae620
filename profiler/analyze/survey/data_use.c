#include "analyze/survey/data_use.h"

#include "analyze/survey/peers.h"
#include "analyze/survey/software.h"
#include "analyze/survey/stacks.h"
#include "base/units.h"
#include "store/calls.h"

#include <sys/param.h>

enum {
    PAGE_BYTES = 4096,
    RUN_PARTS = 1024,
};

static void add_file(struct survey *survey, const struct event *event)
{
    enum mount_medium medium = ARRAY_AT(survey->mounts, event->file.mount)->medium;
    struct surveyed_file file = {.mount = event->file.mount};
    if (medium == MEDIUM_NETWORK)
        file.peer = peers_add(survey, event);
    if (file.peer || !path_is_software(event->text))
        file.folder = places_folder_of(&survey->places, event->file.mount, event->text);
    *ARRAY_AT(survey->files, event->file.id) = file;
}

/* Mappings of memory files are how loaders hand batches over. */
static void add_mapping(struct survey *survey, const struct surveyed_file *file,
                        const struct event *event)
{
    struct thread_facts *thread = survey_thread(survey, event->thread);
    struct process_facts *process = survey_process_of(survey, event->thread);
    if (survey->mounts.items[file->mount].medium == MEDIUM_MEMORY)
        return;
    process->data_mappings += event->call.operation == OP_UNMAP ? -1 : 1;
    if (event->call.operation == OP_UNMAP)
        return;
    folder_count_use(file->folder);
    thread->data.mapped = true;
    /* A forked child has its parent's mappings, whether or not it is a loader. */
    if (event->call.operation == OP_MAP)
        data_use_add(&thread->data, 1, event->call.bytes, event->end);
}

/* A worker that delivered before its first read was not waiting to start. */
static void note_readiness(struct process_facts *process, int64_t time)
{
    if (!process->ready_at && !process->has_handed_over)
        process->ready_at = time;
}

static void add_call(struct survey *survey, const struct event *event)
{
    const struct surveyed_file *file = ARRAY_AT(survey->files, event->call.file);
    struct thread_facts *thread = survey_thread(survey, event->thread);
    struct mount_facts *mount = &survey->mounts.items[file->mount];
    enum operation operation = event->call.operation;
    survey->unnamed_reads += operation == OP_READ && event->call.file == 0 ? event_calls(event) : 0;
    if (!file->folder)
        return;
    mount->holds_data |= operation == OP_READ || operation == OP_OPEN || operation == OP_WRITE ||
                         operation == OP_INHERIT_MAP;
    if (operation == OP_READ || operation == OP_MAP || operation == OP_CONNECT)
        note_readiness(survey_process_of(survey, event->thread), event->start);
    if (mount->medium != MEDIUM_NETWORK)
        stacks_add_file_call(survey, event);
    if (operation == OP_READ || operation == OP_WRITE)
        folder_count_use(file->folder);
    if (mount->medium == MEDIUM_NETWORK) {
        if (file->peer)
            peers_add_call(survey, file->peer, event);
    } else if (operation == OP_READ) {
        data_use_add(&thread->data, event_calls(event), event->call.bytes, event->end);
    } else if (operation == OP_WRITE) {
        add_amount(&survey_process_of(survey, event->thread)->bytes_written, event->call.bytes);
    } else if (operation == OP_MAP || operation == OP_INHERIT_MAP || operation == OP_UNMAP) {
        add_mapping(survey, file, event);
    }
}

static void add_usage(struct survey *survey, const struct event *event)
{
    add_amount(&survey->bytes_seen, event->usage.bytes_seen);
    int64_t faults = MIN(event->usage.major_faults, AMOUNT_LIMIT / PAGE_BYTES);
    if (faults > 0 && process_of_thread(survey, event->thread)->data_mappings > 0)
        data_use_add(&survey_thread(survey, event->thread)->data, faults,
                     MAX(event->usage.device_bytes, faults * PAGE_BYTES), event->end);
}

void data_use_survey_event(struct survey *survey, const struct event *event)
{
    if (event->kind == EVENT_FILE)
        add_file(survey, event);
    else if (event->kind == EVENT_USAGE)
        add_usage(survey, event);
    else
        add_call(survey, event);
}

static size_t part_of_run(const struct survey *survey, int64_t time)
{
    return (size_t)MIN(MAX(time / (survey->run.ended / RUN_PARTS + 1), 0), RUN_PARTS - 1);
}

/* Reading a configuration file does not make a reader of the data set, so each process is measured
 * against the heaviest reader. Only those that ran with it count: a script may copy the data first.
 */
void data_use_find_readers(struct survey *survey)
{
    struct data_use heaviest[RUN_PARTS] = {0};
    ARRAY_FOR_EACH (process, survey->processes) {
        for (size_t part = part_of_run(survey, process->life.start);
             part <= part_of_run(survey, process->life.end); part++) {
            heaviest[part].reads = MAX(heaviest[part].reads, process->data.reads);
            heaviest[part].bytes = MAX(heaviest[part].bytes, process->data.bytes);
        }
    }
    ARRAY_FOR_EACH (process, survey->processes) {
        struct data_use rival =
            heaviest[part_of_run(survey, process->life.start + range_length(process->life) / 2)];
        process->heaviest_bytes = rival.bytes;
        bool reads_enough = percent_of(process->data.reads, rival.reads) >= READER_PERCENT ||
                            percent_of(process->data.bytes, rival.bytes) >= READER_PERCENT;
        process->is_reader =
            process->is_marked_worker ||
            (process->data.bytes > 0 && reads_enough && !program_is_compiler(process->name));
    }
}

uint32_t data_place_of(const struct survey *survey, const struct event *file)
{
    bool is_data = survey->mounts.items[file->file.mount].medium == MEDIUM_NETWORK
                       ? peer_supplies_data(survey, file->text)
                       : !path_is_software(file->text);
    return is_data ? places_find(&survey->places, file->file.mount, file->text) : 0;
}
