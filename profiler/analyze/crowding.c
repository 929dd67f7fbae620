#include "analyze/crowding.h"

#include <sys/param.h>

/* Past this many calls, a share of them is enough. */
enum {
    ALL_JUDGED_UP_TO = 1 << 14,
    LATER_ONE_IN = 17
};

static void judge(struct crowding *crowding, int64_t number)
{
    if (number < 0 || (number > ALL_JUDGED_UP_TO && number % LATER_ONE_IN != 0))
        return;
    const struct crowded_call *call = &crowding->recent[number % CROWDING_KEPT];
    bool found_others = false, was_overtaken = false;
    for (int64_t index = 0; index < MIN(crowding->count, CROWDING_KEPT); index++) {
        struct range other = crowding->recent[index].time;
        found_others |= other.start < call->time.start && other.end > call->time.start;
        was_overtaken |= other.start >= call->time.start && other.end < call->time.end;
    }
    if (was_overtaken && !found_others)
        return;
    struct overlap_effect *effect = call->is_open ? &crowding->opens : &crowding->reads;
    *(found_others ? &effect->overlapped : &effect->lone) += 1;
    add_amount(found_others ? &effect->overlapped_time : &effect->lone_time,
               range_length(call->time));
}

void crowding_add(struct crowding *crowding, struct range time, bool is_open)
{
    crowding->recent[crowding->count++ % CROWDING_KEPT] = (struct crowded_call){time, is_open};
    judge(crowding, crowding->count - 1 - CROWDING_KEPT / 2);
}

void crowding_finish(struct crowding *crowding)
{
    for (int64_t number = crowding->count - CROWDING_KEPT / 2; number < crowding->count; number++)
        judge(crowding, number);
}
