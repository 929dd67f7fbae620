#include "io/ticks.h"

#include "runtime/clock.h"
#include "runtime/spool.h"

/* A reading that took longer was interrupted, and cannot pair the two clocks. */
enum {
    TICKS_OF_A_READING = 1000
};

_Thread_local struct tick_clock tick_clock;

uint64_t ticks_set_clock(void)
{
    uint64_t scale = spool ? atomic_load_explicit(&spool->tick_scale, memory_order_relaxed) : 0;
    uint64_t before = scale ? arch_ticks() : 0, now = clock_now(), after = scale ? arch_ticks() : 0;
    if (scale && after - before < TICKS_OF_A_READING) {
        tick_clock.offset = now - ticks_scaled(before + (after - before) / 2, scale);
        atomic_signal_fence(memory_order_release);
        tick_clock.set_at = before;
        tick_clock.scale = scale;
    }
    return now;
}
