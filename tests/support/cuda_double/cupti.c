/* CUPTI's side of the double. As in the real library, records come late and out of order, times are
 * CLOCK_REALTIME and threads pthread_self() unless told otherwise, and a call from a forked child
 * is fatal. With DOUBLE_CUDA_10 it is that version: older records, no clock callback, and buffers
 * that come only when full. */
#include "double.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_PENDING = 1 << 16,
    CALL_IDS = 2048,
    FULL_BUFFER_RECORDS = 8000,
    MAX_LATENESS_NS = 300000000
};

static struct {
    pthread_mutex_t lock;
    pid_t owner;
    bool subscribed, system_thread_ids;
    _Atomic bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
    int64_t clock_offset;
    _Atomic int64_t time_in_callbacks;
    CUpti_CallbackFunc callback;
    bool reports_resets, reports_errors, is_dead;
    CUptiResult refusal;
    bool silenced[CALL_IDS];
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    size_t dropped, pending_count;
    struct pending {
        union double_record record;
        int64_t complete_at;
    } pending[MAX_PENDING];
} cupti = {.lock = PTHREAD_MUTEX_INITIALIZER};

__attribute__((constructor)) static void use_wall_clock(void)
{
    cupti.clock_offset = time(NULL) * INT64_C(1000000000) - double_now();
}

uint64_t double_cupti_time(int64_t time)
{
    return (uint64_t)(time + cupti.clock_offset);
}

uint32_t double_cupti_thread(void)
{
    return cupti.system_thread_ids ? (uint32_t)syscall(SYS_gettid) : (uint32_t)pthread_self();
}

void double_refuse(int code)
{
    cupti.refusal = (CUptiResult)code;
}

void double_set_wall_clock(int64_t by)
{
    cupti.clock_offset += by;
}

void double_fail_fatally(void)
{
    cupti.is_dead = true;
    if (cupti.reports_errors)
        cupti.callback(NULL, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, NULL);
}

void double_reset_device(void)
{
    usleep(MAX_LATENESS_NS / 1000);
    if (cupti.reports_resets)
        cupti.callback(NULL, CUPTI_CB_DOMAIN_RUNTIME_API,
                       CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020,
                       &(CUpti_CallbackData){CUPTI_API_ENTER});
    pthread_mutex_lock(&cupti.lock);
    cupti.pending_count = 0;
    pthread_mutex_unlock(&cupti.lock);
}

bool double_is_tracing(void)
{
    return cupti.enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}

int64_t double_time_in_callbacks(void)
{
    return cupti.time_in_callbacks;
}

static void deliver(bool forced);

void double_emit(const union double_record *record, int64_t complete_at)
{
    if (!cupti.enabled[record->any.kind] || cupti.is_dead ||
        (record->any.kind == CUPTI_ACTIVITY_KIND_RUNTIME && cupti.silenced[record->call.cbid]))
        return;
    pthread_mutex_lock(&cupti.lock);
    if (cupti.pending_count < MAX_PENDING)
        cupti.pending[cupti.pending_count++] = (struct pending){*record, complete_at};
    else
        cupti.dropped++;
    bool is_full = cupti.pending_count > FULL_BUFFER_RECORDS;
    pthread_mutex_unlock(&cupti.lock);
    if (DOUBLE_CUDA_10 && is_full)
        deliver(false);
}

static size_t size_of(CUpti_ActivityKind kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return DOUBLE_CUDA_10 ? sizeof(CUpti_ActivityKernel4) : sizeof(CUpti_ActivityKernel10);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return DOUBLE_CUDA_10 ? sizeof(CUpti_ActivityMemcpy) : sizeof(CUpti_ActivityMemcpy6);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_DEVICE:
        return DOUBLE_CUDA_10 ? sizeof(CUpti_ActivityDevice2) : sizeof(CUpti_ActivityDevice5);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return sizeof(CUpti_ActivityOverhead3);
    default:
        return sizeof(CUpti_ActivityAPI);
    }
}

/* Moves what is ready into the buffer, newest first. Work that a forced flush cuts short has no
 * times. */
static size_t fill(uint8_t *buffer, size_t capacity, bool forced)
{
    size_t used = 0;
    int64_t now = double_now();
    pthread_mutex_lock(&cupti.lock);
    for (size_t index = cupti.pending_count; index-- > 0;) {
        struct pending *entry = &cupti.pending[index];
        size_t size = size_of(entry->record.any.kind);
        int64_t lateness = entry->complete_at % 1000 * (MAX_LATENESS_NS / 1000);
        if (used + size > capacity || (!forced && now < entry->complete_at + lateness))
            continue;
        if (now < entry->complete_at)
            entry->record.kernel.start = entry->record.kernel.end = 0;
        memcpy(buffer + used, &entry->record, size);
        used += size;
        *entry = cupti.pending[--cupti.pending_count];
    }
    pthread_mutex_unlock(&cupti.lock);
    return used;
}

static void deliver(bool forced)
{
    for (size_t used = 1; used > 0;) {
        uint8_t *buffer = NULL;
        size_t capacity = 0, max_records = 0;
        cupti.request(&buffer, &capacity, &max_records);
        if (!buffer || (uintptr_t)buffer % ACTIVITY_RECORD_ALIGNMENT != 0)
            errx(1, "CUPTI was given a bad buffer");
        used = fill(buffer, capacity, forced);
        int64_t start = double_now();
        cupti.complete(NULL, 0, buffer, capacity, used);
        cupti.time_in_callbacks += double_now() - start;
    }
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    if (getpid() != cupti.owner || cupti.is_dead)
        abort();
    if (DOUBLE_CUDA_10 && !flag)
        errx(1, "a flush in mid-run stalled the job");
    deliver(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;
    if (next >= buffer + size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    pthread_mutex_lock(&cupti.lock);
    *dropped = cupti.dropped;
    cupti.dropped = 0;
    pthread_mutex_unlock(&cupti.lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL || !cupti.request)
        errx(1, "kernels would be serialised, or there are no buffer callbacks yet");
    cupti.enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    cupti.enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    cupti.request = request;
    cupti.complete = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *time)
{
    *time = double_cupti_time(double_now());
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    cupti.reports_errors |= domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR;
    cupti.reports_resets |= domain == CUPTI_CB_DOMAIN_RUNTIME_API &&
                            id == CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020;
    return CUPTI_SUCCESS;
}

#if !DOUBLE_CUDA_10
CUptiResult cuptiActivityFlushPeriod(uint32_t milliseconds)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t enable)
{
    cupti.silenced[id] = !enable;
    return CUPTI_SUCCESS;
}

/* A reading that falls between two of ours is the same clock, which keeps the truth exact. */
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    int64_t before = double_now(), theirs = (int64_t)clock(), after = double_now();
    cupti.clock_offset = theirs >= before && theirs <= after ? 0 : theirs - before;
    return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    cupti.system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    if (cupti.refusal)
        return cupti.refusal;
    if (cupti.subscribed)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    cupti.subscribed = true;
    cupti.callback = callback;
    cupti.owner = getpid();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    cupti.subscribed = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = DOUBLE_CUDA_10 ? 12 : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = "a simulated error";
    return CUPTI_SUCCESS;
}

#define NAMED(call) [CUPTI_RUNTIME_TRACE_CBID_##call] = #call

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    static const char *const names[CUPTI_RUNTIME_TRACE_CBID_SIZE] = {
        NAMED(cudaLaunchKernel_v7000), NAMED(cudaMemcpyAsync_v3020),
        NAMED(cudaMemsetAsync_v3020),  NAMED(cudaMemcpyPeerAsync_v4000),
        NAMED(cudaGetDevice_v3020),    NAMED(cudaDeviceSynchronize_v3020)};
    if (domain != CUPTI_CB_DOMAIN_RUNTIME_API || id >= CUPTI_RUNTIME_TRACE_CBID_SIZE || !names[id])
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = names[id];
    return CUPTI_SUCCESS;
}
