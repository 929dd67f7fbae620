/* Takes the job's threads, and writes events for what a wrapper cannot read without opening a file:
 * run-queue wait, and the CPU time of threads that make no calls. Idle threads are looked at ever
 * more rarely. */
#pragma once

#include "collect/spool/tasks.h"

/* Only processes in `pid_namespace` can be seen. `everything` samples the idle threads too. */
void sampler_sample(struct tasks *tasks, uint32_t pid_namespace, bool everything);

/* The cores that may be used by the processes that have run since then. It is empty if the CPU time
 * of some cannot be seen. */
cpu_set_t sampler_cores_in_use(const struct tasks *tasks, uint32_t pid_namespace, uint64_t since);

/* Sandboxes such as gVisor report no context switches, so blocking cannot be told from waiting for
 * a core. */
bool sampler_kernel_counts_switches(void);
