/* The one clock: CLOCK_MONOTONIC, taken from the vDSO so that no other library can bend it. */
#pragma once

#include <stdint.h>

void clock_init(void);
uint64_t clock_now(void);

/* A system call. */
uint64_t clock_thread_cpu(void);
