#include "analyze/ranks/local_ranks.h"

#include <sys/param.h>

static int64_t shown_with(const struct local_ranks *local, int64_t process)
{
    int64_t rank =
        (size_t)process < local->processes ? local->members.by_process[process] : NOT_MEASURED;
    return rank == NOT_MEASURED ? local->members.ranks.items[0] : rank;
}

void local_ranks_find(struct local_ranks *local, const struct stream *whole,
                      const struct survey *survey, int64_t first)
{
    *local = (struct local_ranks){.whole = whole,
                                  .members = membership_find(survey, first),
                                  .threads = survey->threads.count,
                                  .processes = survey->processes.count,
                                  .launcher = survey->innermost.launcher};
    const number_list *ranks = &local->members.ranks;
    local->needs_views = ranks->count > 1 || local->members.adopts_a_label ||
                         (ranks->count == 1 && ranks->items[0] != survey->run.rank);
    if (!local->needs_views)
        return;
    local->by_thread = checked(calloc(local->threads, sizeof *local->by_thread));
    for (size_t id = 0; id < local->threads; id++)
        local->by_thread[id] = shown_with(local, survey->threads.items[id].process);
}

struct filter {
    const struct local_ranks *local;
    event_handler *handle;
    void *context;
    int64_t bytes_of_others;
};

static bool shows_thread(const struct local_ranks *local, int64_t thread)
{
    return (size_t)thread < local->threads && local->by_thread[thread] == local->shown;
}

/* Other ranks' threads are still announced, since a reader expects no gaps in their numbers. */
static bool shows(const struct local_ranks *local, const struct event *event)
{
    switch (event->kind) {
    case EVENT_THREAD:
        return true;
    case EVENT_RANK:
        return false;
    case EVENT_NOTE:
        return event->note.key != NOTE_RANKS;
    case EVENT_PROCESS_CPU:
        return shown_with(local, event->process_cpu.process) == local->shown;
    case EVENT_FILE_TOTAL:
        return local->shown == local->members.ranks.items[0];
    default:
        return event->thread == 0 || shows_thread(local, event->thread);
    }
}

/* The kernel's counts are of all ranks together. The first answers for what nobody saw. */
static void pass_on(void *context, const struct event *event)
{
    struct filter *filter = context;
    const struct local_ranks *local = filter->local;
    if (!shows(local, event)) {
        add_amount(&filter->bytes_of_others,
                   event->kind == EVENT_USAGE ? event->usage.bytes_seen : 0);
        return;
    }
    struct event copy = *event;
    if (event->kind == EVENT_WAIT && !shows_thread(local, event->wait.waker))
        copy.wait.waker = 0;
    if (event->kind == EVENT_CARD_LOAD && event->card_load.holder &&
        shown_with(local, event->card_load.holder) != local->shown)
        copy.card_load.own_processes = 0;
    if (event->kind == EVENT_NOTE && event->note.key == NOTE_KERNEL_DEVICE_BYTES)
        copy.note.value = 0;
    if (event->kind == EVENT_NOTE && event->note.key == NOTE_KERNEL_BYTES_READ)
        copy.note.value = local->shown == local->members.ranks.items[0]
                              ? MAX(event->note.value, 0) - filter->bytes_of_others
                              : 0;
    filter->handle(filter->context, &copy);
    if (event->kind == EVENT_PROCESS && (size_t)event->process.id < local->processes &&
        local->members.by_process[event->process.id] == local->shown)
        filter->handle(filter->context, &(struct event){.kind = EVENT_RANK,
                                                        .time = event->time,
                                                        .rank = {.process = event->process.id,
                                                                 .rank = local->shown,
                                                                 .ranks = local->members.size,
                                                                 .launcher = local->launcher}});
}

static bool read_rank(const struct stream *stream, event_handler *handle, void *context,
                      struct error *error)
{
    struct filter filter = {.local = stream->state, .handle = handle, .context = context};
    return stream_read(filter.local->whole, pass_on, &filter, error);
}

struct stream local_ranks_show(struct local_ranks *local, int64_t rank)
{
    local->shown = rank;
    return (struct stream){.read = read_rank,
                           .run = local->whole->run,
                           .recording = local->whole->recording,
                           .state = local};
}

number_list local_ranks_processes(const struct local_ranks *local, int64_t rank)
{
    number_list processes = {0};
    for (size_t id = 1; id < local->processes; id++)
        if (local->members.by_process[id] == rank)
            *ARRAY_ADD(processes) = (int64_t)id;
    return processes;
}

void local_ranks_free(struct local_ranks *local)
{
    membership_free(&local->members);
    free(local->by_thread);
}
