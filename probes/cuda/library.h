/* Finds and opens the job's own CUPTI. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void cupti_buffer_request(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void cupti_buffer_complete(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                                   size_t valid_size);
typedef void cupti_callback(void *user_data, int domain, uint32_t id, const void *data);

struct cupti {
    const char *path;
    uint32_t version;
    bool flushes_freely; /* before CUDA 11.1, a flush waits for the GPU */
    int (*get_version)(uint32_t *version);
    int (*get_result_string)(int result, const char **text);
    int (*get_callback_name)(int domain, uint32_t id, const char **name);
    int (*subscribe)(void **subscriber, cupti_callback *callback, void *user_data);
    int (*unsubscribe)(void *subscriber);
    int (*set_thread_id_type)(int type);
    int (*register_callbacks)(cupti_buffer_request *request, cupti_buffer_complete *complete);
    int (*enable)(int kind);
    int (*disable)(int kind);
    int (*flush_all)(uint32_t flags);
    int (*get_next_record)(uint8_t *buffer, size_t valid_size, uint8_t **record);
    int (*get_dropped_records)(void *context, uint32_t stream, size_t *count);
    int (*get_timestamp)(uint64_t *time);
    int (*enable_callback)(uint32_t enable, void *subscriber, int domain, uint32_t id);
    /* NULL in older versions */
    int (*register_clock)(uint64_t (*clock)(void));
    int (*enable_driver_call)(uint32_t id, uint8_t enable);
    int (*enable_runtime_call)(uint32_t id, uint8_t enable);
};

extern struct cupti cupti;

/* Fills `cupti`. Returns false if no usable library was found. */
bool cupti_open(void);
