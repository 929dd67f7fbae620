#include "model/chart.h"

#include <sys/param.h>

struct lane *chart_add_lane(struct chart *chart, enum lane_kind kind, struct lane_name name)
{
    struct lane *lane = ARRAY_ADD(chart->lanes);
    *lane = (struct lane){.kind = kind,
                          .name = name,
                          .device = SIZE_MAX,
                          .buckets = checked(calloc(CHART_BUCKETS, sizeof *lane->buckets))};
    return lane;
}

void chart_fill(const struct chart *chart, struct lane *lane, struct range range, int state,
                double time)
{
    if (time <= 0)
        return;
    int64_t length = chart_bucket_length(chart), end = MIN(range.end, chart->window.end);
    double density = time / (double)range_length(range);
    for (int64_t at = MAX(range.start, chart->window.start), next = 0; at < end; at = next) {
        int64_t bucket = (at - chart->window.start) / length;
        next = MIN(end, chart->window.start + (bucket + 1) * length);
        lane->buckets[bucket][state] += (float)(density * (double)(next - at));
    }
}

void gap_free_paths(struct gap_summary *gap)
{
    for (int index = 0; index < GAP_FILES; index++)
        free(gap->files[index].path);
}

void chart_add_coarse_lane(struct chart *chart, struct lane_name name,
                           const struct device_summary *device)
{
    struct lane *lane = chart_add_lane(chart, LANE_COARSE, name);
    lane->is_coarse = true;
    ARRAY_FOR_EACH (interval, device->intervals)
        for (int cause = 0; cause < CAUSES; cause++)
            chart_fill(chart, lane,
                       (struct range){interval->start - chart->shift, interval->end - chart->shift},
                       cause, (double)interval->idle_causes[cause]);
}

void chart_free(struct chart *chart)
{
    ARRAY_FOR_EACH (gap, chart->longest)
        gap_free_paths(gap);
    ARRAY_FOR_EACH (lane, chart->lanes) {

        free((void *)lane->buckets);
        free(lane->spans.items);
    }
    ARRAY_FOR_EACH (card, chart->cards)
        free(card->points.items);
    void *owned[] = {chart->lanes.items, chart->cards.items, chart->steps.points.items,
                     chart->longest.items, chart};
    for (size_t index = 0; index < COUNT(owned); index++)
        free(owned[index]);
}
