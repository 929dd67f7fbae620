/* Findings on the training loop itself. */
#include "findings/topics.h"

#include "base/units.h"
#include "words/code.h"
#include "words/phrases.h"

#include <math.h>

/* While the loader is the limit, a faster trainer would only wait for longer. */
static void add_if_worthwhile(const struct advice *advice, const char *id, double percent,
                              char *text, char *cure)
{
    struct gain gain = gain_in_trainer(advice->detail, percent);
    if (advice->detail->input_bound != ANSWER_YES ||
        gain.percent >= 100 - 100 / WORTHWHILE_FACTOR) {
        finding_add(advice, id, gain, text, cure);
    } else {
        free(text);
        free(cure);
    }
}

static void add_writes(const struct advice *advice)
{
    static const char cure[] = "Write less often, or from another thread, as "
                               "torch.distributed.checkpoint.async_save does.";
    const struct place_summary *most = written_place(advice->summary);
    double percent = lost_percent(advice, CAUSE_STORAGE_WRITE);
    char *files = most ? files_in(most, most->access.written_pattern) : NULL;
    if (!most)
        finding_add_plain(advice, CAUSE_STORAGE_WRITE, text_copy(cure));
    else
        add_if_worthwhile(
            advice, causes[CAUSE_STORAGE_WRITE].id, percent,
            text_format("The trainer spent %.0f%% of the time writing %s to %s; the loader "
                        "has no part in that.",
                        percent, units_bytes(most->access.bytes_written).text, files),
            text_copy(cure));
    free(files);
}

/* Returns whether they are what the time between launches goes to. */
static bool add_tiny_kernels(const struct advice *advice)
{
    const struct device_losses *losses = &advice->detail->losses;
    const struct work_mix *mix = &losses->mix;
    double between_launches =
        losses->idle.causes[CAUSE_HOST_CPU] + losses->idle.causes[CAUSE_GPU_QUEUE];
    double gaps = fmin(mix->launch_gap_time, between_launches);
    double percent = fmin(window_percent(advice, gaps), lost_percent(advice, CAUSE_HOST_CPU) +
                                                            lost_percent(advice, CAUSE_GPU_QUEUE));
    if (mix->kernels == 0 || percent < SIGNIFICANT_PERCENT || gaps < between_launches / 2 ||
        mix->kernel_time / mix->kernels > TINY_KERNEL_NS)
        return false;
    add_if_worthwhile(
        advice, "tiny_kernels", percent,
        text_format("%s kernels ran for %s each, and the gaps between their launches cost "
                    "%.0f%% of the time.",
                    units_count((int64_t)mix->kernels).text,
                    units_time((int64_t)(mix->kernel_time / mix->kernels)).text, percent),
        text_copy("Use a larger batch, or CUDA graphs with "
                  "torch.compile(model, mode=\"reduce-overhead\")."));
    return true;
}

static void add_host_cpu(const struct advice *advice)
{
    const struct device_losses *losses = &advice->detail->losses;
    double after_syncs = losses->idle.parts[PART_AFTER_SYNC];
    int64_t steps = advice->summary->phases.steps;
    double percent = window_percent(advice, after_syncs);
    if (losses->idle.parts[PART_RUNNABLE] > losses->idle.causes[CAUSE_HOST_CPU] / 2) {
        if (is_crowded(advice))
            return;
        percent = window_percent(advice, losses->idle.parts[PART_RUNNABLE]);
        add_if_worthwhile(
            advice, causes[CAUSE_HOST_CPU].id, percent,
            text_format("The trainer waited for a core %.0f%% of the time.", percent),
            text_copy("Give the job more cores, or look for other programs on them with top -1."));
    } else if (steps > 0 && losses->syncs >= fmax((double)steps / 2, RECURRENCES) &&
               after_syncs >= losses->idle.causes[CAUSE_HOST_CPU] / 2) {
        /* Without it, the CPU can work ahead only for as long as it now waits. */
        add_if_worthwhile(
            advice, "sync_every_step", fmin(percent, window_percent(advice, losses->sync_time)),
            text_format("%.0f gaps of %s began at a synchronisation, with the trainer on "
                        "the CPU, and cost %.0f%% of the time.",
                        losses->syncs, units_time((int64_t)(after_syncs / losses->syncs)).text,
                        percent),
            text_copy("Call .item(), .cpu() and print every 100 steps only, and meanwhile "
                      "add up on the GPU with total += loss.detach()."));
    } else {
        finding_add_plain(advice, CAUSE_HOST_CPU,
                          text_copy("Use a larger batch, torch.compile or CUDA graphs, or shorten "
                                    "the training loop's CPU work."));
    }
}

static void add_host_wait(const struct advice *advice)
{
    const struct breakdown *idle = &advice->detail->losses.idle;
    if (idle->parts[PART_LOGGER] < idle->causes[CAUSE_HOST_WAIT] / 2) {
        finding_add_plain(
            advice, CAUSE_HOST_WAIT,
            text_copy("Look for sleeps, logging or other waits in the training loop."));
        return;
    }

    char *other = idle->logger ? text_format("process %lld (%s), which reads",
                                             (long long)advice->detail->logger.pid,
                                             advice->detail->logger_program)
                               : text_copy("a server that sends");
    double percent = window_percent(advice, idle->parts[PART_LOGGER]);
    add_if_worthwhile(
        advice, "blocking_logger", percent,
        text_format("The trainer waited %.0f%% of the time for %s no data.", percent, other),
        text_copy("If that is a logger, log less often, such as every 100 steps."));
    free(other);
}

/* The trainer's CPU time between launches, without what launching itself takes and its waits for a
 * core. */
static double spare_percent(const struct advice *advice)
{
    const struct device_losses *losses = &advice->detail->losses;
    return lost_percent(advice, CAUSE_HOST_CPU) -
           window_percent(advice, losses->mix.launch_gap_time + losses->idle.parts[PART_RUNNABLE]);
}

/* On a CPU, other code after the model may be the training itself, so it is only listed. */
static bool is_waste(const struct advice *advice, const struct code_entry *entry)
{
    double percent = code_percent(advice->summary, entry);
    return !entry->is_input && percent >= SIGNIFICANT_PERCENT &&
           (entry->is_collector || entry->is_recording ||
            (advice->matters[CAUSE_HOST_CPU] && !entry->is_model &&
             spare_percent(advice) >= percent / 2));
}

static void add_slow_code(const struct advice *advice, const struct code_entry *entry)
{
    double percent = code_percent(advice->summary, entry);
    const struct place_summary *written =
        entry->is_recording ? written_place(advice->summary) : NULL;
    char *phrase = code_phrase(entry);
    char *files = written ? files_in(written, written->access.written_pattern) : NULL;
    add_if_worthwhile(
        advice, entry->is_collector ? "garbage_collection" : "trainer_code", percent,
        written
            ? text_format("The trainer spent %.0f%% of the time in %s, and wrote %s to %s.",
                          percent, phrase, units_bytes(written->access.bytes_written).text, files)
            : text_format("The trainer spent %.0f%% of the time in %s.", percent, phrase),
        text_copy(entry->is_collector
                      ? "Call gc.freeze() before training, and no gc.collect() in each step."
                      : "Run that less often, or in another process."));
    free(phrase);
    free(files);
}

/* Returns whether it explains the trainer's waits, which are then for the compiler. */
static bool add_compiling(const struct advice *advice)
{
    const struct code_summary *code = &advice->summary->code;
    double in_pytorch = time_in_library(code, "/torch/_dynamo/convert_frame.py", false);
    double in_jax = time_in_library(code, "/jax/_src/compiler.py", false);
    double percent = window_percent(advice, in_pytorch + in_jax);
    if (percent < SIGNIFICANT_PERCENT)
        return false;
    add_if_worthwhile(
        advice, "recompiles", percent,
        text_format("The model was compiled anew during training, which cost %.0f%% of the time.",
                    percent),
        text_format("Pad the batches to one shape. %s shows what changed.",
                    in_pytorch > in_jax ? "TORCH_LOGS=recompiles" : "JAX_LOG_COMPILES=1"));
    return percent >= lost_percent(advice, CAUSE_HOST_WAIT) / 2;
}

void findings_of_trainer(const struct advice *advice)
{
    bool compiles = add_compiling(advice);
    double named = 0;
    ARRAY_FOR_EACH (entry, advice->summary->code.entries) {
        if (is_waste(advice, entry)) {
            add_slow_code(advice, entry);
            named += code_percent(advice->summary, entry);
        }
    }
    if (advice->matters[CAUSE_STORAGE_WRITE])
        add_writes(advice);
    bool launches_matter = advice->matters[CAUSE_HOST_CPU] || advice->matters[CAUSE_GPU_QUEUE];
    bool is_explained = launches_matter && add_tiny_kernels(advice);
    /* Any slow code between two steps follows a synchronisation, which is then not to blame. */
    if (advice->matters[CAUSE_HOST_CPU] && !is_explained &&
        named < lost_percent(advice, CAUSE_HOST_CPU) / 2)
        add_host_cpu(advice);
    if (advice->matters[CAUSE_HOST_WAIT] && !compiles)
        add_host_wait(advice);
    if (advice->matters[CAUSE_GPU_QUEUE] && !is_explained)
        finding_add_plain(
            advice, CAUSE_GPU_QUEUE,
            text_copy("Launch fewer, larger kernels: try a larger batch or CUDA graphs."));
}
