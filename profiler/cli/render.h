/* What the subcommands that show a stored run share. */
#pragma once

#include "analyze/analyze.h"
#include "cli/options.h"
#include "cli/outputs.h"

/* Exits on wrong usage. */
struct window_request parse_window(const struct command *command, const char *text);

/* `output` is NULL for stdout. Returns the exit status. */
int render_run(const char *path, const struct analysis_request *request, const char *output,
               bool force, report_writer *write, const struct report_options *style);
