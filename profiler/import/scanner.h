/* Streams through text that is meant to be JSON. Real traces are not quite: they hold bare quotes,
 * lone backslashes and bare words. So it checks only what it must to find the end of a value. */
#pragma once

#include "base/progress.h"

#include <stdbool.h>
#include <stddef.h>
#include <zlib.h>

enum {
    SCANNER_MAX_DEPTH = 64,
    SCANNER_MAX_VALUE = 16 << 20,
    SCANNER_END = -1,
};

enum scanner_refusal {
    REFUSAL_NONE,
    REFUSAL_TOO_DEEP,
    REFUSAL_TOO_LONG,
};

struct scanner {
    gzFile file;
    double file_size;
    progress_handler *progress;
    unsigned char *next, *end;
    bool is_drained;
    bool saw_bare_quote;
    enum scanner_refusal refusal; /* after which the text seems to end */
    unsigned char buffer[1 << 18];
};

/* The next byte that is no space, or SCANNER_END. */
int scanner_peek(struct scanner *scanner);

/* Takes that byte if it is `wanted`. */
bool scanner_take(struct scanner *scanner, int wanted);

/* Takes any value. A string's or a word's start is kept in `text`, unless `size` is 0. Returns
 * false if there is no whole value. */
bool scanner_value(struct scanner *scanner, char *text, size_t size);

/* The same, where the value may stand in a list. */
bool scanner_element(struct scanner *scanner, char *text, size_t size);

/* Takes an object's opening up to its first value, if its first member has that name. */
bool scanner_take_first_key(struct scanner *scanner, const char *name);

/* Takes a member's name and its colon. */
bool scanner_key(struct scanner *scanner, char *text, size_t size);

/* After damage: moves to where one object of a list follows another. False at the end. */
bool scanner_find_next_object(struct scanner *scanner);
