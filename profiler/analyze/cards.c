#include "analyze/cards.h"

#include "base/units.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* A utilisation is a mean over up to this long before it was read. */
#define LAG_NS SECOND

enum {
    MAX_SAMPLES = 1 << 13,
    CONTEXT_BYTES = 64 << 20, /* less than any CUDA program takes */
};

/* NVML's nvmlClocksThrottleReason bits. */
static const int64_t throttle_bits[THROTTLES] = {
    [THROTTLE_HEAT] = 0x20 | 0x40, [THROTTLE_POWER_CAP] = 0x4, [THROTTLE_HARDWARE] = 0x8 | 0x80};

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
        if (MAX(event->card_heat.throttle_bits, 0) & throttle_bits[kind])
            sample.throttled[kind] = length;
    return sample;
}

void cards_survey_event(struct survey *survey, const struct event *event)
{
    struct card_facts *card = ARRAY_AT(survey->cards, event->card.index);
    if (event->kind == EVENT_CARD) {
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

void cards_free(struct survey *survey)
{
    ARRAY_FOR_EACH (card, survey->cards) {
        free(card->name);
        free(card->samples.items);
    }
    free(survey->cards.items);
}

static struct card_sample sum_within(const struct card_facts *card, struct range range)
{
    struct card_sample sum = no_sample;
    ARRAY_FOR_EACH (sample, card->samples)
        if (sample->time.end >= range.start && sample->time.end <= range.end)
            add_sample(&sum, sample);
    return sum;
}

static bool is_named_as_the_jobs(const struct survey *survey, const struct card_facts *card)
{
    ARRAY_FOR_EACH (binding, survey->gpu_bindings)
        if (binding->active.end && memcmp(binding->uuid, card->uuid, sizeof card->uuid) == 0)
            return true;
    return sum_within(card, (struct range){0, INT64_MAX}).own_processes > 0;
}

static bool was_taken_up(const struct card_facts *card, struct range window)
{
    return card->first.other_processes == 0 && card->first.memory >= 0 &&
           sum_within(card, window).memory - card->first.memory >= CONTEXT_BYTES;
}

/* In a container NVML's process numbers mean nothing. A card that was free at the launch and then
 * taken up is the job's, unless only some of several were, which could be another job's doing. */
static bool can_be_told_by_memory(const struct survey *survey, struct range window)
{
    size_t taken = 0;
    ARRAY_FOR_EACH (card, survey->cards) {
        if (is_named_as_the_jobs(survey, card))
            return false;
        taken += was_taken_up(card, window);
    }
    return survey->gpu_failure && (taken == 1 || taken == survey->cards.count);
}

static int64_t mean_of(double sum, double time)
{
    return sum > 0 && time > 0 ? llround(fmin(sum / time, INT32_MAX)) : NOT_MEASURED;
}

static struct card_summary summarize(const struct card_facts *card, int64_t index,
                                     struct range window)
{
    struct card_sample sum = sum_within(card, window);
    struct card_sample settled =
        sum_within(card, (struct range){window.start + LAG_NS, window.end});
    double time = (double)range_length(sum.time);
    struct card_summary result = {
        index,
        text_copy(card->name),
        settled.measured >= LAG_NS ? llround(100 * settled.busy / settled.measured) : NOT_MEASURED,
        sum.memory,
        card->memory,
        sum.celsius,
        mean_of(sum.watts, time),
        mean_of(sum.clock, time),
        .is_shared =
            sum.other_processes > 0 && (sum.own_processes > 0 || card->first.other_processes > 0)};
    for (int kind = 0; kind < THROTTLES; kind++)
        result.throttled_percent[kind] = MAX(mean_of(100 * sum.throttled[kind], time), 0);
    return result;
}

/* What share of each of the trainer's activities the GPU was idle in. Queued kernels can hide a
 * wait for input, so that counts only as far as the GPU was idle. */
static void find_idle_shares(const struct device_time *trainer, double idle, double shares[CAUSES])
{
    double input = (double)input_time(trainer),
           unknown = (double)trainer->idle_causes[CAUSE_UNKNOWN];
    double rest = (double)trainer->span - input - unknown;
    for (int cause = 0; cause < CAUSES; cause++) {
        double share = causes[cause].is_input   ? idle / (input + 1)
                       : cause == CAUSE_UNKNOWN ? (idle - input) / (unknown + 1)
                                                : (idle - input - unknown) / (rest + 1);
        shares[cause] = fmin(fmax(share, 0), 1);
    }
}

static struct device_summary device_of(const struct card_summary *card,
                                       const struct device_summary *trainer)
{
    struct device_summary device = {
        true, true, card->index, text_copy(card->name), {trainer->time.span}};
    double shares[CAUSES];
    find_idle_shares(&trainer->time,
                     (double)trainer->time.span * (double)(100 - card->busy_percent) / 100, shares);
    ARRAY_FOR_EACH (source, trainer->intervals) {
        struct interval *interval = ARRAY_ADD(device.intervals);
        *interval = *source;
        int64_t on_cpu = source->end - source->start;
        for (int cause = 0; cause < CAUSES; cause++)
            on_cpu -= source->idle_causes[cause];
        interval->idle_causes[CAUSE_HOST_CPU] = MAX(on_cpu, 0);
        for (int cause = 0; cause < CAUSES; cause++) {
            int64_t *idle = &interval->idle_causes[cause];
            *idle = (int64_t)((double)*idle * shares[cause]);
            device.time.idle_causes[cause] += *idle;
            device.time.idle += *idle;
        }
    }
    device.time.busy = device.time.span - device.time.idle;
    return device;
}

static void replace_stand_in(struct summary *summary)
{
    struct device_summary trainer = summary->devices.items[0];
    summary->devices.count = 0;
    /* A process may hold a card that it never uses. */
    ARRAY_FOR_EACH (card, summary->cards)
        if (card->busy_percent > 0 && !card->is_shared)
            *ARRAY_ADD(summary->devices) = device_of(card, &trainer);
    if (summary->devices.count == 0) {
        summary->devices.count = 1;
        return;
    }
    free(trainer.name);
    free(trainer.intervals.items);
}

void cards_summarize(const struct survey *survey, struct range window, struct summary *summary)
{
    bool by_memory = can_be_told_by_memory(survey, window);
    ARRAY_FOR_EACH (card, survey->cards)
        if (card->name &&
            (by_memory ? was_taken_up(card, window) : is_named_as_the_jobs(survey, card)))
            *ARRAY_ADD(summary->cards) = summarize(card, card - survey->cards.items, window);
    if (survey->gpus.count == 0)
        replace_stand_in(summary);
}
