/* The data set against the memory that can cache it, and so whether the verdict will last. */
#include "analyze/evidence.h"

#include "base/units.h"

#include <sys/param.h>

enum {
    /* With less of its time blocked than this, a place is read from the page cache. */
    COLD_PERCENT = 5
};

struct reading {
    int64_t size, distinct_bytes, bytes, direct_bytes, stall;
};

static struct reading sum_places(const struct summary *summary)
{
    struct reading sum = {0};
    ARRAY_FOR_EACH (place, summary->places) {
        if (place->access.bytes_written > place->bytes_read || place->is_network)
            continue;
        add_amount(&sum.size, place->access.size);
        add_amount(&sum.distinct_bytes, place->access.distinct_bytes);
        add_amount(&sum.bytes, place->bytes_read);
        add_amount(&sum.direct_bytes, place->access.direct_bytes);
        add_amount(&sum.stall, place->stall);
    }
    return sum;
}

/* Part of an epoch shows part of the files. The loader may say how many batches the rest has. */
static void estimate_size(struct summary *summary, const struct evidence *evidence,
                          struct reading reading)
{
    struct data_set_summary *data = &summary->data_set;
    int64_t batches = evidence->beats->epoch_batches, steps = summary->phases.steps;
    data->bytes = reading.size;
    data->is_whole = summary->phases.epochs > 1;
    if (data->is_whole || batches == 0 || evidence->beats->step_source != STEPS_FROM_BATCHES ||
        steps <= 0)
        return;
    double estimate = (double)reading.distinct_bytes * (double)batches / (double)steps;
    if (evidence->beats->steps.count < batches)
        data->bytes = MAX(data->bytes, (int64_t)MIN(estimate, (double)AMOUNT_LIMIT));
    data->is_whole = true;
}

static char *foresee_cold(struct data_set_summary *data, const struct summary *summary)
{
    struct quantity size = units_bytes(data->bytes), room = units_bytes(data->cache_room);
    data->lasts = ANSWER_YES;
    if (data->bypasses_cache)
        return text_copy("The reads bypass the page cache, so later epochs will be as slow.");
    if (summary->phases.epochs > 1)
        return text_copy("Later epochs read from storage again, so this will last.");
    if (data->exceeds_memory)
        return text_format("The data set, %s%s, does not fit in the %s of memory that can cache "
                           "it, so later epochs will be as slow.",
                           data->is_whole ? "" : "at least ", size.text, room.text);
    data->lasts =
        data->is_whole && data->cache_room != NOT_MEASURED ? ANSWER_NO : ANSWER_CANNOT_TELL;
    if (data->lasts == ANSWER_NO)
        return text_format("This may not last: the data set, %s, fits in the %s of memory that "
                           "can cache it. Record a second epoch.",
                           size.text, room.text);
    return data->cache_room == NOT_MEASURED
               ? NULL
               : text_format("No second epoch was seen. This will last if the data set, at least "
                             "%s, exceeds the %s of memory that can cache it.",
                             size.text, room.text);
}

static char *foresee_cached(struct data_set_summary *data, const struct summary *summary)
{
    data->lasts = data->exceeds_memory ? ANSWER_NO
                  : data->is_whole     ? ANSWER_YES
                                       : ANSWER_CANNOT_TELL;
    if (data->exceeds_memory)
        return text_format("This will not last: these reads came from the page cache, but the data "
                           "set, %s, does not fit in its %s.",
                           units_bytes(data->bytes).text, units_bytes(data->cache_room).text);
    return summary->phases.cold_epoch.end
               ? NULL
               : text_copy("The reads came from memory, so this run says nothing about the disk.");
}

void outlook_describe(struct summary *summary, const struct evidence *evidence)
{
    struct data_set_summary *data = &summary->data_set;
    *data = (struct data_set_summary){NOT_MEASURED, evidence->survey->cache_room,
                                      .lasts = ANSWER_CANNOT_TELL};
    struct reading reading = sum_places(summary);
    if (reading.size == 0 || evidence->survey->no_switch_counts)
        return;
    estimate_size(summary, evidence, reading);
    data->bypasses_cache = reading.direct_bytes > reading.bytes / 2;
    data->exceeds_memory =
        !data->bypasses_cache && data->cache_room != NOT_MEASURED && data->bytes > data->cache_room;
    int64_t stall_percent = (int64_t)percent_of(reading.stall, window_span(summary));
    int64_t blocked = 0, device_bytes = 0;
    ARRAY_FOR_EACH (place, summary->places) {
        add_amount(&blocked, place->access.blocked_read_bytes);
        add_amount(&device_bytes, MAX(place->device_bytes, 0));
    }
    data->is_cached = stall_percent < COLD_PERCENT &&
                      percent_of(MAX(blocked, device_bytes), reading.bytes) < COLD_PERCENT &&
                      reading.bytes > 0;
    double storage =
        cause_percent(summary, CAUSE_STORAGE_READ) + cause_percent(summary, CAUSE_STORAGE_METADATA);
    if (data->is_cached)
        data->outlook = foresee_cached(data, summary);
    else if (storage >= SIGNIFICANT_PERCENT)
        data->outlook = foresee_cold(data, summary);
}
