/* Subscribes to CUPTI, and runs the thread that starts, flushes and stops it. */
#pragma once

#include "cuda/handover.h"

/* Call once, after cupti_open(). A failure is recorded with its reason. */
void tracing_start(struct handover *shared_with_shim);
