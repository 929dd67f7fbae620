/* Checks the CUDA probe's constants and offsets against NVIDIA's headers, for the current records
 * and for the older ones that those headers keep. */
#include "cuda/cupti_layout.h"

#include <cupti.h>
#include <stddef.h>

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " is not " #theirs)

SAME(LAYOUT_SUCCESS, CUPTI_SUCCESS);
SAME(LAYOUT_ERROR_END_OF_BUFFER, CUPTI_ERROR_MAX_LIMIT_REACHED);
SAME(LAYOUT_ERROR_OTHER_SUBSCRIBER, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(LAYOUT_ERROR_NOT_INITIALIZED, CUPTI_ERROR_NOT_INITIALIZED);
SAME(LAYOUT_ERROR_VIRTUAL_DEVICE, CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED);
SAME(LAYOUT_ERROR_PRIVILEGES, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
SAME(LAYOUT_ERROR_VIRTUAL_DEVICE_PRIVILEGES,
     CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES);
SAME(LAYOUT_ERROR_CONFIDENTIAL_COMPUTING, CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED);
SAME(LAYOUT_ERROR_MINING_DEVICE, CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED);
SAME(LAYOUT_DOMAIN_STATE, CUPTI_CB_DOMAIN_STATE);
SAME(LAYOUT_CALLBACK_DEVICE_RESET, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020);
SAME(LAYOUT_CALLBACK_FATAL_ERROR, CUPTI_CBID_STATE_FATAL_ERROR);
SAME(LAYOUT_SITE_ENTER, CUPTI_API_ENTER);
SAME(0, offsetof(CUpti_CallbackData, callbackSite));
SAME(LAYOUT_MEMORY_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
SAME(LAYOUT_KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_OVERHEAD);
SAME(LAYOUT_OVERHEAD_INSTRUMENTATION, CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION);
SAME(LAYOUT_OVERHEAD_RESOURCE, CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE);
SAME(LAYOUT_OVERHEAD_BUFFER_REQUEST, CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST);
SAME(LAYOUT_THREAD_ID_DEFAULT, CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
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
    SAME(LAYOUT_COPY_SOURCE_KIND, offsetof(type, srcKind));                                        \
    SAME(LAYOUT_COPY_TARGET_KIND, offsetof(type, dstKind));                                        \
    SAME(LAYOUT_COPY_RUNTIME_CORRELATION, offsetof(type, runtimeCorrelationId))

#define CHECK_OLD_DEVICE(type)                                                                     \
    SAME(LAYOUT_DEVICE_ORDINAL, offsetof(type, id));                                               \
    SAME(LAYOUT_DEVICE_UUID, offsetof(type, uuid));                                                \
    SAME(LAYOUT_DEVICE_NAME, offsetof(type, name))

#define CHECK_DEVICE(type)                                                                         \
    CHECK_OLD_DEVICE(type);                                                                        \
    SAME(LAYOUT_DEVICE_VISIBLE, offsetof(type, isCudaVisible));                                    \
    SAME(LAYOUT_DEVICE_IS_MIG, offsetof(type, isMigEnabled));                                      \
    SAME(LAYOUT_DEVICE_MIG_UUID, offsetof(type, migUuid))

#define CHECK_OVERHEAD(type)                                                                       \
    SAME(LAYOUT_OVERHEAD_KIND, offsetof(type, overheadKind));                                      \
    SAME(LAYOUT_OVERHEAD_START, offsetof(type, start));                                            \
    SAME(LAYOUT_OVERHEAD_END, offsetof(type, end))

CHECK_OVERHEAD(CUpti_ActivityOverhead);
CHECK_OVERHEAD(CUpti_ActivityOverhead3);
CHECK_OLD_DEVICE(CUpti_ActivityDevice2);
CHECK_OLD_DEVICE(CUpti_ActivityDevice3);
CHECK_COPY(CUpti_ActivityMemcpy);
CHECK_COPY(CUpti_ActivityMemcpy3);
CHECK_COPY(CUpti_ActivityMemcpy4);
CHECK_MEMORY(CUpti_ActivityMemcpyPtoP, LAYOUT_PEER_COPY_CORRELATION);
CHECK_MEMORY(CUpti_ActivityMemcpyPtoP2, LAYOUT_PEER_COPY_CORRELATION);
CHECK_MEMORY(CUpti_ActivityMemcpyPtoP3, LAYOUT_PEER_COPY_CORRELATION);
CHECK_MEMORY(CUpti_ActivityMemset, LAYOUT_MEMORY_CORRELATION);
CHECK_MEMORY(CUpti_ActivityMemset2, LAYOUT_MEMORY_CORRELATION);
CHECK_MEMORY(CUpti_ActivityMemset3, LAYOUT_MEMORY_CORRELATION);
CHECK_KERNEL(CUpti_ActivityKernel4);
CHECK_KERNEL(CUpti_ActivityKernel5);
CHECK_KERNEL(CUpti_ActivityKernel6);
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
