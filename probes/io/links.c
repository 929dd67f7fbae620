#include "io/links.h"

#include "io/sums.h"
#include "io/task.h"
#include "io/ticks.h"
#include "shared/arch.h"

#include <sys/socket.h>

static uint64_t scatter(uint64_t value)
{
    return value * UINT64_C(0x9e3779b97f4a7c15);
}

enum {
    SHARED_SLOTS = 1024,
    SHARED_PROBES = 4,
};

/* Semaphores that other processes use too, with the key that all of them know each by. */
static struct shared_semaphore {
    const void *_Atomic address;
    _Atomic uint64_t key;
} shared[SHARED_SLOTS];
static _Atomic bool has_shared;

/* Its own slot, or else a free one, or else one to give up. */
static struct shared_semaphore *shared_slot_of(const void *address)
{
    size_t first = scatter((uintptr_t)address) >> 44;
    for (size_t probe = 0; probe < SHARED_PROBES; probe++) {
        struct shared_semaphore *slot = &shared[(first + probe) % SHARED_SLOTS];
        if (slot->address == address || !slot->address)
            return slot;
    }
    return &shared[first % SHARED_SLOTS];
}

void link_share(const void *address, const char *name)
{
    uint64_t key = name ? 0 : scatter((uintptr_t)address ^ scatter(task_image()));
    for (; name && *name; name++)
        key = scatter(key + (unsigned char)*name) ^ key >> 32;
    struct shared_semaphore *slot = shared_slot_of(address);
    slot->key = key;
    slot->address = address;
    has_shared = true;
}

/* Forked processes have equal addresses, so the image is part of a private object's key. */
uint64_t link_key_of_address(const void *address)
{
    const struct shared_semaphore *slot = has_shared ? shared_slot_of(address) : NULL;
    return slot && slot->address == address ? slot->key
                                            : scatter((uintptr_t)address ^ scatter(task_image()));
}

uint64_t link_key_of_pipe(struct descriptor pipe)
{
    return scatter(pipe.ref.tag);
}

/* Two busy keys that shared their only slot would overwrite each other for the whole run. */
static struct spool_link *slot_of(uint64_t key, int copy)
{
    uint64_t hash = copy ? scatter(key ^ key >> 32) : key;
    return &spool->links[copy][(hash >> 44) % SPOOL_LINK_SLOTS];
}

void link_post(uint64_t key)
{
    sums_close();
    uint64_t now = ticks_now();
    task_refresh_usage(now);
    for (int copy = 0; copy < SPOOL_LINK_COPIES; copy++) {
        struct spool_link *slot = slot_of(key, copy);
        atomic_store_explicit(&slot->key, key, memory_order_relaxed);
        atomic_store_explicit(&slot->time, now, memory_order_relaxed);
        atomic_store_explicit(&slot->task, task_self(), memory_order_release);
    }
}

void link_read(uint64_t key, struct wait_record *record)
{
    record->queue = (uint32_t)(key >> 32);
    for (int copy = 0; copy < SPOOL_LINK_COPIES && !record->waker; copy++) {
        struct spool_link *slot = slot_of(key, copy);
        uint64_t waker = atomic_load_explicit(&slot->task, memory_order_acquire);
        if (slot->key == key && waker != task_self()) {
            record->waker = waker;
            record->woken_at = slot->time;
        }
    }
}

static uint64_t socket_peer(int number)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    SYSCALL(SYS_getsockopt, number, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return task_of_pid(peer.pid);
}

void link_read_descriptor(struct descriptor descriptor, struct wait_record *record)
{
    if (descriptor.kind == DESCRIPTOR_PIPE)
        link_read(link_key_of_pipe(descriptor), record);
    else if (descriptor.kind == DESCRIPTOR_UNIX_SOCKET)
        record->waker = socket_peer(descriptor.ref.number);
    else if (descriptor.kind == DESCRIPTOR_TERMINAL)
        record->outcome = RECORD_WAIT_OUTPUT;
}
