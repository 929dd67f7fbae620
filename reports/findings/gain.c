#include "findings/gain.h"

#include "what_if/what_if.h"

#include <math.h>

static double speedup_without(double percent)
{
    return 100 / fmax(100 - percent, 1);
}

/* A cure leaves a little of the time that it aims at, or takes some of the code beside it along. */
static struct gain gain_around(double speedup, double ceiling)
{
    double high = fmin(1 + (speedup - 1) * CURE_DOUBT_FACTOR, ceiling);
    speedup = fmin(speedup, high);
    return (struct gain){.percent = 100 - 100 / speedup,
                         .low =
                             fmax((1 + (speedup - 1) / CURE_DOUBT_FACTOR) / RERUN_NOISE_FACTOR, 1),
                         .high = high * RERUN_NOISE_FACTOR};
}

struct gain gain_unknown(double percent)
{
    return (struct gain){.percent = percent};
}

struct gain gain_of_change(const struct detail *detail, enum change change)
{
    const struct what_if *what_if = &detail->prediction.what_if[change];
    return what_if->applies ? (struct gain){.percent = 100 - 100 / what_if->speedup,
                                            .is_a_change = change != CHANGE_NO_INPUT_WAIT,
                                            .low = what_if->low,
                                            .high = what_if->high}
                            : gain_unknown(0);
}

struct gain gain_at_server(const struct detail *detail, double waits_left, double requests_left)
{
    const struct what_if *ceiling = &detail->prediction.what_if[CHANGE_INSTANT_STORAGE];
    if (!ceiling->applies)
        return gain_unknown((1 - waits_left) * cause_percent(&detail->time, CAUSE_NETWORK));
    return gain_around(what_if_server(&detail->prediction.loads, waits_left, requests_left).speedup,
                       ceiling->high / RERUN_NOISE_FACTOR);
}

struct gain gain_in_loader(const struct detail *detail, double percent)
{
    const struct what_if *ceiling = &detail->prediction.what_if[CHANGE_NO_INPUT_WAIT];
    return ceiling->applies
               ? gain_around(speedup_without(percent), ceiling->high / RERUN_NOISE_FACTOR)
               : gain_unknown(percent);
}

struct gain gain_in_trainer(const struct detail *detail, double percent)
{
    const struct loads *loads = &detail->prediction.loads;
    const struct device_time *time = &detail->time;
    double kernels = detail->losses.mix.kernels == 0
                         ? 0
                         : percent_of(time->busy - time->copy_only, time->span) -
                               100 * detail->losses.mix.loading_share;
    double saved = loads->span * fmin(percent, 99) / 100;
    if (loads->span == 0 && detail->input_bound != ANSWER_NO)
        return gain_unknown(percent);
    double ceiling = speedup_without(100 - kernels);
    if (loads->span == 0)
        return gain_around(speedup_without(percent), ceiling);
    return gain_around(what_if_less_work(loads, saved, saved, 0),
                       fmin(ceiling, what_if_less_work(loads, loads->trainer, loads->trainer, 0)));
}

/* More cores can end the waits for input and the trainer's own for a core, and no others. */
struct gain gain_of_cores(const struct detail *detail, double share)
{
    double lost = cause_percent(&detail->time, CAUSE_UNKNOWN) +
                  percent_of(input_time(&detail->time), detail->time.span);
    double starved = 100 * detail->loader.trainer_runnable / (double)detail->span;
    double ceiling =
        fmax(speedup_without(lost), detail->prediction.what_if[CHANGE_NO_INPUT_WAIT].high) *
        speedup_without(starved);
    double speedup = fmin(speedup_without(100 * share), ceiling);
    return (struct gain){
        .percent = 100 - 100 / speedup, .low = 1, .high = speedup * RERUN_NOISE_FACTOR};
}

struct gain gain_at_most(struct gain gain)
{
    gain.low = fmin(gain.low, 1);
    return gain;
}

struct gain gain_in_doubt(struct gain gain)
{
    gain.percent /= 2;
    return gain_at_most(gain);
}
