#include "model/histogram.h"

/* Each doubling has 16 buckets. */
enum {
    STEP_BITS = 4,
    STEPS = 1 << STEP_BITS
};

static size_t bucket_of(int64_t value)
{
    if (value < STEPS)
        return (size_t)value;
    int shift = 63 - __builtin_clzll((uint64_t)value) - STEP_BITS;
    return (size_t)shift * STEPS + (size_t)(value >> shift);
}

static int64_t middle_of(size_t bucket)
{
    if (bucket < STEPS)
        return (int64_t)bucket;
    size_t shift = bucket / STEPS - 1;
    return (int64_t)((2 * (bucket % STEPS + STEPS) + 1) << shift) / 2;
}

void histogram_add(struct histogram *histogram, int64_t value, int64_t count)
{
    size_t bucket = bucket_of(value);
    *ARRAY_AT(histogram->buckets, bucket) += count;
    histogram->count += count;
    histogram->sum += (double)value * (double)count;
}

static int64_t percentile(const struct histogram *histogram, int percent)
{
    size_t bucket = 0;
    for (int64_t seen = histogram->buckets.items[0]; seen * 100 < histogram->count * percent;)
        seen += histogram->buckets.items[++bucket];
    return middle_of(bucket);
}

void histogram_merge(struct histogram *sum, const struct histogram *more)
{
    sum->count += more->count;
    sum->sum += more->sum;
    for (size_t index = 0; index < more->buckets.count; index++)
        *ARRAY_AT(sum->buckets, index) += more->buckets.items[index];
}

struct latency histogram_latency(const struct histogram *histogram)
{
    if (histogram->count == 0)
        return (struct latency){
            .count = 0, .mean = NOT_MEASURED, .median = NOT_MEASURED, .p99 = NOT_MEASURED};
    return (struct latency){.count = histogram->count,
                            .mean = (int64_t)(histogram->sum / (double)histogram->count),
                            .median = percentile(histogram, 50),
                            .p99 = percentile(histogram, 99)};
}

void histogram_free(struct histogram *histogram)
{
    free(histogram->buckets.items);
}
