#include "analyze/ledger.h"

#include <math.h>
#include <sys/param.h>

static int64_t interval_length(const struct ledger *ledger)
{
    return range_length(ledger->window) / LEDGER_INTERVALS + 1;
}

static void charge_debt(struct blame *blame, const struct entry *entry)
{
    double owed = 0;
    for (int cause = 0; cause < CAUSES; cause++) {
        if (!causes[cause].is_input && cause != CAUSE_UNKNOWN) {
            owed += entry->owed_share * blame->causes[cause];
            blame->causes[cause] *= 1 - entry->owed_share;
        }
    }
    blame->parts[PART_RUNNABLE] *= 1 - entry->owed_share;
    blame->parts[PART_REPORTING] *= 1 - entry->owed_share;
    blame_add_like(blame, entry->debt, owed);
}

void ledger_book(struct ledger *ledger, struct range range, const struct entry *entry)
{
    int64_t length = interval_length(ledger);
    int64_t end = MIN(range.end, ledger->window.end);
    for (struct range part = {MAX(range.start, ledger->window.start)}; part.start < end;
         part.start = part.end) {
        int64_t interval = (part.start - ledger->window.start) / length;
        part.end = MIN(end, ledger->window.start + (interval + 1) * length);
        struct blame blame = {0};
        bool lost = ranges_hold_start(&ledger->survey->losses, &part);
        if (entry->thread && !lost)
            host_explain(entry->host, entry->thread, part, &blame);
        else
            blame_add(&blame, lost ? CAUSE_UNKNOWN : entry->cause, 0, (double)range_length(part));
        if (entry->owed_share > 0)
            charge_debt(&blame, entry);
        blame.parts[PART_AFTER_SYNC] = entry->follows_sync ? blame.causes[CAUSE_HOST_CPU] : 0;
        for (int index = 0; index < CAUSES; index++)
            ledger->idle[interval][index] += blame.causes[index];
        ledger->runnable[interval] += blame.parts[PART_RUNNABLE];
        blame_add_scaled(&ledger->total, &blame, 1);
        for (int index = 0; index < BLAMED_PLACES; index++)
            ledger->idle_by_place[blame.places[index].place] += blame.places[index].time;
        if (ledger->tap.take)
            ledger->tap.take(ledger->tap.context,
                             &(struct booking){ledger->device, part, entry->thread, &blame});
    }
}

void ledger_close(struct ledger *ledger, double starved_share, struct device_summary *device)
{
    struct device_time *time = &device->time;
    *time = (struct device_time){range_length(ledger->window), ledger->busy,
                                 .copy_only = ledger->copy_only,
                                 .collective_only = ledger->collective_only};
    int64_t booked = 0;
    for (int64_t index = 0, start = ledger->window.start; start < ledger->window.end; index++) {
        struct interval *interval = ARRAY_ADD(device->intervals);
        interval->start = start;
        interval->end = start = MIN(start + interval_length(ledger), ledger->window.end);
        ledger->idle[index][CAUSE_CPU_STARVED] += starved_share * ledger->runnable[index];
        ledger->idle[index][CAUSE_HOST_CPU] -= starved_share * ledger->runnable[index];
        for (int cause = 0; cause < CAUSES; cause++) {
            if (cause == CAUSE_HOST_CPU && !device->is_gpu)
                continue;
            interval->idle_causes[cause] = (int64_t)floor(MAX(ledger->idle[index][cause], 0));
            time->idle_causes[cause] += interval->idle_causes[cause];
            booked += interval->idle_causes[cause];
        }
    }
    if (!device->is_gpu)
        time->busy = MAX(time->span - booked, 0);
    time->idle = time->span - time->busy;
    /* Rounding down has left a few nanoseconds over. */
    enum cause ranking[CAUSES];
    rank_causes(time, ranking);
    time->idle_causes[booked ? ranking[0] : CAUSE_UNKNOWN] += time->idle - booked;
}
