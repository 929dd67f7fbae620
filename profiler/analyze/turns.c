#include "analyze/turns.h"

#include "base/units.h"

/* The other GPU's turn includes the pauses between its kernels. */
#define PAUSE_NS (50 * MICROSECOND)

void turns_add_work(struct turns *turns, struct range time)
{
    ranges_add(&turns->work, time, PAUSE_NS);
}

void turns_add_sync(struct turns *turns, struct range time)
{
    ranges_add(&turns->syncs, time, 0);
}

bool turns_explain_start(const struct turns *turns, struct range *idle, bool is_queued)
{
    return ranges_hold_start(&turns->work, idle) &&
           (is_queued || ranges_hold_start(&turns->syncs, idle));
}

void turns_forget_before(struct turns *turns, int64_t time)
{
    ranges_forget_before(&turns->work, time);
    ranges_forget_before(&turns->syncs, time);
}

void turns_free(struct turns *turns)
{
    free(turns->work.items);
    free(turns->syncs.items);
}
