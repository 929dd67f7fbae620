/* A loaded object's segments, and making them writable. Nothing here calls a library. */
#pragma once

#include "shared/arch.h"

#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

/* NULL if the address is not in that object. */
static inline const ElfW(Phdr) *
    segment_holding(const struct dl_phdr_info *object, const void *address)
{
    uintptr_t offset = (uintptr_t)address - object->dlpi_addr;
    for (size_t index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static inline int segment_protection(const ElfW(Phdr) * segment)
{
    return PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
           (segment->p_flags & PF_W ? PROT_WRITE : 0);
}

/* No library can be asked for the size of a page, but the kernel refuses a start within one. */
static inline bool pages_protect(uintptr_t start, size_t size, int protection)
{
    long result = -EINVAL;
    for (uintptr_t page = ARCH_SMALLEST_PAGE; result == -EINVAL && page <= ARCH_LARGEST_PAGE;
         page *= 2)
        result = SYSCALL(SYS_mprotect, start - start % page, size + start % page, protection);
    return result == 0;
}
