#include "analyze/software.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

static const char *const system_folders[] = {
    "/proc/",          "/sys/",           "/etc/",     "/lib/",       "/lib64/",
    "/bin/",           "/usr/bin/",       "/usr/lib/", "/usr/lib64/", "/usr/include/",
    "/usr/local/lib/", "/usr/local/bin/", "/memfd:",   "/usr/share/", "/usr/local/cuda",
};

/* Installed packages, and the caches of just-in-time compilers. */
static const char *const code_folders[] = {
    "/site-packages/", "/dist-packages/", "/lib/python",     "/__pycache__/",
    "/.nv/",           "/.triton/",       "/torchinductor_",
};

static const char *const code_endings[] = {".py", ".pyc", ".so", ".sh", "/pyvenv.cfg"};

bool path_is_software(const char *path)
{
    for (size_t index = 0; index < COUNT(system_folders); index++)
        if (text_starts_with(path, system_folders[index]))
            return true;
    for (size_t index = 0; index < COUNT(code_folders); index++)
        if (strstr(path, code_folders[index]))
            return true;
    for (size_t index = 0; index < COUNT(code_endings); index++)
        if (text_ends_with(path, code_endings[index]))
            return true;
    return strstr(path, ".so.") != NULL;
}
