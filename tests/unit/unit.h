/* cmocka, and the seeded random numbers of the property tests. */
#pragma once

// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on

#include <stdlib.h>

#define assert_between(value, low, high) assert_true((value) >= (low) && (value) <= (high))

static inline int64_t random_below(int64_t limit)
{
    static unsigned short state[3] = {20, 26, 1};
    return (int64_t)(((uint64_t)nrand48(state) << 31 | (uint64_t)nrand48(state)) % (uint64_t)limit);
}
