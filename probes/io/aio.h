/* The kernel's older asynchronous I/O, which libaio reaches through syscall(). Its arrays are read
 * only after the kernel has accepted them. */
#pragma once

#include "io/call.h"

#include <linux/aio_abi.h>

void aio_submit_end(const struct call *call, aio_context_t context, struct iocb *const requests[],
                    long accepted);
void aio_wait_end(const struct call *call, aio_context_t context, const struct io_event events[],
                  long received);
