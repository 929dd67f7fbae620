/* Follows a run in progress, at a cost that does not grow with its length. */
#pragma once

#include "live/frame.h"

struct follower;

/* `path` of NULL means the newest run in progress in the working folder. */
struct follower *follower_open(const char *path, struct error *error);

/* Free the frame's summary only if this succeeds. */
bool follower_next(struct follower *follower, struct frame *frame, struct error *error);
void follower_close(struct follower *follower);
