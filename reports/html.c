#include "report.h"

#include "markup.h"
#include "wording.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

static void put_breakdown(FILE *out, const struct device_time *time)
{
    struct share shares[MAX_SHARES];
    size_t count = device_shares(time, shares);
    put_bar(out, time, 1);
    put(out, "<table class=\"shares\">\n");
    for (const struct share *share = shares; share < shares + count; share++)
        put(out,
            "<tr><th><span class=\"key $\"></span>$ "
            "<small>$</small></th><td>$</td><td>$</td></tr>\n",
            share->id, share->label, share->is_input ? "data loading" : "",
            percent_text(share->time, time->span, 0).text, units_time(share->time).text);
    put(out, "</table>\n");
}

static void put_intervals(FILE *out, const struct device_summary *device)
{
    if (device->intervals.count == 0)
        return;
    fprintf(out,
            "<h3>Over time</h3>\n<svg class=\"intervals compute\" viewBox=\"0 0 %zu 100\" "
            "preserveAspectRatio=\"none\" role=\"img\" aria-label=\"Idle time by cause\">\n",
            device->intervals.count);
    for (size_t column = 0; column < device->intervals.count; column++) {
        const struct interval *interval = &device->intervals.items[column];
        double top = 100;
        for (int cause = 0; cause < CAUSES; cause++) {
            double height =
                percent_of(interval->idle_causes[cause], interval->end - interval->start);
            top -= height;
            if (height >= 0.05)
                fprintf(out,
                        "<rect class=\"%s\" x=\"%zu\" y=\"%.1f\" width=\"1\" height=\"%.1f\"/>",
                        causes[cause].id, column, top, height);
        }
    }
    fprintf(out,
            "</svg>\n<p class=\"axis\"><span>%.1f s</span><span>%.1f s from launch</span></p>\n",
            (double)device->intervals.items[0].start / SECOND,
            (double)device->intervals.items[device->intervals.count - 1].end / SECOND);
}

static void put_devices(FILE *out, const struct summary *summary)
{
    char *window = window_phrase(summary);
    ARRAY_FOR_EACH (device, summary->devices) {
        char *title = device_title(device);
        put(out, "<section>\n<h2>$</h2>\n<p class=\"aside\">Over $.</p>\n", title, window);
        put_breakdown(out, &device->time);
        put_intervals(out, device);
        put(out, "</section>\n");
        free(title);
    }
    free(window);
}

static void put_findings(FILE *out, const struct summary *summary)
{
    put(out, "<section>\n<h2>What to do</h2>\n<ul>\n");
    ARRAY_FOR_EACH (finding, summary->findings)
        put(out, "<li><strong>$</strong> $ <code>$</code></li>\n", finding->text, finding->cure,
            finding->command ? finding->command : "");
    put(out, "</ul>\n</section>\n");
}

static void put_what_if(FILE *out, const struct summary *summary)
{
    put(out, "<section>\n<h2>What it would gain</h2>\n<div "
             "class=\"wide\"><table>\n<thead><tr><th>Change</th>"
             "<td>Speed-up</td><td>Range</td><td>Next limit</td></tr></thead>\n");
    for (int change = 0; change < CHANGES; change++) {
        const struct what_if *what_if = &summary->what_if[change];
        if (!change_is_news(summary, change))
            continue;
        char *name = change_phrase(summary, change);
        put(out, "<tr><th>$</th>", name);
        fprintf(out, "<td>%.2f&times;</td><td>%.2f to %.2f</td>", what_if->speedup, what_if->low,
                what_if->high);
        put(out, "<td>$</td></tr>\n", limit_phrase(what_if->limit));
        free(name);
    }
    put(out, "</table></div>\n</section>\n");
}

static void put_phases(FILE *out, const struct summary *summary)
{
    char *sentences[PHASE_TOPICS];
    phase_sentences(summary, sentences);
    for (int topic = 0; topic < PHASE_TOPICS; topic++) {
        if (sentences[topic])
            put(out, "<p>$</p>\n", sentences[topic]);
        free(sentences[topic]);
    }
}

static void put_place(FILE *out, const struct place_summary *place, int64_t span)
{
    int64_t median = median_read_time(place);
    char *latency = request_latency_phrase(place), *files = files_phrase(place);
    put(out,
        "<tr><th><code>$</code> <small>$</small><small class=\"line\">$</small>"
        "<small class=\"line\">$</small></th>",
        place->path, place->storage, files, latency ? latency : "");
    put(out, "<td>$</td><td>$</td><td>$</td><td>$</td><td>$</td><td>$</td></tr>\n",
        percent_text(place->idle_caused, span, 0).text, units_count(place->reads).text,
        units_bytes(place->bytes_read).text,
        place->device_bytes == NOT_MEASURED ? "unknown" : units_bytes(place->device_bytes).text,
        units_time(place->stall).text, median == NOT_MEASURED ? "" : units_time(median).text);
    free(latency);
    free(files);
}

static void put_places(FILE *out, const struct summary *summary, size_t top)
{
    put(out, "<section>\n<h2>Slowest places</h2>\n<p class=\"aside\">Blocked time adds up all "
             "threads. It causes idle time only when the trainer has to wait for it.</p>\n"
             "<div class=\"wide\"><table>\n<thead><tr><th>Folder</th><td>Idle caused</td>"
             "<td>Reads</td><td>Bytes</td><td>From the disk</td><td>Blocked</td>"
             "<td>Median read</td></tr></thead>\n");
    for (size_t index = 0; index < MIN(summary->places.count, top); index++)
        put_place(out, &summary->places.items[index], summary->total.span);
    put(out, "</table></div>\n</section>\n");
}

static void put_files(FILE *out, const struct summary *summary)
{
    put(out, "<section>\n<h2>Slowest files</h2>\n<div class=\"wide\"><table>\n<thead><tr>"
             "<th>File</th><td>Reads</td><td>Bytes</td><td>Blocked</td></tr></thead>\n");
    ARRAY_FOR_EACH (file, summary->files)
        put(out, "<tr><th><code>$</code></th><td>$</td><td>$</td><td>$</td></tr>\n", file->path,
            units_count(file->reads).text, units_bytes(file->bytes_read).text,
            units_time(file->stall).text);
    put(out, "</table></div>\n</section>\n");
}

static void put_recording(FILE *out, const struct summary *summary)
{
    const struct run_facts *run = &summary->run;
    if (run->trace) {
        put(out,
            "<section>\n<h2>How it was recorded</h2>\n<p>Imported from <code>$</code> by iopf "
            "$.</p>\n</section>\n",
            run->trace, run->version);
        return;
    }
    char launched[64] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){run->launched}, &parts))
        strftime(launched, sizeof launched, "%F %T UTC", &parts);
    char *ending = ending_phrase(run);
    put(out,
        "<section>\n<h2>How it was recorded</h2>\n<dl>\n<dt>Command</dt><dd><code>$</code></dd>\n",
        run->command);
    if (run->label)
        put(out, "<dt>Label</dt><dd>$</dd>\n", run->label);
    put(out, "<dt>Host</dt><dd>$, $ cores</dd>\n<dt>Launched</dt><dd>$</dd>\n", run->host,
        units_count(run->cores).text, launched);
    ARRAY_FOR_EACH (mount, summary->mounts) {
        char *phrase = mount_phrase(mount);
        put(out, "<dt>Mount</dt><dd>$</dd>\n", phrase);
        free(phrase);
    }
    ARRAY_FOR_EACH (card, summary->cards) {
        char *phrase = card_phrase(card);
        put(out, "<dt>NVML</dt><dd>$</dd>\n", phrase);
        free(phrase);
    }
    put(out, "<dt>Recorded</dt><dd>$ and $ events, by iopf $; $</dd>\n</dl>\n</section>\n",
        units_time(run->ended - run->began).text, units_count(summary->coverage.events).text,
        run->version, ending);
    free(ending);
}

void report_html(FILE *out, const struct summary *summary, const struct report_options *options)
{
    put_page_start(out, summary->run.label   ? summary->run.label
                        : summary->run.trace ? summary->run.trace
                                             : summary->run.command);
    put(out, "<header>\n<h1>$</h1>\n<p>$</p>\n", summary->verdict.answer, summary->verdict.detail);
    ARRAY_FOR_EACH (warning, summary->coverage.warnings)
        put(out, "<p class=\"note\">$</p>\n", *warning);
    put(out, "</header>\n");
    if (summary->total.span > 0) {
        put_devices(out, summary);
        put_phases(out, summary);
    }
    if (summary->findings.count > 0)
        put_findings(out, summary);
    if (change_is_news(summary, CHANGE_NO_INPUT_WAIT))
        put_what_if(out, summary);
    if (summary->places.count > 0 && options->top > 0)
        put_places(out, summary, options->top);
    if (summary->files.count > 0)
        put_files(out, summary);
    put_recording(out, summary);
    put(out, "</body>\n</html>\n");
}
