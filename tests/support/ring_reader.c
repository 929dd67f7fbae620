/* Keeps a few reads of a file in flight, and prints their number and mean latency by its own
 * stopwatch. Usage: ring-reader FILE [fixed|poll]
 * "fixed" registers the file and the buffers, and "poll" has a kernel thread take the requests. */
#include <err.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    DEPTH = 4,
    READS = 100,
    BLOCK = 4096
};

static struct slot {
    _Alignas(BLOCK) char data[BLOCK];
    double submitted;
} slots[DEPTH];

static bool fixed;

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void submit(struct io_uring *ring, int file, struct slot *slot, int number)
{
    struct io_uring_sqe *request = io_uring_get_sqe(ring);
    uint64_t offset = (uint64_t)number * 2 * BLOCK;
    if (fixed) {
        io_uring_prep_read_fixed(request, 1, slot->data, BLOCK, offset, 0);
        request->flags |= IOSQE_FIXED_FILE;
    } else {
        io_uring_prep_read(request, file, slot->data, BLOCK, offset);
    }
    io_uring_sqe_set_data(request, slot);
    slot->submitted = now_ns();
    io_uring_submit(ring);
}

int main(int count, char **arguments)
{
    struct io_uring ring;
    int file = count >= 2 ? open(arguments[1], O_RDONLY | O_DIRECT) : -1;
    fixed = count > 2 && strcmp(arguments[2], "fixed") == 0;
    if (file < 0 ||
        io_uring_queue_init(DEPTH, &ring, count > 2 && !fixed ? IORING_SETUP_SQPOLL : 0) < 0)
        errx(1, "cannot open the file or the ring");
    if (fixed && (io_uring_register_files(&ring, (int[]){-1, file}, 2) < 0 || close(file) != 0 ||
                  io_uring_register_buffers(&ring, &(struct iovec){slots, sizeof slots}, 1) < 0))
        errx(1, "cannot register the file or the buffers");
    for (int number = 0; number < DEPTH; number++)
        submit(&ring, file, &slots[number], number);
    double latency = 0;
    for (int done = 0; done < READS; done++) {
        struct io_uring_cqe *completion = NULL;
        if (io_uring_wait_cqe(&ring, &completion) < 0 || completion->res != BLOCK)
            errx(1, "a read failed");
        struct slot *slot = io_uring_cqe_get_data(completion);
        latency += now_ns() - slot->submitted;
        io_uring_cqe_seen(&ring, completion);
        if (done + DEPTH < READS)
            submit(&ring, file, slot, done + DEPTH);
    }
    io_uring_queue_exit(&ring);
    printf("{\"count\": %d, \"mean_ns\": %.0f}\n", READS, latency / READS);
    return 0;
}
