/* Takes the job's threads, and writes a sample of the stack of each that is not idle. It
 * samples less often when that would take more than a small part of a core. */
#pragma once

#include "collect/spool/tasks.h"

struct stack_sampler;

/* One that is not `enabled` only records that. */
struct stack_sampler *stack_sampler_new(const struct tasks *tasks, uint32_t pid_namespace,
                                        bool enabled);

/* Samples if that is due. Returns the time until it next is, at `one_in` of the usual rate. */
int64_t stack_sampler_run(struct stack_sampler *sampler, int one_in);
void stack_sampler_free(struct stack_sampler *sampler);
