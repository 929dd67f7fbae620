/* The PyTorch profiler's traces, which are in Chrome's format. */
#include "import/json.h"

#include "base/distinct.h"
#include "base/units.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum field {
    PHASE,
    CATEGORY,
    NAME,
    PID,
    TID,
    TIME,
    DURATION,
    ID,
    RANK,
    RANKS,
    DEVICE, /* these are among an event's "args" */
    STREAM,
    CORRELATION,
    BYTES,
    FIELDS
};

static const char *const keys[FIELDS] = {"ph",     "cat",    "name",        "pid",  "tid",
                                         "ts",     "dur",    "id",          "rank", "world_size",
                                         "device", "stream", "correlation", "bytes"};

struct object {
    char fields[FIELDS][4096];
};

/* Takes the members from `first` to `last`, and those of "args". What it got stays if it fails. */
static bool read_members(struct scanner *scanner, struct object *object, int first, int last)
{
    if (!scanner_take(scanner, '{'))
        return false;
    for (char key[16]; !scanner_take(scanner, '}'); scanner_take(scanner, ',')) {
        if (!scanner_key(scanner, key, sizeof key))
            return false;
        int field = first;
        while (field <= last && strcmp(key, keys[field]) != 0)
            field++;
        bool is_whole = first == PHASE && strcmp(key, "args") == 0 && scanner_peek(scanner) == '{'
                            ? read_members(scanner, object, DEVICE, BYTES)
                            : scanner_value(scanner, field <= last ? object->fields[field] : NULL,
                                            field <= last ? sizeof *object->fields : 0);
        if (!is_whole) {
            if (field <= last)
                object->fields[field][0] = '\0';
            return false;
        }
    }
    return true;
}

static bool read_object(struct scanner *scanner, struct object *object)
{
    for (int field = 0; field < FIELDS; field++)
        object->fields[field][0] = '\0';
    scanner->saw_bare_quote = false;
    return read_members(scanner, object, PHASE, RANKS);
}

/* -1 if it is no time. A long double holds microseconds since 1970 to the nanosecond. */
static int64_t nanoseconds_of(const char *microseconds)
{
    char *rest = NULL;
    long double time = strtold(microseconds, &rest) * 1000;
    return rest != microseconds && !*rest && time >= 0 && time < 4e18L ? llroundl(time) : -1;
}

/* Threads can be named by text. */
static int64_t number_of(const char *text)
{
    char *rest = NULL;
    int64_t number = strtoll(text, &rest, 10);
    return *rest && *rest != '.' ? (int64_t)(distinct_hash_text(text) >> 34) : number;
}

static bool is_either(const char *category, const char *old_name, const char *new_name)
{
    return strcasecmp(category, old_name) == 0 || strcasecmp(category, new_name) == 0;
}

/* A trace is of one process, and gives its GPUs' numbers in place of that one's. */
static struct item item_of(const struct object *event)
{
    const char(*fields)[sizeof *event->fields] = event->fields;
    int64_t start = nanoseconds_of(fields[TIME]), length = nanoseconds_of(fields[DURATION]);
    return (struct item){.start = start,
                         .end = length < 0 ? -1 : start + length,
                         .tid = number_of(fields[TID]),
                         .correlation = number_of(fields[CORRELATION]),
                         .device = number_of(fields[*fields[DEVICE] ? DEVICE : PID]),
                         .stream = number_of(fields[*fields[STREAM] ? STREAM : TID]),
                         .detail = MAX(number_of(fields[BYTES]), 0),
                         .pageable = strstr(fields[NAME], "Pageable") != NULL};
}

/* Returns whether it was the GPU's work, or a call for some. */
static bool add_event(struct trace *trace, const struct object *event)
{
    const char *category = event->fields[CATEGORY], *name = event->fields[NAME];
    if (strcmp(event->fields[PHASE], "X") != 0)
        return false;
    bool copies = is_either(category, "memcpy", "gpu_memcpy"),
         sets = is_either(category, "memset", "gpu_memset");
    if (copies || sets || strcasecmp(category, "kernel") == 0) {
        struct item item = item_of(event);
        item.type = copies ? GPU_COPY : sets ? GPU_MEMSET : GPU_KERNEL;
        item.pageable &= copies;
        trace_add_work(trace, item, name);
        return true;
    }
    if (is_either(category, "runtime", "cuda_runtime") || strcmp(category, "cuda_driver") == 0) {
        trace_add_gpu_call(trace, item_of(event), name);
        return true;
    }
    if (is_either(category, "operator", "cpu_op") || strcmp(category, "user_annotation") == 0)
        trace_add_range(trace, item_of(event), name);
    return false;
}

/* From the first event on. Returns false if the text ends first. */
static bool read_events(struct trace *trace, struct scanner *scanner, struct object *event)
{
    while (!scanner_take(scanner, ']')) {
        bool is_object = scanner_peek(scanner) == '{';
        bool is_whole = is_object ? read_object(scanner, event) : scanner_value(scanner, NULL, 0);
        if (!is_whole && scanner_peek(scanner) == SCANNER_END)
            return false;
        bool is_used = is_object && add_event(trace, event);
        trace->skipped += !is_used && (!is_whole || !is_object || scanner->saw_bare_quote);
        if (!is_whole && !scanner_find_next_object(scanner))
            return false;
        scanner_take(scanner, ',');
    }
    return true;
}

static bool read_devices(struct trace *trace, struct scanner *scanner, struct object *device)
{
    for (; !scanner_take(scanner, ']'); scanner_take(scanner, ',')) {
        if (!read_object(scanner, device))
            return false;
        int64_t id = number_of(device->fields[ID]);
        trace_add_device(trace, (struct trace_device_key){0, id}, id, device->fields[NAME]);
    }
    return true;
}

static bool read_member(struct trace *trace, struct scanner *scanner, struct object *object,
                        bool *has_events)
{
    char key[32];
    if (!scanner_key(scanner, key, sizeof key))
        return false;
    if (strcmp(key, "traceEvents") == 0 && scanner_take(scanner, '[')) {
        *has_events = true;
        return read_events(trace, scanner, object);
    }
    if (strcmp(key, "deviceProperties") == 0 && scanner_take(scanner, '['))
        return read_devices(trace, scanner, object);
    if (strcmp(key, "distributedInfo") != 0 || scanner_peek(scanner) != '{')
        return scanner_value(scanner, NULL, 0);
    bool is_whole = read_object(scanner, object);
    trace->rank = *object->fields[RANK] ? number_of(object->fields[RANK]) : -1;
    trace->ranks = number_of(object->fields[RANKS]);
    return is_whole;
}

/* Damage can make a list within an event look like the end of the events, so it looks on. */
bool pytorch_read(struct trace *trace, struct scanner *scanner)
{
    struct object *object = NEW(struct object);
    bool has_events = scanner_take(scanner, '['), is_whole = false;
    if (has_events)
        is_whole = read_events(trace, scanner, object);
    else if (scanner_take(scanner, '{'))
        while (!(is_whole = scanner_take(scanner, '}')) &&
               read_member(trace, scanner, object, &has_events))
            scanner_take(scanner, ',');
    while (has_events && scanner_find_next_object(scanner))
        is_whole = read_events(trace, scanner, object);
    trace->is_cut_off = !is_whole;
    free(object);
    return has_events;
}
