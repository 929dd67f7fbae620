#include "runtime/spool.h"

#include "runtime/arch.h"
#include "runtime/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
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

/* Adds `amount` to the leased chunk's state, if the lease holds and `room` bytes are left.
 * Returns where the unreserved part began. */
static unsigned char *advance_lease(struct spool_writer *writer, uint64_t amount, size_t room)
{
    uint64_t lease = atomic_load_explicit(&writer->lease, memory_order_acquire);
    if (lease == 0)
        return NULL;
    struct spool_chunk *chunk = &spool->chunks[(uint32_t)lease - 1];
    uint64_t state = atomic_load_explicit(&chunk->state, memory_order_relaxed);
    do {
        if (CHUNK_GENERATION(state) != CHUNK_GENERATION(lease) || (state & CHUNK_SEALED) ||
            CHUNK_USED(state) + room > sizeof chunk->data)
            return NULL;
    } while (!atomic_compare_exchange_weak(&chunk->state, &state, state + amount));
    return chunk->data + CHUNK_USED(state);
}

void spool_release(struct spool_writer *writer)
{
    advance_lease(writer, CHUNK_SEALED, 0);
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

static unsigned char *reserve_in_new_chunk(struct spool_writer *writer, size_t size)
{
    spool_release(writer);
    size_t index = claim_chunk();
    struct spool_chunk *chunk = index < chunk_count ? &spool->chunks[index] : NULL;
    if (!chunk)
        return NULL;
    chunk->origin = writer->origin;
    uint64_t generation = (uint64_t)CHUNK_GENERATION(atomic_load(&chunk->state)) << 32;
    atomic_store_explicit(&chunk->state, generation | size, memory_order_release);
    atomic_store_explicit(&writer->lease, generation | (index + 1), memory_order_release);
    return chunk->data;
}

bool spool_write(struct spool_writer *writer, const struct record *record, size_t size,
                 const char *text)
{
    size_t text_size = text ? strnlen(text, RECORD_MAX_TEXT) : 0;
    /* Free chunks are zeroed, so the text's NUL only needs room. */
    size_t total = (size + text_size + (text != NULL) + 7) & ~(size_t)7;
    unsigned char *slot = advance_lease(writer, total, total);
    if (!slot)
        slot = reserve_in_new_chunk(writer, total);
    if (!slot) {
        atomic_fetch_add_explicit(&spool->dropped, 1, memory_order_relaxed);
        return false;
    }
    struct record *head = (struct record *)slot;
    head->size = (uint16_t)total;
    head->time = record->time;
    memcpy(head + 1, record + 1, size - sizeof *record);
    if (text)
        memcpy(slot + size, text, text_size);
    /* Release: the collector takes a record as whole once it sees the kind. */
    atomic_store_explicit(&head->kind, atomic_load_explicit(&record->kind, memory_order_relaxed),
                          memory_order_release);
    return true;
}
