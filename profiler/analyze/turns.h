/* A process with several GPUs: when one of them is idle because it waits for another. */
#pragma once

#include "analyze/ranges.h"

struct turns {
    range_list work; /* on any of its GPUs */
    range_list syncs;
};

void turns_add_work(struct turns *turns, struct range time);
void turns_add_sync(struct turns *turns, struct range time);

/* Whether an idle GPU waits for another at `idle->start`: that one works, and either the host waits
 * too or this one's work is queued already. Cuts `idle->end` to where that may change. */
bool turns_explain_start(const struct turns *turns, struct range *idle, bool is_queued);
void turns_forget_before(struct turns *turns, int64_t time);
void turns_free(struct turns *turns);
