#include "report.h"

#include "code_html.h"
#include "findings/findings.h"
#include "markup.h"
#include "page_data.h"
#include "words/names.h"
#include "words/phrases.h"
#include "words/servers.h"
#include "words/stages.h"
#include "words/verdict.h"
#include "words/warnings.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

enum {
    PLACES_WITH_HISTOGRAMS = 2
};

static void put_device_bar(FILE *out, const char *title, const struct device_time *time)
{
    char *remark = text_format("idle %.0f%%", percent_of(time->idle, time->span));
    put_bar(out, title, remark, time, 1);
    free(remark);
}

static bool is_listed(const struct summary *summary, const struct device_summary *device)
{
    const struct rank_summary *rows[LISTED_RANKS];
    if (summary->ranks.count <= LISTED_RANKS)
        return true;
    for (size_t index = 0, count = ranks_to_list(summary, rows); index < count; index++)
        if (rows[index]->rank == device->rank)
            return true;
    return false;
}

static void put_gains(FILE *out, const struct summary *summary)
{
    put(out, "gains");
    for (int change = 0; change < CHANGES; change++) {
        const struct what_if *what_if = &summary->prediction.what_if[change];
        if (!change_is_news(summary, change))
            continue;
        char *name = change_phrase(summary, change);
        put(out, "gain", change_ids[change], ratio_text(what_if->speedup).text, name,
            ratio_text(what_if->low).text, ratio_text(what_if->high).text,
            limit_phrase(what_if->limit));
        free(name);
    }
    put(out, "/gains");
    char *reason = range_sentence(summary);
    if (reason)
        put_made(out, "paragraph", reason);
}

static void put_time(FILE *out, const struct summary *summary)
{
    char *window = window_phrase(summary),
         *title = text_format("Where the time went, over %s", window);
    put(out, "section", "time", title);
    if (summary->ranks.count > 1)
        put_device_bar(out, "The whole job, with waits for a rank given to that rank's cause",
                       &summary->total);
    struct device_time all = {0};
    ARRAY_FOR_EACH (device, summary->devices) {
        struct device_time bare = device_bare_time(device);
        device_time_add(&all, &bare);
        char *name = device_title(device);
        if (is_listed(summary, device))
            put_device_bar(out, name, &bare);
        free(name);
    }
    put_legend(out, &summary->total, &all, true);
    if (change_is_news(summary, CHANGE_NO_INPUT_WAIT))
        put_gains(out, summary);
    put(out, "/section");
    free(window);
    free(title);
}

static void put_findings(FILE *out, const struct summary *summary)
{
    finding_list findings = findings_of(summary);
    if (findings.count == 0)
        return;
    put(out, "section", "findings", "What to do");
    put(out, "findings");
    ARRAY_FOR_EACH (finding, findings) {
        char *gain = finding_gain_sentence(finding);
        put(out, "finding", finding->text, finding->cure, finding->command ? finding->command : "",
            gain);
        free(gain);
    }
    findings_free(&findings);
    put(out, "/findings");
    put(out, "/section");
}

static void put_ranks(FILE *out, const struct summary *summary)
{
    put(out, "section", "by-rank", "Ranks");
    if (summary->ranks.count > LISTED_RANKS)
        put_made(out, "paragraph", rank_spread_sentence(summary));
    put_made(out, "aside",
             text_format("A rank's own loss is its input and its writes. The threads, steps "
                         "and storage below are those of rank %lld.",
                         (long long)summary->run.rank));
    put_table_start(out, "ranks", "sortable",
                    (const char *[]){"Rank", "Host", "Own loss", "Waiting for others", NULL});
    for (int round = 0; round < 2; round++) {
        ARRAY_FOR_EACH (rank, summary->ranks) {
            const struct device_time *time = &rank->time;
            if (rank->is_straggler != (round == 0))
                continue;
            put(out, "row", number_text(rank->rank).text, number_text(rank->rank).text,
                rank_remark(rank));
            put(out, "cell", "", rank->host);
            put_number_cell(out, own_loss(time), percent_text(own_loss(time), time->span, 0).text);
            put_number_cell(out, rank_waiting(time),
                            percent_text(rank_waiting(time), time->span, 0).text);
            put(out, "/row");
        }
    }
    put(out, "/table");
    put(out, "/section");
}

static void put_timeline(FILE *out, const struct chart *chart)
{
    put(out, "section", "timeline", "Timeline");
    put(out, "timeline");
    char *summarised = page_data_summarised(chart);
    if (summarised)
        put_made(out, "note", summarised);
    put(out, "/section");
}

static void put_steps(FILE *out, const struct summary *summary)
{
    char *sentences[PHASE_TOPICS];
    phase_sentences(summary, sentences);
    free(sentences[TOPIC_FORECAST]);
    sentences[TOPIC_FORECAST] = NULL;
    bool has_chart = summary->chart && summary->chart->steps.points.count > 1, has_any = has_chart;
    for (int topic = 0; topic < PHASE_TOPICS; topic++)
        has_any |= sentences[topic] != NULL;
    if (!has_any)
        return;
    put(out, "section", "steps", "Steps");
    for (int topic = 0; topic < PHASE_TOPICS; topic++)
        if (sentences[topic])
            put_made(out, "paragraph", sentences[topic]);
    if (has_chart)
        put(out, "steps");
    put(out, "/section");
}

/* Where the kernel counts no device bytes, the reads that blocked stand for them. */
static void put_cache_cell(FILE *out, const struct place_summary *place)
{
    int64_t fetched = place->device_bytes == NOT_MEASURED ? place->access.blocked_read_bytes
                                                          : place->device_bytes;
    int64_t cached = place->bytes_read - MIN(fetched, place->bytes_read);
    put_number_cell(
        out, place->bytes_read ? (int64_t)percent_of(cached, place->bytes_read) : NOT_MEASURED,
        percent_text(cached, place->bytes_read, 0).text);
}

static void put_place(FILE *out, const struct summary *summary, const struct place_summary *place,
                      int64_t span)
{
    char *latency = request_latency_phrase(summary, place), *files = files_phrase(place);
    char *storage = storage_name(place);
    char *remark = text_format("%s%s%s%s%s", storage, *files ? "; " : "", files,
                               latency ? ". " : "", latency ? latency : "");
    free(storage);
    put(out, "row", "", place->path, remark);
    put_number_cell(out, place->idle_caused, percent_text(place->idle_caused, span, 0).text);
    put_number_cell(out, place->reads, units_count(place->reads).text);
    put_number_cell(out, place->bytes_read, units_bytes(place->bytes_read).text);
    put_number_cell(out, place->device_bytes, units_bytes(place->device_bytes).text);
    put_cache_cell(out, place);
    put_number_cell(out, place->stall, units_time(place->stall).text);
    put_number_cell(out, median_read_time(place), units_time(median_read_time(place)).text);
    put(out, "/row");
    free(latency);
    free(files);
    free(remark);
}

static void put_places(FILE *out, const struct summary *summary, size_t top, json_object *data)
{
    int64_t span = 0;
    ARRAY_FOR_EACH (device, summary->devices)
        add_amount(&span, device->rank == summary->run.rank ? device->time.span : 0);
    put(out, "heading", "Data sets");
    put(out, "aside",
        "Blocked time adds up all threads. It causes idle time only when the trainer has to wait "
        "for it.");
    put_table_start(out, "places", "sortable paths",
                    (const char *[]){"Folder or server", "Idle caused", "Reads", "Bytes",
                                     "From the device", "Cached", "Blocked", "Median read", NULL});
    for (size_t index = 0; index < MIN(summary->places.count, top); index++) {
        const struct place_summary *place = &summary->places.items[index];
        put_place(out, summary, place, span);
        if (index < PLACES_WITH_HISTOGRAMS && place->reads >= summary->places.items[0].reads / 10)
            page_data_add_place(data, place, NULL);
    }
    put(out, "/table");
    put(out, "histograms");
}

static void put_files(FILE *out, const struct summary *summary, size_t top)
{
    put(out, "heading", "Slowest files");
    put(out, "filter", "files");
    put_table_start(out, "files", "sortable paths",
                    (const char *[]){"File", "Reads", "Bytes", "Blocked", NULL});
    for (size_t index = 0; index < MIN(summary->files.count, top); index++) {
        const struct file_summary *file = &summary->files.items[index];
        put(out, "row", "", file->path, "");
        put_number_cell(out, file->reads, units_count(file->reads).text);
        put_number_cell(out, file->bytes_read, units_bytes(file->bytes_read).text);
        put_number_cell(out, file->stall, units_time(file->stall).text);
        put(out, "/row");
    }
    put(out, "/table");
}

static void put_mounts(FILE *out, const struct summary *summary)
{
    put(out, "heading", "Mounts and devices");
    put(out, "aside", "A device's own counters include its other users.");
    put_table_start(out, "mounts", "paths",
                    (const char *[]){"Mount", "File system", "Device busy", "Device read", NULL});
    ARRAY_FOR_EACH (mount, summary->mounts) {
        char *remark = mount->options || mount->has_server_calls ? file_server_phrase(mount)
                                                                 : text_copy(mount->source);
        put(out, "row", "", mount->point, remark);
        free(remark);
        put(out, "cell", "", mount->type);
        put_number_cell(out, mount->busy_percent, percent_text(mount->busy_percent, 100, 0).text);
        put_number_cell(out, mount->disk_bytes_read, units_bytes(mount->disk_bytes_read).text);
        put(out, "/row");
    }
    put(out, "/table");
}

static void put_storage(FILE *out, const struct summary *summary, size_t top, json_object *data)
{
    put(out, "section", "storage", "Storage");
    char *forecast = cache_forecast_sentence(&summary->data_set);
    if (forecast)
        put(out, "paragraph", forecast);
    free(forecast);
    put_places(out, summary, top, data);
    if (summary->files.count > 0)
        put_files(out, summary, top);
    if (summary->mounts.count > 0)
        put_mounts(out, summary);
    put(out, "/section");
}

static void put_fact(FILE *out, const char *name, char *value)
{
    put(out, "fact", name, value);
    free(value);
}

static void put_launch(FILE *out, const struct summary *summary)
{
    const struct run_facts *run = &summary->run;
    char launched[64] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){run->launched}, &parts))
        strftime(launched, sizeof launched, "%F %T UTC", &parts);
    put(out, "code-fact", "Command", run->command);
    put_fact(out, "Host",
             text_format("%s, with %s cores to use", run->host, units_count(run->cores).text));
    if (run->job)
        put(out, "fact", "Batch job", run->job);
    char *ending = ending_phrase(run);
    put_fact(out, "Launched", text_format("%s; %s", launched, ending));
    free(ending);
    ARRAY_FOR_EACH (card, summary->cards)
        put_fact(out, driver_name(summary->run.card_driver), card_phrase(card));
}

static void put_recording(FILE *out, const struct summary *summary)
{
    const struct run_facts *run = &summary->run;
    int64_t unexplained = summary->coverage.unexplained_bytes;
    put(out, "section", "recording", "How it was recorded");
    put(out, "facts");
    if (run->label)
        put(out, "fact", "Label", run->label);
    if (run->trace)
        put(out, "code-fact", "Imported from", run->trace);
    else
        put_launch(out, summary);
    put_fact(
        out, "Coverage",
        text_format("%s and %s events%s; %s lost; unexplained reads: %s",
                    units_time(run->ended - run->began).text,
                    units_count(summary->coverage.events).text,
                    summary->coverage.partial ? ", partial" : "",
                    units_count(summary->coverage.dropped_events).text,
                    unexplained == NOT_MEASURED ? "not measured" : units_bytes(unexplained).text));
    put_fact(out, "Versions",
             text_format("recorded by iopf %s, analysed by iopf " IOPF_VERSION, run->version));
    put(out, "/facts");
    put(out, "/section");
}

void report_html(FILE *out, const struct summary *summary, const struct report_options *options)
{
    static const char *const answers[] = {
        [ANSWER_NO] = "no", [ANSWER_YES] = "yes", [ANSWER_CANNOT_TELL] = "cannot-tell"};
    const struct chart *chart =
        summary->chart && range_length(summary->chart->window) > 0 ? summary->chart : NULL;
    json_object *data = page_data_new(
        chart ? (struct range){chart->window.start + chart->shift, chart->window.end + chart->shift}
              : (struct range){0});
    put_page_start(out, summary->run.label   ? summary->run.label
                        : summary->run.trace ? summary->run.trace
                                             : summary->run.command);
    char *answer = verdict_answer(&summary->verdict), *detail = verdict_detail(summary);
    put(out, "verdict", answers[summary->verdict.input_bound], answer, detail);
    char *rates = throughput_sentence(summary);
    if (rates)
        put_made(out, "paragraph", rates);
    free(answer);
    free(detail);
    text_list sentences = warning_sentences(summary);
    ARRAY_FOR_EACH (warning, sentences)
        put(out, "note", *warning);
    text_list_free(&sentences);
    if (summary->total.span > 0)
        put_time(out, summary);
    put_findings(out, summary);
    if (summary->code.entries.count > 0)
        put_code_section(out, summary);
    if (summary->ranks.count > 1)
        put_ranks(out, summary);
    if (chart) {
        put_timeline(out, chart);
        page_data_add_run(data, summary, NULL);
        put_steps(out, summary);
    }
    if (summary->places.count > 0 && options->top > 0)
        put_storage(out, summary, options->top, data);
    put_recording(out, summary);
    put_page_end(out, data);
}
