/* io_uring through liburing. Its helpers that prepare requests and take completions are inline, so
 * the shim reads the rings themselves whenever the program enters the library. */
#pragma once

#include "io/call.h"
#include "io/uring_layout.h"

struct call uring_submit_begin(const struct uring *ring);
struct call uring_wait_begin(const struct uring *ring);
void uring_call_end(const struct call *call, const struct uring *ring);
struct call uring_exit_begin(const struct uring *ring);
