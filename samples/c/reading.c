#include "reading.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef HAVE_LIBURING
#include <liburing.h>

struct io_uring *ring_open(void)
{
    struct io_uring *ring = malloc(sizeof *ring);
    int result = ring ? io_uring_queue_init(BATCH, ring, 0) : -ENOMEM;
    if (result < 0)
        errx(1, "io_uring is not available here (%s); use --io pread", strerror(-result));
    return ring;
}

void ring_close(struct io_uring *ring)
{
    io_uring_queue_exit(ring);
    free(ring);
}

static void read_with_ring(struct io_uring *ring, const struct dataset *dataset, uint64_t step,
                           struct sample samples[BATCH])
{
    for (uint64_t index = 0; index < BATCH; index++) {
        struct location at = dataset_locate(dataset, step * BATCH + index);
        struct io_uring_sqe *request = io_uring_get_sqe(ring);
        io_uring_prep_read(request, at.descriptor, &samples[index], SAMPLE_BYTES, at.offset);
        io_uring_sqe_set_data(request, &samples[index]);
    }
    if (io_uring_submit(ring) != BATCH)
        errx(1, "cannot submit a batch");
    for (int done = 0; done < BATCH; done++) {
        struct io_uring_cqe *completion = NULL;
        int result = 0;
        while ((result = io_uring_wait_cqe(ring, &completion)) == -EINTR)
            ;
        if (result < 0 || completion->res != SAMPLE_BYTES)
            errx(1, "cannot read a sample");
        io_uring_cqe_seen(ring, completion);
    }
}

#else

struct io_uring *ring_open(void)
{
    errx(1, "io_uring is not available here (built without liburing); use --io pread");
}

void ring_close(struct io_uring *ring)
{
}

#endif

void read_batch(struct io_uring *ring, const struct dataset *dataset, uint64_t step,
                struct sample samples[BATCH])
{
#ifdef HAVE_LIBURING
    if (ring) {
        read_with_ring(ring, dataset, step, samples);
        return;
    }
#endif
    for (uint64_t index = 0; index < BATCH; index++) {
        struct location at = dataset_locate(dataset, step * BATCH + index);
        if (pread(at.descriptor, &samples[index], SAMPLE_BYTES, at.offset) != SAMPLE_BYTES)
            err(1, "cannot read a sample");
    }
}
