/* Waits, and the calls that end them. Only long waits are recorded. */
#pragma once

#include "io/call.h"

#include <poll.h>
#include <pthread.h>
#include <sys/select.h>

struct call wake_begin(const void *address);

/* `error` is 0 or an errno value. */
void wait_end(const struct call *call, const void *address, int error);

struct call mutex_lock_begin(const pthread_mutex_t *mutex);
struct call mutex_unlock_begin(const pthread_mutex_t *mutex);

void sleep_end(const struct call *call);
void child_wait_end(const struct call *call, long pid);
void poll_end(const struct call *call, const struct pollfd *watched, nfds_t count, int result);
void select_end(const struct call *call, int limit, const fd_set *readable, int result);
void epoll_end(const struct call *call, int result);

/* Times a futex wait, and posts a wake. */
struct call futex_begin(const void *address, int operation);
