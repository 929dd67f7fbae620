/* Nsight Systems' SQLite exports. Only the tables with rows exist. */
#include "import/trace.h"

#include "store/run.h"

#include <string.h>

/* A global id holds the process, and below it the thread, in 24 bits each. */
#define PID(column) "(" column " >> 24 & 16777215)"
#define OF_THREAD "start, end, " PID("globalTid") ", globalTid & 16777215"
#define OF_WORK "start, end, " PID("globalPid") ", 0, correlationId, deviceId, streamId"
#define STRING(column) "(SELECT value FROM StringIds WHERE id = " column ")"

typedef void item_handler(struct trace *trace, struct item item, const char *name);

/* Each selects a name, and then an item's fields in order. */
static const struct source {
    const char *table;
    const char *columns;
    item_handler *add;
} sources[] = {
    {"CUPTI_ACTIVITY_KIND_KERNEL", STRING("demangledName") ", " OF_WORK, trace_add_work},
    /* By default a graph is recorded whole, in place of its kernels. */
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "'CUDA graph', " OF_WORK, trace_add_work},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", "'', " OF_WORK ", 1, bytes, srcKind = 0 OR dstKind = 0",
     trace_add_work},
    {"CUPTI_ACTIVITY_KIND_MEMSET", "'', " OF_WORK ", 2, bytes", trace_add_work},
    {"CUPTI_ACTIVITY_KIND_RUNTIME", STRING("nameId") ", " OF_THREAD ", correlationId",
     trace_add_gpu_call},
    {"NVTX_EVENTS", "CASE WHEN end THEN coalesce(text, " STRING("textId") ") END, " OF_THREAD,
     trace_add_range},
    {"OSRT_API", STRING("nameId") ", " OF_THREAD, trace_add_system_call},
};
_Static_assert(GPU_KERNEL == 0 && GPU_COPY == 1 && GPU_MEMSET == 2,
               "the queries name these by number");

static bool has_table(sqlite3 *database, const char *table)
{
    return sqlite3_table_column_metadata(database, NULL, table, NULL, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

static bool read_source(struct trace *trace, sqlite3 *database, const struct source *source)
{
    char *query = text_format("SELECT %s FROM %s", source->columns, source->table);
    sqlite3_stmt *row = NULL;
    int result = sqlite3_prepare_v2(database, query, -1, &row, NULL);
    free(query);
    while (row && (result = sqlite3_step(row)) == SQLITE_ROW) {
        struct item item = {0};
        int64_t *fields[] = {&item.start,       &item.end,     &item.pid,    &item.tid,
                             &item.correlation, &item.device,  &item.stream, &item.type,
                             &item.detail,      &item.pageable};
        for (int column = 1; column < sqlite3_column_count(row); column++)
            *fields[column - 1] = sqlite3_column_int64(row, column);
        source->add(trace, item, text_at(row, 0));
        size_t done = (size_t)(source - sources), count = COUNT(sources);
        trace->progress("Reading the trace", (double)done / (double)count);
    }
    sqlite3_finalize(row);
    return result == SQLITE_DONE;
}

/* These only name the GPUs, and differ between versions, so a failure costs nothing. */
static void read_devices(struct trace *trace, sqlite3 *database)
{
    static const char *const queries[] = {
        "SELECT 0, id, id, name FROM TARGET_INFO_GPU",
        "SELECT pid, cudaId, gpuId, name FROM TARGET_INFO_CUDA_DEVICE JOIN TARGET_INFO_GPU ON id = "
        "gpuId"};
    for (size_t index = 0; index < COUNT(queries); index++) {
        sqlite3_stmt *row = NULL;
        sqlite3_prepare_v2(database, queries[index], -1, &row, NULL);
        while (row && sqlite3_step(row) == SQLITE_ROW)
            trace_add_device(trace,
                             (struct trace_device_key){sqlite3_column_int64(row, 0),
                                                       sqlite3_column_int64(row, 1)},
                             sqlite3_column_int64(row, 2), text_at(row, 3));
        sqlite3_finalize(row);
    }
}

static bool read_database(struct trace *trace, sqlite3 *database, struct error *error)
{
    bool is_whole =
        sqlite3_exec(database, "SELECT count(*) FROM sqlite_master", NULL, NULL, NULL) == SQLITE_OK;
    if (is_whole && !has_table(database, "StringIds"))
        return error_set(error,
                         has_table(database, "blocks")
                             ? "%s is a run already; give it to 'iopf report'"
                             : "%s is a database, but no export from Nsight Systems",
                         trace->path);
    for (size_t index = 0; is_whole && index < COUNT(sources); index++)
        is_whole = !has_table(database, sources[index].table) ||
                   read_source(trace, database, &sources[index]);
    if (!is_whole)
        return error_set(error,
                         "cannot read %s: %s; export it again with nsys export --type sqlite",
                         trace->path, sqlite3_errmsg(database));
    read_devices(trace, database);
    return true;
}

bool nsight_read(struct trace *trace, struct error *error)
{
    sqlite3 *database = NULL;
    /* SQLite gives names such as "file:..." a meaning of their own. */
    char *name = text_format("%s%s", trace->path[0] == '/' ? "" : "./", trace->path);
    sqlite3_open_v2(name, &database, SQLITE_OPEN_READONLY, RUN_VFS);
    free(name);
    bool done = read_database(trace, database, error);
    sqlite3_close(database);
    return done;
}
