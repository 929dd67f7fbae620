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
    summing.open = task_write_sum(&sum);
    return summing.open != NULL;
}

void sums_close_now(void)
{
    if (summing.is_busy)
        return;
    sums_set_busy(true);
    struct sum_record *sum = summing.open;
    if (sum) {
        summing.calls += sum->count;
        task_has_reached(sum->head.time);
        atomic_store_explicit(&sum->head.kind, RECORD_SUM, memory_order_release);
    }
    summing.open = NULL;
    summing.operation = RECORD_OP_NONE;
    sums_set_busy(false);
}

bool sums_add_seek(struct descriptor_ref descriptor)
{
    if (summing.is_busy)
        return false;
    sums_set_busy(true);
    bool is_within = summing.open && sums_continue(descriptor);
    if (is_within)
        summing.open->is_scattered = true;
    sums_set_busy(false);
    return is_within;
}
