/* iopf predict */
#include "cli/render.h"

#include <string.h>

enum {
    FORMAT,
    WINDOW,
    OPTIONS
};

static const struct option_spec options[OPTIONS + 1] = {
    [FORMAT] = {"format", 0, "FORMAT", "text (the default) or json"},
    [WINDOW] = {"window", 0, "WINDOW", "steady (the default), all, last, or FROM:TO seconds"},
};

static int predict_main(int count, char **arguments)
{
    const char *values[OPTIONS] = {[FORMAT] = "text", [WINDOW] = "steady"};
    int first = options_parse(&predict_command, count, arguments, values);
    if (count - first != 1)
        usage_error(&predict_command, "give one run file");
    bool as_json = strcmp(values[FORMAT], "json") == 0;
    if (!as_json && strcmp(values[FORMAT], "text") != 0)
        usage_error(&predict_command, "--format takes text or json, not '%s'", values[FORMAT]);
    return render_run(arguments[first],
                      &(struct analysis_request){parse_window(&predict_command, values[WINDOW])},
                      NULL, false, as_json ? prediction_json : prediction_text,
                      &(struct report_options){.colour = wants_colour(stdout)});
}

const struct command predict_command = {
    "predict",
    "RUN [OPTION]...",
    "Say what faster storage, or more workers, cores or memory would gain",
    "  iopf predict iopf-1.sqlite\n"
    "  iopf predict iopf-1.sqlite --format json\n",
    options,
    .usage_status = EXIT_USAGE,
    .main = predict_main,
};
