/* Findings on the GPU's own work. */
#include "findings/topics.h"

#include "base/units.h"

static void add_copies(const struct advice *advice)
{
    const struct work_mix *mix = &advice->detail->losses.mix;
    double percent = percent_of(advice->detail->time.copy_only, advice->detail->time.span);
    if (percent < SIGNIFICANT_PERCENT)
        return;
    struct gain gain = gain_at_most(gain_in_trainer(advice->detail, percent));
    if (mix->pageable_time >= mix->copy_time / 2)
        finding_add(
            advice, "pageable_copies", gain,
            text_format("The GPU only copied for %.0f%% of the time, and %.0f%% of its "
                        "copying used memory that is not pinned.",
                        percent, 100 * mix->pageable_time / (mix->copy_time + 1)),
            text_copy("Use DataLoader(pin_memory=True) and .to(device, non_blocking=True)."));
    else
        finding_add(advice, "copy", gain,
                    text_format("The GPU only copied for %.0f%% of the time.", percent),
                    text_copy("Copy the next batch on a second stream, or send bytes and convert "
                              "them on the GPU."));
}

static void add_decoding(const struct advice *advice)
{
    double percent = 100 * advice->detail->losses.mix.loading_share;
    if (percent >= SIGNIFICANT_PERCENT)
        finding_add(
            advice, "gpu_decoding", gain_in_trainer(advice->detail, percent),
            text_format("The GPU spent %.0f%% of the time decoding and augmenting data.", percent),
            text_copy("Do that work once, ahead of training, or in workers if cores are idle."));
}

static void add_throttling(const struct advice *advice, const struct card_summary *card)
{
    static const char *const texts[THROTTLES][2] = {
        [THROTTLE_HEAT] = {"heat", "Have its cooling checked."},
        [THROTTLE_POWER_CAP] = {"its power cap", "Ask for a higher power limit."},
        [THROTTLE_HARDWARE] = {"its hardware brake", "Have its power supply and cooling checked."},
        [THROTTLE_BOARD] = {"its board limit or reliability policy",
                            "Try another GPU, and have this one checked if that is faster."}};
    for (int kind = 0; kind < THROTTLES; kind++) {
        int64_t percent = card->throttled_percent[kind], clock = card->clock_percent;
        if (percent < SIGNIFICANT_PERCENT ||
            (kind == THROTTLE_POWER_CAP && (clock == NOT_MEASURED || clock > LOW_CLOCK_PERCENT)))
            continue;
        const struct device_time *total = &advice->detail->time;
        double slowing = clock == NOT_MEASURED ? 0 : (double)(100 - clock) / 100;
        char *speed =
            clock == NOT_MEASURED
                ? text_copy("")
                : text_format(", and ran at %lld%% of its highest clock", (long long)clock);
        finding_add(advice, "throttling",
                    gain_unknown(slowing * percent_of(total->busy, total->span)),
                    text_format("GPU %lld of nvidia-smi was slowed by %s for %lld%% of the time%s.",
                                (long long)card->index, texts[kind][0], (long long)percent, speed),
                    text_copy(texts[kind][1]))
            ->command = text_format("nvidia-smi -q -i %lld -d PERFORMANCE,TEMPERATURE,POWER",
                                    (long long)card->index);
        free(speed);
        return;
    }
}

void findings_of_gpu(const struct advice *advice)
{
    add_copies(advice);
    add_decoding(advice);
    ARRAY_FOR_EACH (card, advice->summary->cards)
        add_throttling(advice, card);
    if (advice->matters[CAUSE_OTHER_GPU])
        finding_add_plain(advice, CAUSE_OTHER_GPU,
                          text_copy("Give each GPU an equal share and a process of its own "
                                    "(DistributedDataParallel), or pipeline micro-batches."));
}
