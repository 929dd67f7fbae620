#include "analyze/survey/card_samples.h"

#include "base/units.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_SAMPLES = 1 << 13,
};

/* NVML's nvmlClocksEventReason bits. */
static const int64_t throttle_bits[THROTTLES] = {[THROTTLE_HEAT] = 0x20 | 0x40,
                                                 [THROTTLE_POWER_CAP] = 0x4,
                                                 [THROTTLE_HARDWARE] = 0x8 | 0x80,
                                                 [THROTTLE_BOARD] = 0x200 | 0x400};

static const struct card_sample no_sample = {.memory = NOT_MEASURED, .celsius = NOT_MEASURED};

static void add_sample(struct card_sample *sum, const struct card_sample *more)
{
    range_include(&sum->time, more->time);
    sum->readings += more->readings;
    sum->measured += more->measured;
    sum->busy += more->busy;
    sum->watts += more->watts;
    sum->clock += more->clock;
    for (int kind = 0; kind < THROTTLES; kind++)
        sum->throttled[kind] += more->throttled[kind];
    sum->memory = MAX(sum->memory, more->memory);
    sum->celsius = MAX(sum->celsius, more->celsius);
    sum->own_processes = MAX(sum->own_processes, more->own_processes);
    sum->other_processes = MAX(sum->other_processes, more->other_processes);
}

static void halve_samples(struct card_facts *card)
{
    struct card_sample *samples = card->samples.items;
    card->samples.count /= 2;
    for (size_t index = 0; index < card->samples.count; index++) {
        samples[index] = samples[2 * index];
        add_sample(&samples[index], &samples[2 * index + 1]);
    }
    card->readings_per_sample = samples[0].readings;
}

/* The board's policies also set a healthy GPU's top speed, so they count only at a low clock. There
 * a higher power limit would not help, so the power cap does not count. */
static int64_t throttle_bits_that_count(const struct event *heat)
{
    int64_t bits = MAX(heat->card_heat.throttle_bits, 0), clock = heat->card_heat.clock_percent;
    bool board_slows =
        (bits & throttle_bits[THROTTLE_BOARD]) && clock > 0 && clock <= LOW_CLOCK_PERCENT;
    return bits & ~throttle_bits[board_slows ? THROTTLE_POWER_CAP : THROTTLE_BOARD];
}

static struct card_sample sample_of(const struct event *event)
{
    struct card_sample sample = no_sample;
    sample.time = (struct range){event->start, event->end};
    double length = (double)range_length(sample.time);
    if (event->kind == EVENT_CARD_LOAD) {
        sample.readings = 1;
        sample.measured = event->card_load.busy_percent < 0 ? 0 : length;
        sample.busy = sample.measured * fmin((double)event->card_load.busy_percent / 100, 1);
        sample.memory = MAX(event->card_load.memory, NOT_MEASURED);
        sample.own_processes = event->card_load.own_processes;
        sample.other_processes = event->card_load.other_processes;
        return sample;
    }
    sample.celsius = event->card_heat.celsius;
    sample.watts = length * (double)MIN(MAX(event->card_heat.milliwatts, 0), INT32_MAX) / 1000;
    sample.clock = length * (double)MIN(MAX(event->card_heat.clock_percent, 0), 100);
    for (int kind = 0; kind < THROTTLES; kind++)
        if (throttle_bits_that_count(event) & throttle_bits[kind])
            sample.throttled[kind] = length;
    return sample;
}

void card_survey_event(struct survey *survey, const struct event *event)
{
    struct card_facts *card = ARRAY_AT(survey->cards, event->card.index);
    if (event->kind == EVENT_CARD) {
        survey->run.card_driver = event->card.driver;
        free(card->name);
        card->name = text_copy(event->text);
        card->uuid[0] = event->card.uuid_low;
        card->uuid[1] = event->card.uuid_high;
        card->memory = MAX(event->card.memory, NOT_MEASURED);
        return;
    }
    struct card_sample sample = sample_of(event);
    size_t count = card->samples.count;
    if (count == 0)
        card->first = sample;
    if (count > 0 && (event->kind == EVENT_CARD_HEAT ||
                      card->samples.items[count - 1].readings < card->readings_per_sample)) {
        add_sample(&card->samples.items[count - 1], &sample);
        return;
    }
    if (count == MAX_SAMPLES)
        halve_samples(card);
    *ARRAY_ADD(card->samples) = sample;
}

void card_survey_free(struct survey *survey)
{
    ARRAY_FOR_EACH (card, survey->cards) {
        free(card->name);
        free(card->samples.items);
    }
    free(survey->cards.items);
}

struct card_sample card_sum_within(const struct card_facts *card, struct range range)
{
    struct card_sample sum = no_sample;
    ARRAY_FOR_EACH (sample, card->samples)
        if (sample->time.end >= range.start && sample->time.end <= range.end)
            add_sample(&sum, sample);
    return sum;
}
