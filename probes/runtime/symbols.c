#include "runtime/symbols.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    VERSION_HIDDEN = 0x8000
};

struct search {
    const char *name;
    const ElfW(Sym) * symbols;
    const char *strings;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash;
    const uint32_t *sysv_hash;
    const ElfW(Sym) * found;
};

static void read_tables(struct search *search, const struct link_map *object)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these in place, except in read-only objects such as the vDSO. */
        ElfW(Addr) value = entry->d_un.d_ptr;
        const void *table = (const void *)(value < object->l_addr ? value + object->l_addr : value);
        if (entry->d_tag == DT_SYMTAB)
            search->symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            search->strings = table;
        else if (entry->d_tag == DT_VERSYM)
            search->versions = table;
        else if (entry->d_tag == DT_GNU_HASH)
            search->gnu_hash = table;
        else if (entry->d_tag == DT_HASH)
            search->sysv_hash = table;
    }
}

/* The default version wins. A hidden one serves when it is all there is, as for __xstat. */
static void consider(struct search *search, uint32_t index)
{
    const ElfW(Sym) *symbol = &search->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ||
        strcmp(search->strings + symbol->st_name, search->name) != 0)
        return;
    bool hidden = search->versions && (search->versions[index] & VERSION_HIDDEN);
    if (!hidden || !search->found)
        search->found = symbol;
}

static void search_gnu_hash(struct search *search)
{
    uint32_t hash = 5381;
    for (const char *letter = search->name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t bucket_count = search->gnu_hash[0];
    uint32_t first_hashed = search->gnu_hash[1];
    const ElfW(Addr) *bloom = (const void *)&search->gnu_hash[4];
    const uint32_t *buckets = (const void *)(bloom + search->gnu_hash[2]);
    const uint32_t *chains = buckets + bucket_count;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    if (index == 0)
        return;
    do
        consider(search, index);
    while (!(chains[index++ - first_hashed] & 1));
}

static struct symbol find_from(const struct link_map *object, const char *name)
{
    for (; object; object = object->l_next) {
        struct search search = {.name = name};
        read_tables(&search, object);
        if (!search.symbols || !search.strings)
            continue;
        if (search.gnu_hash)
            search_gnu_hash(&search);
        else
            for (uint32_t index = 0; search.sysv_hash && index < search.sysv_hash[1]; index++)
                consider(&search, index);
        if (search.found)
            return (struct symbol){(void *)(object->l_addr + search.found->st_value),
                                   search.found->st_size, object->l_name};
    }
    return (struct symbol){0};
}

struct symbol symbol_find_next(const char *name)
{
    const struct link_map *self = _r_debug.r_map;
    while (self && self->l_ld != _DYNAMIC)
        self = self->l_next;
    return find_from(self ? self->l_next : NULL, name);
}

struct symbol symbol_find(const char *name)
{
    return find_from(_r_debug.r_map, name);
}
