/* Finds functions in the loaded objects' own symbol tables.
 *
 * dlsym will not do inside a wrapper: it allocates, locks and resets dlerror, on glibc before 2.36
 * it returns the oldest version of a symbol, and it misses libraries opened with RTLD_LOCAL. */
#pragma once

#include <stddef.h>

struct symbol {
    void *address; /* NULL if it was not found */
    size_t size;
    const char *library;
};

/* The first definition in an object that was loaded after this probe. */
struct symbol symbol_find_next(const char *name);

/* The first definition in any object. */
struct symbol symbol_find(const char *name);
