#include "report.h"

#include "base/text.h"
#include "base/units.h"
#include "wording.h"

#include <string.h>
#include <sys/param.h>
#include <wchar.h>

enum {
    LINE_WIDTH = 79,
    NAME_WIDTH = 38,
    BAR_WIDTH = 38,
    BRIEF_LINES = 22, /* a screen, less the two that name the files */
};

/* How much of a summary is shown. */
struct detail {
    size_t shares, findings, places;
    bool steps, outlook;
};

static const struct detail full_detail = {MAX_SHARES, SIZE_MAX, SIZE_MAX, true, true};

/* The first of these that fits is taken. */
static const struct detail brief_details[] = {
    {5, 2, 3, true, true},  {4, 2, 0, true, true},   {4, 1, 1, true, true},
    {3, 1, 0, false, true}, {3, 1, 0, false, false},
};

/* Of printable text. */
static int width_of(const char *text, size_t size)
{
    int width = 0;
    for (size_t at = 0, step = 0; at < size; at += step) {
        wchar_t letter = 0;
        step = mbrtowc(&letter, text + at, size - at, &(mbstate_t){0});
        width += wcwidth(letter);
    }
    return width;
}

/* Later lines are indented as far as `lead` reaches. */
static void put_paragraph(FILE *out, const char *lead, const char *raw)
{
    char *text = text_printable(raw);
    int indent = fprintf(out, "%s", lead), column = indent;
    for (const char *word = text; *word;) {
        size_t size = strcspn(word, " ");
        int width = width_of(word, size);
        if (column > indent && column + 1 + width > LINE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        else if (word != text)
            column += fprintf(out, " ");
        fwrite(word, 1, size, out);
        column += width;
        word += size + (word[size] == ' ');
    }
    fputc('\n', out);
    free(text);
}

static void put_and_free(FILE *out, const char *lead, char *raw)
{
    put_paragraph(out, lead, raw);
    free(raw);
}

/* A path's end says most, so a long one loses its start. */
static void put_name_column(FILE *out, const char *raw)
{
    char *text = text_printable(raw);
    const char *shown = text;
    int width = width_of(text, strlen(text));
    const char *dots = width > NAME_WIDTH ? "..." : "";
    for (width += (int)strlen(dots); width > NAME_WIDTH;) {
        size_t step = mbrlen(shown, MB_LEN_MAX, &(mbstate_t){0});
        width -= width_of(shown, step);
        shown += step;
    }
    fprintf(out, "  %s%s%*s", dots, shown, NAME_WIDTH - width, "");
    free(text);
}

static void put_shares(FILE *out, const struct device_time *time, size_t limit)
{
    struct share shares[MAX_SHARES];
    size_t count = device_shares(time, shares);
    for (size_t index = 0; index < MIN(count, limit); index++) {
        double percent = percent_of(shares[index].time, time->span);
        fprintf(out, "  %-28s %4.0f%%", shares[index].label, percent);
        for (int mark = 0; mark < (int)(percent / 100 * BAR_WIDTH + 0.5); mark++)
            fputs(mark ? "#" : "  #", out);
        fputc('\n', out);
    }
}

static void put_devices(FILE *out, const struct summary *summary, bool brief, size_t shares)
{
    char *window = window_phrase(summary);
    if (brief && summary->devices.count > 1) {
        put_and_free(out, "", text_format("All GPUs over %s", window));
        put_shares(out, &summary->total, shares);
    } else {
        ARRAY_FOR_EACH (device, summary->devices) {
            char *title = device_title(device);
            put_and_free(out, "", text_format("%s over %s", title, window));
            put_shares(out, &device->time, shares);
            free(title);
        }
    }
    free(window);
}

static void put_storage_row(FILE *out, const char *name, int64_t reads, int64_t bytes,
                            int64_t stall)
{
    put_name_column(out, name);
    fprintf(out, " %10s %8s %8s", units_count(reads).text, units_bytes(bytes).text,
            units_time(stall).text);
}

static void put_places(FILE *out, const struct summary *summary, size_t top, bool brief)
{
    fprintf(out, "\n%-*s %10s %8s %8s %9s\n", NAME_WIDTH + 2, "Slowest places", "reads", "bytes",
            "blocked", "median");
    for (size_t index = 0; index < MIN(summary->places.count, top); index++) {
        const struct place_summary *place = &summary->places.items[index];
        char *name = text_format("%s (%s)", place->path, place->storage);
        /* Mapped files have no reads, only bytes that came from the disk. */
        put_storage_row(out, name, place->reads,
                        place->reads ? place->bytes_read : MAX(place->device_bytes, 0),
                        place->stall);
        free(name);
        int64_t median = median_read_time(place);
        fprintf(out, " %9s\n", median == NOT_MEASURED ? "-" : units_time(median).text);
        if (place->access.pattern && !brief)
            put_and_free(out, "    ", files_phrase(place));
        char *latency = request_latency_phrase(place);
        if (latency)
            put_and_free(out, "    ", latency);
    }
}

static void put_files(FILE *out, const struct summary *summary)
{
    fprintf(out, "\n%-*s %10s %8s %8s\n", NAME_WIDTH + 2, "Slowest files", "reads", "bytes",
            "blocked");
    ARRAY_FOR_EACH (file, summary->files) {
        put_storage_row(out, file->path, file->reads, file->bytes_read, file->stall);
        fputc('\n', out);
    }
}

static void put_findings(FILE *out, const struct summary *summary, size_t limit)
{
    fputs("\nWhat to do\n", out);
    for (size_t index = 0; index < MIN(summary->findings.count, limit); index++) {
        const struct finding *finding = &summary->findings.items[index];
        put_and_free(out, "- ", text_format("%s %s", finding->text, finding->cure));
        /* Unbroken, so that it can be pasted. */
        char *command = text_printable(finding->command ? finding->command : "");
        if (*command)
            fprintf(out, "    %s\n", command);
        free(command);
    }
}

static void put_phases(FILE *out, const struct summary *summary, struct detail detail)
{
    char *sentences[PHASE_TOPICS];
    phase_sentences(summary, sentences);
    for (int topic = 0; topic < PHASE_TOPICS; topic++) {
        bool is_shown =
            topic == TOPIC_STEPS ? detail.steps : topic != TOPIC_OUTLOOK || detail.outlook;
        if (sentences[topic] && is_shown)
            put_paragraph(out, "", sentences[topic]);
        free(sentences[topic]);
    }
}

static void put_gains(FILE *out, const struct summary *summary)
{
    char *list = NULL;
    for (int change = 0; change < CHANGES; change++) {
        const struct what_if *what_if = &summary->what_if[change];
        if (!change_is_news(summary, change))
            continue;
        char *name = change_phrase(summary, change);
        char *longer = text_format("%s%s%s %.1fx (%.1f-%.1f).", list ? list : "", list ? " " : "",
                                   name, what_if->speedup, what_if->low, what_if->high);
        free(name);
        free(list);
        list = longer;
    }
    if (list)
        put_and_free(out, "Gain:   ", list);
}

static void put_what_if(FILE *out, const struct summary *summary, bool all)
{
    bool has_heading = false;
    for (int change = 0; change < CHANGES; change++) {
        const struct what_if *what_if = &summary->what_if[change];
        if (all ? !what_if->applies : !change_is_news(summary, change))
            continue;
        if (!has_heading)
            fprintf(out, "\n%-35s %8s  %-16s %s\n", "What it would gain", "speed-up", "range",
                    "next limit");
        has_heading = true;
        char *name = change_phrase(summary, change);
        char *range = text_format("%.2f to %.2f", what_if->low, what_if->high);
        fprintf(out, "  %-33s %7.2fx  %-16s %s\n", name, what_if->speedup, range,
                limit_phrase(what_if->limit));
        free(name);
        free(range);
    }
}

static void put_verdict(FILE *out, const struct summary *summary, bool colour)
{
    fputs(colour ? "\033[1m" : "", out);
    put_paragraph(out, "", summary->verdict.answer);
    fputs(colour ? "\033[0m" : "", out);
    put_paragraph(out, "", summary->verdict.detail);
}

static void put_recording(FILE *out, const struct summary *summary)
{
    const struct run_facts *run = &summary->run;
    ARRAY_FOR_EACH (mount, summary->mounts)
        put_and_free(out, "Mount: ", mount_phrase(mount));
    ARRAY_FOR_EACH (card, summary->cards)
        put_and_free(out, "NVML: ", card_phrase(card));
    put_paragraph(out, "Command: ", run->command);
    if (run->label)
        put_paragraph(out, "Label: ", run->label);
    char *ending = ending_phrase(run);
    put_and_free(out, "Recorded: ",
                 text_format("%s on %s, %s events; %s", units_time(run->ended - run->began).text,
                             run->host, units_count(summary->coverage.events).text, ending));
    free(ending);
}

static void put_report(FILE *out, const struct summary *summary,
                       const struct report_options *options, struct detail detail)
{
    put_verdict(out, summary, options->colour);
    if (summary->total.span > 0) {
        fputc('\n', out);
        put_devices(out, summary, options->brief, detail.shares);
        put_phases(out, summary, detail);
    }
    if (summary->places.count > 0 && MIN(options->top, detail.places) > 0)
        put_places(out, summary, MIN(options->top, detail.places), options->brief);
    if (summary->files.count > 0 && !options->brief)
        put_files(out, summary);
    if (summary->findings.count > 0)
        put_findings(out, summary, detail.findings);
    if (!options->brief)
        put_what_if(out, summary, false);
    fputc('\n', out);
    ARRAY_FOR_EACH (warning, summary->coverage.warnings)
        put_paragraph(out, "Note: ", *warning);
    (options->brief ? put_gains : put_recording)(out, summary);
}

static bool fits(const struct summary *summary, const struct report_options *options,
                 struct detail detail)
{
    char *text = NULL;
    size_t size = 0, lines = 0;
    FILE *trial = checked(open_memstream(&text, &size));
    put_report(trial, summary, options, detail);
    fclose(trial);
    for (size_t at = 0; at < size; at++)
        lines += text[at] == '\n';
    free(text);
    return lines <= BRIEF_LINES;
}

void report_text(FILE *out, const struct summary *summary, const struct report_options *options)
{
    size_t level = 0;
    while (options->brief && level + 1 < COUNT(brief_details) &&
           !fits(summary, options, brief_details[level]))
        level++;
    put_report(out, summary, options, options->brief ? brief_details[level] : full_detail);
}

void prediction_text(FILE *out, const struct summary *summary, const struct report_options *options)
{
    put_verdict(out, summary, options->colour);
    put_what_if(out, summary, true);
    fputc('\n', out);
    if (!summary->what_if[CHANGE_NO_INPUT_WAIT].applies)
        put_paragraph(out, "",
                      "No gain can be predicted without a known input pipeline; 'iopf report' says "
                      "what is missing.");
    put_phases(out, summary, (struct detail){.outlook = true});
}
