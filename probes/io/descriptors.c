#include "io/descriptors.h"

#include "io/task.h"
#include "io/ticks.h"
#include "shared/arch.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Pages after the first are mapped when they are needed, since `ulimit -v` counts unused memory
 * too. */
_Atomic uint32_t descriptors_first_page[DESCRIPTOR_PAGE_ENTRIES];
static _Atomic uint32_t *_Atomic pages[DESCRIPTOR_LIMIT / DESCRIPTOR_PAGE_ENTRIES];
static _Atomic unsigned highest_used;
static _Atomic uint32_t last_tag;

struct identity {
    mode_t mode;
    uint64_t inode;
    uint64_t device;
    unsigned special_major;
    uint64_t size;
};

/* The kernel's struct statx, which old C libraries do not declare. */
struct statx_layout {
    uint32_t before_mode[7];
    uint16_t mode;
    uint64_t inode;
    uint64_t size;
    uint64_t blocks_and_times[10];
    uint32_t special_major, special_minor, device_major, device_minor;
    uint64_t rest[14];
};

/* statx can be told not to ask a file server, which fstat may do. */
static bool read_identity(int number, struct identity *identity)
{
    enum {
        DONT_SYNC = 0x4000,
        TYPE_AND_INODE = 0x101 /* the size comes unasked, as far as it is cached */
    };
    struct statx_layout extended = {0};
    if (SYSCALL(ARCH_SYS_STATX, number, "", AT_EMPTY_PATH | DONT_SYNC, TYPE_AND_INODE, &extended) ==
        0) {
        *identity = (struct identity){extended.mode, extended.inode,
                                      makedev(extended.device_major, extended.device_minor),
                                      extended.special_major, extended.size};
        return true;
    }
    struct stat status = {0};
    if (SYSCALL(SYS_fstat, number, &status) < 0)
        return false;
    *identity = (struct identity){status.st_mode, status.st_ino, status.st_dev,
                                  major(status.st_rdev), (uint64_t)status.st_size};
    return true;
}

static int socket_option(int number, int option)
{
    int value = 0;
    socklen_t size = sizeof value;
    SYSCALL(SYS_getsockopt, number, SOL_SOCKET, option, &value, &size);
    return value;
}

static enum descriptor_kind socket_kind(int number)
{
    int domain = socket_option(number, SO_DOMAIN);
    if (domain == AF_UNIX)
        return DESCRIPTOR_UNIX_SOCKET;
    return (domain == AF_INET || domain == AF_INET6) &&
                   socket_option(number, SO_TYPE) == SOCK_STREAM
               ? DESCRIPTOR_NETWORK
               : DESCRIPTOR_OTHER;
}

static bool is_terminal_driver(unsigned major)
{
    return major == 4 || major == 5 || (major >= 136 && major <= 143);
}

static enum descriptor_kind kind_of(int number, const struct identity *identity)
{
    switch (identity->mode & S_IFMT) {
    case S_IFREG:
    case S_IFDIR:
    case S_IFBLK:
        return DESCRIPTOR_FILE;
    case S_IFIFO:
        return DESCRIPTOR_PIPE;
    case S_IFSOCK:
        return socket_kind(number);
    case S_IFCHR:
        return is_terminal_driver(identity->special_major) ? DESCRIPTOR_TERMINAL : DESCRIPTOR_OTHER;
    default:
        return DESCRIPTOR_OTHER;
    }
}

static bool is_in_table(int number)
{
    return number >= 0 && number < DESCRIPTOR_LIMIT;
}

/* NULL if its page has not been needed. */
static inline _Atomic uint32_t *entry_of(unsigned number)
{
    if (number < DESCRIPTOR_PAGE_ENTRIES)
        return &descriptors_first_page[number];
    _Atomic uint32_t *page = pages[number / DESCRIPTOR_PAGE_ENTRIES];
    return page ? &page[number % DESCRIPTOR_PAGE_ENTRIES] : NULL;
}

static void add_page(int number)
{
    long page = SYSCALL(SYS_mmap, 0, sizeof descriptors_first_page, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    _Atomic uint32_t *none = NULL;
    if (page > 0 && !atomic_compare_exchange_strong(&pages[number / DESCRIPTOR_PAGE_ENTRIES], &none,
                                                    (void *)page))
        SYSCALL(SYS_munmap, page, sizeof descriptors_first_page);
}

static void store(int number, enum descriptor_kind kind, uint32_t tag)
{
    if (!entry_of((unsigned)number))
        add_page(number);
    _Atomic uint32_t *entry = entry_of((unsigned)number);
    if (!entry)
        return;
    unsigned highest = highest_used;
    while ((unsigned)number > highest &&
           !atomic_compare_exchange_weak(&highest_used, &highest, (unsigned)number))
        ;
    atomic_store_explicit(entry, tag << DESCRIPTOR_KIND_BITS | kind, memory_order_release);
}

struct descriptor descriptor_peek(int number)
{
    if (!is_in_table(number))
        return (struct descriptor){DESCRIPTOR_OTHER, {number, 0}};
    _Atomic uint32_t *place = entry_of((unsigned)number);
    uint32_t entry = place ? atomic_load_explicit(place, memory_order_acquire) : DESCRIPTOR_UNSEEN;
    return descriptor_of_entry(number, entry);
}

static struct descriptor_ref new_opening(int number)
{
    return (struct descriptor_ref){number, (atomic_fetch_add(&last_tag, 1) + 1) &
                                               (UINT32_MAX >> DESCRIPTOR_KIND_BITS)};
}

/* Files and sockets are entered only once the collector has their names. */
static void enter_file(int number, struct path_record *record, const char *path)
{
    record->opened = new_opening(number);
    if (TASK_WRITE(record, path))
        store(number, DESCRIPTOR_FILE, record->opened.tag);
}

struct peer_address peer_address_of(const void *address)
{
    const struct sockaddr_in *short_form = address;
    const struct sockaddr_in6 *long_form = address;
    struct peer_address peer = {short_form->sin_family, short_form->sin_port};
    if (peer.family == AF_INET)
        memcpy(peer.bytes, &short_form->sin_addr, sizeof short_form->sin_addr);
    else if (peer.family == AF_INET6)
        memcpy(peer.bytes, &long_form->sin6_addr, sizeof long_form->sin6_addr);
    return peer;
}

static void enter_socket(int number, struct socket_record record)
{
    record.head = (struct record){RECORD_SOCKET, .time = ticks_now()};
    record.opened = new_opening(number);
    if (TASK_WRITE(&record, NULL))
        store(number, DESCRIPTOR_NETWORK, record.opened.tag);
}

static void identify_socket(int number)
{
    struct sockaddr_in6 peer = {0}, own = {0};
    SYSCALL(SYS_getpeername, number, &peer, &(socklen_t){sizeof peer});
    SYSCALL(SYS_getsockname, number, &own, &(socklen_t){sizeof own});
    enter_socket(number,
                 (struct socket_record){.peer = peer_address_of(&peer),
                                        .own_port = own.sin6_port,
                                        .listens = socket_option(number, SO_ACCEPTCONN) != 0});
}

void descriptor_connected(int number, const void *peer)
{
    int family = ((const struct sockaddr *)peer)->sa_family;
    if ((family == AF_INET || family == AF_INET6) && is_in_table(number) && task_owns_memory() &&
        socket_kind(number) == DESCRIPTOR_NETWORK)
        enter_socket(number, (struct socket_record){.peer = peer_address_of(peer)});
}

/* Enters anything but a file. Returns true for a file, which the caller must name. */
static bool classify(int number, struct path_record *record)
{
    struct identity identity;
    if (!is_in_table(number) || !task_owns_memory())
        return false;
    store(number, DESCRIPTOR_UNSEEN, 0);
    if (!read_identity(number, &identity))
        return false;
    record->device = identity.device;
    record->size = S_ISREG(identity.mode) ? identity.size : 0;
    enum descriptor_kind kind = kind_of(number, &identity);
    if (kind == DESCRIPTOR_NETWORK)
        identify_socket(number);
    else if (kind != DESCRIPTOR_FILE)
        store(number, kind, (uint32_t)identity.inode);
    return kind == DESCRIPTOR_FILE;
}

void descriptor_opened(int number, struct path_record *record, const char *path)
{
    if (classify(number, record))
        enter_file(number, record, path);
}

/* Returns false if `capacity` was too small. */
static bool name_from_proc(int number, struct path_record *record, size_t capacity)
{
    char link[] = "/proc/self/fd/\0\0\0\0\0\0\0";
    size_t digits = 1;
    for (int rest = number; rest >= 10; rest /= 10)
        digits++;
    for (int rest = number; digits > 0; rest /= 10)
        link[sizeof "/proc/self/fd/" - 1 + --digits] = (char)('0' + rest % 10);

    char path[capacity + 1];
    long length = SYSCALL(SYS_readlinkat, AT_FDCWD, link, path, capacity);
    if (length == (long)capacity && capacity < RECORD_MAX_TEXT)
        return false;
    path[length > 0 ? length : 0] = '\0';
    enter_file(number, record, path);
    return true;
}

static __attribute__((noinline)) struct descriptor identify(int number)
{
    uint64_t now = ticks_now();
    struct path_record record = {{RECORD_PATH, .time = now}, now, .directory = {-1, 0}};
    if (classify(number, &record)) {
        record.direct = (SYSCALL(SYS_fcntl, number, F_GETFL) & O_DIRECT) != 0;
        if (!name_from_proc(number, &record, SHORT_PATH_BYTES))
            name_from_proc(number, &record, RECORD_MAX_TEXT);
    }
    return descriptor_peek(number);
}

struct descriptor descriptor_find(int number)
{
    struct descriptor known = descriptor_peek(number);
    return known.kind == DESCRIPTOR_UNSEEN ? identify(number) : known;
}

void descriptor_duplicated(int original, int copy)
{
    if (!spool_is_recording() || !is_in_table(copy) || copy == original || !task_owns_memory())
        return;
    struct descriptor known = descriptor_peek(original);
    struct dup_record record = {{RECORD_DUP, .time = ticks_now()}, known.ref, copy};
    if (descriptor_is_named(known) && !TASK_WRITE(&record, NULL))
        known.kind = DESCRIPTOR_UNSEEN;
    store(copy, known.kind, known.ref.tag);
}

void descriptors_paired(const int pair[2])
{
    struct identity identity;
    if (!spool_is_recording() || !is_in_table(pair[0]) || !is_in_table(pair[1]) ||
        !task_owns_memory() || !read_identity(pair[0], &identity))
        return;
    store(pair[0], DESCRIPTOR_PIPE, (uint32_t)identity.inode);
    store(pair[1], DESCRIPTOR_PIPE, (uint32_t)identity.inode);
}

/* All eventfds share one inode, so each gets a tag that no other process is likely to give. */
void descriptor_is_eventfd(int number)
{
    if (spool_is_recording() && is_in_table(number) && task_owns_memory())
        store(number, DESCRIPTOR_PIPE, new_opening(number).tag ^ task_image() * 0x9e3779b1U);
}

void descriptor_is_of_event_loop(int number)
{
    if (spool_is_recording() && is_in_table(number) && task_owns_memory())
        store(number, DESCRIPTOR_EVENT_LOOP, new_opening(number).tag);
}

void descriptors_clear(unsigned first, unsigned last)
{
    for (unsigned number = first; number <= last && number <= highest_used; number++) {
        _Atomic uint32_t *entry = entry_of(number);
        if (entry)
            atomic_store_explicit(entry, DESCRIPTOR_UNSEEN, memory_order_relaxed);
    }
}

void descriptors_forget(unsigned first, unsigned last)
{
    if (spool_is_recording() && task_owns_memory())
        descriptors_clear(first, last);
}
