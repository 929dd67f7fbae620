/* Nsight Systems' SQLite exports. Only the tables with rows exist. */
#include "import/queries.h"

#include "store/run.h"

#include <string.h>

/* A global id holds the process, and below it the thread, in 24 bits each. */
#define PID(column) "(" column " >> 24 & 16777215)"
#define OF_THREAD "start, end, " PID("globalTid") ", globalTid & 16777215"
#define OF_WORK "start, end, " PID("globalPid") ", 0, correlationId, deviceId, streamId"
#define STRING(column) "(SELECT value FROM StringIds WHERE id = " column ")"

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

static bool read_source(struct trace *trace, sqlite3 *database, size_t index)
{
    char *query = text_format("SELECT %s FROM %s", sources[index].columns, sources[index].table);
    size_t count = COUNT(sources);
    bool is_whole = queries_add_items(trace, database, query, sources[index].add,
                                      (double)index / (double)count);
    free(query);
    return is_whole;
}

/* These only name the GPUs, and differ between versions, so a failure costs nothing. */
static void read_devices(struct trace *trace, sqlite3 *database)
{
    static const char *const queries[] = {
        "SELECT 0, id, id, name FROM TARGET_INFO_GPU",
        "SELECT pid, cudaId, gpuId, name FROM TARGET_INFO_CUDA_DEVICE JOIN TARGET_INFO_GPU ON id = "
        "gpuId"};
    for (size_t index = 0; index < COUNT(queries); index++)
        queries_add_devices(trace, database, queries[index]);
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
        is_whole =
            !has_table(database, sources[index].table) || read_source(trace, database, index);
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
