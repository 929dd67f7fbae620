#include "cli/stored_reports.h"

#include "base/text.h"

#include <zlib.h>

/* A shorter run is analysed in the blink of an eye. */
enum {
    LONG_RUN_EVENTS = 1000000
};

static int64_t build_checksum(void)
{
    unsigned char buffer[1 << 16];
    uLong sum = 0;
    FILE *program = fopen("/proc/self/exe", "re");
    for (size_t size; program && (size = fread(buffer, 1, sizeof buffer, program)) > 0;)
        sum = crc32(sum, buffer, (uInt)size);
    if (program)
        fclose(program);
    return (int64_t)sum;
}

static char *style_of(enum format format, bool colour)
{
    return format == FORMAT_JSON ? text_copy("json")
                                 : text_format("text%s%s", colour ? " colour" : "",
                                               terminal_takes_utf8 ? " utf-8" : "");
}

static void add_report(struct run_file *file, int64_t build, const struct summary *summary,
                       enum format format, bool colour)
{
    char *text = NULL, *style = style_of(format, colour);
    size_t size = 0;
    FILE *out = checked(open_memstream(&text, &size));
    (format == FORMAT_JSON ? report_json : report_text)(
        out, summary, &(struct report_options){DEFAULT_ROWS, .colour = colour});
    fclose(out);
    run_file_insert(file, "reports", "iss", build, style, text);
    free(style);
    free(text);
}

void stored_reports_add(struct run_file *file, const struct summary *summary)
{
    if (summary->coverage.events < LONG_RUN_EVENTS)
        return;
    int64_t build = build_checksum();
    add_report(file, build, summary, FORMAT_JSON, false);
    for (int alphabet = 0; alphabet < 2; alphabet++) {
        terminal_takes_utf8 = !terminal_takes_utf8;
        add_report(file, build, summary, FORMAT_TEXT, false);
        add_report(file, build, summary, FORMAT_TEXT, true);
    }
}

char *stored_reports_find(struct run *run, enum format format, bool colour)
{
    if (!run_database(run) || format == FORMAT_HTML)
        return NULL;
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(run_database(run),
                       "SELECT build, text FROM reports WHERE style = ? AND text NOT NULL", -1,
                       &row, NULL);
    if (!row)
        return NULL;
    sqlite3_bind_text(row, 1, style_of(format, colour), -1, free);
    bool is_ours =
        sqlite3_step(row) == SQLITE_ROW && sqlite3_column_int64(row, 0) == build_checksum();
    char *text = is_ours ? text_copy((const char *)sqlite3_column_text(row, 1)) : NULL;
    sqlite3_finalize(row);
    return text;
}
