/* An error on its way to the command, which alone prints. */
#pragma once

#include <stdbool.h>

struct error {
    char text[8192]; /* one line: the cause, then the cure */
};

/* Returns false, so that callers can write `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
