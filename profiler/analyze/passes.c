#include "analyze/passes.h"

#include "base/units.h"

#include <math.h>

/* Some libraries read a file twice to open it once. */
#define SAME_VISIT_NS (50 * MILLISECOND)

enum {
    MAX_PASSES = 1 << 12,
    MIN_VISITS = 4,
    /* With fewer visits than this share of the first pass, it is a few files that are read often.
     */
    MIN_PERCENT_OF_FIRST = 10,
};

void passes_add_read(struct passes *passes, uint64_t file_hash, int64_t offset, int64_t time)
{
    struct distinct_item *range = distinct_find(&passes->ranges, file_hash, offset);
    if (!range || range->visits >= MAX_PASSES ||
        (range->visits && time - range->last_visit < SAME_VISIT_NS))
        return;
    struct pass *pass = ARRAY_AT(passes->by_number, range->visits);
    range->visits++;
    range->last_visit = time;
    double weight = distinct_weight(&passes->ranges), step = (double)time - pass->mean;
    pass->visits += weight;
    pass->mean += weight / pass->visits * step;
    pass->squares += weight * step * ((double)time - pass->mean);
}

/* Visits are taken to be spread evenly over a pass, which a few strays hardly change. */
static double half_length(const struct pass *pass)
{
    return sqrt(3 * pass->squares / pass->visits);
}

void passes_find(const struct passes *passes, time_array *starts)
{
    const struct pass *first = passes->by_number.items;
    for (size_t index = 1; index < passes->by_number.count; index++) {
        const struct pass *earlier = &first[index - 1], *later = &first[index];
        double end = earlier->mean + half_length(earlier), start = later->mean - half_length(later);
        if (later->visits < MIN_VISITS ||
            100 * later->visits < MIN_PERCENT_OF_FIRST * first->visits ||
            end - start > half_length(earlier) / 2)
            return;
        *ARRAY_ADD(*starts) = (int64_t)start;
    }
}

void passes_free(struct passes *passes)
{
    distinct_free(&passes->ranges);
    free(passes->by_number.items);
}
