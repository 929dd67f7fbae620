/* Takes a thread, and gives its registers and the top of its stack without stopping it. The kernel
 * shows those of a blocked thread in /proc, and copies those of a running one to a perf event. */
#pragma once

#include "base/units.h"
#include "collect/stacks/registers.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define SNAPSHOT_PERIOD_NS (9700 * MICROSECOND)

enum {
    SNAPSHOT_STACK_BYTES = 7 * 1024
};

struct snapshot {
    struct registers registers; /* of a blocked thread, only the stack pointer and instruction */
    uint64_t stack_size;
    unsigned char stack[SNAPSHOT_STACK_BYTES];
};

struct snapshots;

/* NULL if perf events are refused, or too many are open. */
struct snapshots *snapshots_open(pid_t pid, pid_t tid);

/* That of a running thread is from its last period of CPU time. Returns false if there is none. */
bool snapshots_take(struct snapshots *snapshots, struct snapshot *snapshot);
void snapshots_close(struct snapshots *snapshots);
