#include "io/aio.h"

#include "io/uring.h"

/* A context is the address of a page. The top bit keeps it apart from liburing's rings. */
static uint32_t ring_of(aio_context_t context)
{
    return (uint32_t)(context >> 12) | UINT32_C(1) << 31;
}

static enum record_operation operation_of(const struct iocb *request)
{
    switch (request->aio_lio_opcode) {
    case IOCB_CMD_PREAD:
    case IOCB_CMD_PREADV:
        return RECORD_OP_READ;
    case IOCB_CMD_PWRITE:
    case IOCB_CMD_PWRITEV:
        return RECORD_OP_WRITE;
    case IOCB_CMD_FSYNC:
    case IOCB_CMD_FDSYNC:
        return RECORD_OP_SYNC;
    default:
        return RECORD_OP_NONE;
    }
}

void aio_submit_end(const struct call *call, aio_context_t context, struct iocb *const requests[],
                    long accepted)
{
    uint64_t end = ticks_now();
    for (long index = 0; index < accepted; index++) {
        const struct iocb *request = requests[index];
        struct descriptor_ref file = descriptor_get((int)request->aio_fildes).ref;
        struct ring_record record = {{RECORD_RING_SUBMIT, .time = call->start},
                                     (uintptr_t)request,
                                     request->aio_offset,
                                     file,
                                     ring_of(context),
                                     operation_of(request)};
        TASK_WRITE(&record, NULL);
    }
    ring_record_call(call, ring_of(context), end);
}

void aio_wait_end(const struct call *call, aio_context_t context, const struct io_event events[],
                  long received)
{
    uint64_t end = ticks_now();
    for (long index = 0; index < received; index++) {
        struct ring_record record = {{RECORD_RING_COMPLETE, .time = end},
                                     events[index].obj,
                                     events[index].res,
                                     .ring = ring_of(context)};
        TASK_WRITE(&record, NULL);
    }
    ring_record_call(call, ring_of(context), end);
}
