/* iopf report */
#include "cli/render.h"

#include <string.h>
#include <sys/stat.h>

enum {
    MAX_TOP = 100000
};
enum {
    FORMAT,
    OUTPUT,
    WINDOW,
    TOP,
    FORCE,
    OPTIONS
};

static const struct option_spec options[OPTIONS + 1] = {
    [FORMAT] = {"format", 0, "FORMAT", "text (the default), html or json"},
    [OUTPUT] = {"output", 'o', "FILE", "Write there instead of to standard output"},
    [WINDOW] = {"window", 0, "WINDOW", "steady (the default), all, last, or FROM:TO seconds"},
    [TOP] = {"top", 0, "N", "List this many places and files (default 10)"},
    [FORCE] = {"force", 0, NULL, "Overwrite FILE"},
};

static report_writer *parse_format(const char *text)
{
    if (strcmp(text, "text") == 0)
        return report_text;
    if (strcmp(text, "html") == 0)
        return report_html;
    if (strcmp(text, "json") == 0)
        return report_json;
    usage_error(&report_command, "--format takes text, html or json, not '%s'", text);
}

static size_t parse_top(const char *text)
{
    char *rest = NULL;
    long top = strtol(text, &rest, 10);
    if (rest == text || *rest || top < 0 || top > MAX_TOP)
        usage_error(&report_command, "--top takes a number from 0 to %d, not '%s'", MAX_TOP, text);
    return (size_t)top;
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static int report_main(int count, char **arguments)
{
    const char *values[OPTIONS] = {[FORMAT] = "text", [WINDOW] = "steady", [TOP] = "10"};
    int first = options_parse(&report_command, count, arguments, values);
    if (count - first != 1)
        usage_error(&report_command, "give one run file");
    report_writer *write = parse_format(values[FORMAT]);
    struct analysis_request request = {parse_window(&report_command, values[WINDOW]),
                                       parse_top(values[TOP])};
    struct report_options style = {request.top_files,
                                   .colour = !values[OUTPUT] && wants_colour(stdout)};
    if (values[OUTPUT] && is_same_file(values[OUTPUT], arguments[first]))
        usage_error(&report_command, "-o names the run file itself");

    return render_run(arguments[first], &request, values[OUTPUT], values[FORCE], write, &style);
}

const struct command report_command = {
    "report",
    "RUN [OPTION]...",
    "Show a recorded run, also one that is in progress or was killed",
    "  iopf report iopf-1.sqlite\n"
    "  iopf report iopf-1.sqlite --window 60:120 --top 20\n"
    "  iopf report iopf-1.sqlite --format json -o run.json\n",
    options,
    .usage_status = EXIT_USAGE,
    .main = report_main,
};
