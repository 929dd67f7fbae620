#include "io/waits.h"

#include "io/epoll.h"
#include "io/links.h"
#include "io/transfers.h"

#include <errno.h>
#include <linux/futex.h>

/* Starts the record of a wait that has just ended. Returns false if it is not worth one. */
static bool waited_long(const struct call *call, enum record_wait outcome,
                        struct wait_record *record)
{
    if (!call->start)
        return false;
    *record =
        (struct wait_record){{RECORD_WAIT, .time = ticks_now()}, call->start, .outcome = outcome};
    return call_is_long(call, record->head.time);
}

static void record_wait(struct wait_record *record)
{
    TASK_WRITE(record, NULL);
    task_record_usage_after_wait(record->head.time);
}

struct call wake_begin(const void *address)
{
    if (wake_needs_link(address))
        link_post(link_key_of_address(address));
    return UNTIMED;
}

void wait_end(const struct call *call, const void *address, int error)
{
    struct wait_record record;
    if (!waited_long(call, error == ETIMEDOUT ? RECORD_WAIT_TIMEOUT : RECORD_WAIT_WOKEN, &record))
        return;
    if (python_is_gil(address))
        record.outcome = RECORD_WAIT_GIL;
    else
        link_read(link_key_of_address(address), &record);
    record_wait(&record);
}

/* A thread that takes its own recursive mutex again does not wait. */
struct call held_mutex_begin(const pthread_mutex_t *mutex)
{
    return task_has_tid(__atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED)) ? UNTIMED
                                                                                   : call_begin();
}

void sleep_end(const struct call *call)
{
    struct wait_record record;
    if (waited_long(call, RECORD_WAIT_SLEEP, &record))
        record_wait(&record);
}

void child_wait_end(const struct call *call, long pid)
{
    struct wait_record record;
    if (!waited_long(call, RECORD_WAIT_WOKEN, &record))
        return;
    record.waker = task_of_pid(pid);
    record_wait(&record);
}

/* Returns true if that settles the wait: on a TCP socket, it is part of reading from it. */
static bool awaited(const struct call *call, int number, struct wait_record *record)
{
    struct descriptor descriptor = descriptor_get(number);
    if (descriptor.kind == DESCRIPTOR_NETWORK) {
        file_call_end(&(struct call){call->start, descriptor}, RECORD_OP_AWAIT, 0);
        return true;
    }
    link_read_descriptor(descriptor, record);
    return false;
}

/* A poll that timed out still names its queue: a slow batch can outlast many timeouts. */
void poll_end(const struct call *call, const struct pollfd *watched, nfds_t count, int result)
{
    struct wait_record record;
    enum record_wait outcome = result > 0 ? RECORD_WAIT_WOKEN : RECORD_WAIT_TIMEOUT;
    if (!waited_long(call, count ? outcome : RECORD_WAIT_SLEEP, &record))
        return;
    record.is_poll = count > 0;
    bool array_is_valid = result >= 0 || errno == EINTR;
    for (nfds_t index = 0; array_is_valid && index < count && !record.waker; index++) {
        if (result > 0 && !watched[index].revents)
            continue;
        if (awaited(call, watched[index].fd, &record))
            return;
        if (!(watched[index].events & POLLIN) && (watched[index].events & POLLOUT))
            record.outcome = RECORD_WAIT_OUTPUT;
    }
    record_wait(&record);
}

void select_end(const struct call *call, int limit, const fd_set *readable, int result)
{
    struct wait_record record;
    enum record_wait outcome = result > 0 ? RECORD_WAIT_WOKEN : RECORD_WAIT_TIMEOUT;
    if (!waited_long(call, limit ? outcome : RECORD_WAIT_SLEEP, &record))
        return;
    record.is_poll = limit > 0;
    if (result > 0 && readable)
        for (int number = 0; number < limit && number < FD_SETSIZE && !record.waker; number++)
            if (FD_ISSET(number, readable) && awaited(call, number, &record))
                return;
    record_wait(&record);
}

void epoll_end(const struct call *call, int instance, const struct epoll_event *ready, int result)
{
    struct wait_record record;
    if (!waited_long(call, result > 0 ? RECORD_WAIT_WOKEN : RECORD_WAIT_TIMEOUT, &record))
        return;
    record.is_poll = true;
    for (int index = 0; index < result && !record.waker; index++)
        if (awaited(call, epoll_descriptor_of(instance, &ready[index]), &record))
            return;
    record_wait(&record);
}

struct call futex_begin(const void *address, int operation)
{
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return call_begin();
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake_begin(address);
    default:
        return UNTIMED;
    }
}
