/* Calls on an open descriptor: reads, writes, and the bookkeeping around them. */
#pragma once

#include "io/call.h"

#include <sys/types.h>

enum {
    AT_POSITION = -1
};

void read_end(const struct call *call, ssize_t result, off_t offset);

struct call write_begin(int number);
void write_end(const struct call *call, ssize_t result, off_t offset);

/* Records any other call, if it was on a file. */
void file_call_end(const struct call *call, enum record_operation operation, size_t bytes);

/* The same, only if it was long: these calls are many, and mostly do no I/O. */
void quiet_call_end(const struct call *call, enum record_operation operation);

struct call close_begin(int number);
