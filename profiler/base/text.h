/* Paths, names and arguments are bytes. These make them safe to show. Free the results. */
#pragma once

#include <stdbool.h>

/* Writes bytes that are not UTF-8 as \xNN. */
char *text_valid(const char *bytes);

/* The same, and control characters too. */
char *text_printable(const char *bytes);

/* One word for a shell. */
char *text_shell_word(const char *bytes);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
