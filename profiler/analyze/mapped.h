/* The data files that each process has mapped, and which of them a page fault can be in. */
#pragma once

#include "analyze/survey.h"

/* The files that a process has mapped from one mount. */
struct mapped_group {
    int64_t mount;
    ARRAY(int64_t) files; /* once for each mapping */
    size_t other_files;   /* entries that differ from the first */
    char *folder;         /* holds them all */
    bool changed;         /* a file was added since the user last cleared this */
};

struct mapped {
    const struct survey *survey;
    struct mapped_process *processes;
};

void mapped_init(struct mapped *mapped, const struct survey *survey);
void mapped_add(struct mapped *mapped, int64_t thread, int64_t mount, int64_t file,
                const char *path);
void mapped_remove(struct mapped *mapped, int64_t thread, int64_t mount, int64_t file);

/* The one group that can have served the thread's faults then; NULL if there is none, or several.
 */
struct mapped_group *mapped_source(const struct mapped *mapped, int64_t thread, struct range time);
void mapped_free(struct mapped *mapped);
