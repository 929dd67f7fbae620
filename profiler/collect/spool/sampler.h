/* Takes the job's threads, and writes events for what a wrapper cannot read without opening a file:
 * run-queue wait, and the CPU time of threads that make no calls. Idle threads are looked at ever
 * more rarely. */
#pragma once

#include "collect/spool/tasks.h"

/* Only processes in `pid_namespace` can be seen. `everything` samples the idle threads too. */
void sampler_sample(struct tasks *tasks, uint32_t pid_namespace, bool everything);

/* Sets the cores that may be used by the processes that have run since then, if any has. Empties
 * them if the CPU time of some process cannot be seen. */
void sampler_find_cores(const struct tasks *tasks, uint32_t pid_namespace, uint64_t since,
                        cpu_set_t *cores);

/* Sandboxes such as gVisor report no context switches, so blocking cannot be told from waiting for
 * a core. */
bool sampler_kernel_counts_switches(void);
