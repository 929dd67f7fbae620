#include "live.h"

#include "base/text.h"
#include "base/units.h"
#include "json_parts.h"
#include "terminal.h"
#include "words/phrases.h"
#include "words/warnings.h"

#include <sys/param.h>

enum {
    SHARES = 4,
    WORKERS = 8,
    NARROWEST = 20,
    WIDE_TABLE = 46,
};

static double percent_resting(const struct worker_summary *worker)
{
    return 100 * MAX(1 - worker->cpu - worker->storage - worker->elsewhere - worker->runnable, 0);
}

static void put_workers(FILE *out, const struct summary *summary)
{
    bool is_wide = line_width >= WIDE_TABLE;
    fprintf(out, "\n%-8s %4s %5s%s\n", "Worker", "CPU", "disk",
            is_wide ? "  no core   other  resting" : "");
    for (size_t index = 0; index < MIN(summary->workers.count, WORKERS); index++) {
        const struct worker_summary *worker = &summary->workers.items[index];
        fprintf(out, "%-8lld %3.0f%% %4.0f%%", (long long)worker->identity.tid, 100 * worker->cpu,
                100 * worker->storage);
        if (is_wide)
            fprintf(out, " %7.0f%% %6.0f%% %7.0f%%", 100 * worker->runnable,
                    100 * worker->elsewhere, percent_resting(worker));
        fputc('\n', out);
    }
    if (summary->workers.count > WORKERS)
        fprintf(out, "and %zu more\n", summary->workers.count - WORKERS);
}

static void put_devices(FILE *out, const struct frame *frame)
{
    const struct summary *summary = &frame->summary;
    if (!frame->is_coarse && summary->devices.count > 2) {
        put_paragraph(out, "", summary->ranks.count > 1 ? "All ranks" : "All GPUs");
        put_shares(out, &summary->total, SHARES, &summary->verdict);
    }
    for (size_t index = 0;
         !frame->is_coarse && summary->devices.count <= 2 && index < summary->devices.count;
         index++) {
        put_and_free(out, "", device_title(&summary->devices.items[index]));
        struct device_time bare = device_bare_time(&summary->devices.items[index]);
        put_shares(out, &bare, SHARES, &summary->verdict);
    }
    ARRAY_FOR_EACH (card, summary->cards)
        put_and_free(out, "", card_phrase(card));
}

void frame_screen(FILE *out, const struct frame *frame, int columns, bool colour)
{
    const struct summary *summary = &frame->summary;
    line_width = MAX(columns, NARROWEST) - 1;
    put_and_free(
        out, "",
        text_format("iopf top: %.0f s to %.0f s; %s", (double)summary->window.start / SECOND,
                    (double)summary->window.end / SECOND, frame->is_last ? "ended" : "q quits"));
    put_verdict(out, summary, colour);
    fputc('\n', out);
    put_devices(out, frame);
    put_and_free(out, "",
                 text_format("Reading %s/s in %s calls a second",
                             units_bytes((int64_t)frame->bytes_per_second).text,
                             units_count((int64_t)frame->reads_per_second).text));
    if (summary->workers.count > 0)
        put_workers(out, summary);
    fputc('\n', out);
    text_list sentences = warning_sentences(summary);
    ARRAY_FOR_EACH (warning, sentences)
        put_paragraph(out, "", *warning);
    text_list_free(&sentences);
    line_width = LINE_WIDTH;
}

void frame_line(FILE *out, const struct frame *frame)
{
    static const char *const answers[] = {
        [ANSWER_NO] = "no", [ANSWER_YES] = "yes", [ANSWER_CANNOT_TELL] = "unknown"};
    const struct summary *summary = &frame->summary;
    fprintf(
        out, "%6.0f s  idle %3.0f%%  input-bound %s%s (%s)  %s/s  %zu worker%s",
        (double)summary->window.end / SECOND, percent_of(summary->total.idle, summary->total.span),
        answers[summary->verdict.input_bound],
        frame->is_coarse && summary->verdict.input_bound != ANSWER_CANNOT_TELL ? ", probably" : "",
        summary->verdict.bound, units_bytes((int64_t)frame->bytes_per_second).text,
        summary->workers.count, summary->workers.count == 1 ? "" : "s");
    ARRAY_FOR_EACH (card, summary->cards) {
        char *phrase = card_phrase(card), *safe = text_for_terminal(phrase);
        fprintf(out, "  %s", safe);
        free(phrase);
        free(safe);
    }
    fputc('\n', out);
}

void frame_json(FILE *out, const struct frame *frame)
{
    const struct summary *summary = &frame->summary;
    json_object *root = new_document();
    add_number(root, "start_ns", summary->window.start);
    add_number(root, "end_ns", summary->window.end);
    add(root, "coarse", json_object_new_boolean(frame->is_coarse));
    add_verdict(root, summary);
    add_devices(root, summary);
    add_ratio(root, "read_bytes_per_second", frame->bytes_per_second);
    add_ratio(root, "reads_per_second", frame->reads_per_second);
    add_workers(root, summary);
    add_cards(root, summary);
    add_warnings(root, summary);
    put_line(out, root);
}
