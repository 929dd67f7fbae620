#include "io/real.h"

#include "runtime/arch.h"
#include "runtime/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/resource.h>

static long with_errno(long result)
{
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

static long substitute_fstatat(int directory, const char *path, void *status, int flags)
{
    return with_errno(SYSCALL(SYS_newfstatat, directory, path, status, flags));
}

static long substitute_stat(const char *path, void *status)
{
    return substitute_fstatat(AT_FDCWD, path, status, 0);
}

static long substitute_lstat(const char *path, void *status)
{
    return substitute_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

static long substitute_fstat(int number, void *status)
{
    return with_errno(SYSCALL(SYS_fstat, number, status));
}

static long substitute_close_range(unsigned first, unsigned last, int flags)
{
    return with_errno(SYSCALL(ARCH_SYS_CLOSE_RANGE, first, last, flags));
}

static long substitute_closefrom(int first)
{
    struct rlimit limit = {0};
    if (SYSCALL(ARCH_SYS_CLOSE_RANGE, first, UINT_MAX, 0) != 0 &&
        SYSCALL(SYS_getrlimit, RLIMIT_NOFILE, &limit) == 0)
        for (long number = first; number < (long)limit.rlim_cur; number++)
            SYSCALL(SYS_close, number);
    return 0;
}

static long substitute_getdents(int number, void *data, size_t size)
{
    return with_errno(SYSCALL(SYS_getdents64, number, data, size));
}

static long no_library(void)
{
    return -ENOSYS;
}

static long not_implemented(void)
{
    return with_errno(-ENOSYS);
}

/* Old versions of glibc lack these. */
static const struct {
    const char *name;
    void *function;
} substitutes[] = {
    {"stat", substitute_stat},
    {"stat64", substitute_stat},
    {"lstat", substitute_lstat},
    {"lstat64", substitute_lstat},
    {"fstat", substitute_fstat},
    {"fstat64", substitute_fstat},
    {"fstatat", substitute_fstatat},
    {"fstatat64", substitute_fstatat},
    {"close_range", substitute_close_range},
    {"closefrom", substitute_closefrom},
    {"getdents64", substitute_getdents},
};

/* Runs with the loader's list locked, so that no other thread unloads a library meanwhile. */
static int find_while_locked(struct dl_phdr_info *object, size_t size, void *name_then_address)
{
    void **slot = name_then_address;
    *slot = symbol_find_next(*slot).address;
    return 1;
}

void *real_function_find(const char *name)
{
    if (strstr(name, "io_uring") || strstr(name, "cupti")) {
        void *found = (void *)name;
        dl_iterate_phdr(find_while_locked, &found);
        return found ? found : (void *)no_library;
    }
    void *function = symbol_find_next(name).address;
    for (size_t index = 0; !function && index < sizeof substitutes / sizeof *substitutes; index++)
        if (strcmp(substitutes[index].name, name) == 0)
            function = substitutes[index].function;
    return function ? function : (void *)not_implemented;
}
