#include "import/trace.h"

#include "base/distinct.h"
#include "base/text.h"
#include "base/units.h"
#include "shared/range_names.h"
#include "store/kernel_names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A shorter call did not block. */
#define SHORTEST_CALL_NS (100 * MICROSECOND)
#define LONGEST_ITEM_NS (SECOND * 24 * 3600)

enum {
    MAX_NAME_BYTES = 64 << 20, /* in all; later kernels keep only whether they are collectives */
    MAX_THREADS = 1 << 16,
};

static bool has_times(struct trace *trace, const struct item *item)
{
    bool has =
        item->start > 0 && item->end >= item->start && item->end - item->start <= LONGEST_ITEM_NS;
    trace->skipped += !has;
    return has;
}

static void insert(struct trace *trace, struct item item, enum item_kind kind)
{
    int64_t time = kind == ITEM_CALL_END || kind == ITEM_LOAD_END ? item.end : item.start;
    const int64_t values[] = {time,        kind,      item.start,       item.end,
                              item.pid,    item.tid,  item.correlation, item.device,
                              item.stream, item.type, item.detail,      item.pageable};
    for (int index = 0; index < (int)COUNT(values); index++)
        sqlite3_bind_int64(trace->insertion, index + 1, values[index]);
    sqlite3_step(trace->insertion);
    int result = sqlite3_reset(trace->insertion);
    trace->failure = trace->failure ? trace->failure : result;
    trace->count++;
}

/* NULL, and the item is skipped, if it has no times or there are too many threads. */
static struct trace_thread *thread_of(struct trace *trace, const struct item *item)
{
    struct trace_thread_key key = {item->pid, item->tid};
    if (!has_times(trace, item))
        return NULL;
    struct trace_thread *thread = trace->threads.count < MAX_THREADS
                                      ? table_get(&trace->threads, &key, sizeof key, sizeof *thread)
                                      : table_find(&trace->threads, &key, sizeof key);
    trace->skipped += !thread;
    return thread;
}

static int64_t keep_name(struct trace *trace, const char *text)
{
    int64_t hash = (int64_t)distinct_hash_text(text);
    if (trace->name_bytes > MAX_NAME_BYTES && !table_find(&trace->names, &hash, sizeof hash)) {
        text = kernel_is_collective(text) ? "ncclKernel" : "kernel";
        hash = (int64_t)distinct_hash_text(text);
    }
    struct trace_name *name = table_get(&trace->names, &hash, sizeof hash, sizeof *name);
    if (!name->text) {
        name->text = text_copy(text);
        trace->name_bytes += strlen(text) + 4 * sizeof *name;
    }
    return hash;
}

void trace_add_work(struct trace *trace, struct item item, const char *kernel_name)
{
    item.tid = item.pid;
    if (!thread_of(trace, &item))
        return;
    if (item.type == GPU_KERNEL)
        item.detail = keep_name(trace, kernel_name);
    trace->work_count++;
    insert(trace, item, ITEM_WORK);
}

void trace_add_gpu_call(struct trace *trace, struct item item, const char *name)
{
    bool synchronizes = strstr(name, "Synchronize");
    if (!synchronizes && !strstr(name, "Launch") && !strstr(name, "Memcpy") &&
        !strstr(name, "Memset"))
        return;
    struct trace_thread *thread = thread_of(trace, &item);
    if (!thread)
        return;
    thread->launches++;
    insert(trace, item, synchronizes ? ITEM_SYNC : ITEM_LAUNCH);
}

void trace_add_range(struct trace *trace, struct item item, const char *name)
{
    enum meaning meaning = text_starts_with(name, "enumerate(DataLoader)") ? MEANS_LOAD
                           : text_starts_with(name, "ProfilerStep#")       ? MEANS_STEP
                                                                           : meaning_of(name);
    struct trace_thread *thread =
        meaning == MEANS_NOTHING || item.end == item.start ? NULL : thread_of(trace, &item);
    if (!thread)
        return;
    ++*(meaning == MEANS_LOAD ? &thread->loads : &thread->steps);
    insert(trace, item, meaning == MEANS_LOAD ? ITEM_LOAD_START : ITEM_STEP);
    if (meaning == MEANS_LOAD)
        insert(trace, item, ITEM_LOAD_END);
}

static enum call_purpose purpose_of(const char *name)
{
    static const struct {
        const char *prefix;
        enum call_purpose purpose;
    } purposes[] = {
        {"open", CALL_OPENS},
        {"fopen", CALL_OPENS},
        {"stat", CALL_INSPECTS},
        {"lstat", CALL_INSPECTS},
        {"readdir", CALL_INSPECTS},
        {"pread", CALL_READS_FILE},
        {"read", CALL_READS},
        {"fread", CALL_READS},
        {"fgets", CALL_READS},
        {"sleep", CALL_SLEEPS},
        {"usleep", CALL_SLEEPS},
        {"nanosleep", CALL_SLEEPS},
        {"clock_nanosleep", CALL_SLEEPS},
    };
    for (size_t index = 0; index < COUNT(purposes); index++)
        if (text_starts_with(name, purposes[index].prefix))
            return purposes[index].purpose;
    return CALL_WAITS;
}

/* Even a quick open is kept, since it shows that the reads after it are of a file. */
void trace_add_system_call(struct trace *trace, struct item item, const char *name)
{
    item.type = purpose_of(name);
    if (item.end <= item.start ||
        (item.end - item.start < SHORTEST_CALL_NS && item.type != CALL_OPENS))
        return;
    struct trace_thread *thread = thread_of(trace, &item);
    if (!thread)
        return;
    thread->calls++;
    insert(trace, item, ITEM_CALL_START);
    insert(trace, item, ITEM_CALL_END);
}

void trace_add_device(struct trace *trace, struct trace_device_key key, int64_t identity,
                      const char *name)
{
    if (trace->devices.count >= MAX_THREADS)
        return;
    struct trace_device *device = table_get(&trace->devices, &key, sizeof key, sizeof *device);
    device->identity = identity;
    snprintf(device->name, sizeof device->name, "%s", name);
}

static bool read_by_content(struct trace *trace, struct error *error)
{
    char start[32] = "";
    struct stat status;
    int file = open(trace->path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &status) != 0 || (errno = S_ISDIR(status.st_mode) ? EISDIR : 0)) {
        error_set(error, "cannot read %s: %s; give the trace's file", trace->path, strerror(errno));
        close(file);
        return false;
    }
    /* A pipe cannot be looked into, and can only hold JSON. */
    bool is_known = pread(file, start, sizeof start - 1, 0) > 0;
    bool is_sqlite = is_known && text_starts_with(start, "SQLite format 3");
    bool is_report = (is_known && text_starts_with(start, "NVIDIA Tegra Profiler Report")) ||
                     (!is_sqlite && (text_ends_with(trace->path, ".nsys-rep") ||
                                     text_ends_with(trace->path, ".qdrep")));
    if (!is_sqlite && !is_report)
        return json_read(trace, file, error);
    close(file);
    if (is_sqlite)
        return nsight_read(trace, error);
    char *word = text_shell_word(trace->path);
    error_set(error,
              "%s is in Nsight's own format; import what this makes: nsys export --type sqlite %s",
              trace->path, word);
    free(word);
    return false;
}

bool trace_read(struct trace *trace, const char *path, progress_handler *progress,
                struct error *error)
{
    *trace = (struct trace){path, progress, .rank = -1};
    if (sqlite3_open("", &trace->items) != SQLITE_OK ||
        sqlite3_exec(trace->items,
                     "PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000; BEGIN;"
                     "CREATE TABLE items (time, kind, start, end, pid, tid, correlation, device, "
                     "stream, type, detail, pageable)",
                     NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(trace->items, "INSERT INTO items VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", -1,
                           &trace->insertion, NULL) != SQLITE_OK)
        trace->failure = sqlite3_errcode(trace->items);
    else if (!read_by_content(trace, error))
        return false;
    if (trace->failure)
        return error_set(error, "cannot sort the trace: %s; set TMPDIR to a folder with room",
                         sqlite3_errstr(trace->failure));
    return trace->work_count > 0 ||
           error_set(error, "%s has no GPU events%s", path,
                     trace->is_cut_off ? ", and is cut short; copy it again"
                                       : "; profile with ProfilerActivity.CUDA, nsys profile "
                                         "--trace cuda, or rocprofv3 --kernel-trace");
}

static void free_name(void *item)
{
    free(((struct trace_name *)item)->text);
    free(item);
}

void trace_free(struct trace *trace)
{
    sqlite3_finalize(trace->insertion);
    sqlite3_close(trace->items);
    table_free(&trace->names, free_name);
    table_free(&trace->threads, free);
    table_free(&trace->devices, free);
}
