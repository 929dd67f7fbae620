/* Findings on the number of the loader's workers, their balance and their cores. */
#include "findings/topics.h"

#include "base/text.h"
#include "base/units.h"
#include "findings/options.h"

#include <math.h>
#include <sys/param.h>

static void add_more_workers(const struct advice *advice)
{
    const struct what_if *more = &advice->detail->prediction.what_if[CHANGE_MORE_WORKERS];
    const struct loader_usage *loader = &advice->detail->loader;
    if (!more->applies)
        return;
    double unused = MAX(usable_cores(&advice->summary->run) -
                            window_percent(advice, loader->job_cpu + loader->others_cpu) / 100,
                        0);
    struct gain gain = gain_of_change(advice->detail, CHANGE_MORE_WORKERS);
    gain = gain.low > 1 ? gain : gain_in_doubt(gain);
    struct work work = loader->mean_worker;
    bool on_cpu = work.cpu >= work.storage + work.elsewhere;
    char *text =
        loader->workers == 0
            ? text_format(
                  "There are no workers: the trainer spent %.0f%% of its time loading, "
                  "while %.1f cores idled.",
                  fmin(window_percent(advice, breakdown_input(&advice->detail->losses.trainer)),
                       100),
                  unused)
            : text_format(
                  "%lld worker%s %s %.0f%% of the time, while %.1f cores idled.%s",
                  (long long)loader->workers, loader->workers == 1 ? " was" : "s were",
                  on_cpu ? "on the CPU" : "waiting for data",
                  fmin(window_percent(advice, on_cpu ? work.cpu : work.storage + work.elsewhere),
                       100),
                  unused, on_cpu ? "" : " More will help if its source has room.");
    finding_add(advice, loader->workers ? "too_few_workers" : "no_workers", gain, text,
                option_for_workers(advice->summary, more->workers));
}

static void add_imbalance(const struct advice *advice)
{
    const struct loader_usage *loader = &advice->detail->loader;
    double busiest = window_percent(advice, work_total(loader->busiest_worker_work));
    double all = window_percent(advice, work_total(loader->mean_worker)) * (double)loader->workers;
    if (loader->idle_workers > 0) {
        long long count = loader->workers + loader->idle_workers;
        finding_add(advice, "idle_workers", gain_up_to_all_input(advice),
                    text_format("%lld of %lld workers never read any data.",
                                (long long)loader->idle_workers, count),
                    text_format("Split the data into at least %lld shards; more workers will not "
                                "help.",
                                count));
    } else if (loader->workers > 1 && busiest >= BUSY_PERCENT && loader->workers_take_turns) {
        double others = (all - busiest) / (double)(loader->workers - 1);
        const struct thread_identity *worker = &advice->detail->busiest_worker;
        if (others < busiest / 2)
            finding_add(
                advice, "slow_worker",
                gain_in_loader(advice->detail, 100 - 100 * all / (double)loader->workers / busiest),
                text_format("Worker %lld was busy %.0f%% of the time and the others "
                            "%.0f%%, since batches are taken in turn.",
                            (long long)worker->tid, fmin(busiest, 100), others),
                text_copy("Balance the shards, or pass in_order=False to the DataLoader."));
    }
}

static bool add_thread_pools(const struct advice *advice)
{
    const struct loader_usage *loader = &advice->detail->loader;
    double cores = usable_cores(&advice->summary->run);
    int64_t threads = loader->threads_per_worker * loader->workers;
    if (!loader->workers_are_processes || loader->workers < 2 ||
        (double)threads <= THREADS_PER_CORE * cores ||
        100 * loader->pool_cpu < POOL_PERCENT * loader->loader_cpu ||
        window_percent(advice, loader->job_cpu) < BUSY_PERCENT * cores)
        return false;
    struct gain gain = gain_up_to_all_input(advice);
    gain.percent = MAX(lost_percent(advice, CAUSE_CPU_STARVED), 1);
    finding_add(advice, "thread_pools", gain,
                text_format("%lld workers ran %lld threads on %g cores, and the loader's lack of a "
                            "core cost %.0f%% of the time.",
                            (long long)loader->workers, (long long)threads, cores,
                            lost_percent(advice, CAUSE_CPU_STARVED)),
                text_copy("Keep each worker to one thread: set OMP_NUM_THREADS=1 and "
                          "MKL_NUM_THREADS=1, and call cv2.setNumThreads(0)."));
    return true;
}

static void add_starvation(const struct advice *advice)
{
    const struct summary *summary = advice->summary;
    const struct loader_usage *loader = &advice->detail->loader;
    double cores = usable_cores(&summary->run);
    double allowed = loader->loader_cores ? MIN((double)loader->loader_cores, cores) : cores;
    double percent = lost_percent(advice, CAUSE_CPU_STARVED);
    struct gain freed = gain_up_to_all_input(advice);
    freed.percent = percent;
    struct gain gain = gain_of_change(advice->detail, CHANGE_MORE_CORES);
    /* The model's gain may take more workers too. */
    gain =
        advice->detail->prediction.what_if[CHANGE_MORE_CORES].workers ? gain_at_most(gain) : gain;
    gain = gain.high > 0 ? gain : freed;
    gain.percent = MAX(gain.percent, percent);
    long long wanted =
        MAX(advice->detail->prediction.what_if[CHANGE_MORE_CORES].cores, (int64_t)allowed + 1);
    double used = window_percent(advice, loader->job_cpu) / 100;
    if (allowed < (double)summary->run.machine_cores && allowed <= (double)loader->workers)
        finding_add(advice, "confined_workers", gain,
                    text_format("%s confined %lld worker%s to %g of this machine's %lld cores, and "
                                "each waited for a core %.0f%% of the time.",
                                allowed < (double)summary->run.cores && summary->run.cpu_quota &&
                                        allowed == cores
                                    ? "A cgroup's quota"
                                    : "An affinity mask",
                                (long long)loader->workers, loader->workers == 1 ? "" : "s",
                                allowed, (long long)summary->run.machine_cores,
                                window_percent(advice, loader->mean_worker.runnable)),
                    text_format("Ask for more cores: srun --cpus-per-task=%lld, mpirun --bind-to "
                                "none, or docker run --cpus=%lld.",
                                wanted, wanted));
    else if (is_crowded(advice))
        return;
    else if (100 * used < BUSY_PERCENT * cores)
        finding_add(
            advice, causes[CAUSE_CPU_STARVED].id, freed,
            text_format("Waits for a core cost %.0f%% of the time, though the job used only "
                        "%.1f of its %g cores.",
                        percent, used, cores),
            text_copy("Look for other programs on these cores, with top -1."));
    else
        finding_add(advice, causes[CAUSE_CPU_STARVED].id, gain,
                    text_format("The trainer and %lld worker%s competed for %g cores, which cost "
                                "%.0f%% of the time.",
                                (long long)loader->workers, loader->workers == 1 ? "" : "s", cores,
                                percent),
                    text_format("Give the job %lld cores, or make decoding cheaper.", wanted));
}

static void add_restarts(const struct advice *advice)
{
    int64_t started = advice->detail->loader.workers_started;
    double percent = lost_percent(advice, CAUSE_LOADER_STARTUP);
    if (started <= advice->detail->loader.workers) {
        finding_add_plain(advice, CAUSE_LOADER_STARTUP,
                          text_copy("This happened once; record for longer to see past it."));
        return;
    }
    const struct phases *phases = &advice->summary->phases;
    if (phases->steps > 0 && phases->epochs_in_window > phases->steps / 2) {
        struct gain gain = gain_up_to_all_input(advice);
        gain.low = gain_in_loader(advice->detail, percent).low;
        finding_add(
            advice, "fresh_iterator", gain,
            text_format("The loader was started anew for nearly every batch, which cost %.0f%% of "
                        "the time.",
                        percent),
            text_copy("Make its iterator once, and not with next(iter(loader)) in each step."));
        return;
    }
    finding_add(advice, "worker_restarts", gain_in_loader(advice->detail, percent),
                text_format("%s workers were started in %s, which cost %.0f%% of the time.",
                            units_count(started).text, units_time(advice->detail->span).text,
                            percent),
                text_copy("Keep them between epochs, with persistent_workers=True."));
}

/* Workers also rest while an epoch begins, but for about one batch's time only. */
static void add_uneven_batches(const struct advice *advice)
{
    const struct detail *detail = advice->detail;
    const struct loader_usage *loader = &detail->loader;
    const struct phases *phases = &advice->summary->phases;
    double work = work_total(loader->mean_worker),
           awaited = detail->losses.idle.parts[PART_AWAITED];
    double busy = window_percent(advice, work),
           busiest = window_percent(advice, work_total(loader->busiest_worker_work));
    double batch = work * (double)loader->workers / (double)MAX(phases->steps, 1);
    if (detail->framework != FRAMEWORK_PYTORCH || !loader->workers_take_turns ||
        loader->workers < 2 || loader->idle_workers > 0 || busiest >= BUSY_PERCENT ||
        window_percent(advice, awaited) < SIGNIFICANT_PERCENT ||
        awaited < OUTLIER_FACTOR * batch * (double)phases->epochs_in_window)
        return;
    finding_add(
        advice, "uneven_batches",
        gain_at_most(gain_in_loader(detail, MIN(window_percent(advice, awaited), 100 - busy))),
        text_format("The workers were busy only %.0f%% of the time, since a few slow "
                    "batches hold up the finished ones behind them.",
                    busy),
        text_copy("Pass in_order=False to the DataLoader, or a larger prefetch_factor."));
}

void findings_of_workers(const struct advice *advice, bool more_may_help)
{
    add_imbalance(advice);
    add_uneven_batches(advice);
    if (more_may_help)
        add_more_workers(advice);
    if (!add_thread_pools(advice) && advice->matters[CAUSE_CPU_STARVED])
        add_starvation(advice);
    if (advice->matters[CAUSE_LOADER_STARTUP])
        add_restarts(advice);
}
