#include "io/ticks.h"

#include "runtime/clock.h"
#include "runtime/spool.h"

/* In time, since counters step at anything from 25 MHz to 4 GHz. */
enum {
    TRUSTED_NS = 200000,
    /* A reading that took longer was interrupted, and cannot pair the two clocks. */
    LONGEST_READING_NS = 400,
};

_Thread_local struct tick_clock tick_clock;

uint64_t ticks_set_clock(void)
{
    uint64_t scale = spool ? atomic_load_explicit(&spool->tick_scale, memory_order_relaxed) : 0;
    uint64_t before = scale ? arch_ticks() : 0, now = clock_now(), after = scale ? arch_ticks() : 0;
    if (scale && ticks_scaled(after - before, scale) < LONGEST_READING_NS) {
        tick_clock.offset = now - ticks_scaled(before + (after - before) / 2, scale);
        atomic_signal_fence(memory_order_release);
        tick_clock.set_at = before;
        tick_clock.trusted = ((uint64_t)TRUSTED_NS << 32) / scale;
        tick_clock.scale = scale;
    }
    return now;
}
