/* A stand-in for the CUDA driver and CUPTI, for tests only. Nothing runs: each stream is a queue
 * whose work is given start and end times, and the host goes on meanwhile. */
#pragma once

#include <cupti.h>
#include <stdbool.h>
#include <stdint.h>

/* What a test job calls. Times are nanoseconds on CLOCK_MONOTONIC. */

enum double_work {
    DOUBLE_KERNEL,
    DOUBLE_COPY,
    DOUBLE_MEMSET,
    DOUBLE_PEER_COPY
};

/* Loads the library in CUDA_INJECTION64_PATH, as cuInit does. */
void double_init(int gpus);

/* The work starts `latency` after this returns, or when its stream is free. `times` gets its start
 * and end, which are a test's truth. */
void double_launch(enum double_work work, const char *name, int gpu, int stream, int64_t latency,
                   int64_t length, int64_t times[2]);

/* Spins until all work has ended, as CUDA does by default. */
void double_synchronize(void);

/* The same as with cudaDeviceScheduleBlockingSync, which leaves the core free. */
void double_synchronize_asleep(void);

/* Faults: another profiler holds CUPTI; the next launches' work has no timing. */
void double_occupy_cupti(void);
void double_lose_timing(int launches);

bool double_is_tracing(void);

/* Between the two halves. */

union double_record {
    CUpti_Activity any;
    CUpti_ActivityKernel10 kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityMemset4 memset;
    CUpti_ActivityAPI call;
    CUpti_ActivityDevice5 device;
};

int64_t double_now(void);
uint64_t double_cupti_time(int64_t time);
uint32_t double_cupti_thread(void);

/* Queues the record if its kind is enabled. It can be delivered once `complete_at` has passed. */
void double_emit(const union double_record *record, int64_t complete_at);
