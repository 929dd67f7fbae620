#include "store/prologue.h"
#include "store/calls.h"

struct kept {
    struct key {
        int64_t kind, first, second;
    } key;
    int64_t order;
    int64_t copies; /* of a mapping */
    struct event event;
};

/* A time of 0 means none to the analyzer. */
static struct event long_ago(const struct event *event)
{
    struct event copy = *event;
    bool keeps_times = event->kind == EVENT_GPU_WORK || event->kind == EVENT_GPU_STATUS;
    copy.time = 0;
    copy.start = keeps_times ? copy.start : event->kind == EVENT_MARK;
    copy.end = keeps_times ? copy.end : event->kind == EVENT_MARK;
    copy.text = event->text ? text_copy(event->text) : NULL;
    return copy;
}

/* In place of any earlier one with that kind and those two numbers. */
static struct kept *keep(struct prologue *prologue, const struct event *event, int64_t first,
                         int64_t second)
{
    struct key key = {event->kind, first, second};
    struct kept *kept = table_get(&prologue->kept, &key, sizeof key, sizeof *kept);
    kept->order = kept->order ? kept->order : ++prologue->count;
    free((void *)kept->event.text);
    kept->event = long_ago(event);
    return kept;
}

static struct kept *find(const struct prologue *prologue, struct key key)
{
    return table_find(&prologue->kept, &key, sizeof key);
}

static void release(void *item)
{
    free((void *)((struct kept *)item)->event.text);
    free(item);
}

static void follow_mapping(struct prologue *prologue, const struct event *call)
{
    const struct kept *thread = find(prologue, (struct key){EVENT_THREAD, call->thread});
    struct key key = {EVENT_CALL, thread ? thread->event.thread_of.process : 0, call->call.file};
    if (call->call.operation != OP_UNMAP) {
        keep(prologue, call, key.first, key.second)->copies++;
        return;
    }
    struct kept *mapping = find(prologue, key);
    if (mapping && --mapping->copies == 0) {
        table_remove(&prologue->kept, &key, sizeof key);
        release(mapping);
    }
}

static void add_mark(struct prologue *prologue, struct event mark)
{
    mark.mark.span = SPAN_NONE;
    if (mark.mark.kind == MARK_WORKER_READY || mark.mark.kind == MARK_BATCH_SIZE ||
        (mark.mark.kind == MARK_LOAD && mark.mark.value))
        keep(prologue, &mark, mark.thread, mark.mark.kind);
}

void prologue_add(void *context, const struct event *event)
{
    struct prologue *prologue = context;
    switch (event->kind) {
    case EVENT_FILE:
        free((void *)ARRAY_AT(prologue->files, event->file.id)->text);
        prologue->files.items[event->file.id] = long_ago(event);
        break;
    case EVENT_CALL:
        if (event->call.operation >= OP_MAP && event->call.operation <= OP_UNMAP)
            follow_mapping(prologue, event);
        break;
    case EVENT_MARK:
        add_mark(prologue, *event);
        break;
    case EVENT_NOTE:
        if (event->note.key == NOTE_DETAIL_BEGAN)
            prologue->folded_until = event->end;
        else
            keep(prologue, event, event->note.key,
                 event->note.key == NOTE_ARGUMENT ? prologue->count : 0);
        break;
    case EVENT_THREAD:
        keep(prologue, event, event->thread, 0);
        break;
    case EVENT_CARD_LOAD: /* the first tells whether the GPU was free */
        if (!find(prologue, (struct key){EVENT_CARD_LOAD, event->card.index}))
            keep(prologue, event, event->card.index, 0);
        break;
    case EVENT_GPU_WORK: /* the last, since a GPU may have been idle ever since */
        keep(prologue, event, event->thread, event->gpu_work.ordinal);
        break;
    case EVENT_PROCESS:
    case EVENT_RANK:
    case EVENT_MOUNT:
    case EVENT_MOUNT_OPTIONS:
    case EVENT_BLIND_SPOT:
    case EVENT_GPU_STATUS:
    case EVENT_GPU_DEVICE:
    case EVENT_NAME:
    case EVENT_INTERPRETER:
    case EVENT_FUNCTION:
    case EVENT_FRAME:
    case EVENT_CARD:
        keep(prologue, event, event->thread, event->values[0]);
        break;
    default:
        break;
    }
}

/* Calls come last, since they need their mounts and files. */
static int by_order(const void *a, const void *b)
{
    const struct kept *left = *(const struct kept *const *)a,
                      *right = *(const struct kept *const *)b;
    int order = ORDER(left->copies > 0, right->copies > 0);
    return order ? order : ORDER(left->order, right->order);
}

struct reading {
    const struct prologue *prologue;
    bool *is_named; /* by file */
    event_handler *handle;
    void *context;
};

static void name_file(struct reading *reading, size_t id)
{
    if (!reading->is_named[id] && id < reading->prologue->files.count &&
        reading->prologue->files.items[id].text)
        reading->handle(reading->context, &reading->prologue->files.items[id]);
    reading->is_named[id] = true;
}

static void pass_on(void *context, const struct event *event)
{
    struct reading *reading = context;
    if (event->kind == EVENT_FILE)
        reading->is_named[event->file.id] = true;
    if (event_is_on_file(event))
        name_file(reading, (size_t)event->call.file);
    reading->handle(reading->context, event);
}

bool prologue_read(const struct prologue *prologue, int64_t time, const struct stream *rest,
                   event_handler *handle, void *context, struct error *error)
{
    struct reading reading = {prologue, checked(calloc(EVENT_MAX_FILE, sizeof(bool))), handle,
                              context};
    ARRAY(const struct kept *) sorted = {0};
    TABLE_FOR_EACH (const struct kept, kept, prologue->kept)
        *ARRAY_ADD(sorted) = kept;
    ARRAY_SORT(sorted, by_order);
    ARRAY_FOR_EACH (kept, sorted)
        pass_on(&reading, &(*kept)->event);
    free((void *)sorted.items);
    for (size_t id = 0; !rest && id < prologue->files.count; id++)
        name_file(&reading, id);
    time = time > prologue->folded_until ? time : prologue->folded_until;
    handle(context, &(struct event){EVENT_NOTE, 0, time, time, .note = {NOTE_DETAIL_BEGAN, !rest},
                                    .text = ""});
    bool read = !rest || stream_read(rest, pass_on, &reading, error);
    free(reading.is_named);
    return read;
}

void prologue_free(struct prologue *prologue)
{
    table_free(&prologue->kept, release);
    ARRAY_FOR_EACH (file, prologue->files)
        free((void *)file->text);
    free(prologue->files.items);
}
