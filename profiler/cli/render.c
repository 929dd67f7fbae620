#include "cli/render.h"

#include <string.h>

struct window_request parse_window(const struct command *command, const char *text)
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
        usage_error(command,
                    "--window takes steady, all, last or rising seconds such as 10:60, not '%s'",
                    text);
    return (struct window_request){WINDOW_RANGE, range};
}

int render_run(const char *path, const struct analysis_request *request, const char *output,
               bool force, report_writer *write, const struct report_options *style)
{
    struct error error;
    struct summary summary;
    struct run *run = run_open(path, &error);
    bool done = run && analyze(run, request, &summary, &error);
    if (done) {
        done = outputs_write_report(output, force, write, &summary, style, &error);
        summary_free(&summary);
    }
    if (run)
        run_close(run);
    if (!done)
        say("%s", error.text);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
