#include "io/transfers.h"

#include "io/links.h"

#include <sys/mman.h>

static void record_file_call(const struct call *call, uint64_t end, enum record_operation operation,
                             ssize_t result, off_t offset)
{
    struct file_record record = {
        {RECORD_FILE, .time = end},        call->start, call->descriptor.ref, offset,
        result > 0 ? (uint64_t)result : 0, operation};
    task_write_file_call(&record);
    if (call->descriptor.kind == DESCRIPTOR_FILE && operation != RECORD_OP_SEEK)
        sums_follow(&record);
    call_finish(call, end);
}

void receive_record(const struct call *call, uint64_t end, ssize_t result, off_t offset)
{
    bool took_from_pipe = call->descriptor.kind == DESCRIPTOR_PIPE && result > 0;
    if (descriptor_is_named(call->descriptor)) {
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
    uint64_t end = ticks_now();
    if (sums_add(call->descriptor.ref, RECORD_OP_WRITE, call->start, end, result, offset))
        return;
    if (descriptor_is_named(call->descriptor)) {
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
    if (call->start && descriptor_is_named(call->descriptor))
        record_file_call(call, ticks_now(), operation, (ssize_t)bytes, AT_POSITION);
}

void quiet_call_end(const struct call *call, enum record_operation operation)
{
    if (call->start && call_is_long(call, ticks_now()))
        file_call_end(call, operation, 0);
}

void seek_end(int number, off_t position)
{
    struct descriptor descriptor = descriptor_peek(number);
    if (descriptor.kind != DESCRIPTOR_FILE || !spool_is_recording() ||
        sums_add_seek(descriptor.ref, position))
        return;
    uint64_t now = ticks_now();
    record_file_call(&(struct call){now, descriptor}, now, RECORD_OP_SEEK, 0, position);
}

struct call copy_begin(int from, int to)
{
    write_begin(to);
    return call_begin_on(from);
}

/* The time goes to the read, since the two cannot be told apart. */
void copy_end(const struct call *call, int to, ssize_t result, bool kernel_counts_it)
{
    if (!call->start || result < 0)
        return;
    (kernel_counts_it ? read_end : receive_end)(call, result, AT_POSITION);
    write_end(&(struct call){ticks_now(), descriptor_peek(to)}, result, AT_POSITION);
}

void map_end(const struct call *call, const void *address, size_t size)
{
    if (call->start && call->descriptor.kind == DESCRIPTOR_FILE && address != MAP_FAILED)
        record_file_call(call, ticks_now(), RECORD_OP_MAP, (ssize_t)size, (off_t)address);
}

/* The counters come first, so that the mapping's last faults still count as its own. */
struct call unmap_begin(const void *address, size_t size)
{
    if (spool_is_recording() && task_owns_memory()) {
        uint64_t now = ticks_now();
        task_record_usage(now);
        record_file_call(&(struct call){now}, now, RECORD_OP_UNMAP, (ssize_t)size, (off_t)address);
    }
    return UNTIMED;
}

/* Forgets first: once the number is closed, another thread may open it. */
struct call close_begin(int number)
{
    struct descriptor descriptor = descriptor_peek(number);
    if (number >= 0 && descriptor.kind != DESCRIPTOR_UNSEEN)
        descriptors_forget((unsigned)number, (unsigned)number);
    if (descriptor.kind != DESCRIPTOR_FILE &&
        !(descriptor.kind == DESCRIPTOR_NETWORK && task_owns_memory()))
        return UNTIMED;
    return (struct call){call_begin().start, descriptor};
}

/* A connection's end matters however quickly it came. */
void close_end(const struct call *call)
{
    if (call->descriptor.kind == DESCRIPTOR_NETWORK)
        file_call_end(call, RECORD_OP_CLOSE, 0);
    else
        quiet_call_end(call, RECORD_OP_CLOSE);
}
