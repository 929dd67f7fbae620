#include "analyze/survey/survey.h"

#include "analyze/survey/card_samples.h"
#include "analyze/survey/data_use.h"
#include "analyze/survey/gpu_pauses.h"
#include "analyze/survey/gpus.h"
#include "analyze/survey/marks.h"
#include "analyze/survey/mounts.h"
#include "analyze/survey/peers.h"
#include "analyze/survey/stacks.h"
#include "base/text.h"
#include "base/units.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* Past this, new links are told apart by their threads only. */
enum {
    MAX_LINKS_WITH_QUEUES = 200000
};

enum {
    MAX_BLIND_NAMES = 3
};

static void replace_text(char **slot, char *text)
{
    free(*slot);
    *slot = text;
}

static void add_argument(struct run_facts *run, const char *argument)
{
    *ARRAY_ADD(run->arguments) = text_copy(argument);
    char *word = text_shell_word(argument);
    replace_text(&run->command,
                 text_format("%s%s%s", run->command, *run->command ? " " : "", word));
    free(word);
}

static void add_note(struct survey *survey, const struct event *event)
{
    struct run_facts *run = &survey->run;
    switch (event->note.key) {
    case NOTE_ARGUMENT:
        add_argument(run, event->text);
        break;
    case NOTE_HOST:
        replace_text(&run->host, text_copy(event->text));
        break;
    case NOTE_LABEL:
        replace_text(&run->label, text_copy(event->text));
        break;
    case NOTE_VERSION:
        replace_text(&run->version, text_copy(event->text));
        break;
    case NOTE_GPU_UNTRACED:
        replace_text(&survey->gpu_failure, text_copy(event->text));
        break;
    case NOTE_METRIC:
        replace_text(&run->metric_pattern, text_copy(event->text));
        break;
    case NOTE_COLD:
        replace_text(&run->cold_folder, text_copy(event->text));
        break;
    case NOTE_IMPORTED:
        replace_text(&run->trace, text_copy(event->text));
        run->origin = event->note.value;
        run->launched_ns = MAX(run->origin, 0);
        break;
    case NOTE_SKIPPED:
        add_amount(&survey->dropped_events, MIN(MAX(event->note.value, 0), AMOUNT_LIMIT));
        break;
    case NOTE_RANK:
        run->rank = MIN(MAX(event->note.value, NOT_MEASURED), EVENT_MAX_RANK - 1);
        break;
    case NOTE_RANKS:
        run->ranks = MIN(MAX(event->note.value, 0), EVENT_MAX_RANK);
        break;
    case NOTE_UNDER_MPI:
        survey->is_under_mpi = true;
        break;
    case NOTE_JOB:
        replace_text(&run->job, text_copy(event->text));
        break;
    case NOTE_LAUNCH:
        replace_text(&run->launch, text_copy(event->text));
        run->launch_gave_rank = event->note.value;
        break;
    case NOTE_RUN_PATTERN:
        replace_text(&run->run_pattern, text_copy(event->text));
        break;
    case NOTE_LAUNCHED_NS:
        run->launched_ns = MAX(event->note.value, 0);
        break;
    case NOTE_DETAIL_BEGAN:
        survey->lacks_start = true;
        run->began = event->end;
        run->folded_until = event->note.value ? event->end : 0;
        break;
    case NOTE_LAUNCHED:
        run->launched = event->note.value;
        break;
    case NOTE_CORES:
        run->cores = event->note.value;
        break;
    case NOTE_CPU_QUOTA:
        run->cpu_quota = MAX(event->note.value, 0);
        break;
    case NOTE_MACHINE_CORES:
        run->machine_cores = event->note.value;
        break;
    case NOTE_RECORDING_BEGAN:
        survey->began = true;
        survey->delayed = event->note.value > 0;
        run->began = event->end;
        break;
    case NOTE_RECORDING_ENDED:
        survey->ended = true;
        run->ended = event->end;
        break;
    case NOTE_JOB_ENDED:
        run->wait_status = event->note.value;
        break;
    case NOTE_NO_SWITCH_COUNTS:
        survey->no_switch_counts = true;
        break;
    case NOTE_KERNEL_BYTES_READ:
        survey->kernel_bytes_read = MAX(event->note.value, 0);
        break;
    case NOTE_KERNEL_DEVICE_BYTES:
        survey->kernel_device_bytes = MAX(event->note.value, 0);
        break;
    case NOTE_UNFINISHED_REQUESTS:
        survey->unfinished_requests = event->note.value;
        break;
    default:
        break;
    }
}

static void add_process(struct survey *survey, const struct event *event)
{
    ARRAY_EXTEND(survey->processes, (size_t)MAX(event->process.id, event->process.parent) + 1);
    struct process_facts *process = &survey->processes.items[event->process.id];
    process->pid = event->process.pid;
    process->parent = event->process.parent;
    process->parent_pid = event->process.parent_pid;
    replace_text(&process->name, text_copy(event->text));
}

static void add_blind_spot(struct blind_programs *programs, const char *name)
{
    programs->count++;
    ARRAY_FOR_EACH (known, programs->names)
        if (strcmp(*known, name) == 0)
            return;
    if (programs->names.count < MAX_BLIND_NAMES)
        *ARRAY_ADD(programs->names) = text_copy(name);
}

static void note_activity(struct thread_facts *thread, int64_t time)
{
    if (thread->life.end && time - thread->life.end > range_length(thread->longest_quiet))
        thread->longest_quiet = (struct range){thread->life.end, time};
    range_include(&thread->life, (struct range){time, time});
}

static void add_link(struct survey *survey, const struct event *event)
{
    struct link_key key = {
        .waiter = event->thread, .waker = event->wait.waker, .queue = event->wait.queue};
    struct link *link = table_find(&survey->links_by_key, &key, sizeof key);
    if (!link && survey->links_by_key.count >= MAX_LINKS_WITH_QUEUES) {
        key.queue = 0;
        link = table_find(&survey->links_by_key, &key, sizeof key);
    }
    ARRAY_EXTEND(survey->threads, (size_t)key.waker + 1);
    int64_t cpu = thread_facts(survey, key.waiter)->own_cpu;
    if (!link) {
        link = NEW(struct link);
        link->key = key;
        link->first_cpu = cpu;
        table_add(&survey->links_by_key, &link->key, sizeof key, link);
    }
    link->count++;
    add_amount(&link->waited, event->end - event->start);
    int64_t capped = MIN(event->end - event->start, LONGEST_RHYTHMIC_WAIT_NS);
    add_amount(&link->waited_in_rhythm, capped);
    if (thread_facts(survey, key.waiter)->span == SPAN_LOAD)
        add_amount(&link->waited_in_marks, capped);
    struct process_facts *giver = survey_process_of(survey, key.waker);
    giver->has_handed_over |= giver != process_of_thread(survey, key.waiter);
    add_amount(&link->bytes, event->wait.bytes);
    link->last_cpu = cpu;
    const struct thread_stacks *stacks = &thread_facts(survey, key.waiter)->stacks;
    link->node = stacks->last_sample > event->start ? stacks->last_node : link->node;
}

static void add_thread_event(struct survey *survey, struct thread_facts *thread,
                             const struct event *event)
{
    if (event->kind == EVENT_SCHEDULE && event->schedule.cpu == 0)
        return;
    note_activity(thread, event->end);
    thread->records += event->kind == EVENT_CALL || event->kind == EVENT_WAIT;
    thread->summed_calls += event->kind == EVENT_SUM ? event->sum.count : 0;
    thread->counter_readings += event->kind == EVENT_USAGE;
    if (event->kind == EVENT_SCHEDULE) {
        add_amount(&thread->sampled_cpu, event->schedule.cpu);
    } else if (event->kind == EVENT_USAGE) {
        add_amount(&thread->own_cpu, event->usage.cpu);
        data_use_survey_event(survey, event);
        range_include(&thread->life, (struct range){event->start, event->end});
    } else if (event->kind == EVENT_STRETCH) {
        range_include(&thread->life, (struct range){event->start, event->end});
    } else if (event->kind == EVENT_GPU_CALL) {
        thread->launches += !event->gpu_call.synchronizes;
        gpu_pauses_add_call(survey_process_of(survey, event->thread), event);
        stacks_add_gpu_call(survey, event);
    } else if (event->kind != EVENT_WAIT) {
        data_use_survey_event(survey, event);
    } else if (event->wait.waker && event->wait.outcome == WAIT_WOKEN) {
        add_link(survey, event);
    } else {
        ARRAY_EXTEND(survey->threads, (size_t)event->wait.waker + 1);
    }
}

/* Each number is given by an event, so one far beyond their count can only be damage. */
static bool has_plausible_numbers(const struct survey *survey, const struct event *event)
{
    enum {
        LEAD = 1 << 16
    }; /* GPU events can come before the threads that they name */
    int64_t highest = event->thread;
    if (event->kind == EVENT_PROCESS)
        highest = MAX(highest, MAX(event->process.id, event->process.parent));
    else if (event->kind == EVENT_WAIT)
        highest = MAX(highest, event->wait.waker);
    else if (event->kind == EVENT_THREAD || event->kind == EVENT_PROCESS_CPU ||
             event->kind == EVENT_RANK)
        highest = MAX(highest, event->values[0]);
    return highest <= survey->events + LEAD;
}

static void survey_event(void *context, const struct event *event)
{
    struct survey *survey = context;
    survey->damaged |= !has_plausible_numbers(survey, event);
    if (survey->damaged)
        return;
    struct thread_facts *thread = ARRAY_AT(survey->threads, event->thread);
    survey->events++;
    if (!survey->ended)
        survey->run.ended = MAX(survey->run.ended, event->end);
    switch (event->kind) {
    case EVENT_NOTE:
        add_note(survey, event);
        break;
    case EVENT_PROCESS:
        add_process(survey, event);
        break;
    case EVENT_THREAD:
        thread->process = event->thread_of.process;
        thread->tid = event->thread_of.tid;
        ARRAY_EXTEND(survey->processes, (size_t)thread->process + 1);
        break;
    case EVENT_MOUNT:
    case EVENT_MOUNT_OPTIONS:
    case EVENT_SERVER_READS:
    case EVENT_SERVER_METADATA:
    case EVENT_DISK:
    case EVENT_MEMORY:
        mounts_survey_event(survey, event);
        break;
    case EVENT_FILE:
        data_use_survey_event(survey, event);
        break;
    case EVENT_BLIND_SPOT:
        add_blind_spot(&survey->blind[event->blind_spot.kind], event->text);
        break;
    case EVENT_PROCESS_CPU:
        add_amount(&ARRAY_AT(survey->processes, event->process_cpu.process)->cpu,
                   event->process_cpu.cpu);
        break;
    case EVENT_RANK:
        ARRAY_AT(survey->processes, event->rank.process)->rank_label = (struct rank_label){
            .rank = event->rank.rank, .ranks = event->rank.ranks, .launcher = event->rank.launcher};
        break;
    case EVENT_TOTAL:
        *ARRAY_ADD(survey->totals) = *event;
        break;
    case EVENT_INTERPRETER:
    case EVENT_FUNCTION:
    case EVENT_FRAME:
    case EVENT_SAMPLE:
        stacks_survey_event(survey, event);
        break;
    case EVENT_FILE_TOTAL:
    case EVENT_CORES:
        break;
    case EVENT_MARK:
        marks_survey_event(survey, event);
        break;
    case EVENT_LOSS:
        add_amount(&survey->dropped_events, event->loss.count);
        ranges_add(&survey->losses, (struct range){event->start, event->end}, 0);
        break;
    case EVENT_METRIC:
        metric_add(&survey->metric, event->end, event->metric);
        break;
    case EVENT_CARD:
    case EVENT_CARD_LOAD:
    case EVENT_CARD_HEAT:
        card_survey_event(survey, event);
        break;
    case EVENT_GPU_STATUS:
    case EVENT_GPU_DEVICE:
    case EVENT_NAME:
    case EVENT_GPU_WORK:
        gpus_survey_event(survey, event);
        break;
    default:
        add_thread_event(survey, thread, event);
    }
}

static void total_processes(struct survey *survey)
{
    for (int64_t id = 1; id < (int64_t)survey->threads.count; id++) {
        const struct thread_facts *thread = thread_facts(survey, id);
        struct process_facts *process = survey_process_of(survey, id);
        *ARRAY_ADD(process->threads) = id;
        if (!process->main_thread)
            process->main_thread = id;
        range_include(&process->life, thread->life);
        process->cpu = MAX(process->cpu, thread->own_cpu);
        add_amount(&process->data.reads, thread->data.reads);
        add_amount(&process->data.bytes, thread->data.bytes);
        process->data.mapped |= thread->data.mapped;
    }
}

/* After --delay, a child can be seen before its parent. */
static void find_late_parents(struct survey *survey)
{
    struct table by_pid = {0};
    ARRAY_FOR_EACH (process, survey->processes)
        if (!table_find(&by_pid, &process->pid, sizeof process->pid))
            table_add(&by_pid, &process->pid, sizeof process->pid, process);
    ARRAY_FOR_EACH (process, survey->processes) {
        const struct process_facts *parent =
            table_find(&by_pid, &process->parent_pid, sizeof process->parent_pid);
        if (parent && !process->parent)
            process->parent = parent - survey->processes.items;
    }
    table_free(&by_pid, NULL);
}

/* A cluster may set RANK for each node, before torchrun sets it for each of more processes. */
static bool lies_inside(struct rank_label a, struct rank_label b)
{
    if (a.launcher != b.launcher)
        return a.launcher < b.launcher;
    return a.ranks != b.ranks ? a.ranks > b.ranks : a.rank < b.rank;
}

static void find_rank(struct survey *survey)
{
    survey->own_label = (struct rank_label){.rank = survey->run.rank, .ranks = survey->run.ranks};
    ARRAY_FOR_EACH (process, survey->processes)
        if (process->rank_label.ranks > 1 &&
            (!survey->innermost.ranks || lies_inside(process->rank_label, survey->innermost)))
            survey->innermost = process->rank_label;
    if (survey->innermost.ranks) {
        survey->run.rank = survey->innermost.rank;
        survey->launches_ranks = survey->run.ranks != survey->innermost.ranks;
        survey->run.ranks = survey->innermost.ranks;
    }
}

bool survey_run(struct survey *survey, const struct stream *stream, struct error *error)
{
    *survey = (struct survey){.run = {.command = text_copy(""),
                                      .host = text_copy(""),
                                      .version = text_copy(""),
                                      .rank = NOT_MEASURED,
                                      .wait_status = NOT_MEASURED},
                              .cache_room = NOT_MEASURED,
                              .kernel_bytes_read = NOT_MEASURED,
                              .kernel_device_bytes = NOT_MEASURED};
    ARRAY_EXTEND(survey->threads, 1);
    ARRAY_EXTEND(survey->processes, 1);
    ARRAY_EXTEND(survey->mounts, 1);
    ARRAY_EXTEND(survey->files, 1);
    call_tree_init(&survey->call_tree);
    if (!stream_read(stream, survey_event, survey, error))
        return false;
    if (survey->damaged)
        return run_damaged(stream->run, error);
    if (!survey->began)
        survey->run.began = survey->run.ended;
    if (survey->lacks_start)
        survey->kernel_bytes_read = survey->kernel_device_bytes = NOT_MEASURED;
    TABLE_FOR_EACH (const struct link, link, survey->links_by_key)
        *ARRAY_ADD(survey->links) = *link;
    table_free(&survey->links_by_key, free);
    peers_finish_survey(survey);
    marks_finish_survey(survey);
    if (survey->delayed)
        find_late_parents(survey);
    total_processes(survey);
    find_rank(survey);
    data_use_find_readers(survey);
    gpus_finish_survey(survey);
    places_choose(&survey->places);
    return true;
}

void survey_free(struct survey *survey)
{
    ARRAY_FOR_EACH (process, survey->processes) {
        free(process->name);
        free(process->threads.items);
        free(process->gpu_pauses.items);
    }
    ARRAY_FOR_EACH (mount, survey->mounts) {
        free(mount->type);
        free(mount->options);
        free(mount->samples.items);
        for (int kind = 0; kind < CALL_KINDS; kind++)
            free(mount->server_samples[kind].items);
    }
    for (int kind = 0; kind < BLIND_SPOTS; kind++) {
        ARRAY_FOR_EACH (name, survey->blind[kind].names)
            free(*name);
        free(survey->blind[kind].names.items);
    }
    card_survey_free(survey);
    connections_finish(&survey->connections);
    table_free(&survey->receipts, free);
    table_free(&survey->peers, free);
    table_free(&survey->loaders, free);
    ARRAY_FOR_EACH (binding, survey->gpu_bindings)
        free(binding->name);
    table_free(&survey->links_by_key, free);
    places_free(&survey->places);
    call_tree_free(&survey->call_tree);
    free(survey->early_calls.list.items);
    run_facts_free(&survey->run);
    void *owned[] = {survey->threads.items,       survey->processes.items,    survey->mounts.items,
                     survey->files.items,         survey->gpu_bindings.items, survey->kernels.items,
                     survey->swap_ins.items,      survey->gpus.items,         survey->losses.items,
                     survey->gpu_failure,         survey->metric.list.items,  survey->totals.items,
                     survey->conversations.items, survey->links.items};
    for (size_t index = 0; index < COUNT(owned); index++)
        free(owned[index]);
}
