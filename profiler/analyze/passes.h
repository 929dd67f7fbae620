/* Finds epochs where nothing marks them: the job reads everything once before it reads anything
 * again. Random draws with replacement have no such passes. */
#pragma once

#include "analyze/distinct.h"
#include "base/memory.h"

typedef ARRAY(int64_t) time_array;

/* The times of all n-th visits. */
struct pass {
    double visits, mean, squares;
};

struct passes {
    struct distinct ranges;
    ARRAY(struct pass) by_number;
};

void passes_add_read(struct passes *passes, uint64_t file_hash, int64_t offset, int64_t time);

/* Adds the times at which the second and later passes begin. */
void passes_find(const struct passes *passes, time_array *starts);
void passes_free(struct passes *passes);
