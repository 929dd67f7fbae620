#include "words/phrases.h"

#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "words/causes.h"
#include "words/names.h"
#include "words/servers.h"
#include "words/stages.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

size_t device_shares(const struct device_time *time, struct share shares[MAX_SHARES])
{
    struct share all[MAX_SHARES] = {
        {.id = "compute",
         .label = "Computing",
         .time = time->busy - time->copy_only - time->collective_only,
         .is_input = false,
         .explanation = "The device was doing the training itself."},
        {.id = "copy",
         .label = "Only copying",
         .time = time->copy_only,
         .is_input = false,
         .explanation = "The GPU was moving data, and running no kernel."},
        {.id = "collective",
         .label = "Only in collectives",
         .time = time->collective_only,
         .is_input = false,
         .explanation = "The GPU was exchanging results with other ranks, or waiting for them."},
    };
    enum cause ranking[CAUSES];
    sort_causes(time, ranking);
    for (int rank = 0; rank < CAUSES; rank++) {
        const struct cause_info *cause = &causes[ranking[rank]];
        const struct cause_words *words = &cause_words[ranking[rank]];
        all[MAX_SHARES - CAUSES + rank] = (struct share){.id = cause->id,
                                                         .label = words->label,
                                                         .time = time->idle_causes[ranking[rank]],
                                                         .is_input = cause->is_input,
                                                         .explanation = words->explanation};
    }
    size_t count = 0;
    for (size_t index = 0; index < MAX_SHARES; index++)
        if (index == 0 || percent_of(all[index].time, time->span) > 0.5)
            shares[count++] = all[index];
    return count;
}

char *device_title(const struct device_summary *device)
{
    char rank[40] = "";
    if (device->rank != NOT_MEASURED)
        snprintf(rank, sizeof rank, "Rank %lld: ", (long long)device->rank);
    char *name = device_name(device);
    char *title = device->is_gpu
                      ? text_format("%sGPU %lld (%s)", rank, (long long)device->index, name)
                      : text_format("%sTrainer (%s)", rank, name);
    free(name);
    return title;
}

const char *total_title(const struct summary *summary)
{
    return summary->ranks.count > 1 ? "All ranks" : "All GPUs";
}

static double loss_percent(const struct rank_summary *rank)
{
    return percent_of(own_loss(&rank->time), rank->time.span);
}

static bool is_worse(const struct rank_summary *a, const struct rank_summary *b)
{
    return a->is_straggler != b->is_straggler ? a->is_straggler : loss_percent(a) > loss_percent(b);
}

size_t ranks_to_list(const struct summary *summary, const struct rank_summary *rows[LISTED_RANKS])
{
    size_t count = 0;
    ARRAY_FOR_EACH (rank, summary->ranks) {
        size_t at = count;
        count += count < LISTED_RANKS;
        for (; summary->ranks.count > LISTED_RANKS && at > 0 && is_worse(rank, rows[at - 1]); at--)
            if (at < LISTED_RANKS)
                rows[at] = rows[at - 1];
        if (at < LISTED_RANKS)
            rows[at] = rank;
    }
    return count;
}

int64_t rank_waiting(const struct device_time *time)
{
    return time->idle_causes[CAUSE_OTHER_RANK] + time->collective_only;
}

const char *rank_remark(const struct rank_summary *rank)
{
    return !rank->is_straggler       ? ""
           : loss_percent(rank) >= 1 ? cause_words[own_cause(&rank->time)].label
                                     : "Slow";
}

char *rank_spread_sentence(const struct summary *summary)
{
    size_t count = summary->ranks.count;
    double *losses = checked(calloc(count, sizeof *losses));
    for (size_t index = 0; index < count; index++)
        losses[index] = loss_percent(&summary->ranks.items[index]);
    double median = statistics_median(losses, count);
    char *text =
        text_format("Over all %zu ranks, the own loss runs from %.0f%% to %.0f%%. Its median is "
                    "%.0f%%, and nine in ten lose %.0f%% or less.",
                    count, losses[0], losses[count - 1], median, losses[(count - 1) * 9 / 10]);
    free(losses);
    return text;
}

char *window_phrase(const struct summary *summary)
{
    int64_t length = summary->window.end - summary->window.start;
    if (length < SECOND / 2)
        return text_format("%s, %s in all", window_description(summary->window.extent),
                           units_time(length).text);
    return text_format("%s, %.1f s to %.1f s", window_description(summary->window.extent),
                       (double)summary->window.start / SECOND,
                       (double)summary->window.end / SECOND);
}

char *ending_phrase(const struct run_facts *run)
{
    int status = (int)run->wait_status;
    if (run->wait_status == NOT_MEASURED)
        return text_copy("the job was still running");
    return WIFSIGNALED(status) ? text_format("the job was ended by signal %d", WTERMSIG(status))
                               : text_format("the job exited with %d", WEXITSTATUS(status));
}

char *request_latency_phrase(const struct summary *summary, const struct place_summary *place)
{
    if (place->is_network) {
        char *figures = server_figures(summary, place), *waits = server_waits_sentence(place);
        char *text = text_format("Server: %s.%s%s", figures, *waits ? " " : "", waits);
        free(figures);
        free(waits);
        return text;
    }
    if (place->requests.count == 0)
        return NULL;
    return text_format("Submission to completion: median %s, 99%% within %s, depth %.0f",
                       units_time(place->requests.median).text,
                       units_time(place->requests.p99).text, place->mean_depth);
}

char *mount_phrase(const struct mount_summary *mount)
{
    if (mount->busy_percent == NOT_MEASURED)
        return file_server_phrase(mount);
    return text_format(
        "%s is %s on %s, which read %s and was busy %d%% of the time, for all its users",
        mount->point, mount->type, mount->source, units_bytes(mount->disk_bytes_read).text,
        (int)mount->busy_percent);
}

const char *driver_name(enum card_driver driver)
{
    return driver == DRIVER_AMDGPU ? "amdgpu" : "NVML";
}

char *card_phrase(const struct card_summary *card)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = checked(open_memstream(&text, &size));
    fprintf(out, "GPU %lld (%s)", (long long)card->index, card->name);
    if (card->busy_percent != NOT_MEASURED)
        fprintf(out, ", %lld%% busy", (long long)card->busy_percent);
    if (card->memory_used != NOT_MEASURED)
        fprintf(out, ", %s of %s", units_bytes(card->memory_used).text,
                units_bytes(card->memory_total).text);
    if (card->watts != NOT_MEASURED)
        fprintf(out, ", %lld W", (long long)card->watts);
    if (card->celsius != NOT_MEASURED)
        fprintf(out, ", up to %lld C", (long long)card->celsius);
    if (card->throttled_percent[THROTTLE_HEAT] > 0 ||
        card->throttled_percent[THROTTLE_HARDWARE] > 0 ||
        card->throttled_percent[THROTTLE_BOARD] > 0)
        fputs(", throttled", out);
    else if (card->throttled_percent[THROTTLE_POWER_CAP] > 0)
        fputs(", at its power cap", out);
    fclose(out);
    return text;
}

int64_t median_read_time(const struct place_summary *place)
{
    return (place->requests.count > (place->is_network ? 0 : place->calls.count) ? place->requests
                                                                                 : place->calls)
        .median;
}

char *files_in(const struct place_summary *place, const char *pattern)
{
    return pattern ? text_format("%s%s%s", place->path, text_ends_with(place->path, "/") ? "" : "/",
                                 pattern)
                   : text_copy(place->path);
}

char *files_phrase(const struct place_summary *place)
{
    if (!place->access.pattern)
        return text_copy("");
    return text_format("%s file%s, %s, %s in all", units_count(place->access.files).text,
                       place->access.files == 1 ? "" : "s", place->access.pattern,
                       units_bytes(place->access.size).text);
}

const char *const change_ids[CHANGES] = {
    [CHANGE_INSTANT_STORAGE] = "instant_storage", [CHANGE_MORE_WORKERS] = "more_workers",
    [CHANGE_MORE_CORES] = "more_cores",           [CHANGE_MORE_MEMORY] = "more_memory",
    [CHANGE_NO_INPUT_WAIT] = "no_input_wait",     [CHANGE_STORAGE_ON] = "storage_on",
    [CHANGE_STORAGE_ASSUMED] = "storage_assumed"};

char *change_phrase(const struct summary *summary, enum change change)
{
    const struct what_if *what_if = &summary->prediction.what_if[change];
    long long workers = what_if->workers, cores = what_if->cores;
    switch (change) {
    case CHANGE_INSTANT_STORAGE:
        return text_copy("Instant storage");
    case CHANGE_MORE_WORKERS:
        return text_format("%lld worker%s%s", workers, workers == 1 ? "" : "s",
                           what_if->limit == LIMIT_LOADER  ? ""
                           : what_if->limit == LIMIT_CORES ? " (all the cores allow)"
                                                           : " (enough)");
    case CHANGE_MORE_CORES:
        return workers ? text_format("%lld cores and %lld workers", cores, workers)
                       : text_format("%lld cores", cores);
    case CHANGE_MORE_MEMORY:
        return text_format("Memory to cache %s", units_bytes(what_if->bytes).text);
    case CHANGE_STORAGE_ON:
        return text_format("Data in %s", summary->replay.folder);
    case CHANGE_STORAGE_ASSUMED:
        return text_format("Assumed %s", summary->assumed.name);
    default:
        return text_copy("Instant data");
    }
}

const char *limit_phrase(enum limit limit)
{
    return limit == LIMIT_TRAINER ? "training" : limit == LIMIT_LOADER ? "the loader" : "the cores";
}

bool change_is_news(const struct summary *summary, enum change change)
{
    return summary->prediction.what_if[change].applies &&
           summary->verdict.input_bound == ANSWER_YES &&
           (change != CHANGE_INSTANT_STORAGE || summary->verdict.storage_part != STORAGE_PART_NONE);
}

static const char *label_of(const char *cause)
{
    for (int index = 0; index < CAUSES; index++)
        if (strcmp(cause, causes[index].id) == 0)
            return cause_words[index].phrase;
    return "computing";
}

static char *steps_sentence(const struct summary *summary)
{
    const struct phases *phases = &summary->phases;
    static const char *const subjects[2][2] = {{"That", "The part in detail"},
                                               {"that time", "the part in detail"}};
    bool is_folded = summary->run.folded_until > 0;
    bool are_hand_offs = phases->step_source == STEPS_FROM_HAND_OFFS;
    char *epochs = phases->epochs > 1 && !is_folded
                       ? text_format(" The run had %lld epochs.", (long long)phases->epochs)
                       : text_copy("");
    char *sentence = text_format(
        are_hand_offs ? "In %s, the trainer got data %s%s time%s, %s apart.%s"
                      : "%s is %s%s step%s of %s.%s",
        subjects[are_hand_offs][is_folded],
        phases->step_source == STEPS_FROM_KERNELS ? "about " : "", units_count(phases->steps).text,
        phases->steps == 1 ? "" : "s", units_time(phases->step_time).text, epochs);
    free(epochs);
    return sentence;
}

static char *cold_epoch_sentence(const struct cold_epoch *cold)
{

    char *steps = cold->step_time == NOT_MEASURED
                      ? text_copy("")
                      : text_format(", with steps of %s", units_time(cold->step_time).text);
    char *sentence = text_format(
        "The first epoch was not yet cached and is left out: it waited %.0f%% of the time for "
        "input, %.0f%% for storage%s.",
        percent_of(input_time(&cold->time), cold->time.span),
        percent_of(storage_time(&cold->time), cold->time.span), steps);
    free(steps);
    return sentence;
}

char *cache_forecast_sentence(const struct data_set_summary *data)
{
    struct quantity size = units_bytes(data->bytes), room = units_bytes(data->cache_room);
    switch (data->forecast) {
    case FORECAST_BYPASSED:
        return text_copy("The reads bypass the page cache, so later epochs will be as slow.");
    case FORECAST_READ_AGAIN:
        return text_copy("Later epochs read from storage again, so this will last.");
    case FORECAST_TOO_LARGE:
        return text_format("The data set, %s%s, does not fit in the %s of memory that can cache "
                           "it, so later epochs will be as slow.",
                           data->is_whole ? "" : "at least ", size.text, room.text);
    case FORECAST_WILL_BE_CACHED:
        return text_format("This may not last: the data set, %s, fits in the %s of memory that can "
                           "cache it. Record a second epoch.",
                           size.text, room.text);
    case FORECAST_SIZE_UNKNOWN:
        return text_format("No second epoch was seen. This will last if the data set, at least %s, "
                           "exceeds the %s of memory that can cache it.",
                           size.text, room.text);
    case FORECAST_WILL_BE_EVICTED:
        return text_format("This will not last: these reads came from the page cache, but the data "
                           "set, %s, does not fit in its %s.",
                           size.text, room.text);
    case FORECAST_ALL_CACHED:
        return text_copy(
            "The data was cached in memory. A run that finds it only on disk may be slower.");
    default:
        return NULL;
    }
}

void phase_sentences(const struct summary *summary, char *sentences[PHASE_TOPICS])
{
    const struct phases *phases = &summary->phases;
    const struct step_change *change = &phases->change;
    memset(sentences, 0, PHASE_TOPICS * sizeof *sentences);
    if (phases->steps != NOT_MEASURED)
        sentences[TOPIC_STEPS] = steps_sentence(summary);
    if (summary->metric.count > 0)
        sentences[TOPIC_METRIC] = text_format("The job's own figure is %s, the median of %s.",
                                              units_figure(summary->metric.median).text,
                                              units_count(summary->metric.count).text);
    if (phases->cold_epoch.end)
        sentences[TOPIC_COLD_EPOCH] = cold_epoch_sentence(&phases->cold_epoch);
    if (change->at)
        sentences[TOPIC_CHANGE] = text_format(
            "At %.1f s, steps went from %s to %s for good; what %s was %s.",
            (double)change->at / SECOND, units_time(change->before).text,
            units_time(change->after).text, change->after > change->before ? "grew" : "shrank",
            label_of(change->cause));
    sentences[TOPIC_STAGES] = stages_sentence(summary);
    sentences[TOPIC_START] = start_sentence(summary);
    sentences[TOPIC_FORECAST] = cache_forecast_sentence(&summary->data_set);
}

char *replay_sentences(const struct replay_summary *replay)
{
    enum {
        DISK_CACHE_BYTES = 256 << 20
    };
    return text_format(
        "Measured in %s, on %s of %s: %s reads and %s a second with %lld reader%s, %s each at the "
        "median. Twice the readers got %.1f times as much. %s%s%s",
        replay->folder, units_bytes(replay->data_bytes).text,
        replay->on_scratch_files ? "scratch files" : "the job's files",
        units_figure(replay->reads_per_second).text,
        units_bytes((int64_t)replay->bytes_per_second).text, (long long)replay->readers,
        replay->readers == 1 ? "" : "s", units_time(replay->latency.median).text, replay->headroom,
        replay->is_direct ? "The page cache was bypassed."
        : replay->needs_read_ahead
            ? "The job relies on read-ahead, so each file was evicted and then read through the "
              "page cache."
            : "O_DIRECT is refused there, so the data was evicted before each read.",
        replay->on_ring ? "" : " io_uring is not available here, so threads made the calls.",
        replay->repeats && replay->data_bytes < DISK_CACHE_BYTES
            ? " So little data may have come from the disk's own cache."
            : "");
}

char *assumed_sentence(const struct assumed_storage *storage)
{
    return text_format(
        "The %s is assumed, not measured: %s a read and %s a second, %lld read%s at a time.",
        storage->name, units_time(storage->latency).text,
        units_bytes((int64_t)storage->bytes_per_second).text, (long long)storage->lanes,
        storage->lanes == 1 ? "" : "s");
}

char *range_sentence(const struct summary *summary)
{
    const struct loads *loads = &summary->prediction.loads;
    return loads->cold == 0 && 100 * loads->cold_at_most > NOTABLE_COOLING_PERCENT * loads->trainer
               ? text_copy("The ranges reach high, since a trainer may run slower after each wait.")
               : NULL;
}
