/* Splits a wait for input by what the loader's work consisted of.
 *
 * What happened during the wait itself misleads: a worker that reads and then decodes is always
 * decoding when it is waited for. So a wait is split as the feeder's recent work was. */
#pragma once

#include "analyze/blame.h"
#include "analyze/timeline.h"

struct feeders;

/* Work from before a phase, such as warm-up, says nothing of the waits in it. `cold_start` is 0
 * without a cold epoch. */
struct feeders *feeders_new(const struct timelines *timelines, int64_t cold_start,
                            int64_t steady_start);

/* Whether `slice` of `thread` is a wait for a supplier. One that timed out is, if suppliers feed
 * its queue. */
bool feeders_awaited(const struct feeders *feeders, int64_t thread, const struct slice *slice);

/* Adds `time` of that wait to `blame`. */
void feeders_split(struct feeders *feeders, int64_t thread, const struct slice *wait, double time,
                   struct blame *blame);

/* Adds what a supplier's thread did in `piece`, but for its waits. Returns whether its blocked time
 * was work too. */
bool feeders_add_own_work(const struct survey *survey, int64_t thread, const struct piece *piece,
                          struct blame *work);

/* A thread's in a trainer's process, and otherwise its whole process's. */
struct range feeders_life_of(const struct survey *survey, int64_t actor);
void feeders_free(struct feeders *feeders);
