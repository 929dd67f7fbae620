/* Calls on an open descriptor: reads, writes, and the bookkeeping around them. */
#pragma once

#include "io/call.h"

#include <sys/types.h>

enum {
    AT_POSITION = -1
};

void receive_record(const struct call *call, uint64_t end, ssize_t result, off_t offset);

/* For reads whose bytes the kernel leaves out of rchar. */
HOT void receive_end(const struct call *call, ssize_t result, off_t offset)
{
    if (!call->start)
        return;
    uint64_t end = ticks_now();
    if (!sums_add(call->descriptor.ref, RECORD_OP_READ, call->start, end, result, offset))
        receive_record(call, end, result, offset);
}

HOT void read_end(const struct call *call, ssize_t result, off_t offset)
{
    if (call->start)
        task_saw_bytes(result);
    receive_end(call, result, offset);
}

struct call write_begin(int number);
void write_end(const struct call *call, ssize_t result, off_t offset);

/* Records any other call, if it was on a file or a TCP socket. */
void file_call_end(const struct call *call, enum record_operation operation, size_t bytes);

/* The same, only if it was long: these calls are many, and mostly do no I/O. */
void quiet_call_end(const struct call *call, enum record_operation operation);

/* For sendfile and its like, which are a read and a write in one. */
struct call copy_begin(int from, int to);
void copy_end(const struct call *call, int to, ssize_t result, bool kernel_counts_it);

void map_end(const struct call *call, const void *address, size_t size);
struct call unmap_begin(const void *address, size_t size);
struct call close_begin(int number);
void close_end(const struct call *call);

/* Lets the collector give offsets to the reads that follow. `position` may be AT_POSITION. */
void seek_end(int number, off_t position);
