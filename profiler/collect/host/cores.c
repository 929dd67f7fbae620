#include "collect/host/cores.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

/* The columns of a core's line in /proc/stat. Those after them repeat some of that time. */
enum column {
    COLUMN_USER,
    COLUMN_NICE,
    COLUMN_SYSTEM,
    COLUMN_IDLE,
    COLUMN_IO_WAIT,
    COLUMN_INTERRUPTS,
    COLUMN_SOFT_INTERRUPTS,
    COLUMN_STOLEN,
    COLUMNS,
};

/* A nice program gives way to the job, and the user can do nothing about a hypervisor. */
static bool is_free(enum column column)
{
    return column == COLUMN_NICE || column == COLUMN_IDLE || column == COLUMN_IO_WAIT ||
           column == COLUMN_STOLEN;
}

static struct core_ticks parse_ticks(char *numbers)
{
    struct core_ticks ticks = {0};
    for (int column = 0; column < COLUMNS; column++) {
        uint64_t count = strtoull(numbers, &numbers, 10);
        ticks.all += count;
        ticks.idle += is_free(column) ? count : 0;
    }
    return ticks;
}

void core_meter_sample(struct core_meter *meter, const struct sink *sink)
{
    uint64_t now = monotonic_now();
    struct event event = sink_event(sink, EVENT_CORES, meter->sampled_at, now);
    FILE *file = fopen("/proc/stat", "re");
    for (char line[256]; file && fgets(line, sizeof line, file) && text_starts_with(line, "cpu");) {
        char *rest = line + sizeof "cpu" - 1;
        size_t core = isdigit((unsigned char)*rest) ? strtoul(rest, &rest, 10) : CPU_SETSIZE;
        if (core >= CPU_SETSIZE)
            continue;
        struct core_ticks ticks = parse_ticks(rest), *last = ARRAY_AT(meter->last, core);
        int64_t all = sink_growth(last->all, ticks.all), idle = sink_growth(last->idle, ticks.idle);
        if (CPU_ISSET(core, &meter->watched) && all > 0) {
            event.cores.count++;
            event.cores.busy += (event.end - event.start) / all * MAX(all - idle, 0);
        }
        *last = ticks;
    }
    if (file)
        fclose(file);
    bool is_known = meter->sampled_at && event.cores.count > 0 &&
                    event.cores.count == CPU_COUNT(&meter->watched);
    if (is_known)
        part_add(sink->writer, SOURCE_SAMPLER, &event);
    int64_t length = event.end - event.start;
    meter->are_full = is_known && event.cores.count * length - event.cores.busy < length / 2;
    meter->full_time += meter->are_full ? length : 0;
    meter->sampled_at = now;
}

void core_meter_free(struct core_meter *meter)
{
    free(meter->last.items);
}
