/* Times are nanoseconds throughout. This is how quantities are written for people. */
#pragma once

#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Returned by value, so that several can go in one printf. */
struct quantity {
    char text[32];
};

struct quantity units_time(int64_t nanoseconds);
struct quantity units_bytes(int64_t bytes);
struct quantity units_count(int64_t count);

/* Three digits or more. */
struct quantity units_figure(double figure);

/* 0 when `whole` is. */
double percent_of(int64_t part, int64_t whole);
