/* Starting programs. One that never announces itself afterwards is named in the report. */
#pragma once

#include "io/call.h"

#include <stdarg.h>
#include <sys/types.h>

/* Both also run in a vfork child. */
struct call exec_begin(const char *path, char *const variables[]);
void exec_failed(const struct call *call);

void spawn_end(const struct call *call, pid_t pid, const char *path, char *const variables[]);

/* Leaves `rest` as it is. */
size_t exec_count_words(const char *first, va_list rest);
