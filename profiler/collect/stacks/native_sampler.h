/* Takes the busy threads of processes that run no Python, and writes samples of their stacks. */
#pragma once

#include "collect/spool/tasks.h"
#include "collect/stacks/frames.h"
#include "collect/stacks/remote.h"

struct native_sampler {
    struct frames *frames;
    struct remote *remote;
    int skipped; /* for each sample that is now taken */
    struct table processes, threads;
};

void native_sampler_take(struct native_sampler *sampler, const struct thread *thread, uint64_t now);

/* Lets go of all that was not taken at `now`. */
void native_sampler_forget_others(struct native_sampler *sampler, uint64_t now);
void native_sampler_free(struct native_sampler *sampler);
