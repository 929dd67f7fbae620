#include "store/run_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The file is renamed only when it is whole, so it needs no journal. */
static const char schema[] =
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32768; BEGIN;"
    "CREATE TABLE blocks(id INTEGER PRIMARY KEY, source INTEGER, events INTEGER,"
    " first_ns INTEGER, last_ns INTEGER, recording INTEGER, data BLOB);"
    "CREATE TABLE run(key TEXT PRIMARY KEY, value) WITHOUT ROWID;"
    "CREATE TABLE files(host TEXT, path TEXT, reads INTEGER, bytes_read INTEGER,"
    " device_bytes INTEGER, stall_ns INTEGER, bytes_written INTEGER,"
    " PRIMARY KEY (host, path)) WITHOUT ROWID;"
    "CREATE TABLE devices(id INTEGER PRIMARY KEY, kind TEXT, \"index\" INTEGER, name TEXT,"
    " span_ns INTEGER, busy_ns INTEGER, idle_ns INTEGER, copy_only_ns INTEGER,"
    " collective_only_ns INTEGER, rank INTEGER);"
    "CREATE TABLE reports(build INTEGER, style TEXT, text TEXT);"
    "CREATE TABLE idle_causes(device INTEGER REFERENCES devices, cause TEXT, idle_ns INTEGER);"
    "CREATE TABLE intervals(device INTEGER REFERENCES devices, start_ns INTEGER, end_ns INTEGER,"
    " cause TEXT, idle_ns INTEGER);";

static const char add_totals[] =
    "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (host, path) DO UPDATE SET"
    " reads = reads + excluded.reads, bytes_read = bytes_read + excluded.bytes_read,"
    " device_bytes = device_bytes + excluded.device_bytes, stall_ns = stall_ns + excluded.stall_ns,"
    " bytes_written = bytes_written + excluded.bytes_written";

/* Rows that come in a loader's order would each go to another page, so they are sorted first. */
enum {
    BATCH_BYTES = 96 << 20
};

struct pending_totals {
    struct file_totals totals;
    char path[];
};

struct run_file {
    char *path;
    sqlite3 *database;
    sqlite3_stmt *add_block;
    sqlite3_stmt *add_totals;
    ARRAY(struct pending_totals *) batch; /* all of one host */
    size_t batch_bytes;
    char *batch_host;
    int64_t recordings;
    int failure; /* SQLite's first bad result */
};

static bool check(struct run_file *file, int result)
{
    if (!file->failure && result != SQLITE_OK && result != SQLITE_DONE)
        file->failure = result;
    return !file->failure;
}

static bool execute(struct run_file *file, const char *statements)
{
    return check(file, sqlite3_exec(file->database, statements, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct run_file *file, const char *text)
{
    sqlite3_stmt *statement = NULL;
    check(file, sqlite3_prepare_v2(file->database, text, -1, &statement, NULL));
    return statement;
}

static bool step(struct run_file *file, sqlite3_stmt *statement)
{
    check(file, sqlite3_step(statement));
    sqlite3_reset(statement);
    return !file->failure;
}

static void bind_number(sqlite3_stmt *statement, int position, int64_t number)
{
    if (number == NOT_MEASURED)
        sqlite3_bind_null(statement, position);
    else
        sqlite3_bind_int64(statement, position, number);
}

static bool copy_block(void *context, const struct block_info *info, const void *data)
{
    struct run_file *file = context;
    const int64_t numbers[] = {info->source, info->events, info->first_time, info->last_time,
                               file->recordings};
    for (int index = 0; index < (int)COUNT(numbers); index++)
        sqlite3_bind_int64(file->add_block, index + 1, numbers[index]);
    sqlite3_bind_blob(file->add_block, COUNT(numbers) + 1, data, (int)info->size, SQLITE_STATIC);
    return step(file, file->add_block);
}

static void forget_batch(struct run_file *file)
{
    ARRAY_FOR_EACH (pending, file->batch)
        free(*pending);
    file->batch.count = file->batch_bytes = 0;
}

static int by_path(const void *a, const void *b)
{
    return strcmp((*(struct pending_totals *const *)a)->path,
                  (*(struct pending_totals *const *)b)->path);
}

static void write_batch(struct run_file *file)
{
    ARRAY_SORT(file->batch, by_path);
    ARRAY_FOR_EACH (pending, file->batch) {
        const struct file_totals *totals = &(*pending)->totals;
        const int64_t numbers[] = {totals->reads, totals->bytes_read, totals->device_bytes,
                                   totals->stall_ns, totals->bytes_written};
        sqlite3_bind_text(file->add_totals, 1, file->batch_host, -1, SQLITE_STATIC);
        sqlite3_bind_text(file->add_totals, 2, (*pending)->path, -1, SQLITE_STATIC);
        for (int index = 0; index < (int)COUNT(numbers); index++)
            bind_number(file->add_totals, index + 3, numbers[index]);
        step(file, file->add_totals);
    }
    forget_batch(file);
}

static bool describe_failure(const struct run_file *file, struct error *error)
{
    return error_set(error, "cannot write %s: %s", file->path, sqlite3_errstr(file->failure));
}

static bool start_database(struct run_file *file)
{
    /* SQLite would make it readable by everyone, and it lists the user's files. */
    close(open(file->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (!check(file, sqlite3_open_v2(file->path, &file->database,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, RUN_VFS)))
        return false;
    char *identity = text_format("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                 RUN_APPLICATION_ID, RUN_FORMAT_VERSION);
    if (execute(file, schema) && execute(file, identity)) {
        file->add_block = prepare(file, "INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?, ?)");
        file->add_totals = prepare(file, add_totals);
    }
    free(identity);
    return !file->failure;
}

struct run_file *run_file_create(const char *temporary_path, struct run *run, struct error *error)
{
    struct run_file *file = NEW(struct run_file);
    file->path = text_format("%s%s", temporary_path[0] == '/' ? "" : "./", temporary_path);
    bool done = start_database(file) || describe_failure(file, error);
    for (int64_t recording = 0; done && run && recording < run_recordings(run); recording++)
        done = run_file_add_recording(file, run, recording, error);
    if (done)
        return file;
    run_file_discard(file);
    return NULL;
}

bool run_file_add_recording(struct run_file *file, struct run *run, int64_t recording,
                            struct error *error)
{
    bool copied = run_read_blocks(run, recording, copy_block, file, error);
    file->recordings++;
    return file->failure ? describe_failure(file, error) : copied;
}

bool run_file_flush(struct run_file *file, struct error *error)
{
    return execute(file, "COMMIT; BEGIN") || describe_failure(file, error);
}

bool run_file_read_totals(struct run_file *file, file_totals_handler *handle, void *context,
                          struct error *error)
{
    write_batch(file);
    sqlite3_stmt *row = prepare(file, "SELECT host, path, reads, bytes_read, bytes_written,"
                                      " ifnull(device_bytes, -1), ifnull(stall_ns, -1) FROM files");
    int result = SQLITE_DONE;
    while (row && (result = sqlite3_step(row)) == SQLITE_ROW)
        handle(context, &(struct file_totals){
                            (const char *)sqlite3_column_text(row, 0),
                            (const char *)sqlite3_column_text(row, 1), sqlite3_column_int64(row, 2),
                            sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4),
                            sqlite3_column_int64(row, 5), sqlite3_column_int64(row, 6)});
    sqlite3_finalize(row);
    return check(file, result) || describe_failure(file, error);
}

void run_file_add_totals(void *context, const struct file_totals *totals)
{
    struct run_file *file = context;
    if (!file->batch_host || strcmp(file->batch_host, totals->host) != 0 ||
        file->batch_bytes >= BATCH_BYTES) {
        write_batch(file);
        free(file->batch_host);
        file->batch_host = text_copy(totals->host);
    }
    size_t path_size = strlen(totals->path) + 1;
    struct pending_totals *pending = checked(malloc(sizeof *pending + path_size));
    pending->totals = *totals;
    memcpy(pending->path, totals->path, path_size);
    *ARRAY_ADD(file->batch) = pending;
    file->batch_bytes += sizeof *pending + path_size;
}

void run_file_insert(struct run_file *file, const char *table, const char *types, ...)
{
    int count = (int)strlen(types);
    char *text = text_format("INSERT INTO %s VALUES (%.*s)", table, 2 * count - 1,
                             "?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?");
    sqlite3_stmt *statement = prepare(file, text);
    free(text);
    if (!statement)
        return;
    va_list values;
    va_start(values, types);
    for (int index = 0; index < count; index++) {
        if (types[index] == 's')
            sqlite3_bind_text(statement, index + 1, va_arg(values, const char *), -1,
                              SQLITE_STATIC);
        else
            bind_number(statement, index + 1, va_arg(values, int64_t));
    }
    va_end(values);
    step(file, statement);
    sqlite3_finalize(statement);
}

static void close_database(struct run_file *file)
{
    forget_batch(file);
    free((void *)file->batch.items);
    free(file->batch_host);
    sqlite3_finalize(file->add_block);
    sqlite3_finalize(file->add_totals);
    check(file, sqlite3_close(file->database));
    *file = (struct run_file){file->path, .failure = file->failure};
}

bool run_file_commit(struct run_file *file, const char *path, bool overwrite, struct error *error)
{
    write_batch(file);
    execute(file, "COMMIT");
    close_database(file);
    bool done = false;
    if (file->failure)
        describe_failure(file, error);
    else if (!overwrite && access(path, F_OK) == 0)
        error_set(error, "%s appeared while the job ran, and is left as it is", path);
    else if (rename(file->path, path) != 0)
        error_set(error, "cannot write %s: %s", path, strerror(errno));
    else
        done = true;
    run_file_discard(file);
    return done;
}

void run_file_discard(struct run_file *file)
{
    close_database(file);
    unlink(file->path);
    free(file->path);
    free(file);
}
