/* What later events need of earlier ones: who the threads are, which file has which number. */
#pragma once

#include "base/table.h"
#include "store/run.h"

/* A zeroed one is empty. */
struct prologue {
    struct table kept;
    ARRAY(struct event) files; /* by number */
    int64_t count;
    int64_t folded_until;
};

/* Its context is the prologue. */
event_handler prologue_add;

/* Reads the prologue, a NOTE_DETAIL_BEGAN at `time`, and then `rest`, whose earlier files it names
 * as they are used. Without a `rest` it names them all, and says that the run was folded. */
bool prologue_read(const struct prologue *prologue, int64_t time, const struct stream *rest,
                   event_handler *handle, void *context, struct error *error);
void prologue_free(struct prologue *prologue);
