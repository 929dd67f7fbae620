/* A long run's default reports are kept in its file, so that showing one again takes no time. They
 * serve only the build that made them, since another may judge better. */
#pragma once

#include "cli/render.h"

void stored_reports_add(struct run_file *file, const struct summary *summary);

/* NULL if the run has none of that style. Free the result. */
char *stored_reports_find(struct run *run, enum format format, bool colour);
