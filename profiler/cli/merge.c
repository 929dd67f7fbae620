/* iopf merge */
#include "cli/render.h"
#include "cli/results.h"
#include "store/part.h"

enum {
    OUTPUT,
    FORCE,
    OPTIONS
};

static const struct option_spec options[OPTIONS + 1] = {
    [OUTPUT] = {"output", 'o', "RUN", "The run file (default iopf-%n.sqlite)"},
    [FORCE] = {"force", 0, NULL, "Overwrite the run file and its report"},
};

/* A pattern that finds the ranks' files finds an earlier merge's too. */
static void check_output(const char *output, char *const paths[], size_t count)
{
    char *folder = part_folder_path(output);
    for (size_t index = 0; index < count; index++) {
        char *its_folder = part_folder_path(paths[index]);
        if (is_same_file(output, paths[index]) || is_same_file(folder, paths[index]) ||
            is_same_file(folder, its_folder))
            usage_error(&merge_command, "-o names %s, which is one of the runs to join",
                        paths[index]);
        free(its_folder);
    }
    free(folder);
}

static int merge_main(int count, char **arguments)
{
    const char *values[OPTIONS] = {[OUTPUT] = "iopf-%n.sqlite"};
    int first = options_parse(&merge_command, count, arguments, values);
    if (first == count)
        usage_error(&merge_command, "give the ranks' run files");
    size_t runs = (size_t)(count - first);
    check_output(values[OUTPUT], arguments + first, runs);
    struct error error;
    struct run_outputs outputs;
    int status = !outputs_claim(&outputs, values[OUTPUT], values[FORCE], &error) ? fail_with(&error)
                 : results_write_merged(&outputs, values[FORCE], arguments + first, runs)
                     ? EXIT_SUCCESS
                     : EXIT_FAILURE;
    outputs_free(&outputs);
    return status;
}

const struct command merge_command = {
    "merge",
    "RUN... [OPTION]...",
    "Join the runs of a job's ranks or nodes, and find the one that holds it up",
    "  mpirun iopf run -o 'rank-%r.sqlite' -- python train.py\n"
    "  iopf merge -o job.sqlite rank-*.sqlite*\n"
    "\nThe last * takes in the RUN.part folders of ranks that were killed.\n",
    options,
    .usage_status = EXIT_USAGE,
    .main = merge_main,
};
