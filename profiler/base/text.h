/* Paths, names and arguments are bytes. These make them safe to show. Free the results. */
#pragma once

#include <stdbool.h>

/* Writes bytes that are not UTF-8 as \xNN. */
char *text_valid(const char *bytes);

/* The same, and control characters too. */
char *text_printable(const char *bytes);

/* The same, and all but ASCII unless the terminal takes UTF-8. */
char *text_for_terminal(const char *bytes);
extern bool terminal_takes_utf8;

/* One word for a shell. */
char *text_shell_word(const char *bytes);

/* The list ends with NULL. */
bool text_is_among(const char *text, const char *const list[]);
#define ONE_OF(text, ...) text_is_among(text, (const char *const[]){__VA_ARGS__, NULL})

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
