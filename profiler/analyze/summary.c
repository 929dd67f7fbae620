#include "analyze/summary.h"

#include "analyze/chart.h"

const struct cause_info causes[CAUSES] = {
    [CAUSE_STORAGE_READ] = {"storage_read", true, "Reading from storage", "waits for reads",
                            "Bytes were on their way from a disk or a file server."},
    [CAUSE_STORAGE_METADATA] = {"storage_metadata", true, "Opening and listing files",
                                "waits for opens, stats and listings",
                                "The storage was finding files, not yet reading them."},
    [CAUSE_NETWORK] = {"network", true, "Samples from the network",
                       "waits for samples from the network",
                       "Samples were on their way over a socket."},
    [CAUSE_PREPROCESS] =
        {"preprocess", true, "Loader on the CPU",
         "waits for the loader's decoding and other CPU work",
         "The loader was decoding, augmenting or copying. A faster disk does not help."},
    [CAUSE_CPU_STARVED] = {"cpu_starved", true, "Loader short of cores",
                           "the loader having no core, or taking the trainer's",
                           "The loader was waiting for a core, or had taken the trainer's."},
    [CAUSE_LOADER_STARTUP] = {"loader_startup", true, "Starting workers",
                              "waits for workers to start",
                              "The loader's workers were being started or stopped."},
    [CAUSE_LOADER_OTHER] = {"loader_other", true, "Loader, no finer evidence",
                            "waits for the loader, with no finer evidence",
                            "The trainer waited for its loader, for a reason that was not seen."},
    [CAUSE_STORAGE_WRITE] = {"storage_write", false, "Writing checkpoints or logs",
                             "waits for writes", "The trainer was waiting for a write to finish."},
    [CAUSE_GPU_QUEUE] = {"gpu_queue", false, "Launched, not yet started",
                         "the delay between a launch and its start",
                         "The next work was launched, and the GPU had not yet begun it."},
    [CAUSE_OTHER_GPU] = {"other_gpu", false, "Waiting for another GPU", "waits for another GPU",
                         "The process was waiting for one of its other GPUs."},
    [CAUSE_HOST_CPU] = {"host_cpu", false, "Trainer on the CPU",
                        "the trainer's CPU work between launches",
                        "The trainer was running its own code between launches."},
    [CAUSE_HOST_WAIT] = {"host_wait", false, "Trainer asleep or waiting",
                         "sleeps, or waits for something other than the loader",
                         "The trainer slept, or waited for something that is not the loader."},
    [CAUSE_OTHER_RANK] = {"other_rank", false, "Waiting for another rank", "waits for another rank",
                          "A slower rank had not yet reached the end of the step."},
    [CAUSE_UNKNOWN] = {"unknown", false, "Unknown", "time for which the evidence is missing",
                       "The recording does not show what happened."},
};

int64_t input_time(const struct device_time *time)
{
    int64_t sum = 0;
    for (int cause = 0; cause < CAUSES; cause++)
        sum += causes[cause].is_input ? time->idle_causes[cause] : 0;
    return sum;
}

int64_t own_loss(const struct device_time *time)
{
    return input_time(time) + time->idle_causes[CAUSE_STORAGE_WRITE];
}

enum cause own_cause(const struct device_time *time)
{
    enum cause largest = CAUSE_STORAGE_READ;
    for (int cause = 0; cause < OWN_CAUSES; cause++)
        if (time->idle_causes[cause] > time->idle_causes[largest])
            largest = cause;
    return largest;
}

void device_time_add(struct device_time *sum, const struct device_time *more)
{
    add_amount(&sum->span, more->span);
    add_amount(&sum->busy, more->busy);
    add_amount(&sum->idle, more->idle);
    add_amount(&sum->copy_only, more->copy_only);
    add_amount(&sum->collective_only, more->collective_only);
    for (int cause = 0; cause < CAUSES; cause++)
        add_amount(&sum->idle_causes[cause], more->idle_causes[cause]);
}

void rank_causes(const struct device_time *time, enum cause ranking[CAUSES])
{
    for (int cause = 0; cause < CAUSES; cause++) {
        int rank = cause;
        for (; rank > 0 && time->idle_causes[ranking[rank - 1]] < time->idle_causes[cause]; rank--)
            ranking[rank] = ranking[rank - 1];
        ranking[rank] = cause;
    }
}

void run_facts_free(struct run_facts *run)
{
    ARRAY_FOR_EACH (argument, run->arguments)
        free(*argument);
    void *owned[] = {run->arguments.items, run->command,     run->host,  run->label, run->version,
                     run->metric_pattern,  run->cold_folder, run->trace, run->job,   run->launch,
                     run->run_pattern};
    for (size_t index = 0; index < COUNT(owned); index++)
        free(owned[index]);
}

void summary_free(struct summary *summary)
{
    ARRAY_FOR_EACH (device, summary->devices) {
        free(device->name);
        free(device->intervals.items);
    }
    ARRAY_FOR_EACH (place, summary->places) {
        free(place->path);
        free(place->mount_point);
        free(place->storage);
        free(place->access.pattern);
    }
    ARRAY_FOR_EACH (card, summary->cards)
        free(card->name);
    free(summary->cards.items);
    ARRAY_FOR_EACH (file, summary->files)
        free(file->path);
    ARRAY_FOR_EACH (mount, summary->mounts) {
        free(mount->point);
        free(mount->type);
        free(mount->source);
    }
    ARRAY_FOR_EACH (finding, summary->findings) {
        free(finding->text);
        free(finding->cure);
        free(finding->command);
    }
    ARRAY_FOR_EACH (warning, summary->coverage.warnings)
        free(*warning);
    ARRAY_FOR_EACH (rank, summary->ranks)
        free(rank->host);
    if (summary->chart)
        chart_free(summary->chart);
    run_facts_free(&summary->run);
    void *owned[] = {summary->ranks.items,      summary->workers.items,
                     summary->devices.items,    summary->places.items,
                     summary->files.items,      summary->mounts.items,
                     summary->findings.items,   summary->verdict.answer,
                     summary->verdict.detail,   summary->phases.epoch_starts.items,
                     summary->data_set.outlook, summary->coverage.warnings.items};
    for (size_t index = 0; index < COUNT(owned); index++)
        free(owned[index]);
    *summary = (struct summary){0};
}
