/* A thread that does little else than brief reads or writes of one file has them summed, since a
 * record for each would cost it dearly and could outrun the collector. A call that is long enough
 * to have blocked is never summed, so no stall is lost. */
#pragma once

#include "shared/record.h"

#include <stdbool.h>
#include <sys/types.h>

extern _Thread_local __attribute__((tls_model("initial-exec"))) struct summing {
    struct sum_record *open; /* in the spool, or NULL */
    uint64_t lease;          /* on its chunk */
    int64_t next_offset;
    struct descriptor_ref descriptor; /* with the next, of the latest call that may be followed */
    uint32_t operation;
    uint32_t calls;  /* since the counters were last read */
    int64_t surplus; /* calls beyond a rate that is recorded in full */
    bool is_busy;    /* a signal handler must leave all this alone */
} summing;

/* Notes a call that got a record of its own. */
static inline void sums_follow(const struct file_record *record)
{
    if (summing.is_busy)
        return;
    summing.descriptor = record->descriptor;
    summing.operation = record->operation;
    summing.calls++;
}

/* Decides, from the CPU time since it was last called, whether calls come fast enough to be summed.
 */
void sums_weigh(uint64_t cpu_ns);

bool sums_open(uint64_t start, uint64_t end, off_t offset);
void sums_close_now(void);

/* Must precede the thread's next record, and anything that may put it to sleep. */
static inline void sums_close(void)
{
    if (summing.open)
        sums_close_now();
}

static inline bool sums_continue(struct descriptor_ref descriptor)
{
    return summing.descriptor.tag == descriptor.tag &&
           summing.descriptor.number == descriptor.number;
}

static inline void sums_set_busy(bool is_busy)
{
    atomic_signal_fence(memory_order_seq_cst);
    summing.is_busy = is_busy;
    atomic_signal_fence(memory_order_seq_cst);
}

enum {
    SUMMED_FROM_SURPLUS = 4096
};

/* Returns false if the call needs a record of its own. */
HOT bool sums_add(struct descriptor_ref descriptor, enum record_operation operation, uint64_t start,
                  uint64_t end, ssize_t bytes, off_t offset)
{
    if (summing.surplus < SUMMED_FROM_SURPLUS || summing.is_busy || end - start >= LONG_CALL_NS ||
        bytes <= 0)
        return false;
    sums_set_busy(true);
    bool is_added = summing.operation == operation && sums_continue(descriptor) &&
                    (summing.open || sums_open(start, end, offset));
    if (is_added) {
        struct sum_record *sum = summing.open;
        sum->head.time = end;
        sum->count++;
        sum->bytes += (uint64_t)bytes;
        sum->time_in_calls += end - start;
        sum->is_scattered |= offset != summing.next_offset;
        sum->position += offset < 0 ? bytes : 0;
        summing.next_offset = offset < 0 ? offset : offset + bytes;
    }
    sums_set_busy(false);
    return is_added;
}

/* Returns true if the seek lies within a sum, and so needs no record. */
bool sums_add_seek(struct descriptor_ref descriptor, off_t position);
