/* Turns each row of calls.def into an exported function. */
#include "cuda/handover.h"
#include "io/epoll.h"
#include "io/links.h"
#include "io/paths.h"
#include "io/programs.h"
#include "io/real.h"
#include "io/sockets.h"
#include "io/streams.h"
#include "io/syscalls.h"
#include "io/transfers.h"
#include "io/uring.h"
#include "io/waits.h"
#include "shared/arch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* liburing can be unloaded and loaded again elsewhere, so each new ring finds its functions anew.
 */
static _Atomic unsigned rings_created;

struct real_function {
    void *_Atomic address;
    _Atomic unsigned generation;
};

HOT void *real_function(struct real_function *cache, const char *name, unsigned generation)
{
    if (__builtin_expect(!cache->address || cache->generation != generation, false)) {
        cache->address = real_function_find(name);
        cache->generation = generation;
    }
    return cache->address;
}

/* The assembler name keeps the C library's declarations and fortifying macros out of the way.
 * Neither `begin` nor `end` may change errno. */
#define WRAP(prefix, symbol_prefix, generation, type, name, parameters, arguments, begin, end)     \
    EXPORT type prefix##name parameters __asm__(symbol_prefix #name);                              \
    type prefix##name parameters                                                                   \
    {                                                                                              \
        static struct real_function cache;                                                         \
        __typeof__(&prefix##name) real = real_function(&cache, #name, generation);                 \
        struct call call __attribute__((unused)) = begin;                                          \
        type result = real arguments;                                                              \
        end;                                                                                       \
        return result;                                                                             \
    }

/* The whole wrapper is a function of its own, so that the way past it needs no stack frame. */
#define FILTERED_CALL(condition, type, name, parameters, arguments, begin, end)                    \
    static struct real_function cache_##name;                                                      \
    static __attribute__((noinline)) type watch_##name parameters                                  \
    {                                                                                              \
        __typeof__(&watch_##name) real = real_function(&cache_##name, #name, 0);                   \
        struct call call __attribute__((unused)) = (condition) ? (begin) : UNTIMED;                \
        type result = real arguments;                                                              \
        end;                                                                                       \
        return result;                                                                             \
    }                                                                                              \
    EXPORT type wrap_##name parameters __asm__(#name);                                             \
    type wrap_##name parameters                                                                    \
    {                                                                                              \
        __typeof__(&wrap_##name) real = cache_##name.address;                                      \
        if (__builtin_expect(real && !(condition), true))                                          \
            return real arguments;                                                                 \
        return watch_##name arguments;                                                             \
    }

/* A wrapper is withdrawn if its function is missing at the start, but a library that is opened
 * later can bring that function along. So a second copy is exported under the function's versions,
 * which only code that was linked with the real one asks for. versions.map lists them again. */
#define WRAP_VERSIONED(versions, generation, type, name, ...)                                      \
    WRAP(wrap_, "", generation, type, name, __VA_ARGS__)                                           \
    WRAP(versioned_, "versioned_", generation, type, name, __VA_ARGS__)                            \
    __asm__(".irp version," versions "\n"                                                          \
            ".globl versioned_" #name "_\\version\n"                                               \
            ".set versioned_" #name "_\\version, versioned_" #name "\n"                            \
            ".symver versioned_" #name "_\\version, " #name "@\\version\n"                         \
            ".endr");

/* liburing-ffi has the older ones all under 2.4. */
#define LIBURING_VERSIONS                                                                          \
    "LIBURING_2.0,LIBURING_2.1,LIBURING_2.2,LIBURING_2.3,LIBURING_2.4,LIBURING_2.5,LIBURING_2.8,"  \
    "LIBURING_2.9"
#define CUPTI_VERSIONS                                                                             \
    "libcupti.so.11.6,libcupti.so.11.7,libcupti.so.11.8,libcupti.so.12,libcupti.so.13,libcupti."   \
    "so.14"

#define CALL(...) WRAP(wrap_, "", 0, __VA_ARGS__)
#define VERSIONED_CALL(versions, ...) WRAP_VERSIONED(versions, 0, __VA_ARGS__)
#define RING_CALL(...) WRAP_VERSIONED(LIBURING_VERSIONS, rings_created, __VA_ARGS__)
#define RING_INIT(name, parameters, arguments)                                                     \
    WRAP_VERSIONED(LIBURING_VERSIONS, ++rings_created, int, name, parameters, arguments,           \
                   uring_init_begin(), uring_init_end())

static int directory_descriptor(DIR *directory)
{
    return directory ? dirfd(directory) : -1;
}

static int error_of(long result)
{
    return result < 0 ? errno : 0;
}

static ssize_t line_length(const char *line)
{
    return line ? (ssize_t)strlen(line) : 0;
}

static void fcntl_end(int number, int command, int result)
{
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        descriptor_duplicated(number, result);
}

static struct call forget_begin(unsigned first, unsigned last)
{
    descriptors_forget(first, last);
    return UNTIMED;
}

static struct call mmap_begin(int flags, int number)
{
    return flags & MAP_ANONYMOUS ? UNTIMED : call_begin_on(number);
}

static struct call freopen_begin(const FILE *stream)
{
    close_begin(stream_descriptor(stream));
    return call_begin();
}

static struct call exit_begin(void)
{
    handover_before_exit();
    task_end();
    return UNTIMED;
}

static struct call signal_begin(long pid, int number)
{
    handover_before_signal(pid, number);
    return UNTIMED;
}

static void limit_end(int resource)
{
    if (resource == RLIMIT_AS && spool && task_owns_memory())
        spool_fit_address_limit();
}

static struct call claim_begin(void)
{
    handover_claim();
    return UNTIMED;
}

#include "io/calls.def"

/* The execl family passes its words one by one, which a wrapper cannot pass on. */
#define WRAP_EXECL(name, vector_form, environment)                                                 \
    EXPORT int wrap_##name(const char *path, const char *first, ...) __asm__(#name);               \
    int wrap_##name(const char *path, const char *first, ...)                                      \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        char *words[exec_count_words(first, rest) + 1];                                            \
        words[0] = (char *)first;                                                                  \
        for (size_t index = 0; words[index]; index++)                                              \
            words[index + 1] = va_arg(rest, char *);                                               \
        char **variables = environment;                                                            \
        va_end(rest);                                                                              \
        return vector_form(path, words, variables);                                                \
    }

WRAP_EXECL(execl, wrap_execve, environ)
WRAP_EXECL(execlp, wrap_execvpe, environ)
WRAP_EXECL(execle, wrap_execve, va_arg(rest, char **))
