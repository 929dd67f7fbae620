/* Findings on the GPU's own work. */
#include "analyze/findings.h"

#include "base/units.h"

#include <math.h>

#define TINY_KERNEL_NS (50 * MICROSECOND)

/* A card at its power cap is working flat out, and is in trouble only if its clock falls far. */
enum {
    LOW_CLOCK_PERCENT = 70
};

bool findings_of_tiny_kernels(const struct advice *advice)
{
    const struct device_losses *losses = &advice->evidence->losses;
    const struct work_mix *mix = &losses->mix;
    double between_launches =
        losses->idle.causes[CAUSE_HOST_CPU] + losses->idle.causes[CAUSE_GPU_QUEUE];
    double gaps = fmin(mix->launch_gap_time, between_launches);
    double percent = 100 * gaps / (double)window_span(advice->summary);
    if (mix->kernels == 0 || percent < SIGNIFICANT_PERCENT || gaps < between_launches / 2 ||
        mix->kernel_time / mix->kernels > TINY_KERNEL_NS)
        return false;
    finding_add(advice, "tiny_kernels", percent,
                text_format("%s kernels ran for %s each, and the gaps between their launches cost "
                            "%.0f%% of the time.",
                            units_count((int64_t)mix->kernels).text,
                            units_time((int64_t)(mix->kernel_time / mix->kernels)).text, percent),
                text_copy("Use a larger batch, or CUDA graphs: "
                          "torch.compile(model, mode=\"reduce-overhead\")"));
    return true;
}

static void add_copies(const struct advice *advice)
{
    const struct work_mix *mix = &advice->evidence->losses.mix;
    double percent = percent_of(advice->summary->total.copy_only, advice->summary->total.span);
    if (percent < SIGNIFICANT_PERCENT)
        return;
    if (mix->pageable_time >= mix->copy_time / 2)
        finding_add(
            advice, "pageable_copies", percent,
            text_format("The GPU only copied for %.0f%% of the time, and %.0f%% of its "
                        "copying used memory that is not pinned.",
                        percent, 100 * mix->pageable_time / (mix->copy_time + 1)),
            text_copy("Use DataLoader(pin_memory=True) and .to(device, non_blocking=True)."));
    else
        finding_add(advice, "copy", percent,
                    text_format("The GPU only copied for %.0f%% of the time.", percent),
                    text_copy("Copy the next batch on a second stream, or send bytes and convert "
                              "them on the GPU."));
}

static void add_throttling(const struct advice *advice, const struct card_summary *card)
{
    static const char *const texts[THROTTLES][2] = {
        [THROTTLE_HEAT] = {"heat", "Have its cooling checked."},
        [THROTTLE_POWER_CAP] = {"its power cap", "Ask for a higher power limit."},
        [THROTTLE_HARDWARE] = {"its hardware brake", "Have its power supply and cooling checked."}};
    for (int kind = 0; kind < THROTTLES; kind++) {
        int64_t percent = card->throttled_percent[kind], clock = card->clock_percent;
        if (percent < SIGNIFICANT_PERCENT ||
            (kind == THROTTLE_POWER_CAP && (clock == NOT_MEASURED || clock > LOW_CLOCK_PERCENT)))
            continue;
        const struct device_time *total = &advice->summary->total;
        double slowing = clock == NOT_MEASURED ? 0 : (double)(100 - clock) / 100;
        char *speed =
            clock == NOT_MEASURED
                ? text_copy("")
                : text_format(", and ran at %lld%% of its highest clock", (long long)clock);
        finding_add(advice, "throttling", slowing * percent_of(total->busy, total->span),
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
    ARRAY_FOR_EACH (card, advice->summary->cards)
        add_throttling(advice, card);
    if (advice->matters[CAUSE_OTHER_GPU])
        finding_add_plain(advice, CAUSE_OTHER_GPU,
                          text_copy("Give each GPU an equal share and a process of its own "
                                    "(DistributedDataParallel), or pipeline micro-batches."));
}
