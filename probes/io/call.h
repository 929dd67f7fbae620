/* The timing that every family of calls shares. */
#pragma once

#include "io/descriptors.h"
#include "io/sums.h"
#include "io/task.h"
#include "io/ticks.h"

#include <stdio.h>

struct call {
    uint64_t start; /* 0: this call is not recorded */
    struct descriptor descriptor;
    long buffered; /* a stream's unread bytes on entry */
};

#define UNTIMED ((struct call){0})

/* Fresh counters on entry keep an earlier block from being charged to this call. */
HOT uint64_t call_start_time(void)
{
    uint64_t now = ticks_now();
    return task_refresh_usage(now) ? ticks_now() : now;
}

static inline struct call call_begin(void)
{
    if (!spool_is_recording())
        return UNTIMED;
    sums_close();
    return (struct call){call_start_time()};
}

HOT struct call call_begin_on(int number)
{
    if (!spool_is_recording() || number < 0)
        return UNTIMED;
    struct descriptor descriptor = descriptor_get(number);
    if (descriptor.kind != DESCRIPTOR_FILE)
        sums_close();
    return (struct call){call_start_time(), descriptor};
}

static inline bool call_is_long(const struct call *call, uint64_t end)
{
    return end - call->start >= LONG_CALL_NS;
}

/* Follows the call's own record. The counters tell a call that blocked from one that was busy. */
static inline void call_finish(const struct call *call, uint64_t end)
{
    if (call_is_long(call, end))
        task_record_usage(end);
}
