/* Checks the CUDA probe's constants and offsets against NVIDIA's headers, for the current records
 * and for the older ones that those headers keep. */
#include "cuda/cupti_layout.h"

#include <cupti.h>
#include <stddef.h>

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " is not " #theirs)

SAME(LAYOUT_SUCCESS, CUPTI_SUCCESS);
SAME(LAYOUT_ERROR_END_OF_BUFFER, CUPTI_ERROR_MAX_LIMIT_REACHED);
SAME(LAYOUT_ERROR_OTHER_SUBSCRIBER, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(LAYOUT_THREAD_ID_SYSTEM, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
SAME(LAYOUT_FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(LAYOUT_DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(LAYOUT_DOMAIN_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API);
SAME(LAYOUT_KIND_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(LAYOUT_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(LAYOUT_KIND_DRIVER_CALL, CUPTI_ACTIVITY_KIND_DRIVER);
SAME(LAYOUT_KIND_RUNTIME_CALL, CUPTI_ACTIVITY_KIND_RUNTIME);
SAME(LAYOUT_KIND_DEVICE, CUPTI_ACTIVITY_KIND_DEVICE);
SAME(LAYOUT_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(LAYOUT_KIND_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);

#define CHECK_WORK(type)                                                                           \
    SAME(LAYOUT_WORK_START, offsetof(type, start));                                                \
    SAME(LAYOUT_WORK_END, offsetof(type, end))

#define CHECK_KERNEL(type)                                                                         \
    CHECK_WORK(type);                                                                              \
    SAME(LAYOUT_KERNEL_DEVICE, offsetof(type, deviceId));                                          \
    SAME(LAYOUT_KERNEL_STREAM, offsetof(type, streamId));                                          \
    SAME(LAYOUT_KERNEL_CORRELATION, offsetof(type, correlationId));                                \
    SAME(LAYOUT_KERNEL_NAME, offsetof(type, name))

#define CHECK_MEMORY(type, correlation)                                                            \
    CHECK_WORK(type);                                                                              \
    SAME(LAYOUT_MEMORY_BYTES, offsetof(type, bytes));                                              \
    SAME(LAYOUT_MEMORY_DEVICE, offsetof(type, deviceId));                                          \
    SAME(LAYOUT_MEMORY_STREAM, offsetof(type, streamId));                                          \
    SAME(correlation, offsetof(type, correlationId))

#define CHECK_COPY(type)                                                                           \
    CHECK_MEMORY(type, LAYOUT_MEMORY_CORRELATION);                                                 \
    SAME(LAYOUT_COPY_RUNTIME_CORRELATION, offsetof(type, runtimeCorrelationId))

#define CHECK_DEVICE(type)                                                                         \
    SAME(LAYOUT_DEVICE_ORDINAL, offsetof(type, id));                                               \
    SAME(LAYOUT_DEVICE_UUID, offsetof(type, uuid));                                                \
    SAME(LAYOUT_DEVICE_NAME, offsetof(type, name));                                                \
    SAME(LAYOUT_DEVICE_VISIBLE, offsetof(type, isCudaVisible))

CHECK_KERNEL(CUpti_ActivityKernel7);
CHECK_KERNEL(CUpti_ActivityKernel8);
CHECK_KERNEL(CUpti_ActivityKernel9);
CHECK_KERNEL(CUpti_ActivityKernel10);
CHECK_COPY(CUpti_ActivityMemcpy5);
CHECK_COPY(CUpti_ActivityMemcpy6);
CHECK_MEMORY(CUpti_ActivityMemcpyPtoP4, LAYOUT_PEER_COPY_CORRELATION);
CHECK_MEMORY(CUpti_ActivityMemset4, LAYOUT_MEMORY_CORRELATION);
CHECK_DEVICE(CUpti_ActivityDevice4);
CHECK_DEVICE(CUpti_ActivityDevice5);

SAME(LAYOUT_CALL_ID, offsetof(CUpti_ActivityAPI, cbid));
SAME(LAYOUT_CALL_START, offsetof(CUpti_ActivityAPI, start));
SAME(LAYOUT_CALL_END, offsetof(CUpti_ActivityAPI, end));
SAME(LAYOUT_CALL_THREAD, offsetof(CUpti_ActivityAPI, threadId));
SAME(LAYOUT_CALL_CORRELATION, offsetof(CUpti_ActivityAPI, correlationId));
