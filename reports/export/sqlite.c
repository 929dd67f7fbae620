#include "export/export.h"

#include "base/text.h"

static const char schema[] =
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
    "CREATE TABLE events(kind TEXT, name TEXT, start_ns INTEGER, end_ns INTEGER, host TEXT,"
    " rank INTEGER, pid INTEGER, tid INTEGER, path TEXT, bytes INTEGER, \"offset\" INTEGER,"
    " gpu INTEGER, stream INTEGER, waker_tid INTEGER, details TEXT);"
    "CREATE TABLE gaps(cause TEXT, start_ns INTEGER, end_ns INTEGER, rank INTEGER, gpu INTEGER,"
    " waiter_tid INTEGER, worker_tid INTEGER, path TEXT);";

struct tables {
    const char *path;
    sqlite3 *database;
    sqlite3_stmt *add_event, *add_gap;
    int column;
    int failure; /* SQLite's first bad result */
};

static void check(struct tables *tables, int result)
{
    if (!tables->failure && result != SQLITE_DONE)
        tables->failure = result;
}

static void *begin(FILE *out, const char *path)
{
    struct tables *tables = NEW(struct tables);
    tables->path = path;
    char *name = text_format("%s%s", path[0] == '/' ? "" : "./", path);
    check(tables, sqlite3_open_v2(name, &tables->database, SQLITE_OPEN_READWRITE, RUN_VFS));
    free(name);
    check(tables, sqlite3_exec(tables->database, schema, NULL, NULL, NULL));
    sqlite3_prepare_v2(tables->database,
                       "INSERT INTO events VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", -1,
                       &tables->add_event, NULL);
    sqlite3_prepare_v2(tables->database, "INSERT INTO gaps VALUES (?,?,?,?,?,?,?,?)", -1,
                       &tables->add_gap, NULL);
    return tables;
}

/* Clients refuse TEXT that is not UTF-8. */
static void bind_text(struct tables *tables, sqlite3_stmt *row, const char *raw)
{
    sqlite3_bind_text(row, ++tables->column, raw ? text_valid(raw) : NULL, -1, free);
}

static void bind_numbers(struct tables *tables, sqlite3_stmt *row, const int64_t *numbers,
                         size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (numbers[index] == NOT_MEASURED)
            sqlite3_bind_null(row, ++tables->column);
        else
            sqlite3_bind_int64(row, ++tables->column, numbers[index]);
    }
}

static void insert(struct tables *tables, sqlite3_stmt *row)
{
    check(tables, sqlite3_step(row));
    sqlite3_reset(row);
    tables->column = 0;
}

static void add_gap(void *state, const struct gap_summary *gap)
{
    struct tables *tables = state;
    const int64_t numbers[] = {gap->time.start + gap->shift,
                               gap->time.end + gap->shift,
                               gap->rank,
                               gap->gpu,
                               gap->waiter.tid ? gap->waiter.tid : NOT_MEASURED,
                               gap->worker.tid ? gap->worker.tid : NOT_MEASURED};
    if (tables->failure)
        return;
    bind_text(tables, tables->add_gap, causes[gap->cause].id);
    bind_numbers(tables, tables->add_gap, numbers, COUNT(numbers));
    bind_text(tables, tables->add_gap, gap->files[0].path);
    insert(tables, tables->add_gap);
}

static void add_row(void *state, const struct row *row)
{
    struct tables *tables = state;
    const int64_t times[] = {row->start, row->end}, owner[] = {row->rank, row->pid, row->tid};
    const int64_t rest[] = {row->bytes, row->offset, row->gpu, row->stream, row->waker_tid};
    if (tables->failure)
        return;
    bind_text(tables, tables->add_event, row->kind);
    bind_text(tables, tables->add_event, row->name);
    bind_numbers(tables, tables->add_event, times, COUNT(times));
    bind_text(tables, tables->add_event, row->host);
    bind_numbers(tables, tables->add_event, owner, COUNT(owner));
    bind_text(tables, tables->add_event, row->path);
    bind_numbers(tables, tables->add_event, rest, COUNT(rest));
    bind_text(tables, tables->add_event, row->details);
    insert(tables, tables->add_event);
}

static bool end(void *state, struct error *error)
{
    struct tables *tables = state;
    sqlite3_finalize(tables->add_event);
    sqlite3_finalize(tables->add_gap);
    check(tables, sqlite3_exec(tables->database, "COMMIT", NULL, NULL, NULL));
    check(tables, sqlite3_close(tables->database));
    bool done = !tables->failure ||
                error_set(error, "cannot write %s: %s; give -o a file on a disk with room",
                          tables->path, sqlite3_errstr(tables->failure));
    free(tables);
    return done;
}

const struct export_format export_sqlite = {"sqlite", true, begin, add_gap, add_row, end};
