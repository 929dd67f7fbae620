/* iopf report */
#include "analyze/analyze.h"
#include "cli/options.h"
#include "cli/outputs.h"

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

static struct window_request parse_window(const char *text)
{
    static const char *const names[] = {
        [WINDOW_STEADY] = "steady", [WINDOW_ALL] = "all", [WINDOW_LAST] = "last"};
    for (size_t kind = 0; kind < COUNT(names); kind++)
        if (strcmp(text, names[kind]) == 0)
            return (struct window_request){kind};
    struct range range = {0};
    const char *rest = parse_time(text, &range.start);
    rest = rest && *rest == ':' ? parse_time(rest + 1, &range.end) : NULL;
    if (!rest || *rest || range.end <= range.start)
        usage_error(&report_command,
                    "--window takes steady, all, last or rising seconds such as 10:60, not '%s'",
                    text);
    return (struct window_request){WINDOW_RANGE, range};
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
    struct analysis_request request = {parse_window(values[WINDOW]), parse_top(values[TOP])};
    struct report_options style = {request.top_files,
                                   .colour = !values[OUTPUT] && wants_colour(stdout)};
    if (values[OUTPUT] && is_same_file(values[OUTPUT], arguments[first]))
        usage_error(&report_command, "-o names the run file itself");

    struct error error;
    struct summary summary;
    struct run *run = run_open(arguments[first], &error);
    bool done = run && analyze(run, &request, &summary, &error);
    if (done) {
        done = outputs_write_report(values[OUTPUT], values[FORCE], write, &summary, &style, &error);
        summary_free(&summary);
    }
    if (run)
        run_close(run);
    if (!done)
        say("%s", error.text);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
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
