#include "io/waits.h"

#include "io/links.h"
#include "runtime/arch.h"

#include <errno.h>
#include <linux/futex.h>

/* Starts the record of a wait that has just ended. Returns false if it is not worth one. */
static bool waited_long(const struct call *call, enum record_wait outcome,
                        struct wait_record *record)
{
    if (!call->start)
        return false;
    *record =
        (struct wait_record){{RECORD_WAIT, .time = clock_now()}, call->start, .outcome = outcome};
    return call_is_long(call, record->head.time);
}

static void record_wait(const struct call *call, struct wait_record *record)
{
    TASK_WRITE(record, NULL);
    call_finish(call, record->head.time);
}

static void record_plain_wait(const struct call *call, enum record_wait outcome)
{
    struct wait_record record;
    if (waited_long(call, outcome, &record))
        record_wait(call, &record);
}

struct call wake_begin(const void *address)
{
    if (spool_is_recording() && !link_is_python_gil(address))
        link_post(link_key_of_address(address));
    return UNTIMED;
}

void wait_end(const struct call *call, const void *address, int error)
{
    struct wait_record record;
    if (!waited_long(call, error == ETIMEDOUT ? RECORD_WAIT_TIMEOUT : RECORD_WAIT_WOKEN, &record))
        return;
    if (link_is_python_gil(address))
        record.outcome = RECORD_WAIT_GIL;
    else
        link_read(link_key_of_address(address), &record);
    record_wait(call, &record);
}

/* glibc's lock word: 0 free, 1 held, more when someone waits. */
static int lock_word(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
}

struct call mutex_lock_begin(const pthread_mutex_t *mutex)
{
    return lock_word(mutex) != 0 ? call_begin() : UNTIMED;
}

struct call mutex_unlock_begin(const pthread_mutex_t *mutex)
{
    return (unsigned)lock_word(mutex) > 1 ? wake_begin(mutex) : UNTIMED;
}

void sleep_end(const struct call *call)
{
    record_plain_wait(call, RECORD_WAIT_SLEEP);
}

void child_wait_end(const struct call *call, long pid)
{
    struct wait_record record;
    if (!waited_long(call, RECORD_WAIT_WOKEN, &record))
        return;
    record.waker = task_of_pid(pid);
    record_wait(call, &record);
}

/* A poll that timed out still names its queue: a slow batch can outlast many timeouts. */
void poll_end(const struct call *call, const struct pollfd *watched, nfds_t count, int result)
{
    struct wait_record record;
    enum record_wait outcome = result > 0 ? RECORD_WAIT_WOKEN : RECORD_WAIT_TIMEOUT;
    if (!waited_long(call, count ? outcome : RECORD_WAIT_SLEEP, &record))
        return;
    bool array_is_valid = result >= 0 || errno == EINTR;
    for (nfds_t index = 0; array_is_valid && index < count && !record.waker; index++) {
        if (result > 0 && !watched[index].revents)
            continue;
        if (watched[index].events & POLLIN)
            link_read_descriptor(descriptor_get(watched[index].fd), &record);
        else if (watched[index].events & POLLOUT)
            record.outcome = RECORD_WAIT_OUTPUT;
    }
    record_wait(call, &record);
}

void select_end(const struct call *call, int limit, const fd_set *readable, int result)
{
    struct wait_record record;
    enum record_wait outcome = result > 0 ? RECORD_WAIT_WOKEN : RECORD_WAIT_TIMEOUT;
    if (!waited_long(call, limit ? outcome : RECORD_WAIT_SLEEP, &record))
        return;
    if (result > 0 && readable)
        for (int number = 0; number < limit && number < FD_SETSIZE && !record.waker; number++)
            if (FD_ISSET(number, readable))
                link_read_descriptor(descriptor_get(number), &record);
    record_wait(call, &record);
}

void epoll_end(const struct call *call, int result)
{
    record_plain_wait(call, result > 0 ? RECORD_WAIT_WOKEN : RECORD_WAIT_TIMEOUT);
}

static struct call futex_begin(const void *address, int operation)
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

struct call syscall_begin(long number, long first, long second)
{
    if (number == SYS_futex)
        return futex_begin((const void *)first, (int)second);
    if (number == SYS_close || number == ARCH_SYS_CLOSE_RANGE)
        descriptors_forget((unsigned)first, (unsigned)(number == SYS_close ? first : second));
    return UNTIMED;
}
