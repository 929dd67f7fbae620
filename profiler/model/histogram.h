/* Latencies in bounded memory. Percentiles are good to about 3%. */
#pragma once

#include "model/summary.h"

struct histogram {
    int64_t count;
    double sum;
    ARRAY(int64_t) buckets;
};

void histogram_add(struct histogram *histogram, int64_t value, int64_t count);
void histogram_merge(struct histogram *sum, const struct histogram *more);
struct latency histogram_latency(const struct histogram *histogram);
void histogram_free(struct histogram *histogram);
