/* The files that a script is played on: the job's own if the folder holds them, or scratch files.
 */
#pragma once

#include "analyze/script.h"
#include "base/progress.h"

#include <signal.h>

struct stage {
    ARRAY(struct staged_file {
        char *path; /* NULL if the script does not use it */
        int64_t size;
    })
    files;
    size_t script_files;
    char *scratch_folder; /* NULL for the job's own files */
    int64_t bytes;        /* that the script reaches, or of the scratch files */
    bool is_where_the_job_read;
};

struct stage_request {
    const char *folder;
    int64_t longest_ns; /* for making scratch files */
    progress_handler *progress;
    const volatile sig_atomic_t *interrupted;
};

/* Clear the stage whether or not this succeeds. */
bool stage_set(struct stage *stage, const struct script *script,
               const struct stage_request *request, struct error *error);

/* Removes the scratch files. */
void stage_clear(struct stage *stage);

/* Each pass over the script gets other scratch files, while there are any. */
static inline size_t stage_index(const struct stage *stage, uint32_t file, size_t pass)
{
    return stage->scratch_folder ? (pass * stage->script_files + file) % stage->files.count : file;
}
