/* Takes the origin of a record, and gives its thread and process, with what that has open. Writes
 * an event for each new one. */
#pragma once

#include "collect/spool/files.h"
#include "shared/record.h"

#include <sched.h>

struct open_file {
    struct file *file;
    uint32_t tag;
    bool direct;
    bool has_position; /* not after a dup or a fork, since others may move it then */
    int64_t position;
    int64_t connection; /* numbers a TCP socket */
};

struct mapping {
    uint64_t address;
    uint64_t size;
    struct file *file;
};

/* When a thread or process was last looked at from outside, and what was seen. */
struct sampling {
    uint64_t time;
    uint64_t period; /* 0: look at the next chance */
    uint64_t cpu;
    uint64_t run_queue;
};

/* One program image: an exec starts a new one. */
struct process {
    uint32_t image;
    int64_t id;
    struct record_origin origin;
    char *directory;
    ARRAY(struct open_file) descriptors;
    ARRAY(struct mapping) mappings;
    uint64_t announced_at;
    bool is_python;
    int64_t file_requests; /* in flight on its rings */
    struct sampling sampling;
    uint64_t shortest_period; /* the kernel adds up all its threads for each sample */
    uint64_t last_active;
    cpu_set_t cores;   /* that it may use, as last seen */
    uint64_t last_ran; /* when its CPU time was last seen to have grown */
};

struct thread {
    uint64_t task;
    int64_t id;
    struct process *process;
    bool announced;
    bool watched; /* it is in `tasks.watched` */
    struct usage_record usage;
    int64_t last_file;           /* that it made a call on */
    struct python_record python; /* with a thread of 0 unless its process has an interpreter */
    struct sampling sampling;
    int schedstat;             /* a descriptor that is kept while the thread is busy, or 0 */
    struct event ring_request; /* one of the file requests that it last submitted or saw complete */
    long ring_requests_at_once;
};

struct tasks {
    const struct sink *sink;
    struct table threads;                /* by task; the latest with that id */
    struct table images;                 /* by image */
    ARRAY(struct process *) processes;   /* all, by id - 1 */
    ARRAY(struct thread *) watched;      /* threads not known to have ended */
    ARRAY(struct process *) open_tables; /* processes whose descriptors are still kept */
    struct thread *latest;               /* the writer of the latest record */
    int64_t last_thread_id;
};

/* The thread that wrote a record, made if it is new. NULL if the run has too many. */
struct thread *tasks_thread_of(struct tasks *tasks, const struct record_origin *origin);
struct thread *tasks_find(const struct tasks *tasks, uint64_t task);

void tasks_announce_process(struct tasks *tasks, struct process *process, uint32_t parent_pid,
                            const char *name, uint64_t time);
void tasks_announce_thread(struct tasks *tasks, struct thread *thread, const char *name,
                           uint64_t time);
void tasks_fork(struct tasks *tasks, const struct process *parent, uint32_t child_image,
                uint64_t time);

/* Lets go of the files of processes that ended or called exec a while before `now`. */
void tasks_release_ended(struct tasks *tasks, uint64_t now);
void tasks_free(struct tasks *tasks);

/* A file of NULL if the descriptor is not known by that tag. */
struct open_file process_descriptor(const struct process *process, struct descriptor_ref ref);
void process_set_descriptor(struct process *process, int number, struct open_file open_file);

/* A `position` of -1 is not known. */
void process_seek(struct process *process, struct descriptor_ref ref, int64_t position);
