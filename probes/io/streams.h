/* stdio. A read is what the program asked for, while the kernel counts what filled the buffer. */
#pragma once

#include "io/call.h"

#include <stdio.h>
#include <sys/types.h>

/* fileno() without its effect on errno. Streams in memory give -1. */
static inline int stream_descriptor(const FILE *stream)
{
    enum {
        GLIBC_IS_FILEBUF = 0x2000
    };
    return stream && (stream->_flags & GLIBC_IS_FILEBUF) ? stream->_fileno : -1;
}

static inline long stream_buffered(const FILE *stream)
{
    return stream->_IO_read_end - stream->_IO_read_ptr;
}

struct call stream_read_begin(const FILE *stream);
void stream_read_end(const struct call *call, const FILE *stream, ssize_t bytes);

/* A record for each character would slow a parser many times over, so each refill is one read. */
static inline struct call stream_refill_begin(const FILE *stream)
{
    return stream_buffered(stream) > 0 ? UNTIMED : stream_read_begin(stream);
}

void stream_refill_end(const struct call *call, const FILE *stream, int result);

/* glibc's seek reads the block that it lands in. */
void stream_seek_end(const struct call *call, const FILE *stream, off_t position);
