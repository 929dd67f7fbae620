/* iopf import */
#include "cli/progress.h"
#include "cli/render.h"
#include "cli/results.h"
#include "import/trace.h"

enum {
    OUTPUT,
    LABEL,
    FORCE,
    OPTIONS
};

static const struct option_spec options[OPTIONS + 1] = {
    [OUTPUT] = {"output", 'o', "RUN", "The run file (default iopf-%n.sqlite)"},
    [LABEL] = {"label", 0, "NAME", "A name to keep with the run"},
    [FORCE] = {"force", 0, NULL, "Overwrite the run file and its report"},
};

/* A bad name is refused before the long read, and Ctrl-C during that leaves nothing behind. */
static bool check_outputs(const char *pattern, bool force, const char *trace, struct error *error)
{
    struct run_outputs outputs;
    bool is_free = outputs_claim(&outputs, pattern, force, error);
    if (is_free)
        part_remove(outputs.part_folder);
    if (is_free &&
        (is_same_file(outputs.run_path, trace) || is_same_file(outputs.html_path, trace)))
        is_free = error_set(error, "-o would replace the trace itself; give it another name");
    outputs_free(&outputs);
    return is_free;
}

static bool write_folder(struct trace *trace, const char *folder, const char *label,
                         struct error *error)
{
    struct part_writer *writer = part_writer_new(folder);
    if (label)
        part_add(writer, SOURCE_HOST,
                 &(struct event){EVENT_NOTE, .note = {NOTE_LABEL}, .text = label});
    bool written = trace_write(trace, writer, error);
    written &= part_writer_close(writer, error);
    if (!written)
        part_remove(folder);
    return written;
}

static int import_main(int count, char **arguments)
{
    const char *values[OPTIONS] = {[OUTPUT] = "iopf-%n.sqlite"};
    int first = options_parse(&import_command, count, arguments, values);
    if (count - first != 1)
        usage_error(&import_command, "give one trace");
    struct error error;
    struct trace trace = {0};
    struct run_outputs outputs = {0};
    bool done = check_outputs(values[OUTPUT], values[FORCE], arguments[first], &error) &&
                trace_read(&trace, arguments[first], progress_show, &error) &&
                outputs_claim(&outputs, values[OUTPUT], values[FORCE], &error) &&
                write_folder(&trace, outputs.part_folder, values[LABEL], &error);
    progress_clear();
    trace_free(&trace);
    int status = !done                                    ? fail_with(&error)
                 : results_write(&outputs, values[FORCE]) ? EXIT_SUCCESS
                                                          : EXIT_FAILURE;
    outputs_free(&outputs);
    return status;
}

const struct command import_command = {
    "import",
    "TRACE [OPTION]...",
    "Make a run of a trace from the PyTorch profiler, Nsight or rocprofv3",
    "  iopf import trace.json.gz -o run.sqlite\n"
    "  nsys export --type sqlite job.nsys-rep && iopf import job.sqlite\n"
    "  iopf import 1234_results.json    # rocprofv3 --output-format json\n",
    options,
    .usage_status = EXIT_USAGE,
    .main = import_main,
};
