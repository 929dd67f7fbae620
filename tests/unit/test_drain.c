/* The probes' real writer against the collector's drain, in one process. */
#include "base/memory.h"
#include "collect/spool/drain.h"
#include "runtime/clock.h"
#include "runtime/spool.h"
#include "unit.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
    WRITERS = 4,
    RECORDS_EACH = 200000
};

struct bench {
    struct arena arena;
    struct drain *drain;
    uint64_t received;
    int64_t sum_received[WRITERS];
    uint64_t last_time;
    bool sorted;
};

static void receive(void *context, const struct record_origin *origin, const struct record *record,
                    const char *text)
{
    struct bench *bench = context;
    bench->received++;
    bench->sorted &= record->time >= bench->last_time;
    bench->last_time = record->time;
    if (origin->tid < WRITERS && record->kind == RECORD_FILE)
        bench->sum_received[origin->tid] += ((const struct file_record *)record)->offset;
    assert_true(strlen(text) < record->size);
}

static int open_bench(void **state)
{
    struct bench *bench = *state = NEW(struct bench);
    struct error error;
    if (!arena_create(&bench->arena, &error))
        fail_msg("%s", error.text);
    setenv(SPOOL_VARIABLE, bench->arena.path, 1);
    bench->drain = drain_new(&bench->arena, 1, receive, bench);
    bench->sorted = true;
    assert_true(spool_attach());
    /* ThreadSanitizer goes by addresses, so both sides must use one mapping. */
    munmap(spool, spool_bytes(bench->arena.chunk_count));
    spool = bench->arena.spool;
    return 0;
}

static int close_bench(void **state)
{
    struct bench *bench = *state;
    drain_free(bench->drain);
    arena_destroy(&bench->arena);
    free(bench);
    return 0;
}

static bool write_numbered(struct spool_writer *writer, uint64_t time, int64_t number)
{
    struct file_record record = {{RECORD_FILE, .time = time}, .offset = number};
    return spool_write(writer, &record.head, sizeof record, NULL);
}

struct job {
    struct spool_writer writer;
    int64_t sum_written;
    _Atomic bool done;
};

static void *write_many(void *argument)
{
    struct job *job = argument;
    for (int64_t number = 1; number <= RECORDS_EACH; number++)
        job->sum_written += write_numbered(&job->writer, clock_now(), number) ? number : 0;
    job->done = true;
    return NULL;
}

static void each_record_arrives_once_or_is_counted_as_dropped(void **state)
{
    struct bench *bench = *state;
    struct job jobs[WRITERS] = {0};
    pthread_t threads[WRITERS];
    for (uint32_t index = 0; index < WRITERS; index++) {
        jobs[index].writer.origin.tid = index;
        pthread_create(&threads[index], NULL, write_many, &jobs[index]);
    }
    /* The clock leaps, so that the drain takes live chunks for idle and seals them. */
    uint64_t now = clock_now();
    for (int index = 0; index < WRITERS; index++) {
        while (!jobs[index].done)
            drain_until(bench->drain, now += 1000000000);
        pthread_join(threads[index], NULL);
    }
    drain_all(bench->drain);
    assert_int_equal(bench->received + spool->dropped, WRITERS * RECORDS_EACH);
    for (int index = 0; index < WRITERS; index++)
        assert_int_equal(bench->sum_received[index], jobs[index].sum_written);
}

static void writers_are_merged_by_time_up_to_now(void **state)
{
    struct bench *bench = *state;
    struct spool_writer writers[WRITERS] = {0};
    for (uint64_t time = 1; time <= 10000; time++)
        write_numbered(&writers[random_below(WRITERS)], time, 0);
    drain_until(bench->drain, 5001);
    assert_int_equal(bench->received, 5000);
    drain_all(bench->drain);
    assert_int_equal(bench->received, 10000);
    assert_true(bench->sorted);
}

static void a_full_spool_refuses_and_then_recovers(void **state)
{
    struct bench *bench = *state;
    struct spool_writer writer = {0};
    uint64_t written = 0;
    while (write_numbered(&writer, 1, 0))
        written++;
    assert_int_equal(spool->dropped, 1);
    while (drain_until(bench->drain, 2))
        ;
    assert_int_equal(bench->received, written);
    assert_true(write_numbered(&writer, 3, 0));
}

static void a_record_cut_off_by_death_hides_no_later_one(void **state)
{
    struct bench *bench = *state;
    struct spool_writer writer = {0};
    for (uint64_t time = 1; time <= 3; time++)
        write_numbered(&writer, time, 0);
    ((struct file_record *)spool->chunks[0].data)[1].head.kind = RECORD_UNPUBLISHED;
    drain_until(bench->drain, 4);
    assert_int_equal(bench->received, 1);
    drain_all(bench->drain);
    assert_int_equal(bench->received, 2);
}

static void scribbles_are_counted_and_survived(void **state)
{
    struct bench *bench = *state;
    for (uint64_t round = 1; round <= 300; round++) {
        struct spool_writer writer = {0};
        for (int index = 0; index < 50; index++)
            spool_write(&writer, &(struct record){RECORD_THREAD, .time = round},
                        sizeof(struct record), "name");
        unsigned char *chunk = (unsigned char *)&spool->chunks[(uint32_t)writer.lease - 1];
        spool_release(&writer);
        for (int damage = 0; damage < 20; damage++)
            chunk[random_below(1200)] = (unsigned char)random_below(256);
        drain_until(bench->drain, round);
    }
    drain_all(bench->drain);
    assert_true(drain_damaged_count(bench->drain) > 0);
    assert_true(bench->received > 0);
}

#define WITH_BENCH(test) cmocka_unit_test_setup_teardown(test, open_bench, close_bench)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_BENCH(each_record_arrives_once_or_is_counted_as_dropped),
        WITH_BENCH(writers_are_merged_by_time_up_to_now),
        WITH_BENCH(a_full_spool_refuses_and_then_recovers),
        WITH_BENCH(a_record_cut_off_by_death_hides_no_later_one),
        WITH_BENCH(scribbles_are_counted_and_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
