#include "collect/stacks/snapshots.h"

#include "collect/host/proc.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_RING_BYTES = 16 * 1024,
    MAX_OPEN = 128,
    /* Rings count as the user's locked memory, which the job may need for io_uring. */
    LOCKED_MEMORY_ONE_IN = 16,
};

struct snapshots {
    pid_t pid, tid;
    struct perf_event_mmap_page *header;
};

/* What the attributes below make the kernel write. */
struct perf_sample {
    struct perf_event_header header;
    uint64_t abi;
    struct registers registers;
    uint64_t stack_room;
    unsigned char stack[SNAPSHOT_STACK_BYTES];
    uint64_t stack_size;
};

static uint64_t open_count;

static size_t header_bytes(void)
{
    return (size_t)getpagesize();
}

static size_t ring_bytes(void)
{
    return (size_t)MAX(getpagesize(), SMALLEST_RING_BYTES);
}

static bool has_room(void)
{
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    return open_count <
           MIN(locked.rlim_cur / LOCKED_MEMORY_ONE_IN / (header_bytes() + ring_bytes()), MAX_OPEN);
}

struct snapshots *snapshots_open(pid_t pid, pid_t tid)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = SNAPSHOT_PERIOD_NS,
                                         .sample_type =
                                             PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                         .sample_regs_user = PERF_REGISTERS,
                                         .sample_stack_user = SNAPSHOT_STACK_BYTES,
                                         .exclude_kernel = true};
    int event = has_room() ? (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, 0) : -1;
    if (event < 0)
        return NULL;
    void *ring =
        mmap(NULL, header_bytes() + ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    close(event);
    if (ring == MAP_FAILED)
        return NULL;
    struct snapshots *snapshots = NEW(struct snapshots);
    *snapshots = (struct snapshots){.pid = pid, .tid = tid, .header = ring};
    open_count++;
    return snapshots;
}

static void copy_from_ring(const struct snapshots *snapshots, uint64_t position, void *bytes,
                           size_t size)
{
    const unsigned char *ring = (const unsigned char *)snapshots->header + header_bytes();
    size_t offset = position % ring_bytes(), first = MIN(size, ring_bytes() - offset);
    memcpy(bytes, ring + offset, first);
    memcpy((unsigned char *)bytes + first, ring, size - first);
}

/* Empties the ring. Returns false if it held no sample. */
static bool take_newest(struct snapshots *snapshots, struct perf_sample *sample)
{
    uint64_t end = __atomic_load_n(&snapshots->header->data_head, __ATOMIC_ACQUIRE);
    struct perf_event_header header;
    bool found = false;
    for (uint64_t at = snapshots->header->data_tail; at < end; at += header.size) {
        copy_from_ring(snapshots, at, &header, sizeof header);
        if (header.type == PERF_RECORD_SAMPLE && header.size == sizeof *sample) {
            copy_from_ring(snapshots, at, sample, sizeof *sample);
            found = true;
        }
    }
    __atomic_store_n(&snapshots->header->data_tail, end, __ATOMIC_RELEASE);
    return found;
}

/* The line ends with the stack pointer and the instruction's address, or says "running". */
static bool take_blocked(const struct snapshots *snapshots, struct snapshot *snapshot)
{
    char line[256];
    char *last = proc_read(line, sizeof line, snapshots->pid, snapshots->tid, "syscall")
                     ? strrchr(line, ' ')
                     : NULL;
    if (!last)
        return false;
    *last = 0;
    const char *before = strrchr(line, ' ');
    snapshot->registers =
        (struct registers){.instruction = strtoull(last + 1, NULL, 16),
                           .stack_pointer = before ? strtoull(before, NULL, 16) : 0};
    snapshot->stack_size = 0;
    return true;
}

bool snapshots_take(struct snapshots *snapshots, struct snapshot *snapshot)
{
    if (take_blocked(snapshots, snapshot))
        return true;
    struct perf_sample sample;
    if (!take_newest(snapshots, &sample))
        return false;
    snapshot->registers = sample.registers;
    snapshot->stack_size = MIN(sample.stack_size, sizeof snapshot->stack);
    memcpy(snapshot->stack, sample.stack, snapshot->stack_size);
    return true;
}

void snapshots_close(struct snapshots *snapshots)
{
    if (!snapshots)
        return;
    munmap(snapshots->header, header_bytes() + ring_bytes());
    open_count--;
    free(snapshots);
}
