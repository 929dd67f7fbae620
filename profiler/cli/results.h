/* From a RUN.part folder to the run file, its page, and the summary on stderr. */
#pragma once

#include "cli/outputs.h"

/* The folder goes only once the run file is whole. A disk with no room for that still leaves the
 * user a summary. Says what failed, if it returns false. */
bool results_write(const struct run_outputs *outputs, bool force);

/* The same from other runs. The folder only holds the draft. */
bool results_write_merged(const struct run_outputs *outputs, bool force, char *const paths[],
                          size_t count);
