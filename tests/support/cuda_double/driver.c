#include "double.h"

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_STREAMS = 4,
    MAX_NAMES = 16
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t stream_end[DOUBLE_MAX_GPUS][MAX_STREAMS];
static _Atomic int64_t all_work_end;
static _Atomic uint32_t last_correlation;
static int launches_without_timing;
static struct double_card *cards;

void double_init(int gpus)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (path) {
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
        /* The driver may call it more than once. */
        for (int call = 0; call < 2; call++)
            if (!initialize || initialize() != 1)
                errx(1, "the injection failed");
    }
    cards = double_map_cards();
    for (int gpu = 0; gpu < gpus; gpu++) {
        if (cards)
            cards[gpu].pid = getpid();
        union double_record record = {.device = {CUPTI_ACTIVITY_KIND_DEVICE, .id = (uint32_t)gpu,
                                                 .name = "Simulated GPU", .isCudaVisible = 1}};
        record.device.uuid.bytes[15] = (char)(gpu + 1);
        double_emit(&record, 0);
    }
}

void double_lose_timing(int launches)
{
    launches_without_timing = launches;
}

void double_pause_cupti(int64_t length)
{
    int64_t start = double_now();
    usleep((useconds_t)(length / 1000));
    double_emit(&(union double_record){.overhead = {CUPTI_ACTIVITY_KIND_OVERHEAD,
                                                    CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION,
                                                    .start = double_cupti_time(start),
                                                    .end = double_cupti_time(double_now())}},
                0);
}

/* CUPTI shares one copy of each kernel's name. */
static const char *shared_name(const char *name)
{
    static char *names[MAX_NAMES];
    char **slot = names;
    while (*slot && strcmp(*slot, name) != 0 && slot < names + MAX_NAMES - 1)
        slot++;
    return *slot ? *slot : (*slot = strdup(name));
}

static void emit_call(CUpti_CallbackId id, uint32_t correlation, int64_t start, int64_t end)
{
    double_emit(
        &(union double_record){.call = {CUPTI_ACTIVITY_KIND_RUNTIME, id, double_cupti_time(start),
                                        double_cupti_time(end), (uint32_t)getpid(),
                                        double_cupti_thread(), correlation}},
        end);
}

#define COMMON_FIELDS(record_kind)                                                                 \
    .kind = (record_kind), .start = start, .end = end, .deviceId = gpu, .streamId = stream,        \
    .correlationId = correlation

static union double_record describe(enum double_work work, const char *name, uint32_t gpu,
                                    uint32_t stream, uint32_t correlation, uint64_t start,
                                    uint64_t end)
{
    switch (work) {
    case DOUBLE_KERNEL:
        return (union double_record){
            .kernel = {COMMON_FIELDS(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL),
                       .name = shared_name(name)}};
    case DOUBLE_COPY:
    case DOUBLE_PAGEABLE_COPY:
        return (union double_record){.copy = {COMMON_FIELDS(CUPTI_ACTIVITY_KIND_MEMCPY),
                                              .srcKind = work == DOUBLE_COPY
                                                             ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                                             : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
                                              .bytes = 1024, .runtimeCorrelationId = correlation}};
    case DOUBLE_MEMSET:
        return (union double_record){.memset = {COMMON_FIELDS(CUPTI_ACTIVITY_KIND_MEMSET)}};
    default:
        return (union double_record){.peer_copy = {COMMON_FIELDS(CUPTI_ACTIVITY_KIND_MEMCPY2)}};
    }
}

void double_launch(enum double_work work, const char *name, int gpu, int stream, int64_t latency,
                   int64_t length, int64_t times[2])
{
    static const CUpti_CallbackId calls[] = {
        [DOUBLE_KERNEL] = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
        [DOUBLE_COPY] = CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020,
        [DOUBLE_PAGEABLE_COPY] = CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020,
        [DOUBLE_MEMSET] = CUPTI_RUNTIME_TRACE_CBID_cudaMemsetAsync_v3020,
        [DOUBLE_PEER_COPY] = CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyPeerAsync_v4000};
    int64_t called = double_now();
    emit_call(CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, ++last_correlation, called, called);
    pthread_mutex_lock(&lock);
    int64_t returned = double_now(), *free_at = &stream_end[gpu][stream];
    times[0] = returned + latency > *free_at ? returned + latency : *free_at;
    times[1] = *free_at = times[0] + length;
    if (times[1] > all_work_end)
        all_work_end = times[1];
    if (cards) {
        cards[gpu].work_end = times[1];
        cards[gpu].work_launched += length;
    }
    bool timed = launches_without_timing == 0;
    launches_without_timing -= !timed;
    uint32_t correlation = ++last_correlation;
    union double_record record =
        describe(work, name, (uint32_t)gpu, (uint32_t)stream, correlation,
                 timed ? double_cupti_time(times[0]) : 0, timed ? double_cupti_time(times[1]) : 0);
    pthread_mutex_unlock(&lock);
    double_emit(&record, times[1]);
    emit_call(calls[work], correlation, called, returned);
}

static void synchronize(int64_t spin_ns)
{
    int64_t called = double_now(), wake_at = all_work_end - spin_ns;
    if (wake_at > called)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){wake_at / 1000000000, wake_at % 1000000000}, NULL);
    while (double_now() < all_work_end)
        ;
    emit_call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, ++last_correlation, called,
              double_now());
}

void double_synchronize(void)
{
    synchronize(INT64_MAX);
}

void double_synchronize_asleep(void)
{
    synchronize(200000); /* a sleep overshoots by about this much */
}
