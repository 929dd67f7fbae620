/* Splits a wait for input by what the loader's work consisted of.
 *
 * What happened during the wait itself misleads: a worker that reads and then decodes is always
 * decoding when it is waited for. So a wait is split as the feeder's recent work was. */
#pragma once

#include "analyze/blame.h"
#include "analyze/timeline.h"

struct feeders;

struct feeders *feeders_new(const struct timelines *timelines);

/* Whether `slice` of `thread` is a wait for a supplier. One that timed out is, if suppliers feed
 * its queue. */
bool feeders_awaited(const struct feeders *feeders, int64_t thread, const struct slice *slice);

/* Adds `time` of that wait to `blame`. */
void feeders_split(struct feeders *feeders, int64_t thread, const struct slice *wait, double time,
                   struct blame *blame);
void feeders_free(struct feeders *feeders);
