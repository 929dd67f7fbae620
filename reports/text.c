#include "report.h"

#include "base/text.h"
#include "base/units.h"
#include "findings/findings.h"
#include "terminal.h"
#include "words/code.h"
#include "words/names.h"
#include "words/phrases.h"
#include "words/stages.h"
#include "words/warnings.h"

#include <string.h>
#include <sys/param.h>

enum {
    NAME_WIDTH = 38,
    CODE_WIDTH = 51,
    BRIEF_LINES = 22, /* a screen, less the two that name the files */
};

/* How much of a summary is shown. */
struct brevity {
    size_t shares, findings, places;
    size_t code; /* rows of the table; with none, one line names the worst */
    bool steps, forecast;
};

static const struct brevity in_full = {MAX_SHARES, SIZE_MAX, SIZE_MAX, SIZE_MAX, true, true};

/* The first of these that fits is taken. */
static const struct brevity brevities[] = {
    {5, 2, 3, 3, true, true},   {4, 2, 0, 3, true, true},   {4, 1, 1, 2, true, true},
    {3, 1, 0, 2, false, true},  {3, 1, 0, 1, false, false}, {2, 1, 0, 1, false, false},
    {2, 1, 0, 0, false, false},
};

/* The first screen has only what bears on its answer. */
static bool is_shown(const struct summary *summary, const struct code_entry *entry, bool brief)
{
    if (!brief)
        return true;
    return summary->verdict.input_bound == ANSWER_YES
               ? entry->is_input &&
                     entry->lost >= code_worst(&summary->code, true)->lost / MINOR_PLACE_FACTOR
               : code_percent(summary, entry) >= SIGNIFICANT_PERCENT;
}

static void put_worst_code(FILE *out, const struct summary *summary, const struct code_entry *entry)
{
    char *phrase = code_phrase(entry);
    put_and_free(
        out, "Slowest code: ", text_format("%s (%.0f%%).", phrase, code_percent(summary, entry)));
    free(phrase);
}

static void put_code(FILE *out, const struct summary *summary, size_t limit, bool brief)
{
    size_t shown = 0;
    ARRAY_FOR_EACH (entry, summary->code.entries) {
        if (!is_shown(summary, entry, brief))
            continue;
        if (brief && limit == 0 && shown++ == 0)
            put_worst_code(out, summary, entry);
        if (shown >= limit)
            break;
        if (shown++ == 0)
            fprintf(out, "\n%-*s %19s\n", CODE_WIDTH + 7, "Slowest code", "job's gain if free");
        fprintf(out, "  %3.0f%%  ", code_percent(summary, entry));
        char *phrase = code_phrase(entry);
        put_cell(out, phrase, -CODE_WIDTH - 4);
        fprintf(out, "  %-7s %5.1fx\n", entry->is_input ? "loader" : "trainer", entry->speedup);
        free(phrase);
    }
}

static void put_rank_row(FILE *out, const struct rank_summary *rank)
{
    const struct device_time *time = &rank->time;
    fprintf(out, "  %6lld  ", (long long)rank->rank);
    put_cell(out, rank->host, -20);
    fprintf(out, " %7.0f%% %7.0f%%  %s\n", percent_of(own_loss(time), time->span),
            percent_of(rank_waiting(time), time->span), rank_remark(rank));
}

static void put_ranks(FILE *out, const struct summary *summary)
{
    fprintf(out, "\n  %6s  %-20s %8s %8s\n", "Rank", "Host", "own loss", "waiting");
    const struct rank_summary *rows[LISTED_RANKS];
    for (size_t index = 0, count = ranks_to_list(summary, rows); index < count; index++)
        put_rank_row(out, rows[index]);
    if (summary->ranks.count > LISTED_RANKS)
        put_and_free(out, "", rank_spread_sentence(summary));
}

static void put_devices(FILE *out, const struct summary *summary, bool brief, size_t shares)
{
    char *window = window_phrase(summary);
    bool has_ranks = summary->ranks.count > 1;
    bool are_listed = summary->devices.count <= (brief ? 1 : LISTED_DEVICES);
    if (has_ranks || !are_listed) {
        put_and_free(out, "", text_format("%s over %s", total_title(summary), window));
        put_shares(out, &summary->total, shares, &summary->verdict);
    }
    for (size_t index = 0; are_listed && index < summary->devices.count; index++) {
        const struct device_summary *device = &summary->devices.items[index];
        char *title = device_title(device);
        put_and_free(out, "",
                     has_ranks ? text_copy(title) : text_format("%s over %s", title, window));
        struct device_time bare = device_bare_time(device);
        put_shares(out, &bare, shares, &summary->verdict);
        free(title);
    }
    if (has_ranks && !brief)
        put_ranks(out, summary);
    free(window);
}

static void put_storage_row(FILE *out, const char *name, int64_t reads, int64_t bytes,
                            int64_t stall)
{
    fputs("  ", out);
    put_cell(out, name, -NAME_WIDTH);
    fprintf(out, " %10s %8s %8s", units_count(reads).text, units_bytes(bytes).text,
            units_time(stall).text);
}

static void put_places(FILE *out, const struct summary *summary, size_t top, bool brief)
{
    fprintf(out, "\n%-*s %10s %8s %8s %9s\n", NAME_WIDTH + 2, "Slowest places", "reads", "bytes",
            "blocked", "median");
    for (size_t index = 0; index < MIN(summary->places.count, top); index++) {
        const struct place_summary *place = &summary->places.items[index];
        char *storage = storage_name(place), *name = text_format("%s (%s)", place->path, storage);
        free(storage);
        /* Mapped files have no reads, only bytes that came from the disk. */
        put_storage_row(out, name, place->reads,
                        place->reads ? place->bytes_read : MAX(place->device_bytes, 0),
                        place->stall);
        free(name);
        int64_t median = median_read_time(place);
        fprintf(out, " %9s\n", median == NOT_MEASURED ? "-" : units_time(median).text);
        if (place->access.pattern && !brief)
            put_and_free(out, "    ", files_phrase(place));
        char *latency = request_latency_phrase(summary, place);
        if (latency)
            put_and_free(out, "    ", latency);
    }
}

static void put_files(FILE *out, const struct summary *summary, size_t top)
{
    fprintf(out, "\n%-*s %10s %8s %8s\n", NAME_WIDTH + 2, "Slowest files", "reads", "bytes",
            "blocked");
    for (size_t index = 0; index < MIN(summary->files.count, top); index++) {
        const struct file_summary *file = &summary->files.items[index];
        put_storage_row(out, file->path, file->reads, file->bytes_read, file->stall);
        fputc('\n', out);
    }
}

/* However short the report, it has a cure for each thing that its verdict names. */
static void put_findings(FILE *out, const struct summary *summary, size_t limit, bool brief)
{
    const struct verdict *verdict = &summary->verdict;
    bool is_owed[ADVICE_TOPICS] = {[ADVICE_EVIDENCE] = verdict->input_bound == ANSWER_CANNOT_TELL,
                                   [ADVICE_STORAGE] = verdict_blames_storage(verdict),
                                   [ADVICE_LOADER] = verdict->input_bound == ANSWER_YES &&
                                                     verdict->storage_part != STORAGE_PART_MAIN};
    finding_list findings = findings_of(summary);
    if (findings.count > 0)
        fputs("\nWhat to do\n", out);
    for (size_t index = 0; index < findings.count; index++) {
        const struct finding *finding = &findings.items[index];
        if (index >= limit && !is_owed[finding->topic])
            continue;
        is_owed[finding->topic] = false;
        /* The first screen's last lines have those gains. */
        char *gain = brief && finding->is_a_change ? text_copy("") : finding_gain_sentence(finding);
        bool is_inline = *gain && !finding->command;
        put_and_free(out, "- ",
                     text_format("%s %s%s%s", finding->text, finding->cure, is_inline ? " " : "",
                                 is_inline ? gain : ""));
        /* Unbroken, so that it can be pasted. */
        char *command = text_for_terminal(finding->command ? finding->command : "");
        if (*command)
            fprintf(out, "    %s\n", command);
        if (*gain && !is_inline)
            put_paragraph(out, "  ", gain);
        free(command);
        free(gain);
    }
    findings_free(&findings);
}

static void put_phases(FILE *out, const struct summary *summary, struct brevity brevity)
{
    char *sentences[PHASE_TOPICS];
    phase_sentences(summary, sentences);
    for (int topic = 0; topic < PHASE_TOPICS; topic++) {
        bool is_wanted =
            topic == TOPIC_STEPS ? brevity.steps : topic != TOPIC_FORECAST || brevity.forecast;
        if (sentences[topic] && is_wanted)
            put_paragraph(out, "", sentences[topic]);
        free(sentences[topic]);
    }
}

static void put_gains(FILE *out, const struct summary *summary)
{
    char *list = NULL;
    for (int change = 0; change < CHANGES; change++) {
        const struct what_if *what_if = &summary->prediction.what_if[change];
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
        const struct what_if *what_if = &summary->prediction.what_if[change];
        if (all ? !what_if->applies : !change_is_news(summary, change))
            continue;
        if (!has_heading)
            fprintf(out, "\n%-35s %8s  %-16s %s\n", "What it would gain", "speed-up", "range",
                    "next limit");
        has_heading = true;
        char *name = change_phrase(summary, change);
        char *range = text_format("%.2f to %.2f", what_if->low, what_if->high);
        fputs("  ", out);
        put_cell(out, name, -33);
        fprintf(out, " %7.2fx  %-16s %s\n", what_if->speedup, range, limit_phrase(what_if->limit));
        free(name);
        free(range);
    }
    char *reason = has_heading ? range_sentence(summary) : NULL;
    if (reason)
        put_and_free(out, "", reason);
}

static void put_recording(FILE *out, const struct summary *summary)
{
    const struct run_facts *run = &summary->run;
    if (run->trace) {
        put_paragraph(out, "Imported from: ", run->trace);
        return;
    }
    ARRAY_FOR_EACH (mount, summary->mounts)
        put_and_free(out, "Mount: ", mount_phrase(mount));
    char driver[16];
    snprintf(driver, sizeof driver, "%s: ", driver_name(summary->run.card_driver));
    ARRAY_FOR_EACH (card, summary->cards)
        put_and_free(out, driver, card_phrase(card));
    put_paragraph(out, "Command: ", run->command);
    if (run->label)
        put_paragraph(out, "Label: ", run->label);
    if (run->job)
        put_paragraph(out, "Batch job: ", run->job);
    char *ending = ending_phrase(run);
    put_and_free(out, "Recorded: ",
                 text_format("%s on %s, %s events; %s", units_time(run->ended - run->began).text,
                             run->host, units_count(summary->coverage.events).text, ending));
    free(ending);
}

static void put_report(FILE *out, const struct summary *summary,
                       const struct report_options *options, struct brevity brevity)
{
    put_verdict(out, summary, options->colour);
    char *rates = throughput_sentence(summary);
    if (rates)
        put_and_free(out, "", rates);
    put_code(out, summary, MIN(options->top, brevity.code), options->brief);
    if (summary->total.span > 0) {
        fputc('\n', out);
        put_devices(out, summary, options->brief, brevity.shares);
        put_phases(out, summary, brevity);
    }
    if (summary->places.count > 0 && MIN(options->top, brevity.places) > 0)
        put_places(out, summary, MIN(options->top, brevity.places), options->brief);
    else if (summary->places.count > 0 && summary->places.items[0].requests.count > 0)
        put_and_free(out, "", request_latency_phrase(summary, summary->places.items));
    if (summary->files.count > 0 && !options->brief)
        put_files(out, summary, options->top);
    put_findings(out, summary, brevity.findings, options->brief);
    if (!options->brief)
        put_what_if(out, summary, false);
    fputc('\n', out);
    text_list sentences = warning_sentences(summary);
    ARRAY_FOR_EACH (warning, sentences)
        put_paragraph(out, "Note: ", *warning);
    text_list_free(&sentences);
    (options->brief ? put_gains : put_recording)(out, summary);
}

static bool fits(const struct summary *summary, const struct report_options *options,
                 struct brevity brevity)
{
    char *text = NULL;
    size_t size = 0, lines = 0;
    FILE *trial = checked(open_memstream(&text, &size));
    put_report(trial, summary, options, brevity);
    fclose(trial);
    for (size_t at = 0; at < size; at++)
        lines += text[at] == '\n';
    free(text);
    return lines <= BRIEF_LINES;
}

void report_text(FILE *out, const struct summary *summary, const struct report_options *options)
{
    size_t level = 0;
    while (options->brief && level + 1 < COUNT(brevities) &&
           !fits(summary, options, brevities[level]))
        level++;
    put_report(out, summary, options, options->brief ? brevities[level] : in_full);
}

void prediction_text(FILE *out, const struct summary *summary, const struct report_options *options)
{
    put_verdict(out, summary, options->colour);
    put_what_if(out, summary, true);
    fputc('\n', out);
    if (summary->replay.folder)
        put_and_free(out, "", replay_sentences(&summary->replay));
    if (summary->assumed.name)
        put_and_free(out, "", assumed_sentence(&summary->assumed));
    bool has_any = false;
    for (int change = 0; change < CHANGES; change++)
        has_any |= summary->prediction.what_if[change].applies;
    if (!has_any)
        put_paragraph(
            out, "",
            summary->rank_verdict.needs_merge
                ? "No gain can be predicted from some of a job's ranks. Join their run files with "
                  "'iopf merge' first."
                : "No gain can be predicted without a known input pipeline; 'iopf report' says "
                  "what is missing.");
    put_phases(out, summary, (struct brevity){.forecast = true});
}
