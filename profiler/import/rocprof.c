/* The JSON of AMD's rocprofv3. Its records name each other by numbers, in any order, so they are
 * put in tables and then joined. */
#include "import/json.h"
#include "import/queries.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_COLUMNS = 8,
    MAX_PATH = 128,
    MAX_TEXT = 4096,
};

#define RECORD "start_timestamp", "end_timestamp", "thread_id", "correlation_id.internal"

/* Each value at such a path makes a row: the numbers of its process, of its place in the two lists
 * that hold it, and then its members. A path leaves out the lists. */
static const struct shape {
    const char *path, *table, *columns;
    const char *members[MAX_COLUMNS];
} shapes[] = {
    {"metadata", "processes", "pid", {"pid"}},
    {"agents",
     "agents",
     "id, type, ordinal, name",
     {"id.handle", "type", "logical_node_type_id", "product_name"}},
    {"kernel_symbols", "symbols", "id, name", {"kernel_id", "formatted_kernel_name"}},
    {"strings.marker_api", "labels", "id, name", {"key", "value"}},
    {"strings.buffer_records.operations", "operations", "name", {""}},
    {"buffer_records.kernel_dispatch",
     "kernels",
     "start, end, tid, correlation, agent, queue, symbol",
     {RECORD, "dispatch_info.agent_id.handle", "dispatch_info.queue_id.handle",
      "dispatch_info.kernel_id"}},
    {"buffer_records.memory_copy",
     "copies",
     "start, end, tid, correlation, source, target, bytes",
     {RECORD, "src_agent_id.handle", "dst_agent_id.handle", "bytes"}},
    {"buffer_records.hip_api",
     "calls",
     "start, end, tid, correlation, kind, operation",
     {RECORD, "kind", "operation"}},
    {"buffer_records.marker_api", "ranges", "start, end, tid, correlation", {RECORD}},
};

#define FIND(column, table, condition)                                                             \
    "(SELECT " column " FROM " table " WHERE process = r.process AND " condition ")"
#define PID FIND("pid", "processes", "1")
#define GPU(agent) FIND("ordinal", "agents", "type = 2 AND id = " agent)
#define OF_THREAD "start, end, " PID ", tid, correlation"

static const struct {
    const char *query;
    item_handler *add;
} sources[] = {
    {"SELECT " FIND("name", "symbols", "id = symbol") ", " OF_THREAD
                                                      ", " GPU("agent") ", queue FROM kernels r",
     trace_add_work},
    /* Copies are in no queue of kernels. */
    {"SELECT '', " OF_THREAD ", coalesce(" GPU("target") ", " GPU(
         "source") ") AS gpu, 0, 1, bytes FROM copies r WHERE gpu NOTNULL",
     trace_add_work},
    {"SELECT " FIND("name", "operations",
                    "outer_place = kind AND place = operation") ", " OF_THREAD " FROM calls r",
     trace_add_gpu_call},
    {"SELECT " FIND("name", "labels", "id = correlation") ", " OF_THREAD " FROM ranges r",
     trace_add_range},
};
_Static_assert(GPU_KERNEL == 0 && GPU_COPY == 1, "the queries name these by number");

struct walk {
    struct trace *trace;
    struct scanner *scanner;
    sqlite3 *tables;
    sqlite3_stmt *insertions[COUNT(shapes)];
    int64_t process;
    int64_t outer_place, place;
    const struct shape *shape; /* of the row that is being read, or NULL */
    char path[MAX_PATH];
};

static void note_failure(struct walk *walk, int result)
{
    walk->trace->failure = walk->trace->failure ? walk->trace->failure : result;
}

static void make_table(struct walk *walk, size_t index)
{
    const struct shape *shape = &shapes[index];
    int count = 0;
    while (count < MAX_COLUMNS && shape->members[count])
        count++;
    char *table = text_format("CREATE TABLE %s (process, outer_place, place, %s)", shape->table,
                              shape->columns);
    char *insertion = text_format("INSERT INTO %s VALUES (?,?,?%.*s)", shape->table, 2 * count,
                                  ",?,?,?,?,?,?,?,?");
    note_failure(walk, sqlite3_exec(walk->tables, table, NULL, NULL, NULL));
    note_failure(walk,
                 sqlite3_prepare_v2(walk->tables, insertion, -1, &walk->insertions[index], NULL));
    free(table);
    free(insertion);
}

/* Whether `whole` is `start`, or lies inside it. */
static bool lies_in(const char *whole, const char *start)
{
    size_t length = strlen(start);
    return strncmp(whole, start, length) == 0 &&
           (!length || !whole[length] || whole[length] == '.');
}

/* The path from the row's own value on. */
static const char *member_of(const struct walk *walk)
{
    const char *rest = walk->path + strlen(walk->shape->path);
    return rest + (*rest == '.');
}

static bool is_wanted(const struct walk *walk)
{
    for (size_t index = 0; !walk->shape && index < COUNT(shapes); index++)
        if (lies_in(shapes[index].path, walk->path))
            return true;
    for (int column = 0; walk->shape && column < MAX_COLUMNS && walk->shape->members[column];
         column++)
        if (lies_in(walk->shape->members[column], member_of(walk)))
            return true;
    return false;
}

static bool read_plain_value(struct walk *walk)
{
    char text[MAX_TEXT], *rest = NULL;
    if (!scanner_element(walk->scanner, text, sizeof text))
        return false;
    int64_t number = (int64_t)strtoull(text, &rest, 10);
    for (int column = 0; walk->shape && column < MAX_COLUMNS && walk->shape->members[column];
         column++) {
        sqlite3_stmt *row = walk->insertions[walk->shape - shapes];
        if (strcmp(walk->shape->members[column], member_of(walk)) != 0)
            continue;
        if (*text && !*rest)
            sqlite3_bind_int64(row, column + 4, number);
        else
            sqlite3_bind_text(row, column + 4, text, -1, SQLITE_TRANSIENT);
    }
    return true;
}

static bool read_value(struct walk *walk, int depth);

static bool read_members(struct walk *walk, int depth)
{
    size_t length = strlen(walk->path);
    for (char key[MAX_PATH / 4]; !scanner_take(walk->scanner, '}');
         scanner_take(walk->scanner, ',')) {
        if (!scanner_key(walk->scanner, key, sizeof key))
            return false;
        snprintf(walk->path + length, sizeof walk->path - length, "%s%s", length ? "." : "", key);
        bool is_whole = *key && is_wanted(walk) ? read_value(walk, depth + 1)
                                                : scanner_element(walk->scanner, NULL, 0);
        walk->path[length] = '\0';
        if (!is_whole)
            return false;
    }
    return true;
}

static bool read_list(struct walk *walk, int depth)
{
    int64_t outer_place = walk->place;
    for (int64_t place = 0; !scanner_take(walk->scanner, ']');
         place++, scanner_take(walk->scanner, ',')) {
        walk->process += !*walk->path;
        walk->outer_place = outer_place;
        walk->place = place;
        if (!read_value(walk, depth + 1))
            return false;
    }
    walk->place = outer_place;
    return true;
}

static bool read_row(struct walk *walk, size_t shape, int depth)
{
    sqlite3_stmt *row = walk->insertions[shape];
    sqlite3_clear_bindings(row);
    sqlite3_bind_int64(row, 1, walk->process);
    sqlite3_bind_int64(row, 2, walk->outer_place);
    sqlite3_bind_int64(row, 3, walk->place);
    walk->shape = &shapes[shape];
    bool is_whole = read_value(walk, depth);
    walk->shape = NULL;
    if (is_whole) {
        sqlite3_step(row);
        note_failure(walk, sqlite3_reset(row));
    }
    return is_whole;
}

static bool read_value(struct walk *walk, int depth)
{
    if (depth > SCANNER_MAX_DEPTH)
        return scanner_element(walk->scanner, NULL, 0);
    if (scanner_take(walk->scanner, '['))
        return read_list(walk, depth);
    for (size_t shape = 0; !walk->shape && shape < COUNT(shapes); shape++)
        if (strcmp(shapes[shape].path, walk->path) == 0)
            return read_row(walk, shape, depth);
    return scanner_take(walk->scanner, '{') ? read_members(walk, depth) : read_plain_value(walk);
}

static void join_tables(struct walk *walk)
{
    note_failure(
        walk, sqlite3_exec(walk->tables,
                           "CREATE INDEX by_symbol ON symbols (process, id); CREATE INDEX by_label "
                           "ON labels (process, id);"
                           "CREATE INDEX by_agent ON agents (process, id); CREATE INDEX by_process "
                           "ON processes (process);"
                           "CREATE INDEX by_operation ON operations (process, outer_place, place)",
                           NULL, NULL, NULL));
    for (size_t index = 0; index < COUNT(sources); index++)
        if (!queries_add_items(walk->trace, walk->tables, sources[index].query, sources[index].add,
                               1))
            note_failure(walk, sqlite3_errcode(walk->tables));
    queries_add_devices(walk->trace, walk->tables,
                        "SELECT " PID ", ordinal, ordinal, name FROM agents r WHERE type = 2");
}

void rocprof_read(struct trace *trace, struct scanner *scanner)
{
    struct walk walk = {.trace = trace, .scanner = scanner};
    note_failure(&walk, sqlite3_open("", &walk.tables));
    note_failure(&walk,
                 sqlite3_exec(walk.tables, "PRAGMA journal_mode = OFF; BEGIN", NULL, NULL, NULL));
    for (size_t index = 0; index < COUNT(shapes); index++)
        make_table(&walk, index);
    if (!trace->failure) {
        trace->is_cut_off = !read_value(&walk, 0);
        /* With only the early loads, the later ones would count as the trainer's own work. */
        if (trace->is_cut_off)
            note_failure(&walk, sqlite3_exec(walk.tables, "DELETE FROM ranges", NULL, NULL, NULL));
        join_tables(&walk);
    }
    for (size_t index = 0; index < COUNT(shapes); index++)
        sqlite3_finalize(walk.insertions[index]);
    sqlite3_close(walk.tables);
}
