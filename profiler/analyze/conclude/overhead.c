#include "analyze/conclude/overhead.h"

#include "analyze/conclude/verdict.h"
#include "base/units.h"

#include <math.h>
#include <sys/param.h>

/* The shim's share, in the thread that it costs most. */
static double recording_share(const struct evidence *evidence)
{
    double most = 0;
    for (int64_t id = 1; id < (int64_t)evidence->survey->threads.count; id++) {
        const struct thread_facts *thread = thread_facts(evidence->survey, id);
        double cost = (double)thread->records * RECORD_COST_NS +
                      (double)thread->summed_calls * SUMMED_CALL_COST_NS +
                      (double)thread->counter_readings * COUNTERS_COST_NS;
        if (role_of(evidence->roles, id)->role != ROLE_NONE)
            most = fmax(most, cost / (double)MAX(range_length(thread->life), SECOND));
    }
    return most;
}

/* A faster trainer does not make the workers faster, so it may only wait for them instead. */
static double time_saved(const struct attribution *attribution, double span, double trainer_time)
{
    double needed =
        attribution->loader.busiest_producer + attribution->idle.losses.idle.parts[PART_AWAITED];
    return fmin(trainer_time, fmax(span - needed, 0));
}

/* The slower launches left the GPU idle, or shortened the trainer's lead over it, which shows as
 * input. Without them, the part that is not saved becomes a wait, divided as the workers' time is.
 * `added` and `saved` are shares of the span. */
static void charge_device(struct device_summary *device, double added, double saved,
                          struct work work)
{
    const struct device_time *time = &device->time;
    double span = (double)MAX(time->span, 1), input = (double)input_time(time) / span;
    double from_host = fmin(added, (double)time->idle_causes[CAUSE_HOST_CPU] / span);
    double from_input = fmin(added - from_host, input), *shares = device->added_by_tracing;
    for (int cause = 0; cause < CAUSES && from_input > 0; cause++)
        if (causes[cause].is_input)
            shares[cause] = from_input / input * (double)time->idle_causes[cause] / span;
    shares[CAUSE_HOST_CPU] = from_host;

    double wait = fmax(from_host + from_input - saved, 0), each = wait / fmax(work_total(work), 1);
    double storage = each * work.storage, cpu = each * (work.cpu + work.runnable);
    shares[CAUSE_STORAGE_READ] -= storage;
    shares[CAUSE_PREPROCESS] -= cpu;
    shares[CAUSE_LOADER_OTHER] -= fmax(wait - storage - cpu, 0);
}

struct tracing_summary overhead_find(const struct evidence *evidence, device_list *devices)
{
    const struct idle_result *idle = &evidence->attribution->idle;
    const struct pace *pace = evidence->pace;
    struct device_time total = verdict_sum_devices(devices).time;
    double span = (double)range_length(evidence->window->range);
    struct tracing_summary tracing = {.traced_share = 1 - idle->estimated_share,
                                      .latest_burst = evidence->attribution->latest_burst,
                                      .overhead_share = NOT_MEASURED,
                                      .is_measured = pace->knows_tracing || pace->knows_remainder};
    if (evidence->survey->run.trace || total.span == 0 || span <= 0)
        return tracing;
    double could_be = (double)(total.idle_causes[CAUSE_HOST_CPU] + input_time(&total));
    double added = fmin(tracing.is_measured ? pace->tracing + pace->remainder : idle->tracing_time,
                        span * could_be / (double)total.span);
    double saved = time_saved(evidence->attribution, span, added);
    tracing.overhead_share = fmin(saved / span + recording_share(evidence), 1);
    double own_time = span * (1 - (double)input_time(&total) / (double)total.span);
    tracing.trainer_share = fmin(added / fmax(own_time, 1), 1);
    if (!pace->knows_remainder && tracing.traced_share < 1) {
        double host = span * (double)total.idle_causes[CAUSE_HOST_CPU] / (double)total.span;
        double unseen = fmin(own_time * POSSIBLE_REMAINDER_PERCENT / 100, fmax(host - added, 0));
        tracing.possible_wait =
            (unseen + saved - time_saved(evidence->attribution, span, added + unseen)) / span;
    }
    if (100 * tracing.trainer_share < NOTABLE_OVERHEAD_PERCENT)
        return tracing;
    ARRAY_FOR_EACH (device, *devices)
        charge_device(device, added / span, saved / span,
                      evidence->attribution->loader.mean_worker);
    tracing.trainer_time = added;
    tracing.window_time = saved;
    return tracing;
}

bool overhead_decides(const struct tracing_summary *tracing, const struct device_time *recorded,
                      const struct device_time *bare)
{
    bool is_input_bound = is_significant(input_time(bare), bare);
    int64_t at_most = input_time(bare) + (int64_t)(tracing->possible_wait * (double)bare->span);
    return is_input_bound != is_significant(at_most, bare) ||
           (!tracing->is_measured &&
            is_input_bound != is_significant(input_time(recorded), recorded));
}
