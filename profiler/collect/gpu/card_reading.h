/* What a driver says of one GPU at one moment, whoever is using it. */
#pragma once

#include "base/memory.h"

#include <stddef.h>
#include <stdint.h>

/* As the host numbers them. */
typedef ARRAY(uint32_t) card_pid_list;

/* -1 is a figure that the GPU does not give. */
struct card_reading {
    int64_t index;
    int64_t uuid[2]; /* the same bytes as CUPTI's */
    char name[96];
    int64_t busy_percent;
    int64_t memory_used, memory_total;
    int64_t celsius, milliwatts, throttle_bits, clock_percent;
};
