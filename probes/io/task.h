/* The calling thread and its process: announcing them, following fork, and recording for them. */
#pragma once

#include "runtime/spool.h"

#include <stdbool.h>

/* Records for the calling thread. Use the macro with any record struct. */
bool task_write(struct record *record, size_t size, const char *text);
#define TASK_WRITE(record, text) task_write(&(record)->head, sizeof *(record), text)

/* The same for the commonest record, whose size is then a constant. */
void task_write_file_call(struct file_record *record);

/* Returns its place in the spool, or NULL. */
struct sum_record *task_write_sum(struct sum_record *record, uint64_t *lease);

/* The thread's next record must come after that time. */
void task_has_reached(uint64_t time);

/* What every call looks at. */
extern _Thread_local __attribute__((tls_model("initial-exec"))) struct task_counts {
    uint64_t usage_due;
    uint64_t bytes_seen;
} task_counts;

void task_record_usage(uint64_t now);

/* The same, after a call that does nothing more once it is woken. */
void task_record_usage_after_wait(uint64_t now);

/* Records the thread's counters, unless that was done in the last millisecond.
 * Returns whether it did. */
static inline bool task_refresh_usage(uint64_t now)
{
    if (now < task_counts.usage_due)
        return false;
    task_record_usage(now);
    return true;
}

/* Counts bytes that the kernel counts too, so that the two can be compared. */
static inline void task_saw_bytes(long bytes)
{
    task_counts.bytes_seen += bytes > 0 ? (uint64_t)bytes : 0;
}

/* The thread is about to end, or to become another program. */
void task_end(void);

void task_record_hidden_io(enum record_hidden_io way);

uint64_t task_self(void);
bool task_has_tid(long tid);
uint64_t task_of_pid(long pid);
uint32_t task_image(void);

/* False in a vfork child, which runs on its parent's memory with descriptors of its own. */
bool task_owns_memory(void);

/* Makes sure that the collector can resolve a relative path. */
void task_record_directory(uint64_t now);
void task_directory_changed(void);
