/* A block: events in time order, as one column of variable-length integers for each kind and field,
 * compressed and checksummed by zstd. */
#pragma once

#include "base/memory.h"
#include "store/event.h"

#include <stdbool.h>

enum {
    BLOCK_FIELDS = 5 + EVENT_VALUES, /* time, end, length, thread, text and the values */
    BLOCK_COLUMNS = 1 + EVENT_KINDS * BLOCK_FIELDS,
    BLOCK_MAX_BYTES = 64 << 20, /* before compression */
    BLOCK_MAX_TIME_SHIFT = 10,
};

enum block_source {
    SOURCE_HOST,
    SOURCE_SAMPLER,
    SOURCE_GPU,
    SOURCES,
};

struct block_info {
    int64_t source;
    int64_t events;
    int64_t first_time;
    int64_t last_time;
    int64_t size; /* compressed bytes */
};

typedef ARRAY(unsigned char) byte_array;

struct block_encoder {
    struct block_info info;
    int time_shift; /* times lose this many bits */
    size_t plain_size;
    struct ZSTD_CCtx_s *compressor;
    int64_t previous[EVENT_KINDS][EVENT_VALUES];
    byte_array columns[BLOCK_COLUMNS];
};

/* Places it at `time`, which must not be before the previous event's. */
void block_add(struct block_encoder *encoder, const struct event *event, int64_t time);

/* Returns the block's bytes, to be freed, and empties the encoder. */
void *block_finish(struct block_encoder *encoder, struct block_info *info);
void block_encoder_free(struct block_encoder *encoder);

struct block_decoder {
    unsigned char *plain;
    int64_t events_left;
    int64_t time;
    int time_shift;
    bool damaged;
    int64_t previous[EVENT_KINDS][EVENT_VALUES];
    struct block_column {
        const unsigned char *next, *end;
    } columns[BLOCK_COLUMNS];
};

/* Free the decoder whether or not this succeeds. */
bool block_open(struct block_decoder *decoder, const struct block_info *info, const void *data);

/* Returns false at the end, or with `damaged` set. Every number that an event uses as an index is
 * within its limit, and its text lives as long as the decoder. */
bool block_next(struct block_decoder *decoder, struct event *event);
void block_decoder_free(struct block_decoder *decoder);
