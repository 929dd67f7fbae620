/* The spool's layout: the one header that the probes share with the collector.
 *
 * The spool is a file in tmpfs that every process of the job maps. A writer claims a chunk,
 * reserves a slot in it with one compare-and-swap, fills the slot and stores the record's kind
 * last. Nothing is buffered in the process, so _exit, exec and SIGKILL lose nothing.
 *
 * Times are CLOCK_MONOTONIC in nanoseconds. This layout is private to one build of iopf. */
#pragma once

#include "shared/launchers.h"

#include <stdatomic.h>
#include <stdint.h>

#define SPOOL_VARIABLE "IOPF_SPOOL"
#define CUPTI_VARIABLE "IOPF_CUPTI"
#define PRELOAD_FILE_NAME "libiopf-preload.so"
#define SHIM_FILE_NAME "libiopf-io.so"
#define SPOOL_MAGIC UINT64_C(0x3630707366706f69) /* "iopfsp06" */

enum {
    SPOOL_CHUNK_BYTES = 16384,
    SPOOL_MIN_CHUNKS = 32,
    SPOOL_MAX_CHUNKS = 4032, /* with the header, just under 64 MiB */
    SPOOL_LINK_COPIES = 2,
    SPOOL_LINK_SLOTS = 4096,
    RECORD_MAX_TEXT = 4096,
    /* The shortest call that can have blocked. Longer ones are followed by a usage record. */
    LONG_CALL_NS = 10000,
    DESCRIPTOR_LIMIT = 1 << 20,
};

enum spool_phase {
    SPOOL_DELAYED,
    SPOOL_RECORDING,
    SPOOL_ENDED,
};

enum gpu_tracing {
    GPU_TRACING_IN_BURSTS,
    GPU_TRACING_FULL,
    GPU_TRACING_LATE, /* in bursts, after a baseline */
};

/* Names a thread across containers. A process is named by its main thread. */
static inline uint64_t task_id(uint32_t pid_namespace, uint32_t tid)
{
    return (uint64_t)pid_namespace << 32 | tid;
}

/* Who last posted to a semaphore, condition variable, mutex, futex or pipe, and when. */
struct spool_link {
    _Atomic uint64_t key;
    _Atomic uint64_t task;
    _Atomic uint64_t time;
    uint64_t padding;
};

/* A chunk's state is one word: generation << 32 | CHUNK_SEALED | bytes reserved. Its writer seals
 * it when it is full, the collector when it has been idle. Free chunks are sealed and empty. */
#define CHUNK_SEALED UINT64_C(0x80000000)
#define CHUNK_USED(state) ((uint32_t)((state) & (CHUNK_SEALED - 1)))
#define CHUNK_GENERATION(state) ((uint32_t)((state) >> 32))

struct record_origin {
    uint32_t pid_namespace;
    uint32_t pid;
    uint32_t tid;
    uint32_t image; /* numbers each fork and exec that the shim sees; 0 for the CUDA probe */
};

struct spool_chunk {
    _Atomic uint64_t state;
    struct record_origin origin;
    _Alignas(8) unsigned char data[SPOOL_CHUNK_BYTES - 24];
};

struct spool {
    uint64_t magic;
    _Atomic uint32_t phase;
    uint32_t gpu_tracing;
    _Atomic uint64_t tick_scale; /* nanoseconds in 2^32 of the processor's ticks; set once, or 0 */
    _Alignas(64) _Atomic uint32_t last_image;
    _Atomic uint32_t gpu_probes_tracing; /* CUDA probes that still owe their last flush */
    _Atomic uint64_t dropped;            /* records that found no free chunk */
    _Alignas(64) _Atomic uint64_t free_chunks[SPOOL_MAX_CHUNKS / 64]; /* one bit each */
    _Alignas(64) struct spool_link links[SPOOL_LINK_COPIES][SPOOL_LINK_SLOTS];
    _Alignas(4096) struct spool_chunk chunks[];
};

static inline uint64_t spool_bytes(uint64_t chunks)
{
    return sizeof(struct spool) + chunks * sizeof(struct spool_chunk);
}

/* How many chunks a process may map under that `ulimit -v`, which counts them against the job. */
static inline uint32_t spool_chunks_within(uint64_t address_limit)
{
    enum {
        ADDRESS_SPACE_PARTS = 256
    };
    uint64_t chunks = address_limit / ADDRESS_SPACE_PARTS / SPOOL_CHUNK_BYTES;
    return chunks < SPOOL_MIN_CHUNKS   ? SPOOL_MIN_CHUNKS
           : chunks > SPOOL_MAX_CHUNKS ? SPOOL_MAX_CHUNKS
                                       : (uint32_t)chunks;
}

enum record_kind {
    RECORD_UNPUBLISHED,
    RECORD_PROCESS,
    RECORD_FORK,
    RECORD_THREAD,
    RECORD_DIRECTORY,
    RECORD_USAGE,
    RECORD_PATH,
    RECORD_DUP,
    RECORD_FILE,
    RECORD_SUM,
    RECORD_OPEN_SUM, /* one that its thread still adds to */
    RECORD_WAIT,
    RECORD_RING_SUBMIT,
    RECORD_RING_COMPLETE,
    RECORD_RING_CALL,
    RECORD_RING_FILE,
    RECORD_SOCKET,
    RECORD_LOOKUP,
    RECORD_EXEC,
    RECORD_HIDDEN_IO,
    RECORD_MARK,
    RECORD_PYTHON,
    RECORD_GPU_STATUS,
    RECORD_GPU_DEVICE,
    RECORD_GPU_NAME,
    RECORD_GPU_WORK,
    RECORD_GPU_CALL,
    RECORD_GPU_LOSS,
    RECORD_KINDS,
};

/* Starts every record. A record that has text is followed by it, with a final NUL. */
struct record {
    _Atomic uint16_t kind;
    uint16_t size; /* bytes, a multiple of 8 */
    uint32_t padding;
    uint64_t time; /* when the call returned */
};

/* The tag tells one opening of a descriptor number from the next, so closes need no record and a
 * lost open can never give a read to the wrong file. */
struct descriptor_ref {
    int32_t number;
    uint32_t tag;
};

/* Text: the program's name. */
struct process_record {
    struct record head;
    uint32_t parent_pid;
    struct rank rank;
};

/* Written by the parent before the fork: the child starts with its descriptors as they are now. */
struct fork_record {
    struct record head;
    uint32_t child_image;
};

/* RECORD_THREAD and RECORD_DIRECTORY (the working directory) are a head and text. */

/* Follows RECORD_THREAD in a process that has CPython, so that its stacks can be found. */
struct python_record {
    struct record head;
    uint64_t runtime;   /* the address of _PyRuntime */
    uint64_t code_type; /* and of PyCode_Type */
    uint64_t thread;    /* what pthread_self() gives */
    uint32_t version;   /* 311 for 3.11; 0 if it is older than 3.8, or free-threaded */
};

/* The thread's counters since it began. */
struct usage_record {
    struct record head;
    uint64_t cpu_ns;
    uint64_t blocks_read; /* 512 bytes each */
    uint64_t bytes_seen;  /* what wrapped calls added to the kernel's rchar */
    uint32_t voluntary_switches;
    uint32_t involuntary_switches;
    uint32_t major_faults;
};

enum record_operation {
    RECORD_OP_NONE, /* a descriptor was identified, or a ring request is not file I/O */
    RECORD_OP_READ,
    RECORD_OP_WRITE,
    RECORD_OP_OPEN,
    RECORD_OP_CREATE, /* an open that creates or is for writing only */
    RECORD_OP_STAT,
    RECORD_OP_LIST,
    RECORD_OP_CLOSE,
    RECORD_OP_SYNC,
    RECORD_OP_MAP,   /* the offset is the address */
    RECORD_OP_UNMAP, /* the same, with no descriptor */
    RECORD_OP_AWAIT, /* may wait for data, and returns none: read-ahead, a seek, a socket's poll */
    RECORD_OP_CONNECT, /* with bytes, it is a write of a TLS handshake */
    RECORD_OP_SEEK,    /* the offset is the new position, or -1 if that is not known */
    RECORD_OPS,
};

/* A call on a path. Text: the path as the program gave it. */
struct path_record {
    struct record head;
    uint64_t start;
    uint64_t device;                 /* st_dev, or 0 if nothing was opened */
    uint64_t size;                   /* of the regular file that was opened */
    struct descriptor_ref directory; /* AT_FDCWD for the working directory */
    struct descriptor_ref opened;    /* -1 if nothing was opened */
    uint32_t operation;
    uint32_t direct; /* O_DIRECT */
};

struct dup_record {
    struct record head;
    struct descriptor_ref original;
    int32_t copy;
};

/* A call on an open file. RECORD_RING_CALL uses it too, with the ring's number as the descriptor.
 */
struct file_record {
    struct record head;
    uint64_t start;
    struct descriptor_ref descriptor;
    int64_t offset; /* -1: the file's position */
    uint64_t bytes : 56;
    uint64_t operation : 8;
};

/* Brief reads or writes that follow a file_record of the same kind and descriptor. Its time is the
 * last one's end. It is kept up to date in the spool, so that a kill loses none of them. */
struct sum_record {
    struct record head;
    uint64_t start;
    struct descriptor_ref descriptor;
    int64_t offset; /* of the first, or -1 as above */
    uint64_t bytes;
    uint64_t time_in_calls;
    uint32_t count;
    uint16_t operation;
    uint8_t is_scattered; /* one did not begin where the last ended */
    uint8_t has_sought;
    int64_t position; /* the file's after them, if there was a seek; or else how far it moved */
};

enum record_wait {
    RECORD_WAIT_WOKEN,
    RECORD_WAIT_TIMEOUT,
    RECORD_WAIT_SLEEP,
    RECORD_WAIT_GIL,
    RECORD_WAIT_OUTPUT, /* a full pipe or socket, or a terminal */
    RECORD_WAITS,
};

/* A long wait, or any read that took bytes from a pipe. */
struct wait_record {
    struct record head;
    uint64_t start;
    uint64_t waker;    /* a task_id(), or 0 */
    uint64_t woken_at; /* or 0 */
    uint32_t queue;    /* names the thing waited on, or 0 */
    uint32_t bytes;
    uint32_t outcome;
    uint32_t is_poll; /* it was for any of several descriptors, as an event loop's is */
};

struct peer_address {
    uint16_t family;
    uint16_t port; /* in network order */
    uint8_t bytes[16];
};

/* Names a TCP socket by its peer, after which it is recorded like a file. One that listens has no
 * peer. */
struct socket_record {
    struct record head;
    struct descriptor_ref opened;
    struct peer_address peer;
    uint16_t own_port;
    uint16_t listens;
};

/* One address that a look-up gave, or a family of 0 if it failed. Only the first of them has the
 * look-up's time. Text: the host's name. */
struct lookup_record {
    struct record head;
    uint64_t start;
    struct peer_address peer;
};

enum record_exec {
    RECORD_EXEC_WITH_SHIM,
    RECORD_EXEC_WITHOUT_SHIM, /* its environment has lost iopf's variables */
    RECORD_EXEC_FAILED,
    RECORD_EXEC_UNDER_OTHER_IOPF,
};

/* A program is starting, and should announce itself next. Text: its path. */
struct exec_record {
    struct record head;
    uint64_t start;
    uint32_t pid;
    uint32_t outcome;
};

enum record_hidden_io {
    RECORD_HIDDEN_RING,
    RECORD_HIDDEN_POSIX_AIO,
};

/* The process does I/O in a way that the shim cannot follow. Text: the program's name. */
struct hidden_io_record {
    struct record head;
    uint32_t way;
};

/* The first four and the last are iopf.h's. The Python hook has its own copy of these numbers. */
enum record_mark {
    RECORD_MARK_LOAD, /* begins a span; value: the framework */
    RECORD_MARK_END,  /* ends the innermost; value: 1 if it gave a batch */
    RECORD_MARK_STEP,
    RECORD_MARK_EPOCH,   /* value: its batches, or 0 */
    RECORD_MARK_STARTUP, /* begins a span in which workers are started or stopped */
    RECORD_MARK_WORKER_READY,
    RECORD_MARK_FORK,       /* the shim's own span, around a fork in no other */
    RECORD_MARK_BATCH_SIZE, /* value: its samples */
    RECORD_MARKS,
};

enum record_span {
    RECORD_SPAN_NONE,
    RECORD_SPAN_LOAD,
    RECORD_SPAN_STARTUP,
    RECORD_SPAN_FORK,
    RECORD_SPANS,
};

struct mark_record {
    struct record head;
    uint64_t value;
    uint32_t loader; /* names a data set, or is 0 */
    uint16_t mark;
    uint16_t
        span; /* the one that the thread is in from now on, so that a lost mark does little harm */
};

/* RECORD_RING_FILE registers a descriptor as the fixed file `value`; -1 empties that slot.
 * A request on a fixed file has RING_FIXED_FILE as its descriptor, and the slot as the tag. */
enum {
    RING_FIXED_FILE = -2
};

/* libaio's contexts count as rings.
 * RECORD_RING_SUBMIT and RECORD_RING_COMPLETE. The collector pairs them by ring and user data. */
struct ring_record {
    struct record head;
    uint64_t user_data;
    int64_t value; /* the request's offset, or the completion's result */
    struct descriptor_ref descriptor;
    uint32_t ring;
    uint32_t operation;
};

enum record_gpu_status {
    RECORD_GPU_TRACING, /* text: the CUPTI library in use */
    RECORD_GPU_FAILED,  /* text: why */
    RECORD_GPU_FLUSHED,
    RECORD_GPU_FINISHED,
    RECORD_GPU_PAUSED,
    RECORD_GPU_RESUMED,
    RECORD_GPU_STATUSES,
};

struct gpu_status_record {
    struct record head;
    uint64_t complete_until; /* CUPTI may still hold work that was launched after this */
    uint32_t status;
};

/* Text: the device's name. */
struct gpu_device_record {
    struct record head;
    uint64_t uuid[2];
    uint32_t ordinal; /* as this process numbers it */
};

/* Text: a kernel's name. */
struct gpu_name_record {
    struct record head;
    uint64_t address;
};

enum record_gpu_work {
    RECORD_GPU_KERNEL,
    RECORD_GPU_COPY,
    RECORD_GPU_MEMSET,
    RECORD_GPU_WORKS,
};

struct gpu_work_record {
    struct record head;
    uint64_t start;
    uint64_t end;
    uint64_t detail; /* a kernel's name's address, or bytes */
    uint32_t ordinal;
    uint32_t stream;
    uint32_t correlation;
    uint16_t work;
    uint16_t pageable; /* a copy from or to memory that is not pinned */
};

/* A host call that launched work or waited for it. */
struct gpu_call_record {
    struct record head;
    uint64_t start;
    uint64_t end;
    uint32_t tid;
    uint32_t correlation;
    uint32_t synchronizes;
};

/* From `start` to `end`, the device may have run work that has no record. With a count of 0,
 * CUPTI itself held the job up. */
struct gpu_loss_record {
    struct record head;
    uint64_t start;
    uint64_t end;
    uint64_t count;
};
