/* Calls that name a path: opens and stats. */
#pragma once

#include "io/call.h"

void open_end(const struct call *call, int directory, const char *path, int flags, int result);
void fopen_end(const struct call *call, const char *path, const char *mode, const FILE *result);
void stat_end(const struct call *call, int directory, const char *path, int result);
