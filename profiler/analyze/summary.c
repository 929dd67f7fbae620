#include "analyze/summary.h"

const struct cause_info causes[CAUSES] = {
    [CAUSE_STORAGE_READ] = {"storage_read", true, "Reading from storage", "waits for reads"},
    [CAUSE_STORAGE_METADATA] = {"storage_metadata", true, "Opening and listing files",
                                "waits for opens, stats and listings"},
    [CAUSE_NETWORK] = {"network", true, "Samples from the network",
                       "waits for samples from the network"},
    [CAUSE_PREPROCESS] = {"preprocess", true, "Loader on the CPU",
                          "waits for the loader's decoding and other CPU work"},
    [CAUSE_CPU_STARVED] = {"cpu_starved", true, "Loader short of cores",
                           "the loader having no core, or taking the trainer's"},
    [CAUSE_LOADER_STARTUP] = {"loader_startup", true, "Starting workers",
                              "waits for workers to start"},
    [CAUSE_LOADER_OTHER] = {"loader_other", true, "Loader, no finer evidence",
                            "waits for the loader, with no finer evidence"},
    [CAUSE_STORAGE_WRITE] = {"storage_write", false, "Writing checkpoints or logs",
                             "waits for writes"},
    [CAUSE_GPU_QUEUE] = {"gpu_queue", false, "Launched, not yet started",
                         "the delay between a launch and its start"},
    [CAUSE_OTHER_GPU] = {"other_gpu", false, "Waiting for another GPU", "waits for another GPU"},
    [CAUSE_HOST_CPU] = {"host_cpu", false, "Trainer on the CPU",
                        "the trainer's CPU work between launches"},
    [CAUSE_HOST_WAIT] = {"host_wait", false, "Trainer asleep or waiting",
                         "sleeps, or waits for something other than the loader"},
    [CAUSE_OTHER_RANK] = {"other_rank", false, "Waiting for another rank",
                          "waits for another rank"},
    [CAUSE_UNKNOWN] = {"unknown", false, "Unknown", "time for which the evidence is missing"},
};

int64_t input_time(const struct device_time *time)
{
    int64_t sum = 0;
    for (int cause = 0; cause < CAUSES; cause++)
        sum += causes[cause].is_input ? time->idle_causes[cause] : 0;
    return sum;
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
    void *owned[] = {run->arguments.items, run->command,        run->host,        run->label,
                     run->version,         run->metric_pattern, run->cold_folder, run->trace};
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
    run_facts_free(&summary->run);
    void *owned[] = {summary->devices.items,    summary->places.items,
                     summary->files.items,      summary->mounts.items,
                     summary->findings.items,   summary->verdict.answer,
                     summary->verdict.detail,   summary->phases.epoch_starts.items,
                     summary->data_set.outlook, summary->coverage.warnings.items};
    for (size_t index = 0; index < COUNT(owned); index++)
        free(owned[index]);
    *summary = (struct summary){0};
}
