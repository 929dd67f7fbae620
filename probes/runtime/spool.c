#include "runtime/spool.h"

#include "runtime/clock.h"
#include "shared/arch.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

struct spool *spool;
char spool_path[64];

/* One word, so that a chunk cannot be unmapped and claimed at once. */
struct extent {
    _Alignas(8) uint32_t mapped; /* chunks, from the first */
    uint32_t reached;            /* those that this process may have a lease on */
};

static _Atomic struct extent extent;

static uint32_t allowed_chunks(void)
{
    struct rlimit limit = {RLIM_INFINITY};
    SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
    return spool_chunks_within(limit.rlim_cur);
}

static struct spool *map_spool(long descriptor)
{
    struct stat status = {0};
    if (SYSCALL(SYS_fstat, descriptor, &status) < 0 || (size_t)status.st_size < sizeof *spool)
        return NULL;
    size_t chunks =
        MIN(((size_t)status.st_size - sizeof *spool) / SPOOL_CHUNK_BYTES, allowed_chunks());
    size_t size = spool_bytes(chunks);
    long address = SYSCALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (address < 0)
        return NULL;
    if (((struct spool *)address)->magic != SPOOL_MAGIC) {
        SYSCALL(SYS_munmap, address, size);
        return NULL;
    }
    SYSCALL(SYS_madvise, address, size, MADV_DONTDUMP);
    extent = (struct extent){.mapped = (uint32_t)chunks};
    return (struct spool *)address;
}

void spool_fit_address_limit(void)
{
    uint32_t allowed = allowed_chunks();
    struct extent old = extent, new;
    do {
        new = (struct extent){.mapped = MAX(allowed, old.reached), .reached = old.reached};
        if (new.mapped >= old.mapped)
            return;
    } while (!atomic_compare_exchange_weak(&extent, &old, new));
    uintptr_t start = roundup((uintptr_t)&spool->chunks[new.mapped], ARCH_LARGEST_PAGE);
    uintptr_t end = (uintptr_t)&spool->chunks[old.mapped];
    if (start < end)
        SYSCALL(SYS_munmap, start, end - start);
}

bool spool_attach(void)
{
    const char *path = getenv(SPOOL_VARIABLE);
    long descriptor = path ? SYSCALL(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    clock_init();
    strncpy(spool_path, path, sizeof spool_path - 1);
    spool = map_spool(descriptor);
    SYSCALL(SYS_close, descriptor);
    return spool != NULL;
}

uint32_t spool_pid_namespace(void)
{
    struct stat status = {0};
    SYSCALL(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0);
    return (uint32_t)status.st_ino;
}

void spool_release(struct spool_writer *writer)
{
    spool_advance_lease(writer, CHUNK_SEALED, 0);
}

/* Returns false if that chunk is not mapped. Otherwise it stays so. */
static bool reach(uint32_t index)
{
    struct extent old = extent;
    while (index >= old.reached && index < old.mapped &&
           !atomic_compare_exchange_weak(&extent, &old, ((struct extent){old.mapped, index + 1})))
        ;
    return index < old.mapped;
}

/* The lowest free chunk is the likeliest to be mapped and in the cache already. */
static struct spool_chunk *claim_chunk(void)
{
    for (uint32_t word = 0; word < SPOOL_MAX_CHUNKS / 64; word++) {
        uint64_t bits = atomic_load_explicit(&spool->free_chunks[word], memory_order_relaxed);
        while (bits) {
            uint32_t index = word * 64 + (uint32_t)__builtin_ctzll(bits);
            if (!reach(index))
                return NULL;
            if (atomic_compare_exchange_weak(&spool->free_chunks[word], &bits, bits & (bits - 1)))
                return &spool->chunks[index];
        }
    }
    return NULL;
}

unsigned char *spool_reserve_in_new_chunk(struct spool_writer *writer, size_t size)
{
    spool_release(writer);
    struct spool_chunk *chunk = claim_chunk();
    if (!chunk) {
        atomic_fetch_add_explicit(&spool->dropped, 1, memory_order_relaxed);
        return NULL;
    }
    uint64_t index = (uint64_t)(chunk - spool->chunks);
    chunk->origin = writer->origin;
    uint64_t generation = (uint64_t)CHUNK_GENERATION(atomic_load(&chunk->state)) << 32;
    atomic_store_explicit(&chunk->state, generation | size, memory_order_release);
    atomic_store_explicit(&writer->lease, generation | (index + 1), memory_order_release);
    return chunk->data;
}

bool spool_write(struct spool_writer *writer, const struct record *record, size_t size,
                 const char *text)
{
    return spool_write_inline(writer, record, size, text);
}
