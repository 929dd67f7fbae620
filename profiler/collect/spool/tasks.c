#include "collect/spool/tasks.h"

#include "base/units.h"

#include <string.h>
#include <unistd.h>

/* Long enough for all of a process's records to have been drained. */
#define RELEASE_DELAY_NS (5 * SECOND)

struct open_file process_descriptor(const struct process *process, struct descriptor_ref ref)
{
    if (ref.number >= 0 && (size_t)ref.number < process->descriptors.count &&
        process->descriptors.items[ref.number].tag == ref.tag)
        return process->descriptors.items[ref.number];
    return (struct open_file){0};
}

void process_set_descriptor(struct process *process, int number, struct open_file open_file)
{
    if (number < 0 || number >= DESCRIPTOR_LIMIT)
        return;
    struct open_file *slot = ARRAY_AT(process->descriptors, number);
    file_hold(open_file.file);
    file_release(slot->file);
    *slot = open_file;
}

void process_seek(struct process *process, struct descriptor_ref ref, int64_t position)
{
    if (!process_descriptor(process, ref).file)
        return;
    process->descriptors.items[ref.number].has_position = position >= 0;
    process->descriptors.items[ref.number].position = sink_amount((uint64_t)position);
}

static void release_files(struct process *process)
{
    ARRAY_FOR_EACH (open_file, process->descriptors)
        file_release(open_file->file);
    free(process->descriptors.items);
    process->descriptors.items = NULL;
    process->descriptors.count = process->descriptors.capacity = 0;
    ARRAY_FOR_EACH (mapping, process->mappings)
        file_release(mapping->file);
    free(process->mappings.items);
    memset(&process->mappings, 0, sizeof process->mappings);
}

static struct process *add_process(struct tasks *tasks)
{
    if (tasks->processes.count + 1 >= EVENT_MAX_ID)
        return NULL;
    struct process *process = NEW(struct process);
    *ARRAY_ADD(tasks->processes) = process;
    *ARRAY_ADD(tasks->open_tables) = process;
    process->id = (int64_t)tasks->processes.count;
    return process;
}

static void set_image(struct tasks *tasks, struct process *process, uint32_t image)
{
    process->image = image;
    table_add(&tasks->images, &process->image, sizeof image, process);
}

struct thread *tasks_find(const struct tasks *tasks, uint64_t task)
{
    return table_find(&tasks->threads, &task, sizeof task);
}

/* The CUDA probe knows no image. It belongs to the latest process with its pid, which the shim
 * names only at its first call after a delay. */
static struct process *process_of(struct tasks *tasks, const struct record_origin *origin)
{
    struct thread *main = tasks_find(tasks, task_id(origin->pid_namespace, origin->pid));
    struct process *process =
        origin->image ? table_find(&tasks->images, &origin->image, sizeof origin->image) : NULL;
    if (!process && main && (!origin->image || (!main->process->image && main->watched)))
        process = main->process;
    if (!process)
        process = add_process(tasks);
    if (process && !process->image && origin->image)
        set_image(tasks, process, origin->image);
    if (process && !process->origin.pid) {
        process->origin = *origin;
        tasks_announce_process(tasks, process, 0, "", 0);
    }
    return process;
}

/* Thread ids are reused, and exec keeps them, so an entry can come to stand for a new thread. */
static void begin_thread(struct tasks *tasks, struct thread *thread, struct process *process)
{
    /* An exec keeps the kernel's count of blocks too. */
    uint64_t blocks_read = thread->usage.blocks_read;
    *thread = (struct thread){thread->task,
                              ++tasks->last_thread_id,
                              process,
                              .watched = thread->watched,
                              .schedstat = thread->schedstat,
                              .usage.blocks_read = blocks_read};
    if (!thread->watched)
        *ARRAY_ADD(tasks->watched) = thread;
    thread->watched = true;
    sink_add(tasks->sink, &(struct event){EVENT_THREAD, .thread = thread->id,
                                          .thread_of = {process->id, (uint32_t)thread->task}});
}

static struct thread *thread_in(struct tasks *tasks, struct process *process, uint64_t task)
{
    struct thread *thread = tasks_find(tasks, task);
    if (thread && thread->process == process)
        return thread;
    if (tasks->last_thread_id + 1 >= EVENT_MAX_ID)
        return NULL;
    if (!thread) {
        thread = NEW(struct thread);
        thread->task = task;
        table_add(&tasks->threads, &thread->task, sizeof task, thread);
    }
    begin_thread(tasks, thread, process);
    return thread;
}

struct thread *tasks_thread_of(struct tasks *tasks, const struct record_origin *origin)
{
    uint64_t task = task_id(origin->pid_namespace, origin->tid);
    bool is_latest = tasks->latest && tasks->latest->task == task;
    struct thread *thread = tasks->latest = is_latest ? tasks->latest : tasks_find(tasks, task);
    if (thread && origin->image && thread->process->image == origin->image)
        return thread;
    struct process *process = process_of(tasks, origin);
    /* The main thread stands for its process, even if it has recorded nothing. */
    if (!process || !thread_in(tasks, process, task_id(origin->pid_namespace, origin->pid)))
        return NULL;
    return thread_in(tasks, process, task);
}

void tasks_announce_process(struct tasks *tasks, struct process *process, uint32_t parent_pid,
                            const char *name, uint64_t time)
{
    struct thread *parent = tasks_find(tasks, task_id(process->origin.pid_namespace, parent_pid));
    struct event event = sink_event(tasks->sink, EVENT_PROCESS, time, time);
    process->announced_at = time;
    event.process.id = process->id;
    event.process.pid = process->origin.pid;
    event.process.parent_pid = parent_pid;
    event.process.parent = parent ? parent->process->id : 0;
    event.text = name;
    sink_add(tasks->sink, &event);
}

void tasks_announce_thread(struct tasks *tasks, struct thread *thread, const char *name,
                           uint64_t time)
{
    if (thread->announced && tasks->last_thread_id + 1 < EVENT_MAX_ID)
        begin_thread(tasks, thread, thread->process);
    thread->announced = true;
    struct event event = sink_event(tasks->sink, EVENT_THREAD, time, time);
    event.thread = thread->id;
    event.thread_of.process = thread->process->id;
    event.thread_of.tid = (uint32_t)thread->task;
    event.text = name;
    sink_add(tasks->sink, &event);
}

void tasks_fork(struct tasks *tasks, const struct process *parent, uint32_t child_image,
                uint64_t time)
{
    struct process *child = table_find(&tasks->images, &child_image, sizeof child_image);
    if (child || !(child = add_process(tasks)))
        return;
    set_image(tasks, child, child_image);
    child->last_active = time;
    for (size_t number = parent->descriptors.count; number-- > 0;) {
        struct open_file inherited = parent->descriptors.items[number];
        inherited.has_position = false;
        inherited.connection = 0; /* closing this copy does not end it */
        process_set_descriptor(child, (int)number, inherited);
    }
    ARRAY_FOR_EACH (mapping, parent->mappings) {
        file_hold(mapping->file);
        *ARRAY_ADD(child->mappings) = *mapping;
    }
}

static bool has_ended(const struct tasks *tasks, const struct process *process)
{
    struct thread *main =
        tasks_find(tasks, task_id(process->origin.pid_namespace, process->origin.pid));
    return !main || main->process != process || !main->watched;
}

void tasks_release_ended(struct tasks *tasks, uint64_t now)
{
    size_t kept = 0;
    ARRAY_FOR_EACH (process, tasks->open_tables) {
        if (now > (*process)->last_active + RELEASE_DELAY_NS && has_ended(tasks, *process))
            release_files(*process);
        else
            tasks->open_tables.items[kept++] = *process;
    }
    tasks->open_tables.count = kept;
}

void tasks_free(struct tasks *tasks)
{
    ARRAY_FOR_EACH (thread, tasks->watched)
        if ((*thread)->schedstat)
            close((*thread)->schedstat);
    table_free(&tasks->threads, free);
    table_free(&tasks->images, NULL);
    ARRAY_FOR_EACH (process, tasks->processes) {
        release_files(*process);
        free((*process)->directory);
        free(*process);
    }
    free(tasks->processes.items);
    free(tasks->watched.items);
    free(tasks->open_tables.items);
}
