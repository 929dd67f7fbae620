#include "collect/stacks/native_stack.h"

#include "base/demangle.h"
#include "base/memory.h"
#include "base/text.h"
#include "collect/stacks/libdw.h"

#include <string.h>

#define MAPPINGS_PERIOD_NS SECOND

enum {
    MAX_LOCATIONS = 1 << 16
};

struct location {
    uint64_t address;
    char *function, *file; /* NULL for a frame that is left out */
    int line;              /* 0 without debugging information */
};

struct unwinder {
    const struct libdw *libdw;
    struct libdw_finders finders;
    void *session;
    pid_t pid;
    uint64_t mapped_at;
    struct table locations;

    const struct snapshot *snapshot;
    struct remote *remote;
    uint64_t addresses[EVENT_MAX_DEPTH]; /* innermost first */
    size_t depth;
};

/* libdw's own search could ask a server for them. */
static int find_no_debug_file(void)
{
    return -1;
}

static pid_t list_no_thread(void *session, void *context, void **thread_context)
{
    return 0;
}

static bool get_thread(void *session, pid_t tid, void *context, void **thread_context)
{
    *thread_context = context;
    return true;
}

/* The outer frames change least, so they can be read after the snapshot was taken. */
static bool read_word(void *session, uint64_t address, uint64_t *word, void *context)
{
    const struct unwinder *unwinder = context;
    const struct snapshot *snapshot = unwinder->snapshot;
    uint64_t offset = address - snapshot->registers.stack_pointer;
    if (offset < snapshot->stack_size && offset + sizeof *word <= snapshot->stack_size)
        memcpy(word, snapshot->stack + offset, sizeof *word);
    else
        *word = remote_word(unwinder->remote, address, 0);
    *word &= ADDRESS_BITS;
    return !unwinder->remote->failure;
}

static bool set_registers(void *thread, void *context)
{
    const struct unwinder *unwinder = context;
    static const int numbers[] = DWARF_REGISTERS;
    uint64_t values[COUNT(numbers)];
    memcpy(values, &unwinder->snapshot->registers, sizeof values);
    unwinder->libdw->thread_state_register_pc(thread, unwinder->snapshot->registers.instruction);
    bool are_set = true;
    for (size_t index = 0; index < COUNT(numbers); index++)
        are_set &= unwinder->libdw->thread_state_registers(
            thread, numbers[index], 1, &(uint64_t){values[index] & ADDRESS_BITS});
    return are_set;
}

static void read_mappings(struct unwinder *unwinder)
{
    unwinder->mapped_at = monotonic_now();
    unwinder->libdw->report_begin(unwinder->session);
    unwinder->libdw->linux_proc_report(unwinder->session, unwinder->pid);
    unwinder->libdw->report_end(unwinder->session, NULL, NULL);
}

struct unwinder *unwinder_new(pid_t pid)
{
    static const struct libdw_target target = {.next_thread = list_no_thread,
                                               .get_thread = get_thread,
                                               .read_word = read_word,
                                               .set_registers = set_registers};
    const struct libdw *libdw = libdw_open();
    struct unwinder *unwinder = NEW(struct unwinder);
    *unwinder = (struct unwinder){
        .libdw = libdw,
        .finders = {.find_elf = libdw->linux_proc_find_elf, .find_debug_file = find_no_debug_file},
        .pid = pid};
    unwinder->session = checked(libdw->begin(&unwinder->finders));
    read_mappings(unwinder);
    libdw->attach_state(unwinder->session, NULL, pid, &target, unwinder);
    return unwinder;
}

/* A caller's address is that of the instruction after its call. */
static int take_frame(void *frame, void *context)
{
    struct unwinder *unwinder = context;
    uint64_t address = 0;
    if (!unwinder->libdw->frame_pc(frame, &address, NULL))
        return 1;
    unwinder->addresses[unwinder->depth] = address - (unwinder->depth > 0);
    return ++unwinder->depth == EVENT_MAX_DEPTH;
}

static bool is_runtime(const char *object)
{
    static const char *const prefixes[] = {"libc.",  "libc-",   "libpthread", "ld-",
                                           "libm.",  "libm-",   "libstdc++",  "libc++",
                                           "libgcc", "libiopf", "[vdso"};
    for (size_t index = 0; index < COUNT(prefixes); index++)
        if (text_starts_with(basename(object), prefixes[index]))
            return true;
    return false;
}

/* Without its parameters, or a suffix such as ".constprop.0" that the compiler gave to a copy. */
static char *plain_name(const char *symbol)
{
    char *mangled = checked(strndup(symbol, strcspn(symbol, ".@")));
    char *name = demangle(mangled), *end = strrchr(name, ')');
    free(mangled);
    for (int depth = 0; end && end > name; end--) {
        depth += (*end == ')') - (*end == '(');
        if (depth == 0) {
            *end = 0;
            break;
        }
    }
    return name;
}

static const char *source_of(const struct libdw *libdw, void *module, uint64_t address, int *line)
{
    void *row = libdw->module_getsrc(module, address);
    return row ? libdw->lineinfo(row, NULL, line, NULL, NULL, NULL) : NULL;
}

/* Code that was inlined from another file is given the first line of the function that holds it. */
static void describe(const struct libdw *libdw, void *module, struct location *location)
{
    const char *object = libdw->module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    if (!object || is_runtime(object))
        return;
    uint64_t offset = 0;
    const char *symbol = libdw->module_addrinfo(module, location->address, &offset, &(Elf64_Sym){0},
                                                NULL, NULL, NULL);
    int line = 0;
    const char *file = source_of(libdw, module, location->address - offset, &location->line);
    const char *inner_file = source_of(libdw, module, location->address, &line);
    if (symbol && (text_starts_with(symbol, "_ZNSt") || text_starts_with(symbol, "_ZSt") ||
                   ONE_OF(symbol, "_start")))
        return;
    location->line = file && inner_file && strcmp(file, inner_file) == 0 ? line : location->line;
    location->function = symbol ? plain_name(symbol) : text_copy(basename(object));
    location->file = text_copy(file ? file : object);
}

/* NULL if it lies in no file. */
static const struct location *locate(struct unwinder *unwinder, uint64_t address)
{
    struct location *location = table_find(&unwinder->locations, &address, sizeof address);
    if (location || unwinder->locations.count >= MAX_LOCATIONS)
        return location;
    void *module = unwinder->libdw->addrmodule(unwinder->session, address);
    if (!module)
        return NULL;
    location = table_get(&unwinder->locations, &address, sizeof address, sizeof *location);
    describe(unwinder->libdw, module, location);
    return location;
}

int64_t native_stack_read(struct unwinder *unwinder, const struct snapshot *snapshot,
                          struct remote *remote, struct frames *frames)
{
    const struct libdw *libdw = unwinder->libdw;
    /* A library may have been loaded since. */
    if (monotonic_now() - unwinder->mapped_at >= MAPPINGS_PERIOD_NS)
        read_mappings(unwinder);
    remote_begin(remote, unwinder->pid);
    unwinder->snapshot = snapshot;
    unwinder->remote = remote;
    unwinder->depth = 0;
    libdw->getthread_frames(unwinder->session, unwinder->pid, take_frame, unwinder);
    int64_t number = 0;
    while (unwinder->depth-- > 0) {
        const struct location *at = locate(unwinder, unwinder->addresses[unwinder->depth]);
        if (at && at->function)
            number = frames_number(
                frames, number,
                (struct source_line){.function = at->function, .file = at->file, .line = at->line});
    }
    return number;
}

static void free_location(void *item)
{
    struct location *location = item;
    free(location->function);
    free(location->file);
    free(location);
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    unwinder->libdw->end(unwinder->session);
    table_free(&unwinder->locations, free_location);
    free(unwinder);
}
