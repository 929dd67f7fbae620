#include "store/block.h"
#include "unit.h"

#include <string.h>
#include <zstd.h>

enum {
    EVENTS = 500
};

static struct event random_event(int64_t time)
{
    int64_t start = time - random_below(1000000), big = random_below(INT64_MAX);
    struct event event = {EVENT_NOTE, time, start, start + random_below(INT64_C(1) << 40),
                          random_below(EVENT_MAX_ID)};
    switch (random_below(4)) {
    case 0:
        event.note.value = random_below(2) ? INT64_MIN : big;
        event.text = random_below(2) ? "" : "line\n\xff";
        break;
    case 1:
        event.kind = EVENT_CALL;
        event.call.operation = random_below(OPERATIONS);
        event.call.file = random_below(EVENT_MAX_FILE);
        event.call.bytes = random_below(INT64_C(1) << 50);
        event.call.offset = random_below(2) ? -1 : big;
        break;
    case 2:
        event.kind = EVENT_GPU_WORK;
        event.gpu_work.correlation = random_below(2) ? -big : big;
        event.gpu_work.stream = random_below(100);
        break;
    default:
        event.kind = EVENT_WAIT;
        event.wait.queue = random_below(UINT32_MAX);
        event.wait.since_woken = random_below(100) - 1;
    }
    return event;
}

static unsigned char *random_block(struct event events[EVENTS], struct block_info *info)
{
    struct block_encoder *encoder = NEW(struct block_encoder);
    for (int64_t index = 0, time = -500; index < EVENTS; index++, time += random_below(5000)) {
        events[index] = random_event(time);
        block_add(encoder, &events[index], events[index].time);
    }
    unsigned char *data = block_finish(encoder, info);
    block_encoder_free(encoder);
    free(encoder);
    return data;
}

/* Returns how many events came out as they went in, or -1 if the decoder saw damage. */
static int decode_and_compare(const void *data, const struct block_info *info,
                              const struct event expected[EVENTS])
{
    struct block_decoder decoder;
    bool opened = block_open(&decoder, info, data);
    int equal = 0;
    struct event event;
    for (const struct event *want = expected; opened && block_next(&decoder, &event); want++) {
        assert_true(event.kind < EVENT_KINDS && event.start <= event.end);
        assert_between(event.thread, 0, EVENT_MAX_ID - 1);
        if (event.kind == EVENT_CALL)
            assert_between(event.call.file, 0, EVENT_MAX_FILE - 1);
        equal += event.kind == want->kind && event.time == want->time &&
                 event.start == want->start && event.end == want->end &&
                 event.thread == want->thread &&
                 memcmp(event.values, want->values, sizeof event.values) == 0 &&
                 (!want->text || strcmp(event.text, want->text) == 0);
    }
    block_decoder_free(&decoder);
    return opened && !decoder.damaged ? equal : -1;
}

static void events_come_back_exactly(void **state)
{
    for (int round = 0; round < 50; round++) {
        struct event events[EVENTS];
        struct block_info info;
        unsigned char *data = random_block(events, &info);
        assert_int_equal(decode_and_compare(data, &info, events), EVENTS);
        free(data);
    }
}

static void a_flipped_bit_never_gives_other_events(void **state)
{
    struct event events[EVENTS];
    struct block_info info;
    unsigned char *data = random_block(events, &info);
    for (int round = 0; round < 1000; round++) {
        int64_t at = random_below(info.size), bit = 1 << random_below(8);
        data[at] ^= bit;
        int result = decode_and_compare(data, &info, events);
        assert_true(result == -1 || result == EVENTS);
        data[at] ^= bit;
    }
    free(data);
}

static void damage_under_a_valid_checksum_stays_within_limits(void **state)
{
    static unsigned char plain[1 << 16], packed[1 << 17];
    for (int round = 0; round < 300; round++) {
        struct event events[EVENTS];
        struct block_info info;
        unsigned char *data = random_block(events, &info);
        size_t size = ZSTD_decompress(plain, sizeof plain, data, (size_t)info.size);
        free(data);
        assert_false(ZSTD_isError(size));
        for (int damage = 0; damage < 3; damage++)
            plain[random_below((int64_t)size)] = (unsigned char)random_below(256);
        info.size = (int64_t)ZSTD_compress(packed, sizeof packed, plain, size, 1);
        decode_and_compare(packed, &info, events);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_back_exactly),
        cmocka_unit_test(a_flipped_bit_never_gives_other_events),
        cmocka_unit_test(damage_under_a_valid_checksum_stays_within_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
