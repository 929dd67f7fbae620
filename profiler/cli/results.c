#include "cli/results.h"

#include "analyze/analyze.h"
#include "base/text.h"
#include "cli/options.h"
#include "store/part.h"

enum {
    SUMMARY_PLACES = 3,
    PAGE_ROWS = 10
};

static void store_file_totals(void *file, const struct file_totals *totals)
{
    run_file_add_totals(file, totals);
}

static bool write_page_and_summary(const struct summary *summary, const struct run_outputs *outputs,
                                   bool force, struct error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = checked(open_memstream(&text, &size));
    fputc('\n', out);
    report_text(out, summary, &(struct report_options){SUMMARY_PLACES, true, wants_colour(stderr)});
    fclose(out);
    /* In one piece, since the job or other ranks may be writing too. */
    fputs(text, stderr);
    free(text);
    return outputs_write_report(outputs->html_path, force, report_html, summary,
                                &(struct report_options){PAGE_ROWS}, error);
}

static void print_next_steps(const struct run_outputs *outputs, bool has_page)
{
    char *word = text_shell_word(outputs->run_path);
    char *run = text_printable(word), *page = text_printable(outputs->html_path);
    if (has_page)
        fprintf(stderr, "Report: %s\n", page);
    fprintf(stderr, "More:   iopf report %s%s\n", run[0] == '-' ? "./" : "", run);
    free(word);
    free(run);
    free(page);
}

bool results_write(const struct run_outputs *outputs, bool force)
{
    struct error error, file_error;
    struct run *run = run_open(outputs->part_folder, &error);
    if (!run) {
        say("%s", error.text);
        return false;
    }
    char *temporary = part_draft_path(outputs->part_folder);
    struct run_file *file = run_file_create(temporary, run, &file_error);
    free(temporary);
    struct analysis_request request = {
        {WINDOW_STEADY}, PAGE_ROWS, file ? store_file_totals : NULL, file};
    struct summary summary;
    bool analyzed = analyze(run, &request, &summary, &error);
    run_close(run);
    if (!analyzed) {
        if (file)
            run_file_discard(file);
        say("%s", error.text);
        return false;
    }
    if (file)
        report_tables(file, &summary);
    bool stored = file && run_file_commit(file, outputs->run_path, force, &file_error);
    if (stored)
        part_remove(outputs->part_folder);
    bool has_page = write_page_and_summary(&summary, outputs, force, &error);
    summary_free(&summary);
    if (!has_page)
        say("%s", error.text);
    if (stored)
        print_next_steps(outputs, has_page);
    else
        say("%s; the run is kept in %s, which 'iopf report' reads", file_error.text,
            outputs->part_folder);
    return stored && has_page;
}
