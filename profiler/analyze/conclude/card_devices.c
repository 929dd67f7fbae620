#include "analyze/conclude/card_devices.h"

#include "analyze/survey/card_samples.h"
#include "base/units.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

static bool is_named_as_the_jobs(const struct survey *survey, const struct card_facts *card)
{
    ARRAY_FOR_EACH (binding, survey->gpu_bindings)
        if (binding->active.end && memcmp(binding->uuid, card->uuid, sizeof card->uuid) == 0)
            return true;
    return card_sum_within(card, (struct range){0, INT64_MAX}).own_processes > 0;
}

static bool was_taken_up(const struct card_facts *card, struct range window)
{
    return card->first.other_processes == 0 && card->first.memory >= 0 &&
           card_sum_within(card, window).memory - card->first.memory >= CONTEXT_BYTES;
}

/* In a container the driver's process numbers mean nothing. A GPU that was free at the launch and
 * then taken up is the job's, unless only some of several were, which could be another job's doing.
 * One rank cannot tell which of several is its own. */
static bool can_be_told_by_memory(const struct survey *survey, struct range window)
{
    size_t taken = 0;
    ARRAY_FOR_EACH (card, survey->cards) {
        if (is_named_as_the_jobs(survey, card))
            return false;
        taken += was_taken_up(card, window);
    }
    return has_untraced_gpu(survey) &&
           (taken == 1 || (taken == survey->cards.count && survey->run.ranks <= 1));
}

static int64_t mean_of(double sum, double time)
{
    return sum > 0 && time > 0 ? llround(fmin(sum / time, INT32_MAX)) : NOT_MEASURED;
}

static struct card_summary summarize(const struct card_facts *card, enum card_driver driver,
                                     int64_t index, struct range window)
{
    struct card_sample sum = card_sum_within(card, window);
    struct card_sample settled =
        card_sum_within(card, (struct range){window.start + CARD_LAG_NS, window.end});
    double time = (double)range_length(sum.time);
    struct card_summary result = {
        .index = index,
        .name = text_copy(card->name),
        .busy_percent = settled.measured >= CARD_LAG_NS
                            ? llround(100 * settled.busy / settled.measured)
                            : NOT_MEASURED,
        .memory_used = sum.memory,
        .memory_total = card->memory,
        .celsius = sum.celsius,
        .watts = mean_of(sum.watts, time),
        .clock_percent = mean_of(sum.clock, time),
        .is_shared =
            sum.other_processes > 0 && (sum.own_processes > 0 || card->first.other_processes > 0)};
    for (int kind = 0; kind < THROTTLES; kind++)
        result.throttled_percent[kind] = driver == DRIVER_AMDGPU
                                             ? NOT_MEASURED
                                             : MAX(mean_of(100 * sum.throttled[kind], time), 0);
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
    struct device_summary device = {.is_gpu = true,
                                    .is_sampled = true,
                                    .index = card->index,
                                    .name = text_copy(card->name),
                                    .time.span = trainer->time.span,
                                    .rank = trainer->rank};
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

card_list card_summarize(const struct survey *survey, struct range window)
{
    card_list gpus = {0};
    bool by_memory = can_be_told_by_memory(survey, window);
    ARRAY_FOR_EACH (card, survey->cards)
        if (card->name &&
            (by_memory ? was_taken_up(card, window) : is_named_as_the_jobs(survey, card)))
            *ARRAY_ADD(gpus) =
                summarize(card, survey->run.card_driver, card - survey->cards.items, window);
    return gpus;
}

device_list card_estimate_devices(const card_list *gpus, const struct device_summary *trainer)
{
    device_list devices = {0};
    /* A process may hold a GPU that it never uses. */
    ARRAY_FOR_EACH (card, *gpus)
        if (card->busy_percent > 0 && !card->is_shared)
            *ARRAY_ADD(devices) = device_of(card, trainer);
    return devices;
}

static void add_utilisation(struct chart *chart, const struct survey *survey, int64_t index)
{
    const struct card_facts *card = &survey->cards.items[index];
    struct chart_series series = {.gpu = index};
    double busy = 0, measured = 0;
    ARRAY_FOR_EACH (sample, card->samples) {
        if (range_overlap(sample->time, chart->window) == 0)
            continue;
        busy += sample->busy;
        measured += sample->measured;
        if (measured > (double)range_length(chart->window) / CHART_STEPS) {
            *ARRAY_ADD(series.points) =
                (struct chart_point){.time = sample->time.end, .value = 100 * busy / measured};
            busy = measured = 0;
        }
    }
    *ARRAY_ADD(chart->cards) = series;
}

void card_add_to_chart(struct chart *chart, const struct survey *survey,
                       const struct summary *summary)
{
    ARRAY_FOR_EACH (card, summary->cards)
        if (chart->cards.count < CHART_DEVICES)
            add_utilisation(chart, survey, card->index);
    ARRAY_FOR_EACH (device, summary->devices)
        if (device->is_sampled && device - summary->devices.items < CHART_DEVICES)
            chart_add_coarse_lane(
                chart, (struct lane_name){.owner = OWNER_GPU, .number = device->index}, device);
}
