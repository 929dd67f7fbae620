#include "analyze/replay.h"

#include "base/units.h"

#include <string.h>
#include <sys/param.h>

/* A synchronisation that has nothing to wait for returns sooner than this. */
#define IMMEDIATE_NS (20 * MICROSECOND)

double replay_removes(enum removal removal, const struct blame *time)
{
    if (removal == REMOVE_INPUT)
        return blame_input(time);
    return time->parts[PART_AWAITED] +
           (removal == REMOVE_SUPPLIERS_AND_STORAGE ? time->parts[PART_OWN_STORAGE] : 0);
}

void replay_add_sync(struct replay *replay, struct range call)
{
    if (range_overlap(call, replay->window) == 0)
        return;
    ARRAY_EXTEND(replay->syncs, replay->syncs.count + 1);
    size_t index = replay->syncs.count - 1;
    for (; index > replay->next_sync && replay->syncs.items[index - 1].start > call.start; index--)
        replay->syncs.items[index] = replay->syncs.items[index - 1];
    replay->syncs.items[index] = call;
}

/* The debt keeps its mix while the lead shrinks, so that older input fades from it. */
static void add_debt(struct replay *replay, struct blame time)
{
    double held = blame_total(&replay->debt);
    struct blame debt = {0};
    blame_add_scaled(&debt, &replay->debt, held > 0 ? replay->lead[REMOVE_INPUT] / held : 0);
    for (int cause = 0; cause < CAUSES; cause++)
        time.causes[cause] = causes[cause].is_input ? time.causes[cause] : 0;
    time.parts[PART_RUNNABLE] = time.parts[PART_REPORTING] = 0;
    blame_add_scaled(&debt, &time, 1);
    replay->debt = debt;
}

/* Returns the input time that it passed. */
static double advance(struct replay *replay, int64_t until)
{
    struct range range = {replay->reached, MIN(until, replay->window.end)};
    if (range_length(range) <= 0)
        return 0;
    replay->reached = range.end;
    struct blame time = {0};
    host_explain(replay->host, replay->trainer, range, &time);
    blame_add_scaled(&replay->host_time, &time, 1);
    double input = blame_input(&time);
    if (input > 0)
        add_debt(replay, time);
    for (int removal = 0; removal < REMOVALS && input > 0; removal++)
        replay->lead[removal] += replay_removes(removal, &time);
    return input;
}

/* Plays the trainer's time up to `until`. The GPU was busy before `idle_from`. Returns the input
 * time. */
static double play(struct replay *replay, int64_t until, int64_t idle_from)
{
    double input = 0;
    for (; replay->next_sync < replay->syncs.count; replay->next_sync++) {
        struct range sync = replay->syncs.items[replay->next_sync];
        if (sync.start >= until)
            break;
        input += advance(replay, sync.start);
        replay->sync_time += (double)range_overlap(sync, replay->window);
        replay->synced_until = MAX(replay->synced_until, sync.end);
        /* It was for some earlier work, and would have returned at once in the replay too. */
        if (sync.end < idle_from && range_length(sync) < IMMEDIATE_NS)
            continue;
        for (int removal = 0; removal < REMOVALS; removal++)
            replay->lead[removal] =
                MIN(replay->lead[removal],
                    sync.start > idle_from ? (double)(sync.start - idle_from) : 0);
    }
    return input + advance(replay, until);
}

void replay_gap(struct replay *replay, struct range gap, int64_t launched, struct entry *entry)
{
    play(replay, gap.start, gap.start);
    double direct = play(replay, launched, gap.start);
    entry->follows_sync = replay->synced_until >= gap.start;
    replay->gaps_after_syncs += entry->follows_sync;
    double length = (double)range_length(gap);
    double owed = MIN(replay->lead[REMOVE_INPUT], length) - direct;
    if (owed >= 1 && blame_total(&replay->debt) > 0) {
        entry->owed_share = owed / (length - direct);
        entry->debt = &replay->debt;
    }
    for (int removal = 0; removal < REMOVALS; removal++) {
        double vanished = MIN(replay->lead[removal], length);
        replay->lead[removal] -= vanished;
        replay->saved[removal] += vanished;
    }
}

void replay_busy_until(struct replay *replay, int64_t time)
{
    play(replay, time, time);
    replay->syncs.count -= replay->next_sync;
    if (replay->next_sync > 0)
        memmove(replay->syncs.items, replay->syncs.items + replay->next_sync,
                replay->syncs.count * sizeof *replay->syncs.items);
    replay->next_sync = 0;
}

void replay_free(struct replay *replay)
{
    free(replay->syncs.items);
}
