#include "io/real.h"

#include "runtime/arch.h"
#include "runtime/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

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

static long not_implemented(void)
{
    return with_errno(-ENOSYS);
}

/* glibc exports these from 2.33 on. */
static const struct {
    const char *name;
    void *function;
} substitutes[] = {
    {"stat", substitute_stat},       {"stat64", substitute_stat},
    {"lstat", substitute_lstat},     {"lstat64", substitute_lstat},
    {"fstat", substitute_fstat},     {"fstat64", substitute_fstat},
    {"fstatat", substitute_fstatat}, {"fstatat64", substitute_fstatat},
};

void *real_function_find(const char *name)
{
    void *function = symbol_find_next(name).address;
    for (size_t index = 0; !function && index < sizeof substitutes / sizeof *substitutes; index++)
        if (strcmp(substitutes[index].name, name) == 0)
            function = substitutes[index].function;
    return function ? function : (void *)not_implemented;
}
