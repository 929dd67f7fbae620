/* The events that are calls on a file: a single call, a ring's request, or a sum of brief calls. */
#pragma once

#include "store/event.h"

static inline bool event_is_on_file(const struct event *event)
{
    return event->kind == EVENT_CALL || event->kind == EVENT_REQUEST || event->kind == EVENT_SUM;
}

/* How many calls such an event stands for. */
static inline int64_t event_calls(const struct event *event)
{
    return event->kind == EVENT_SUM && event->sum.count > 0 ? event->sum.count : 1;
}

static inline int64_t event_time_in_calls(const struct event *event)
{
    return event->kind == EVENT_SUM ? event->sum.time_in_calls : event->end - event->start;
}

/* One of a sum's calls, as if they were alike and evenly spread. */
static inline struct event event_call_of_sum(const struct event *sum, int64_t index)
{
    int64_t count = event_calls(sum), share = sum->sum.bytes / count, rest = sum->sum.bytes % count;
    int64_t start = sum->start + (sum->end - sum->start) / count * index;
    int64_t before = share * index + (index < rest ? index : rest);
    bool has_offset = sum->sum.offset >= 0 && sum->sum.offset <= INT64_MAX - before;
    return (struct event){.kind = EVENT_CALL,
                          .time = sum->time,
                          .start = start,
                          .end = start + sum->sum.time_in_calls / count,
                          .thread = sum->thread,
                          .call = {.operation = sum->sum.operation,
                                   .file = sum->sum.file,
                                   .bytes = share + (index < rest),
                                   .offset = has_offset ? sum->sum.offset + before : -1}};
}

enum {
    SUM_BLOCK_BYTES = 16384
};

/* Sums begin at chance offsets. To tell when the same bytes are read again, one that is not
 * scattered is taken for reads of the blocks that begin within it. */
#define FOR_EACH_BLOCK_OF_SUM(at, event)                                                           \
    for (int64_t at = event_first_block(event);                                                    \
         at >= 0 && at - (event)->sum.offset < (event)->sum.bytes &&                               \
         at - (event)->sum.offset < INT64_C(1) << 28;                                              \
         at += SUM_BLOCK_BYTES)

static inline int64_t event_first_block(const struct event *sum)
{
    bool is_located = sum->sum.offset >= 0 && sum->sum.offset < INT64_MAX / 2;
    return is_located ? (sum->sum.offset + SUM_BLOCK_BYTES - 1) / SUM_BLOCK_BYTES * SUM_BLOCK_BYTES
                      : -1;
}
