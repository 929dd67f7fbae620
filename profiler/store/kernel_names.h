/* What a kernel's name says. It is mangled in a recording, and plain in an imported trace. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <string.h>

/* NVIDIA's NCCL, AMD's RCCL, and MSCCL within that. Their releases put different words after the
 * library's name, as in ncclSymkDevKernel. */
static inline bool kernel_is_collective(const char *name)
{
    static const char *const libraries[] = {"nccl", "rccl", "msccl"};
    for (size_t index = 0; index < COUNT(libraries); index++) {
        const char *library = strstr(name, libraries[index]);
        if (library && strcasestr(library, "kernel"))
            return true;
    }
    return false;
}

static inline bool kernel_is_decoder(const char *name)
{
    return strstr(name, "nvjpeg") || strstr(name, "nvimgcodec") || strstr(name, "N4dali") ||
           strstr(name, "dali::");
}
