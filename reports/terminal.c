#include "terminal.h"

#include "base/text.h"
#include "base/units.h"
#include "words/phrases.h"
#include "words/verdict.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

int line_width = LINE_WIDTH;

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

void put_paragraph(FILE *out, const char *lead, const char *raw)
{
    char *text = text_for_terminal(raw);
    int indent = fprintf(out, "%s", lead), column = indent;
    for (const char *word = text; *word;) {
        size_t size = strcspn(word, " ");
        int width = width_of(word, size);
        if (column > indent && column + 1 + width > line_width)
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

void put_and_free(FILE *out, const char *lead, char *raw)
{
    put_paragraph(out, lead, raw);
    free(raw);
}

void put_cell(FILE *out, const char *raw, int columns)
{
    char *text = text_for_terminal(raw);
    const char *shown = text;
    int width = width_of(text, strlen(text));
    const char *dots = width > abs(columns) ? "..." : "";
    for (width += (int)strlen(dots); width > abs(columns);) {
        size_t step = mbrlen(shown, MB_LEN_MAX, &(mbstate_t){0});
        width -= width_of(shown, step);
        shown += step;
    }
    int padding = abs(columns) - width;
    fprintf(out, "%*s%s%s%*s", columns > 0 ? padding : 0, "", dots, shown,
            columns < 0 ? padding : 0, "");
    free(text);
}

static bool is_named(const struct share *share, const struct device_time *time,
                     const struct verdict *verdict)
{
    enum cause ranking[CAUSES], *storage = ranking;
    sort_causes(time, ranking);
    while (!causes[*storage].is_storage)
        storage++;
    return strcmp(share->id, verdict->bound) == 0 ||
           strcmp(share->id, causes[verdict->leading_cause].id) == 0 ||
           (verdict_blames_storage(verdict) && strcmp(share->id, causes[*storage].id) == 0) ||
           (verdict->writes_matter && strcmp(share->id, causes[CAUSE_STORAGE_WRITE].id) == 0);
}

void put_shares(FILE *out, const struct device_time *time, size_t limit,
                const struct verdict *verdict)
{
    enum {
        LABEL_WIDTH = 28,
        OTHER_COLUMNS = 13
    };
    int label_width = MIN(LABEL_WIDTH, line_width - 8);
    int bar_width = MIN(line_width, LINE_WIDTH) - label_width - OTHER_COLUMNS;
    struct share shares[MAX_SHARES];
    size_t count = device_shares(time, shares);
    for (size_t index = 0; index < count; index++) {
        double percent = percent_of(shares[index].time, time->span);
        if (index >= limit && percent < SIGNIFICANT_PERCENT &&
            !is_named(&shares[index], time, verdict))
            continue;
        fprintf(out, "  %-*.*s %4.0f%%", label_width, label_width, shares[index].label, percent);
        for (int mark = 0; mark < (int)(MIN(percent, 100) / 100 * bar_width + 0.5); mark++)
            fprintf(out, "%s%s", mark ? "" : "  ", terminal_takes_utf8 ? "\u2588" : "#");
        fputc('\n', out);
    }
}

void put_headline(FILE *out, const char *raw, bool colour)
{
    fputs(colour ? "\033[1m" : "", out);
    put_paragraph(out, "", raw);
    fputs(colour ? "\033[0m" : "", out);
}

void put_verdict(FILE *out, const struct summary *summary, bool colour)
{
    char *answer = verdict_answer(&summary->verdict);
    put_headline(out, answer, colour);
    free(answer);
    put_and_free(out, "", verdict_detail(summary));
}
