#include "live/fold.h"

#include "analyze/analyze.h"
#include "analyze/totals.h"
#include "store/prologue.h"

struct fold {
    struct part_writer *writer;
    struct prologue prologue;
    enum step_source steps;
};

static void write_event(void *context, const struct event *event)
{
    part_add(((struct fold *)context)->writer, SOURCE_HOST, event);
}

static void write_file_totals(void *context, const struct file_totals *totals)
{
    write_event(context, &(struct event){EVENT_FILE_TOTAL,
                                         .file_total = {totals->reads, totals->bytes_read,
                                                        totals->bytes_written, totals->device_bytes,
                                                        totals->stall_ns},
                                         .text = totals->path});
}

/* The summary has taken in the earlier totals that are of its own kind of steps. */
static void remember(void *context, const struct event *event)
{
    struct fold *fold = context;
    if (event->kind == EVENT_TOTAL && event->total.step_source != fold->steps)
        write_event(fold, event);
    prologue_add(&fold->prologue, event);
}

static bool write_start(struct run *run, struct run_file *files, const struct summary *summary,
                        int number, struct error *error)
{
    struct fold fold = {part_start_writer_new(run_path(run)), .steps = summary->phases.step_source};
    struct stream stream = run_stream(run, 0);
    bool done =
        stream_read(&stream, remember, &fold, error) &&
        prologue_read(&fold.prologue, run_last_time(run), NULL, write_event, &fold, error) &&
        run_file_read_totals(files, write_file_totals, &fold, error);
    totals_write(summary, write_event, &fold);
    prologue_free(&fold.prologue);
    if (done)
        return part_start_commit(fold.writer, number, error);
    part_writer_close(fold.writer, &(struct error){0});
    return false;
}

bool fold_segments(const char *folder, int number, struct error *error)
{
    struct run *run = run_open(folder, error);
    if (!run)
        return false;
    run_ignore_segments_from(run, number);
    char *draft = part_draft_path(folder);
    struct run_file *files = run_file_create(draft, NULL, error);
    struct summary summary = {0};
    struct analysis_request request = {{WINDOW_STEADY}, 0, run_file_add_totals, files};
    bool done = files && analyze(run, &request, &summary, error) &&
                write_start(run, files, &summary, number, error);
    summary_free(&summary);
    if (files)
        run_file_discard(files);
    free(draft);
    run_close(run);
    return done;
}
