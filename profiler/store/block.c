#include "store/block.h"

#include <string.h>
#include <zstd.h>

enum {
    COLUMN_OF_KINDS,
    MAX_VARINT_BYTES = 10,
    COMPRESSION_LEVEL = 1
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
    RISING = -2 /* any, and stored as a difference */,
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
    [EVENT_FILE] = {true, {EVENT_MAX_FILE, EVENT_MAX_MOUNT, AMOUNT}},
    [EVENT_CALL] = {false, {OPERATIONS, EVENT_MAX_FILE, AMOUNT, ANY, 2}},
    [EVENT_REQUEST] = {false, {OPERATIONS, EVENT_MAX_FILE, AMOUNT, ANY, 2, AMOUNT}},
    [EVENT_WAIT] = {false, {WAIT_OUTCOMES, ID, ANY, AMOUNT, ANY}},
    [EVENT_USAGE] = {false, {AMOUNT, AMOUNT, AMOUNT, AMOUNT, AMOUNT, AMOUNT}},
    [EVENT_SCHEDULE] = {false, {AMOUNT, AMOUNT}},
    [EVENT_PROCESS_CPU] = {false, {ID, AMOUNT, ID, ID, ANY}},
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
    [EVENT_CARD] = {true, {EVENT_MAX_CARD, ANY, ANY, ANY}},
    [EVENT_CARD_LOAD] = {false, {EVENT_MAX_CARD, ANY, ANY, ID, ID}},
    [EVENT_CARD_HEAT] = {false, {EVENT_MAX_CARD, ANY, ANY, ANY, ANY}},
    [EVENT_RANK] = {false, {ID, EVENT_MAX_RANK, EVENT_MAX_RANK, ID}},
    [EVENT_TOTAL] = {false, {ANY, 2, ANY, ID, AMOUNT, ID}},
    [EVENT_FILE_TOTAL] = {true, {ANY, ANY, ANY, ANY, ANY}},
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

static unsigned char *make_room(byte_array *column, size_t size)
{
    if (column->count + size > column->capacity) {
        column->capacity = 2 * (column->count + size);
        column->items = checked(realloc(column->items, column->capacity));
    }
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
static size_t put_number(byte_array *column, int64_t number)
{
    uint64_t rest = ((uint64_t)number << 1) ^ (uint64_t)(number >> 63);
    unsigned char *out = make_room(column, MAX_VARINT_BYTES);
    size_t size = 0;
    for (; rest >= 0x80; rest >>= 7)
        out[size++] = (unsigned char)(rest | 0x80);
    out[size++] = (unsigned char)rest;
    column->count += size;
    return size;
}

void block_add(struct block_encoder *encoder, const struct event *event)
{
    if (encoder->info.events++ == 0)
        encoder->info.first_time = encoder->info.last_time = event->time;
    byte_array *columns = &encoder->columns[first_column(event->kind)];
    size_t size = put_number(&encoder->columns[COLUMN_OF_KINDS], event->kind);
    size += put_number(&columns[FIELD_TIME], event->time - encoder->info.last_time);
    /* GPU events are placed by their start, so for them that is the cheaper end to store. */
    int64_t anchor = event_is_placed_by_start(event->kind) ? event->start : event->end;
    size += put_number(&columns[FIELD_END], anchor - event->time);
    size += put_number(&columns[FIELD_LENGTH], event->end - event->start);
    size += put_number(&columns[FIELD_THREAD], event->thread);
    const int64_t *rules = layouts[event->kind].rules;
    for (int index = 0; index < EVENT_VALUES && rules[index]; index++) {
        int64_t *previous = &encoder->previous[event->kind][index];
        size += put_number(&columns[FIELD_VALUES + index],
                           wrapping_difference(event->values[index], *previous));
        if (rules[index] == RISING)
            *previous = event->values[index];
    }
    if (layouts[event->kind].has_text) {
        const char *text = event->text ? event->text : "";
        size += put_bytes(&columns[FIELD_TEXT], text, strlen(text) + 1);
    }
    encoder->info.last_time = event->time;
    encoder->plain_size += size;
}

void *block_finish(struct block_encoder *encoder, struct block_info *info)
{
    byte_array plain = {0};
    put_number(&plain, BLOCK_COLUMNS);
    for (int index = 0; index < BLOCK_COLUMNS; index++) {
        byte_array *column = &encoder->columns[index];
        put_number(&plain, (int64_t)column->count);
        put_bytes(&plain, column->items, column->count);
        column->count = 0;
    }
    size_t capacity = ZSTD_compressBound(plain.count);
    void *data = checked(malloc(capacity));
    ZSTD_CCtx *context = checked(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(context, data, capacity, plain.items, plain.count);
    ZSTD_freeCCtx(context);
    free(plain.items);

    *info = encoder->info;
    info->size = (int64_t)size;
    encoder->info.events = 0;
    encoder->plain_size = 0;
    memset(encoder->previous, 0, sizeof encoder->previous);
    /* With room for the worst case, only a lack of memory makes zstd fail. */
    return checked(ZSTD_isError(size) ? NULL : data);
}

void block_encoder_free(struct block_encoder *encoder)
{
    for (int index = 0; index < BLOCK_COLUMNS; index++)
        free(encoder->columns[index].items);
}

static inline int64_t take_number(struct block_decoder *decoder, struct block_column *column)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && column->next != column->end; shift += 7) {
        unsigned char byte = *column->next++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return (int64_t)(number >> 1) ^ -(int64_t)(number & 1);
    }
    decoder->damaged = true;
    return 0;
}

static inline int64_t within(struct block_decoder *decoder, int64_t number, int64_t low,
                             int64_t limit)
{
    if (number >= low && number < limit)
        return number;
    decoder->damaged = true;
    return 0;
}

static inline int64_t take_below(struct block_decoder *decoder, struct block_column *column,
                                 int64_t limit)
{
    return within(decoder, take_number(decoder, column), 0, limit);
}

static const char *take_text(struct block_decoder *decoder, struct block_column *column)
{
    const unsigned char *text = column->next;
    const unsigned char *end = text ? memchr(text, 0, (size_t)(column->end - text)) : NULL;
    if (!end) {
        decoder->damaged = true;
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
    decoder->plain = checked(malloc(size));
    if (ZSTD_decompress(decoder->plain, size, data, (size_t)info->size) != size)
        return false;
    struct block_column rest = {decoder->plain, decoder->plain + size};
    /* Blocks from before a kind was added have fewer columns. */
    int64_t count = take_below(decoder, &rest, BLOCK_COLUMNS + 1);
    for (int64_t index = 0; index < count; index++) {
        int64_t length = take_number(decoder, &rest);
        length = within(decoder, length, 0, rest.end - rest.next + 1);
        if (length > 0)
            decoder->columns[index] = (struct block_column){rest.next, rest.next + length};
        rest.next += length;
    }
    return !decoder->damaged;
}

bool block_next(struct block_decoder *decoder, struct event *event)
{
    if (decoder->events_left <= 0 || decoder->damaged)
        return false;
    decoder->events_left--;
    enum event_kind kind = take_below(decoder, &decoder->columns[COLUMN_OF_KINDS], EVENT_KINDS);
    struct block_column *columns = &decoder->columns[first_column(kind)];
    int64_t time = wrapping_sum(decoder->time, take_below(decoder, &columns[FIELD_TIME], MAX_TIME));
    decoder->time = within(decoder, time, -MAX_TIME, MAX_TIME);
    int64_t anchor = wrapping_sum(decoder->time, take_number(decoder, &columns[FIELD_END]));
    anchor = within(decoder, anchor, -MAX_TIME, MAX_TIME);
    int64_t length = take_below(decoder, &columns[FIELD_LENGTH], MAX_TIME);
    int64_t start = event_is_placed_by_start(kind) ? anchor : anchor - length;
    *event = (struct event){kind, decoder->time, start, start + length,
                            take_below(decoder, &columns[FIELD_THREAD], EVENT_MAX_ID)};
    const int64_t *rules = layouts[kind].rules;
    for (int index = 0; index < EVENT_VALUES && rules[index]; index++) {
        /* Blocks from before a value was added have no column for it. */
        struct block_column *column = &columns[FIELD_VALUES + index];
        int64_t value = column->next ? take_number(decoder, column) : 0;
        int64_t *previous = &decoder->previous[kind][index];
        if (rules[index] == RISING)
            value = *previous = wrapping_sum(*previous, value);
        event->values[index] = rules[index] > 0 ? within(decoder, value, 0, rules[index]) : value;
    }
    if (layouts[kind].has_text)
        event->text = take_text(decoder, &columns[FIELD_TEXT]);
    return !decoder->damaged;
}

void block_decoder_free(struct block_decoder *decoder)
{
    free(decoder->plain);
    decoder->plain = NULL;
}
