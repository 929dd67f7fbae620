#include "io/sums.h"

#include "io/task.h"

#include <sys/param.h>

/* A thread that spends this much CPU time for each call has them all recorded. */
#define CPU_FOR_A_RECORD_NS 4000

_Thread_local struct summing summing;

void sums_weigh(uint64_t cpu_ns)
{
    int64_t surplus = summing.surplus + summing.calls - (int64_t)(cpu_ns / CPU_FOR_A_RECORD_NS);
    summing.surplus = MIN(MAX(surplus, 0), 2 * (int64_t)SUMMED_FROM_SURPLUS);
    summing.calls = 0;
}

bool sums_open(uint64_t start, uint64_t end, off_t offset)
{
    struct sum_record sum = {{RECORD_OPEN_SUM, .time = end},
                             start,
                             summing.descriptor,
                             offset,
                             .operation = (uint16_t)summing.operation};
    summing.next_offset = offset;
    summing.open = task_write_sum(&sum, &summing.lease);
    return summing.open != NULL;
}

void sums_close_now(void)
{
    if (summing.is_busy)
        return;
    sums_set_busy(true);
    struct sum_record *sum = summing.open;
    /* The child of a raw clone has its parent's sum, whose place may have been used again. */
    if (sum && spool_lease_holds(summing.lease)) {
        summing.calls += sum->count;
        task_has_reached(sum->head.time);
        atomic_store_explicit(&sum->head.kind, RECORD_SUM, memory_order_release);
    }
    summing.open = NULL;
    summing.operation = RECORD_OP_NONE;
    sums_set_busy(false);
}

bool sums_add_seek(struct descriptor_ref descriptor, off_t position)
{
    if (summing.is_busy || position < 0)
        return false;
    sums_set_busy(true);
    bool is_within = summing.open && sums_continue(descriptor);
    if (is_within) {
        summing.open->is_scattered = summing.open->has_sought = true;
        summing.open->position = position;
    }
    sums_set_busy(false);
    return is_within;
}
