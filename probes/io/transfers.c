#include "io/transfers.h"

#include "io/links.h"

static void record_file_call(const struct call *call, uint64_t end, enum record_operation operation,
                             ssize_t result, off_t offset)
{
    struct file_record record = {
        {RECORD_FILE, .time = end},        call->start, call->descriptor.ref, offset,
        result > 0 ? (uint64_t)result : 0, operation};
    TASK_WRITE(&record, NULL);
    call_finish(call, end);
}

void read_end(const struct call *call, ssize_t result, off_t offset)
{
    if (!call->start)
        return;
    uint64_t end = clock_now();
    bool took_from_pipe = call->descriptor.kind == DESCRIPTOR_PIPE && result > 0;
    if (call->descriptor.kind == DESCRIPTOR_FILE) {
        record_file_call(call, end, RECORD_OP_READ, result, offset);
    } else if (took_from_pipe || call_is_long(call, end)) {
        struct wait_record record = {
            {RECORD_WAIT, .time = end}, call->start, .bytes = result > 0 ? (uint32_t)result : 0};
        link_read_descriptor(call->descriptor, &record);
        TASK_WRITE(&record, NULL);
        call_finish(call, end);
    }
}

struct call write_begin(int number)
{
    struct call call = call_begin_on(number);
    if (call.descriptor.kind == DESCRIPTOR_PIPE)
        link_post(link_key_of_pipe(call.descriptor));
    return call;
}

void write_end(const struct call *call, ssize_t result, off_t offset)
{
    if (!call->start)
        return;
    uint64_t end = clock_now();
    if (call->descriptor.kind == DESCRIPTOR_FILE) {
        record_file_call(call, end, RECORD_OP_WRITE, result, offset);
    } else if (call_is_long(call, end)) {
        struct wait_record record = {
            {RECORD_WAIT, .time = end}, call->start, .outcome = RECORD_WAIT_OUTPUT};
        TASK_WRITE(&record, NULL);
        call_finish(call, end);
    }
}

void file_call_end(const struct call *call, enum record_operation operation, size_t bytes)
{
    if (call->start && call->descriptor.kind == DESCRIPTOR_FILE)
        record_file_call(call, clock_now(), operation, (ssize_t)bytes, AT_POSITION);
}

void quiet_call_end(const struct call *call, enum record_operation operation)
{
    if (call->start && call_is_long(call, clock_now()))
        file_call_end(call, operation, 0);
}

/* Forgets first: once the number is closed, another thread may open it. */
struct call close_begin(int number)
{
    struct descriptor descriptor = descriptor_peek(number);
    if (number >= 0 && descriptor.kind != DESCRIPTOR_UNSEEN)
        descriptors_forget((unsigned)number, (unsigned)number);
    if (descriptor.kind != DESCRIPTOR_FILE)
        return UNTIMED;
    return (struct call){call_begin().start, descriptor};
}
