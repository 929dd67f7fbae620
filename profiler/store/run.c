#include "store/run.h"

#include "store/part.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE_BYTES = 512
};

struct stored_block {
    struct block_info info;
    size_t order;     /* as written, which breaks ties in time */
    int64_t location; /* a row, or an offset in a segment */
    int segment;
};

struct run {
    char *path;
    sqlite3 *database; /* NULL for a folder */
    ARRAY(int) segments;
    ARRAY(struct stored_block) blocks;
};

bool run_damaged(const struct run *run, struct error *error)
{
    return error_set(error, "%s is cut short or damaged; copy it again from where it was recorded",
                     run->path);
}

static bool not_a_run(const struct run *run, struct error *error)
{
    return error_set(error, "%s is not an iopf run; give the .sqlite file that 'iopf run' wrote",
                     run->path);
}

static bool check_version(const struct run *run, int64_t version, struct error *error)
{
    return version <= RUN_FORMAT_VERSION ||
           error_set(error, "%s was written by a newer iopf (format %lld); upgrade iopf", run->path,
                     (long long)version);
}

static void add_block(struct run *run, struct block_info info, int64_t location, int segment)
{
    struct stored_block block = {info, run->blocks.count, location, segment};
    *ARRAY_ADD(run->blocks) = block;
}

/* A block that was still being written ends the segment. */
static bool index_segment(struct run *run, int segment, struct error *error)
{
    struct part_header header;
    off_t size = lseek(segment, 0, SEEK_END);
    for (off_t offset = 0; pread(segment, &header, sizeof header, offset) == sizeof header;) {
        offset += (off_t)sizeof header;
        if (header.magic != PART_MAGIC || header.info.size <= 0 || header.info.size > size - offset)
            break;
        if (!check_version(run, header.format_version, error))
            return false;
        add_block(run, header.info, offset, segment);
        offset += header.info.size;
    }
    return true;
}

static bool open_folder(struct run *run, struct error *error)
{
    for (int number = 0;; number++) {
        char *path = part_segment_path(run->path, number);
        int segment = open(path, O_RDONLY | O_CLOEXEC);
        free(path);
        if (segment < 0 && errno != ENOENT)
            return error_set(error, "cannot read %s: %s", run->path, strerror(errno));
        if (segment < 0)
            return run->blocks.count > 0 || not_a_run(run, error);
        *ARRAY_ADD(run->segments) = segment;
        if (!index_segment(run, segment, error))
            return false;
    }
}

static int query_number(sqlite3 *database, const char *query, int64_t *number)
{
    sqlite3_stmt *statement = NULL;
    int result = sqlite3_prepare_v2(database, query, -1, &statement, NULL);
    if (result == SQLITE_OK && (result = sqlite3_step(statement)) == SQLITE_ROW)
        *number = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return result;
}

static bool starts_like_sqlite(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic];
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(start, 1, sizeof start, file) : 0;
    if (file)
        fclose(file);
    return size > 0 && memcmp(start, magic, size) == 0;
}

static bool check_database(struct run *run, off_t size, struct error *error)
{
    int64_t application = 0, version = 0, pages = 0, page_size = 0;
    if (!starts_like_sqlite(run->path))
        return not_a_run(run, error);
    if (query_number(run->database, "PRAGMA application_id", &application) != SQLITE_ROW)
        return run_damaged(run, error);
    if (application != RUN_APPLICATION_ID)
        return size < SMALLEST_PAGE_BYTES ? run_damaged(run, error) : not_a_run(run, error);
    query_number(run->database, "PRAGMA user_version", &version);
    query_number(run->database, "PRAGMA page_count", &pages);
    query_number(run->database, "PRAGMA page_size", &page_size);
    return check_version(run, version, error) &&
           (pages * page_size <= size || run_damaged(run, error));
}

static bool index_database(struct run *run, struct error *error)
{
    sqlite3_stmt *rows = NULL;
    int result = sqlite3_prepare_v2(run->database,
                                    "SELECT id, source, events, first_ns, last_ns, length(data) "
                                    "FROM blocks ORDER BY id",
                                    -1, &rows, NULL);
    while (rows && (result = sqlite3_step(rows)) == SQLITE_ROW) {
        struct block_info info = {sqlite3_column_int64(rows, 1), sqlite3_column_int64(rows, 2),
                                  sqlite3_column_int64(rows, 3), sqlite3_column_int64(rows, 4),
                                  sqlite3_column_int64(rows, 5)};
        add_block(run, info, sqlite3_column_int64(rows, 0), -1);
    }
    sqlite3_finalize(rows);
    return result == SQLITE_DONE || run_damaged(run, error);
}

static bool open_database(struct run *run, const struct stat *status, struct error *error)
{
    if (!S_ISREG(status->st_mode))
        return not_a_run(run, error);
    if (status->st_size == 0)
        return error_set(error, "%s is empty; copy it again from where it was recorded", run->path);
    /* SQLite gives names such as ":memory:" and "file:..." a meaning of their own. */
    char *name = text_format("%s%s", run->path[0] == '/' ? "" : "./", run->path);
    int result = sqlite3_open_v2(name, &run->database, SQLITE_OPEN_READONLY, RUN_VFS);
    free(name);
    if (result != SQLITE_OK)
        return error_set(error, "cannot read %s: %s", run->path,
                         strerror(sqlite3_system_errno(run->database)));
    return check_database(run, status->st_size, error) && index_database(run, error);
}

static int by_first_time(const void *a, const void *b)
{
    const struct stored_block *left = a, *right = b;
    int order = ORDER(left->info.first_time, right->info.first_time);
    return order ? order : ORDER(left->order, right->order);
}

static bool open_either_form(struct run *run, const char *path, struct error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    int reason = errno;
    run->path = exists ? text_copy(path) : part_folder_path(path);
    if (!exists && stat(run->path, &status) != 0)
        return error_set(error, "cannot read %s: %s; check the name", path, strerror(reason));
    return S_ISDIR(status.st_mode) ? open_folder(run, error) : open_database(run, &status, error);
}

struct run *run_open(const char *path, struct error *error)
{
    struct run *run = NEW(struct run);
    if (!open_either_form(run, path, error)) {
        run_close(run);
        return NULL;
    }
    ARRAY_SORT(run->blocks, by_first_time);
    return run;
}

void run_close(struct run *run)
{
    sqlite3_close(run->database);
    ARRAY_FOR_EACH (segment, run->segments)
        close(*segment);
    free(run->segments.items);
    free(run->blocks.items);
    free(run->path);
    free(run);
}

static bool read_row(sqlite3 *database, const struct stored_block *block, void *data)
{
    sqlite3_blob *blob = NULL;
    bool read =
        sqlite3_blob_open(database, "main", "blocks", "data", block->location, 0, &blob) == 0 &&
        sqlite3_blob_read(blob, data, (int)block->info.size, 0) == SQLITE_OK;
    sqlite3_blob_close(blob);
    return read;
}

/* Returns the block's bytes, to be freed, or NULL. */
static void *load_block(const struct run *run, const struct stored_block *block)
{
    size_t size = (size_t)block->info.size;
    if (size == 0 || size > BLOCK_MAX_BYTES)
        return NULL;
    void *data = checked(malloc(size));
    if (run->database ? read_row(run->database, block, data)
                      : pread(block->segment, data, size, block->location) == (ssize_t)size)
        return data;
    free(data);
    return NULL;
}

bool run_read_blocks(struct run *run, block_handler *handle, void *context, struct error *error)
{
    ARRAY_FOR_EACH (block, run->blocks) {
        void *data = load_block(run, block);
        bool handled = data ? handle(context, &block->info, data) : run_damaged(run, error);
        free(data);
        if (!handled)
            return false;
    }
    return true;
}

/* An open block and its next event. Only blocks that overlap in time are open together. */
struct cursor {
    struct cursor *later;
    size_t order;
    struct event event;
    struct block_decoder decoder;
};

static void free_cursor(struct cursor *cursor)
{
    block_decoder_free(&cursor->decoder);
    free(cursor);
}

static bool comes_before(const struct cursor *a, const struct cursor *b)
{
    return a->event.time != b->event.time ? a->event.time < b->event.time : a->order < b->order;
}

/* Moves to the block's next event and files the cursor by it. Returns false on damage. */
static bool advance(struct cursor **list, struct cursor *cursor)
{
    if (!block_next(&cursor->decoder, &cursor->event)) {
        bool intact = !cursor->decoder.damaged;
        free_cursor(cursor);
        return intact;
    }
    while (*list && comes_before(*list, cursor))
        list = &(*list)->later;
    cursor->later = *list;
    *list = cursor;
    return true;
}

static bool open_cursor(const struct run *run, struct cursor **list,
                        const struct stored_block *block)
{
    struct cursor *cursor = NEW(struct cursor);
    cursor->order = block->order;
    void *data = load_block(run, block);
    if (!data || !block_open(&cursor->decoder, &block->info, data))
        cursor->decoder.damaged = true;
    free(data);
    return advance(list, cursor);
}

bool run_read_events(struct run *run, event_handler *handle, void *context, struct error *error)
{
    struct cursor *cursors = NULL;
    bool intact = true;
    for (size_t next = 0; intact && (cursors || next < run->blocks.count);) {
        if (!cursors || (next < run->blocks.count &&
                         run->blocks.items[next].info.first_time <= cursors->event.time)) {
            intact = open_cursor(run, &cursors, &run->blocks.items[next++]);
            continue;
        }
        struct cursor *first = cursors;
        cursors = first->later;
        handle(context, &first->event);
        intact = advance(&cursors, first);
    }
    for (struct cursor *later; cursors; cursors = later) {
        later = cursors->later;
        free_cursor(cursors);
    }
    return intact || run_damaged(run, error);
}
