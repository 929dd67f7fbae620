#include "runtime/spool.h"

#include "runtime/arch.h"
#include "runtime/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct spool *spool;
static size_t chunk_count;

static struct spool *map_spool(long descriptor)
{
    struct stat status = {0};
    if (SYSCALL(SYS_fstat, descriptor, &status) < 0 || (size_t)status.st_size < sizeof *spool)
        return NULL;
    long address =
        SYSCALL(SYS_mmap, 0, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (address < 0)
        return NULL;
    if (((struct spool *)address)->magic != SPOOL_MAGIC) {
        SYSCALL(SYS_munmap, address, status.st_size);
        return NULL;
    }
    SYSCALL(SYS_madvise, address, status.st_size, MADV_DONTDUMP);
    chunk_count = ((size_t)status.st_size - sizeof *spool) / sizeof(struct spool_chunk);
    return (struct spool *)address;
}

bool spool_attach(void)
{
    const char *path = getenv(SPOOL_VARIABLE);
    long descriptor = path ? SYSCALL(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    clock_init();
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

/* The lowest free chunk is the likeliest to be mapped and in the cache already. */
static size_t claim_chunk(void)
{
    for (size_t word = 0; word < SPOOL_MAX_CHUNKS / 64; word++) {
        uint64_t bits = atomic_load_explicit(&spool->free_chunks[word], memory_order_relaxed);
        while (bits)
            if (atomic_compare_exchange_weak(&spool->free_chunks[word], &bits, bits & (bits - 1)))
                return word * 64 + (size_t)__builtin_ctzll(bits);
    }
    return SIZE_MAX;
}

unsigned char *spool_reserve_in_new_chunk(struct spool_writer *writer, size_t size)
{
    spool_release(writer);
    size_t index = claim_chunk();
    struct spool_chunk *chunk = index < chunk_count ? &spool->chunks[index] : NULL;
    if (!chunk) {
        atomic_fetch_add_explicit(&spool->dropped, 1, memory_order_relaxed);
        return NULL;
    }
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
