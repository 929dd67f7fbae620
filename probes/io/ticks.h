/* The shim's clock: CLOCK_MONOTONIC, carried forward by the processor's counter, which costs half
 * as much to read. Each thread sets it right again several times a millisecond. */
#pragma once

#include "shared/arch.h"

#include <stdint.h>

/* A signal handler may set these between two reads, but each value is good by itself. */
extern _Thread_local __attribute__((tls_model("initial-exec"))) struct tick_clock {
    uint64_t scale; /* the spool's, or 0 while the counter is not used */
    uint64_t set_at;
    uint64_t trusted; /* for so many ticks */
    uint64_t offset;
} tick_clock;

uint64_t ticks_set_clock(void);

static inline uint64_t ticks_scaled(uint64_t ticks, uint64_t scale)
{
    return (uint64_t)((unsigned __int128)ticks * scale >> 32);
}

HOT uint64_t ticks_now(void)
{
    uint64_t scale = tick_clock.scale, ticks = scale ? arch_ticks() : 0;
    return scale && ticks - tick_clock.set_at < tick_clock.trusted
               ? ticks_scaled(ticks, scale) + tick_clock.offset
               : ticks_set_clock();
}
