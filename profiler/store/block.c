#include "store/block.h"

#include <string.h>
#include <zstd.h>

enum {
    COLUMN_OF_KINDS,
    MAX_VARINT_BYTES = 10,
    COMPRESSION_LEVEL = 1,
    OWN_CODE_BYTES = 512, /* a column this long gains from an entropy code of its own */
};
enum field {
    FIELD_TIME,
    FIELD_END,
    FIELD_LENGTH,
    FIELD_THREAD,
    FIELD_TEXT,
    FIELD_VALUES
};

/* About two years. Sums of a few times cannot overflow. */
#define MAX_TIME (INT64_C(1) << 56)

/* What a value may hold. A positive rule is a limit that the value stays below. */
enum {
    ANY = -1,
    RISING = -2,        /* any, and stored as a difference */
    LAPSE = -3,         /* an amount of time, stored in the block's unit */
    LAPSE_OR_NONE = -4, /* the same, or -1 */
    ID = EVENT_MAX_ID
};
#define AMOUNT MAX_TIME

static const struct {
    bool has_text;
    int64_t rules[EVENT_VALUES]; /* 0 ends the list */
} layouts[EVENT_KINDS] = {
    [EVENT_NOTE] = {true, {NOTE_KEYS, ANY}},
    [EVENT_PROCESS] = {true, {ID, ANY, ID, ANY}},
    [EVENT_THREAD] = {true, {ID, ANY}},
    [EVENT_MOUNT] = {true, {EVENT_MAX_MOUNT, MEDIUMS}},
    [EVENT_FILE] = {true, {EVENT_MAX_FILE, EVENT_MAX_MOUNT, AMOUNT, ID}},
    [EVENT_CALL] = {false, {OPERATIONS, EVENT_MAX_FILE, AMOUNT, ANY, 2}},
    [EVENT_REQUEST] = {false, {OPERATIONS, EVENT_MAX_FILE, AMOUNT, ANY, 2, AMOUNT}},
    [EVENT_WAIT] = {false, {WAIT_OUTCOMES, ID, ANY, AMOUNT, LAPSE_OR_NONE, 2}},
    [EVENT_USAGE] = {false, {LAPSE, AMOUNT, AMOUNT, AMOUNT, AMOUNT, AMOUNT}},
    [EVENT_SCHEDULE] = {false, {LAPSE, LAPSE}},
    [EVENT_PROCESS_CPU] = {false, {ID, LAPSE, ID, ID, ANY}},
    [EVENT_LOSS] = {false, {AMOUNT, 2}},
    [EVENT_DISK] = {false, {EVENT_MAX_MOUNT, AMOUNT, AMOUNT}},
    [EVENT_BLIND_SPOT] = {true, {BLIND_SPOTS}},
    [EVENT_GPU_STATUS] = {true, {GPU_STATUSES}},
    [EVENT_GPU_DEVICE] = {true, {ANY, ANY, ANY}},
    [EVENT_NAME] = {true, {ID}},
    [EVENT_GPU_WORK] = {false, {GPU_WORKS, ANY, ANY, RISING, AMOUNT, 2}},
    [EVENT_GPU_CALL] = {false, {RISING, 2}},
    [EVENT_MARK] = {false, {MARKS, SPANS, ANY, AMOUNT}},
    [EVENT_MEMORY] = {false, {AMOUNT, AMOUNT}},
    [EVENT_METRIC] = {false, {ANY}},
    [EVENT_STRETCH] = {false, {STRETCH_STATES}},
    [EVENT_CARD] = {true, {EVENT_MAX_CARD, ANY, ANY, ANY, DRIVERS}},
    [EVENT_CARD_LOAD] = {false, {EVENT_MAX_CARD, ANY, ANY, ID, ID, ID}},
    [EVENT_CARD_HEAT] = {false, {EVENT_MAX_CARD, ANY, ANY, ANY, ANY}},
    [EVENT_RANK] = {false, {ID, EVENT_MAX_RANK, EVENT_MAX_RANK, ID}},
    [EVENT_TOTAL] = {false, {ANY, 2, ANY, ID, AMOUNT, ID}},
    [EVENT_FILE_TOTAL] = {true, {ANY, ANY, ANY, ANY, ANY}},
    [EVENT_INTERPRETER] = {false, {STACKS_STATUSES, ID}},
    [EVENT_FUNCTION] = {true, {EVENT_MAX_FRAME, 2}},
    [EVENT_FRAME] = {false, {EVENT_MAX_FRAME, EVENT_MAX_FRAME, EVENT_MAX_FRAME, ID}},
    [EVENT_SAMPLE] = {false, {EVENT_MAX_FRAME, 2, 2, UINT8_MAX}},
    [EVENT_MOUNT_OPTIONS] = {true, {EVENT_MAX_MOUNT}},
    [EVENT_SUM] = {false, {OP_WRITE + 1, EVENT_MAX_FILE, AMOUNT, ANY, LAPSE, EVENT_MAX_SUMMED}},
    [EVENT_CORES] = {false, {ID, LAPSE}},
    [EVENT_SERVER_READS] = {false, {EVENT_MAX_MOUNT, AMOUNT, AMOUNT, AMOUNT, AMOUNT, AMOUNT}},
    [EVENT_SERVER_METADATA] = {false, {EVENT_MAX_MOUNT, AMOUNT, AMOUNT, AMOUNT, AMOUNT, AMOUNT}},
};

static size_t first_column(enum event_kind kind)
{
    return 1 + (size_t)kind * BLOCK_FIELDS;
}

static int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t wrapping_difference(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

/* The busiest kinds each get a copy of `action`, in which their layout is a constant. */
#define FOR_KIND(kind, action, ...)                                                                \
    ((kind) == EVENT_CALL    ? action(EVENT_CALL, __VA_ARGS__)                                     \
     : (kind) == EVENT_WAIT  ? action(EVENT_WAIT, __VA_ARGS__)                                     \
     : (kind) == EVENT_USAGE ? action(EVENT_USAGE, __VA_ARGS__)                                    \
                             : action(kind, __VA_ARGS__))
#define SPECIALIZED static inline __attribute__((always_inline))

static void grow(byte_array *column, size_t size)
{
    column->capacity = 2 * (column->count + size);
    column->items = checked(realloc(column->items, column->capacity));
}

SPECIALIZED unsigned char *make_room(byte_array *column, size_t size)
{
    if (column->count + size > column->capacity)
        grow(column, size);
    return column->items + column->count;
}

static size_t put_bytes(byte_array *column, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(make_room(column, size), bytes, size);
    column->count += size;
    return size;
}

/* Zigzag, then seven bits a byte. */
SPECIALIZED size_t put_number(byte_array *column, int64_t number)
{
    uint64_t rest = ((uint64_t)number << 1) ^ (uint64_t)(number >> 63);
    size_t count = column->count, size = 0;
    unsigned char *out = make_room(column, MAX_VARINT_BYTES);
    for (; rest >= 0x80; rest >>= 7)
        out[size++] = (unsigned char)(rest | 0x80);
    out[size++] = (unsigned char)rest;
    column->count = count + size;
    return size;
}

SPECIALIZED size_t put_fields(enum event_kind kind, struct block_encoder *encoder,
                              const struct event *event, int64_t last_time)
{
    int shift = encoder->time_shift;
    int64_t time = encoder->info.last_time >> shift;
    int64_t start = event->start >> shift, end = event->end >> shift;
    byte_array *columns = &encoder->columns[first_column(kind)];
    size_t size = put_number(&encoder->columns[COLUMN_OF_KINDS], kind);
    size += put_number(&columns[FIELD_TIME], time - (last_time >> shift));
    /* GPU events are placed by their start, so for them that is the cheaper end to store. */
    size += put_number(&columns[FIELD_END], (event_is_placed_by_start(kind) ? start : end) - time);
    size += put_number(&columns[FIELD_LENGTH], end - start);
    size += put_number(&columns[FIELD_THREAD], event->thread);
#pragma GCC unroll 6
    for (int index = 0; index < EVENT_VALUES; index++) {
        int64_t rule = layouts[kind].rules[index], value = event->values[index];
        if (rule == RISING) {
            value = wrapping_difference(value, encoder->previous[kind][index]);
            encoder->previous[kind][index] = event->values[index];
        } else if (rule <= LAPSE && value > 0) {
            value = (value + ((INT64_C(1) << shift) >> 1)) >> shift;
        }
        if (rule)
            size += put_number(&columns[FIELD_VALUES + index], value);
    }
    if (layouts[kind].has_text) {
        const char *text = event->text ? event->text : "";
        size += put_bytes(&columns[FIELD_TEXT], text, strlen(text) + 1);
    }
    return size;
}

void block_add(struct block_encoder *encoder, const struct event *event, int64_t time)
{
    struct block_info *info = &encoder->info;
    int64_t last_time = info->last_time;
    info->last_time = time & -(INT64_C(1) << encoder->time_shift);
    if (info->events++ == 0)
        last_time = info->first_time = info->last_time;
    encoder->plain_size += FOR_KIND(event->kind, put_fields, encoder, event, last_time);
}

/* With room for the worst case, only a lack of memory makes zstd fail. */
static void compress(ZSTD_CCtx *context, ZSTD_outBuffer *out, ZSTD_inBuffer *in, size_t up_to,
                     ZSTD_EndDirective ending)
{
    in->size = up_to;
    checked(ZSTD_compressStream2(context, out, in, ending) == 0 ? context : NULL);
}

void *block_finish(struct block_encoder *encoder, struct block_info *info)
{
    byte_array plain = {0};
    size_t ends[BLOCK_COLUMNS], count = 0;
    put_number(&plain, BLOCK_COLUMNS);
    for (int index = 0; index < BLOCK_COLUMNS; index++) {
        byte_array *column = &encoder->columns[index];
        put_number(&plain, (int64_t)column->count);
        if (put_bytes(&plain, column->items, column->count) >= OWN_CODE_BYTES)
            ends[count++] = plain.count;
        column->count = 0;
    }
    put_number(&plain, encoder->time_shift);

    ZSTD_outBuffer out = {.size = ZSTD_compressBound(plain.count) + count * OWN_CODE_BYTES};
    out.dst = checked(malloc(out.size));
    ZSTD_inBuffer in = {plain.items};
    ZSTD_CCtx *context = encoder->compressor ? encoder->compressor : checked(ZSTD_createCCtx());
    encoder->compressor = context;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(context, plain.count);
    for (size_t index = 0; index < count; index++)
        compress(context, &out, &in, ends[index], ZSTD_e_flush);
    compress(context, &out, &in, plain.count, ZSTD_e_end);
    free(plain.items);

    *info = encoder->info;
    info->size = (int64_t)out.pos;
    encoder->info.events = 0;
    encoder->plain_size = 0;
    memset(encoder->previous, 0, sizeof encoder->previous);
    return out.dst;
}

void block_encoder_free(struct block_encoder *encoder)
{
    for (int index = 0; index < BLOCK_COLUMNS; index++)
        free(encoder->columns[index].items);
    ZSTD_freeCCtx(encoder->compressor);
}

/* It may read past the column, into the block's padding at worst, and then reports damage. */
SPECIALIZED int64_t take_number(bool *damaged, struct block_column *column)
{
    const unsigned char *next = column->next;
    uint64_t number = *next++;
    if (number >= 0x80) {
        uint64_t byte = number;
        number &= 0x7f;
        for (int shift = 7; shift < 64 && byte >= 0x80; shift += 7)
            number |= ((byte = *next++) & 0x7f) << shift;
    }
    if (__builtin_expect(next > column->end, 0))
        *damaged = true;
    else
        column->next = next;
    return (int64_t)(number >> 1) ^ -(int64_t)(number & 1);
}

SPECIALIZED int64_t within(bool *damaged, int64_t number, int64_t low, int64_t limit)
{
    if (__builtin_expect((uint64_t)number - (uint64_t)low < (uint64_t)(limit - low), 1))
        return number;
    *damaged = true;
    return 0;
}

SPECIALIZED int64_t take_below(bool *damaged, struct block_column *column, int64_t limit)
{
    return within(damaged, take_number(damaged, column), 0, limit);
}

SPECIALIZED int64_t take_time(bool *damaged, struct block_column *column, int shift)
{
    return (int64_t)((uint64_t)take_number(damaged, column) << shift);
}

static const char *take_text(bool *damaged, struct block_column *column)
{
    const unsigned char *text = column->next, *end = memchr(text, 0, (size_t)(column->end - text));
    if (!end) {
        *damaged = true;
        return "";
    }
    column->next = end + 1;
    return (const char *)text;
}

bool block_open(struct block_decoder *decoder, const struct block_info *info, const void *data)
{
    *decoder = (struct block_decoder){.events_left = info->events, .time = info->first_time};
    unsigned long long size = ZSTD_getFrameContentSize(data, (size_t)info->size);
    if (size == 0 || size > BLOCK_MAX_BYTES)
        return false;
    decoder->plain = checked(malloc(size + MAX_VARINT_BYTES));
    memset(decoder->plain + size, 0, MAX_VARINT_BYTES);
    if (ZSTD_decompress(decoder->plain, size, data, (size_t)info->size) != size)
        return false;
    bool *damaged = &decoder->damaged;
    struct block_column rest = {decoder->plain, decoder->plain + size};
    /* Blocks from before a kind was added have fewer columns. */
    int64_t count = take_below(damaged, &rest, BLOCK_COLUMNS + 1);
    for (int64_t index = 0; index < BLOCK_COLUMNS; index++) {
        int64_t length = index < count ? take_number(damaged, &rest) : 0;
        length = within(damaged, length, 0, rest.end - rest.next + 1);
        const unsigned char *start = length > 0 ? rest.next : decoder->plain;
        decoder->columns[index] = (struct block_column){start, start + length};
        rest.next += length;
    }
    if (rest.next < rest.end)
        decoder->time_shift = (int)take_below(damaged, &rest, BLOCK_MAX_TIME_SHIFT + 1);
    return !*damaged;
}

/* Blocks from before a value was added have no column for it. */
SPECIALIZED int64_t take_value(bool *damaged, struct block_decoder *decoder,
                               struct block_column *column, int64_t rule, int64_t *previous)
{
    if (rule == 0 || column->end == decoder->plain)
        return 0;
    if (rule <= LAPSE) {
        int64_t time = take_time(damaged, column, decoder->time_shift);
        return rule == LAPSE_OR_NONE && time < 0 ? -1 : within(damaged, time, 0, MAX_TIME);
    }
    int64_t value = take_number(damaged, column);
    if (rule == RISING)
        return *previous = wrapping_sum(*previous, value);
    return rule == ANY ? value : within(damaged, value, 0, rule);
}

/* Returns whether the block is damaged. */
SPECIALIZED bool take_fields(enum event_kind kind, struct block_decoder *decoder,
                             struct event *event)
{
    bool damaged = false;
    int shift = decoder->time_shift;
    struct block_column *columns = &decoder->columns[first_column(kind)];
    int64_t time = within(&damaged, take_time(&damaged, &columns[FIELD_TIME], shift), 0, MAX_TIME);
    time = within(&damaged, wrapping_sum(decoder->time, time), -MAX_TIME, MAX_TIME);
    int64_t anchor = wrapping_sum(time, take_time(&damaged, &columns[FIELD_END], shift));
    anchor = within(&damaged, anchor, -MAX_TIME, MAX_TIME);
    int64_t length =
        within(&damaged, take_time(&damaged, &columns[FIELD_LENGTH], shift), 0, MAX_TIME);
    event->kind = kind;
    event->time = decoder->time = time;
    event->start = event_is_placed_by_start(kind) ? anchor : anchor - length;
    event->end = event->start + length;
    event->thread = take_below(&damaged, &columns[FIELD_THREAD], EVENT_MAX_ID);
#pragma GCC unroll 6
    for (int index = 0; index < EVENT_VALUES; index++)
        event->values[index] =
            take_value(&damaged, decoder, &columns[FIELD_VALUES + index],
                       layouts[kind].rules[index], &decoder->previous[kind][index]);
    event->text = layouts[kind].has_text ? take_text(&damaged, &columns[FIELD_TEXT]) : NULL;
    return damaged;
}

bool block_next(struct block_decoder *decoder, struct event *event)
{
    if (decoder->events_left <= 0 || decoder->damaged)
        return false;
    decoder->events_left--;
    bool damaged = false;
    enum event_kind kind = take_below(&damaged, &decoder->columns[COLUMN_OF_KINDS], EVENT_KINDS);
    decoder->damaged = damaged || FOR_KIND(kind, take_fields, decoder, event);
    return !decoder->damaged;
}

void block_decoder_free(struct block_decoder *decoder)
{
    free(decoder->plain);
    decoder->plain = NULL;
}
