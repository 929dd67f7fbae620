/* What each of the process's descriptors is. One that the shim did not see opened, or whose record
 * was lost, is identified when it is next used; that also covers exec and --delay. */
#pragma once

#include "shared/record.h"

#include <stdbool.h>

/* Paths are first tried in a buffer of this size, since signal handlers run on small stacks. */
enum {
    SHORT_PATH_BYTES = 256
};

enum descriptor_kind {
    DESCRIPTOR_UNSEEN,
    DESCRIPTOR_FILE, /* also directories and block devices */
    DESCRIPTOR_PIPE, /* also socket pairs and eventfds; both ends have one tag */
    DESCRIPTOR_UNIX_SOCKET,
    DESCRIPTOR_NETWORK, /* TCP */
    DESCRIPTOR_TERMINAL,
    DESCRIPTOR_OTHER,
    DESCRIPTOR_EVENT_LOOP, /* an epoll instance, or a ring that was made to serve one */
};

struct descriptor {
    enum descriptor_kind kind;
    struct descriptor_ref ref;
};

/* Whether the collector has a name for it: a path, or a peer's address. */
static inline bool descriptor_is_named(struct descriptor descriptor)
{
    return descriptor.kind == DESCRIPTOR_FILE || descriptor.kind == DESCRIPTOR_NETWORK;
}

/* What is known already. */
struct descriptor descriptor_peek(int number);

enum {
    DESCRIPTOR_KIND_BITS = 3,
    DESCRIPTOR_PAGE_ENTRIES = 4096,
};

/* Each entry is a tag, and below it the kind. */
extern __attribute__((
    visibility("hidden"))) _Atomic uint32_t descriptors_first_page[DESCRIPTOR_PAGE_ENTRIES];

static inline struct descriptor descriptor_of_entry(int number, uint32_t entry)
{
    return (struct descriptor){entry & ((1 << DESCRIPTOR_KIND_BITS) - 1),
                               {number, entry >> DESCRIPTOR_KIND_BITS}};
}

struct descriptor descriptor_find(int number);

/* Identifies the descriptor if need be. */
HOT struct descriptor descriptor_get(int number)
{
    uint32_t entry =
        (unsigned)number < DESCRIPTOR_PAGE_ENTRIES
            ? atomic_load_explicit(&descriptors_first_page[number], memory_order_acquire)
            : 0;
    struct descriptor known = descriptor_of_entry(number, entry);
    return known.kind != DESCRIPTOR_UNSEEN ? known : descriptor_find(number);
}

/* Completes and writes the record of a successful open. */
void descriptor_opened(int number, struct path_record *record, const char *path);

/* Does nothing unless it is a TCP socket. `peer` is a struct sockaddr that the kernel accepted. */
void descriptor_connected(int number, const void *peer);

void descriptor_duplicated(int original, int copy);
void descriptors_paired(const int pair[2]);
void descriptor_is_eventfd(int number);
void descriptor_is_of_event_loop(int number);

/* `address` is a struct sockaddr. */
struct peer_address peer_address_of(const void *address);

/* For descriptors that are about to be closed. Does nothing in a vfork child. */
void descriptors_forget(unsigned first, unsigned last);
void descriptors_clear(unsigned first, unsigned last);
