#include "io/streams.h"

#include "io/transfers.h"

struct call stream_read_begin(const FILE *stream)
{
    struct call call = call_begin_on(stream_descriptor(stream));
    if (call.start)
        call.buffered = stream_buffered(stream);
    return call;
}

void stream_read_end(const struct call *call, const FILE *stream, ssize_t bytes)
{
    if (call->start)
        task_saw_bytes(bytes + stream_buffered(stream) - call->buffered);
    receive_end(call, bytes, AT_POSITION);
}

void stream_refill_end(const struct call *call, const FILE *stream, int result)
{
    if (call->start)
        read_end(call, result == EOF ? 0 : 1 + stream_buffered(stream), AT_POSITION);
}

/* A seek within the buffer is counted as a refill too, which errs by one buffer at most. */
void stream_seek_end(const struct call *call, const FILE *stream, off_t position)
{
    if (call->start && stream_buffered(stream) != call->buffered)
        task_saw_bytes(stream->_IO_read_end - stream->_IO_read_base);
    quiet_call_end(call, RECORD_OP_AWAIT);
    seek_end(stream_descriptor(stream), position);
}
