/* The parts of CUPTI's interface that the probe uses. Declaring them here lets it build without a
 * toolkit; a test checks every value against NVIDIA's headers. Records grow from version to
 * version, but these offsets stay. */
#pragma once

enum {
    LAYOUT_SUCCESS = 0,
    LAYOUT_ERROR_END_OF_BUFFER = 12,
    LAYOUT_ERROR_OTHER_SUBSCRIBER = 39,

    LAYOUT_THREAD_ID_SYSTEM = 1,
    LAYOUT_FLUSH_FORCED = 1,
    LAYOUT_DOMAIN_DRIVER = 1,
    LAYOUT_DOMAIN_RUNTIME = 2,

    LAYOUT_KIND_COPY = 1,
    LAYOUT_KIND_MEMSET = 2,
    LAYOUT_KIND_DRIVER_CALL = 4,
    LAYOUT_KIND_RUNTIME_CALL = 5,
    LAYOUT_KIND_DEVICE = 8,
    LAYOUT_KIND_CONCURRENT_KERNEL = 10,
    LAYOUT_KIND_PEER_COPY = 22,

    /* Kernels, copies and memsets */
    LAYOUT_WORK_START = 16,
    LAYOUT_WORK_END = 24,

    LAYOUT_KERNEL_DEVICE = 40,
    LAYOUT_KERNEL_STREAM = 48,
    LAYOUT_KERNEL_CORRELATION = 92,
    LAYOUT_KERNEL_NAME = 104,

    /* Copies and memsets */
    LAYOUT_MEMORY_BYTES = 8,
    LAYOUT_MEMORY_DEVICE = 32,
    LAYOUT_MEMORY_STREAM = 40,
    LAYOUT_MEMORY_CORRELATION = 44,
    LAYOUT_COPY_RUNTIME_CORRELATION = 48,
    LAYOUT_PEER_COPY_CORRELATION = 60,

    LAYOUT_CALL_ID = 4,
    LAYOUT_CALL_START = 8,
    LAYOUT_CALL_END = 16,
    LAYOUT_CALL_THREAD = 28,
    LAYOUT_CALL_CORRELATION = 32,

    LAYOUT_DEVICE_ORDINAL = 112,
    LAYOUT_DEVICE_UUID = 120,
    LAYOUT_DEVICE_NAME = 136,
    LAYOUT_DEVICE_VISIBLE = 144,
    /* cuptiGetVersion() of CUDA 11.8, the oldest known to have the field above */
    LAYOUT_VERSION_WITH_VISIBLE = 18,
};
