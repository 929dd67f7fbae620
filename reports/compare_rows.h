/* The table that a comparison's text and page share: a row for each figure, a column for each
 * group. */
#pragma once

#include "compare/compare.h"

struct compare_row {
    const char *label;
    const char *colour; /* a share's id, or NULL */
    bool starts_section;
    char **cells;
};

typedef ARRAY(struct compare_row) compare_rows;

compare_rows compare_rows_make(const struct comparison *comparison);
void compare_rows_free(compare_rows *rows, size_t columns);
