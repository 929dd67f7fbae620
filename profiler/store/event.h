/* The events that a run consists of. Their numbers are part of the run file's format: add to the
 * end of each list, and never renumber.
 *
 * Times are nanoseconds from the job's launch. Threads, processes, mounts, files and names are
 * numbered from 1, and 0 means none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    RUN_FORMAT_VERSION = 2,
    EVENT_VALUES = 6,
    EVENT_MAX_SUMMED = 1 << 20,
    EVENT_MAX_ID = 1 << 24,
    /* File numbers are reused: each means the path of the latest EVENT_FILE that gave it. */
    EVENT_MAX_FILE = 1 << 18,
    EVENT_MAX_MOUNT = 1 << 12,
    EVENT_MAX_CARD = 64,
    EVENT_MAX_RANK = 1 << 20,
    EVENT_MAX_FRAME = 1 << 17, /* of functions too */
    EVENT_MAX_DEPTH = 256,     /* of a stack */
};

enum event_kind {
    EVENT_NOTE,
    EVENT_PROCESS, /* text: its name */
    EVENT_THREAD,  /* text: its name */
    EVENT_MOUNT,   /* text: the file system's type, its source and the mount point, after spaces */
    EVENT_FILE,    /* text: the absolute path, or a TCP peer's name or address and its port */
    EVENT_CALL,
    EVENT_REQUEST, /* an io_uring or libaio request, from submission until it was seen complete */
    EVENT_WAIT,
    EVENT_USAGE,       /* a thread's counters from start to end, as it read them itself */
    EVENT_SCHEDULE,    /* a thread's time from start to end, as seen from outside */
    EVENT_PROCESS_CPU, /* the same for all threads of a process */
    EVENT_LOSS,
    EVENT_DISK,       /* a mount's device from start to end, whoever used it */
    EVENT_BLIND_SPOT, /* text: the program */
    EVENT_GPU_STATUS, /* text: the CUPTI library, or why there is none */
    EVENT_GPU_DEVICE, /* text: its name */
    EVENT_NAME,       /* text: a kernel's name */
    EVENT_GPU_WORK,
    EVENT_GPU_CALL,
    EVENT_MARK,
    EVENT_MEMORY, /* the machine's, from start to end */
    EVENT_CARD,   /* a GPU as its driver numbers it; text: its name */
    EVENT_CARD_LOAD,
    EVENT_CARD_HEAT,
    EVENT_METRIC,      /* a figure that the job printed */
    EVENT_STRETCH,     /* what an imported trace, which has no counters, shows of a thread's time */
    EVENT_RANK,        /* what a launcher told a process */
    EVENT_TOTAL,       /* a device's time from start to end, in place of events that were let go */
    EVENT_FILE_TOTAL,  /* the same for a file; text: its path */
    EVENT_INTERPRETER, /* whether a Python process's stacks are sampled */
    EVENT_FUNCTION,    /* text: its name, a tab and its file */
    EVENT_FRAME,       /* a line of a function, under the frame that called it */
    EVENT_SAMPLE,      /* a thread's innermost frame at one moment */
    EVENT_MOUNT_OPTIONS, /* text: those that bear on a file server's speed */
    EVENT_SERVER_READS,  /* a mount's calls to its file server from start to end, whoever made them
                          */
    EVENT_SERVER_METADATA, /* the same for opens, look-ups and attributes */
    EVENT_SUM,   /* brief reads or writes of one file, from the first one's start to the last one's
                    end */
    EVENT_CORES, /* those that the job may use, from start to end, whoever used them */
    EVENT_KINDS,
};

static inline bool event_is_placed_by_start(enum event_kind kind)
{
    return kind == EVENT_GPU_WORK || kind == EVENT_GPU_CALL;
}

enum note_key {
    NOTE_ARGUMENT, /* text; one note for each word of the command */
    NOTE_HOST,     /* text */
    NOTE_LABEL,    /* text */
    NOTE_VERSION,  /* text: the iopf that recorded */
    NOTE_LAUNCHED, /* value: Unix time */
    NOTE_CORES,
    NOTE_RECORDING_BEGAN, /* value: the delay that was asked for */
    NOTE_RECORDING_ENDED,
    NOTE_JOB_ENDED,        /* value: the wait status */
    NOTE_NO_SWITCH_COUNTS, /* this kernel does not say when a thread blocked */
    NOTE_UNFINISHED_REQUESTS,
    NOTE_KERNEL_BYTES_READ,   /* the whole job's rchar over the recording */
    NOTE_KERNEL_DEVICE_BYTES, /* its read_bytes */
    NOTE_CPU_QUOTA,           /* value: thousandths of a core */
    NOTE_MACHINE_CORES,
    NOTE_GPU_UNTRACED, /* text: why the CUDA probe was left out */
    NOTE_METRIC,       /* text: the pattern */
    NOTE_COLD,         /* text: the folder that was evicted first */
    NOTE_IMPORTED,     /* text: the trace; value: its own time at this run's 0 */
    NOTE_SKIPPED,      /* value: the trace's events that were damaged */
    NOTE_RANK,         /* with the next, what a launcher told iopf itself */
    NOTE_RANKS,
    NOTE_LAUNCHED_NS,  /* value: Unix time */
    NOTE_JOB,          /* text: the scheduler's name for it */
    NOTE_LAUNCH,       /* text: the launcher's name for this start; value: 1 if it gave the rank */
    NOTE_DETAIL_BEGAN, /* earlier events were let go; value: 1 if for --max-size */
    NOTE_RUN_PATTERN,  /* text: a shell pattern for the run files of all ranks */
    NOTE_UNDER_MPI,
    NOTE_KEYS,
};

enum mount_medium {
    MEDIUM_UNKNOWN, /* no block device: FUSE, a file server, an overlay */
    MEDIUM_MEMORY,
    MEDIUM_BLOCK,
    MEDIUM_CLAIMS_TO_ROTATE,
    MEDIUM_SOLID_STATE,
    MEDIUM_NVME,
    MEDIUM_NETWORK, /* the mount that stands for TCP peers */
    MEDIUMS,
};

enum operation {
    OP_READ,
    OP_WRITE,
    OP_OPEN,
    OP_CREATE,
    OP_STAT,
    OP_LIST,
    OP_CLOSE,
    OP_SYNC,
    OP_MAP,
    OP_INHERIT_MAP, /* a mapping that the process had when it was first seen */
    OP_UNMAP,
    OP_AWAIT_READ, /* a call that may wait for data and returns none, such as read-ahead */
    OP_RING_READ,  /* a ring's submit or wait call; the requests are events of their own */
    OP_RING_WRITE,
    OP_CONNECT, /* with bytes, it is a write of a TLS handshake */
    OP_LOOKUP,  /* of a peer's name */
    OPERATIONS,
};

enum wait_outcome {
    WAIT_WOKEN,
    WAIT_TIMEOUT,
    WAIT_SLEEP,
    WAIT_GIL,
    WAIT_OUTPUT,
    WAIT_OUTCOMES,
};

enum blind_spot {
    BLIND_DROPPED_PRELOAD,
    BLIND_IGNORED_PRELOAD,
    BLIND_RAW_RING,
    BLIND_POSIX_AIO,
    BLIND_OTHER_IOPF,
    BLIND_SPOTS,
};

enum mark {
    MARK_LOAD, /* value: an enum framework */
    MARK_END,  /* value: 1 if the span gave a batch */
    MARK_STEP,
    MARK_EPOCH, /* value: its batches, or 0 */
    MARK_STARTUP,
    MARK_WORKER_READY,
    MARK_FORK,
    MARK_BATCH_SIZE, /* value: its samples, or 0 */
    MARKS,
};

/* What a thread's marks say that it is doing. */
enum span {
    SPAN_NONE,
    SPAN_LOAD,
    SPAN_STARTUP, /* starting or stopping workers */
    SPAN_FORK,
    SPANS,
};

enum framework {
    FRAMEWORK_NONE,
    FRAMEWORK_PYTORCH,
    FRAMEWORK_TENSORFLOW,
    FRAMEWORK_CHAINER,
    FRAMEWORKS,
};

enum stretch_state {
    STRETCH_UNSEEN,
    STRETCH_RUNNING,
    STRETCH_IN_CALL, /* blocked in the call or wait that comes just before */
    STRETCH_STATES,
};

enum gpu_status {
    GPU_TRACING,
    GPU_FAILED,
    GPU_FLUSHED,
    GPU_FINISHED,
    GPU_PAUSED, /* between two bursts of tracing */
    GPU_RESUMED,
    GPU_STATUSES,
};

enum gpu_work {
    GPU_KERNEL,
    GPU_COPY,
    GPU_MEMSET,
    GPU_WORKS,
};

enum card_driver {
    DRIVER_NVML,
    DRIVER_AMDGPU,
    DRIVERS,
};

enum stacks_status {
    STACKS_SAMPLED,
    STACKS_SWITCHED_OFF,
    STACKS_UNKNOWN_PYTHON,
    STACKS_REFUSED,
    STACKS_OUT_OF_REACH, /* the process is in another PID namespace */
    STACKS_STATUSES,
};

struct event {
    enum event_kind kind;
    /* The event's place in the stream: about its end on the host, its start on a GPU. */
    int64_t time;
    int64_t start;
    int64_t end;
    int64_t thread;
    union {
        int64_t values[EVENT_VALUES];
        struct {
            int64_t key, value;
        } note;
        struct {
            int64_t id, pid, parent, parent_pid;
        } process;
        struct {
            int64_t process, tid;
        } thread_of;
        struct {
            int64_t id, medium;
        } mount;
        struct {
            int64_t id, mount;
            int64_t size; /* when it was first opened, or 0 */
            /* Of a peer: the process of the job that listens at one end of its connections. */
            int64_t listener;
        } file;
        struct {
            int64_t operation, file, bytes, offset, direct;
            int64_t depth; /* requests in flight in its process, with this one */
        } call;            /* also EVENT_REQUEST */
        struct {
            int64_t operation, file, bytes,
                offset; /* as in `call`; scattered ones have no offset */
            int64_t time_in_calls, count;
        } sum;
        struct {
            int64_t outcome, waker, queue, bytes;
            int64_t since_woken; /* -1 if not known */
            int64_t is_poll;     /* it was for any of several descriptors */
        } wait;
        struct {
            int64_t cpu, voluntary_switches, involuntary_switches, major_faults, device_bytes;
            int64_t bytes_seen; /* what recorded calls added to rchar */
        } usage;
        struct {
            int64_t cpu, run_queue;
        } schedule;
        struct {
            int64_t process, cpu;
            int64_t threads, cores; /* 0 if not known */
            int64_t core_bits;      /* the cores that it may use, by their numbers modulo 64 */
        } process_cpu;
        struct {
            int64_t count, on_gpu;
        } loss;
        struct {
            int64_t mount, busy, bytes_read;
        } disk;
        struct {
            int64_t mount, calls, retransmissions, round_trips, queued, bytes;
        } file_server;
        struct {
            int64_t kind;
        } blind_spot;
        struct {
            int64_t status;
        } gpu_status; /* CUPTI may still hold work that was launched after `start` */
        struct {
            int64_t ordinal, uuid_low, uuid_high;
        } gpu_device;
        struct {
            int64_t id;
        } name;
        struct {
            int64_t work, ordinal, stream, correlation;
            int64_t detail; /* a kernel's name, or bytes */
            int64_t pageable;
        } gpu_work; /* `thread` is the process's main thread */
        struct {
            int64_t correlation, synchronizes;
        } gpu_call;
        struct {
            int64_t kind;
            int64_t span; /* from now on */
            int64_t loader, value;
        } mark;
        struct {
            int64_t cache_room; /* bytes that the job's page cache may take */
            int64_t pages_swapped_in;
        } memory;
        struct {
            int64_t count, busy;
        } cores;
        struct {
            int64_t index, uuid_low, uuid_high, memory, driver;
        } card;
        /* In these two, -1 is a figure that the GPU does not give. */
        struct {
            int64_t index, busy_percent, memory;
            int64_t own_processes, other_processes; /* in a container, none can be told as own */
            int64_t holder;                         /* the eldest of the job's own, or 0 */
        } card_load;
        struct {
            int64_t index, celsius, milliwatts, throttle_bits;
            int64_t clock_percent; /* of the highest */
        } card_heat;
        double metric;
        struct {
            int64_t state;
        } stretch;
        struct {
            int64_t process, rank, ranks;
            int64_t launcher; /* the lower, the further inside others it runs */
        } rank;
        struct {
            int64_t rank; /* or -1 */
            int64_t is_gpu, index;
            int64_t share, time; /* an enum cause, or one of the sums that follow them */
            int64_t step_source;
        } total;
        struct {
            int64_t reads, bytes_read, bytes_written, device_bytes, stall;
        } file_total;
        struct {
            int64_t status;
            int64_t version; /* 311 for 3.11, or 0 */
        } interpreter;
        struct {
            int64_t id, is_generator;
        } function;
        struct {
            int64_t id, parent, function, line;
        } frame;
        struct {
            int64_t frame;
            int64_t holds_lock;   /* the interpreter's */
            int64_t in_collector; /* some thread of its process was collecting garbage */
            int64_t skipped;      /* others that it stands for, which were left out to save time */
        } sample;
    };
    const char *text; /* NULL in kinds that have none */
};

/* A call on a socket has no offset, so that field numbers its connection, from -2 downwards. This
 * turns either into the other. Format 1 has only -1 there, which gives 0. */
static inline int64_t connection_or_offset(int64_t other)
{
    return ~other;
}
