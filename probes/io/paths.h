/* Calls that name a path: opens, stats, listings and renames. */
#pragma once

#include "io/call.h"

void open_end(const struct call *call, int directory, const char *path, int flags, int result);
void fopen_end(const struct call *call, const char *path, const char *mode, const FILE *result);
void path_call_end(const struct call *call, enum record_operation operation, int directory,
                   const char *path, long result);

static inline void stat_end(const struct call *call, int directory, const char *path, long result)
{
    path_call_end(call, RECORD_OP_STAT, directory, path, result);
}
