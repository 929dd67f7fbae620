#include "import/queries.h"

static const char *text_at(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

bool queries_add_items(struct trace *trace, sqlite3 *database, const char *query, item_handler *add,
                       double done)
{
    sqlite3_stmt *row = NULL;
    int result = sqlite3_prepare_v2(database, query, -1, &row, NULL);
    while (row && (result = sqlite3_step(row)) == SQLITE_ROW) {
        struct item item = {0};
        int64_t *fields[] = {&item.start,       &item.end,     &item.pid,    &item.tid,
                             &item.correlation, &item.device,  &item.stream, &item.type,
                             &item.detail,      &item.pageable};
        for (int column = 1; column < sqlite3_column_count(row); column++)
            *fields[column - 1] = sqlite3_column_int64(row, column);
        add(trace, item, text_at(row, 0));
        trace->progress("Reading the trace", done);
    }
    sqlite3_finalize(row);
    return result == SQLITE_DONE;
}

void queries_add_devices(struct trace *trace, sqlite3 *database, const char *query)
{
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(database, query, -1, &row, NULL);
    while (row && sqlite3_step(row) == SQLITE_ROW)
        trace_add_device(
            trace,
            (struct trace_device_key){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)},
            sqlite3_column_int64(row, 2), text_at(row, 3));
    sqlite3_finalize(row);
}
