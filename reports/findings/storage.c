/* Findings on what is read, and from where. */
#include "findings/topics.h"

#include "base/text.h"
#include "base/units.h"
#include "words/phrases.h"

#include <string.h>
#include <sys/param.h>

/* How often each byte was read in an epoch. Epochs of no known length are taken to be very short.
 */
static double repeats_of(const struct advice *advice, const struct place_summary *place)
{
    const struct phases *phases = &advice->summary->phases;
    if (place->access.distinct_bytes == 0 || phases->steps < SHORTEST_EPOCH_STEPS)
        return 0;
    int64_t epochs = advice->summary->phases.epoch_batches > 0
                         ? phases->epochs_in_window
                         : phases->steps / SHORTEST_EPOCH_STEPS;
    return (double)place->access.located_bytes / (double)place->access.distinct_bytes /
           (double)epochs / (double)advice->detail->devices;
}

/* A job that draws from a few small files, or from a small table, repeats its reads at no cost. */
static bool reads_much(const struct advice *advice, const struct place_summary *place)
{
    const struct phases *phases = &advice->summary->phases;
    return place->access.located_bytes / phases->steps / MAX(phases->batch_size, 1) >=
           COSTLY_SAMPLE_BYTES;
}

static bool is_hdf5(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending && ONE_OF(ending, ".h5", ".hdf5", ".hdf", ".he5", ".h5ad", ".nc");
}

static bool is_compressed(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending && ONE_OF(ending, ".gz", ".tgz", ".bz2", ".xz", ".zst", ".lz4");
}

static bool add_repeats(const struct advice *advice, const struct place_summary *place, char *files)
{
    const struct access_facts *access = &place->access;
    const char *name = access->pattern ? access->pattern : "";
    bool is_archive = text_ends_with(name, ".zip") || text_ends_with(name, ".npz");
    if (repeats_of(advice, place) < WASTE_FACTOR || !(is_archive || reads_much(advice, place)))
        return false;
    struct gain gain = gain_up_to_all_input(advice);
    struct quantity read = units_bytes(access->located_bytes);
    struct quantity distinct = units_bytes(access->distinct_bytes);
    if (is_archive)
        finding_add(advice, "reopened_archive", gain,
                    text_format("The index of %s was read again and again, as when it is opened "
                                "for each sample: reads came to %s, for %s of data.",
                                files, read.text, distinct.text),
                    text_copy("Open it once in each worker, and keep it open."));
    else if (access->leading_bytes > access->located_bytes / 2)
        finding_add(
            advice, "reread_from_start", gain,
            text_format("%s was read from its start again and again: reads came to %s, "
                        "for %s of data.",
                        files, read.text, distinct.text),
            text_copy(
                is_compressed(name)
                    ? "It is compressed, so unpack it once, ahead of training."
                    : "Read it once, and keep it in memory. If it is compressed, unpack it."));
    else
        finding_add(advice, "repeated_reads", gain,
                    text_format("The same ranges of %s were read again and again, %s at a time: "
                                "reads came to %s, for %s of data.",
                                files, units_bytes(place->bytes_read / place->reads).text,
                                read.text, distinct.text),
                    text_copy(is_hdf5(name) ? "Store it in chunks of one sample, with h5repack -l "
                                              "DATASET:CHUNK=1xROWSxCOLUMNS old.h5 new.h5."
                                            : "Open it once in each worker, and store it so that "
                                              "one sample can be read alone."));
    return true;
}

/* A loader with a length deals the samples out itself. */
static void add_duplicates(const struct advice *advice, const struct place_summary *place,
                           char *files)
{
    const struct access_facts *access = &place->access;
    double workers = (double)advice->detail->loader.workers;
    if (workers < 2 || advice->summary->phases.epoch_batches > 0 ||
        percent_of(access->duplicated_bytes, access->located_bytes) <
            SAME_BYTES_PERCENT * (1 - 1 / workers))
        return;
    finding_add(
        advice, "same_bytes", gain_up_to_all_input(advice),
        text_format("All %.0f workers read the same bytes of %s: reads came to %s, for %s of data.",
                    workers, files, units_bytes(access->located_bytes).text,
                    units_bytes(access->distinct_bytes).text),
        text_copy("Give each its own files, by get_worker_info(). Unless they skip each "
                  "other's samples, the model now sees each sample several times."));
}

static bool add_read_ahead(const struct advice *advice, const struct place_summary *place,
                           char *files)
{
    int64_t batches = advice->summary->phases.epoch_batches, faults = place->access.faults;
    if (batches == 0 || faults == 0 || advice->summary->phases.steps <= 0 ||
        place->device_bytes / faults < READ_AHEAD_BYTES)
        return false;
    double used =
        (double)place->access.size * (double)advice->summary->phases.steps / (double)batches;
    if ((double)place->device_bytes < WASTE_FACTOR * used)
        return false;
    finding_add(advice, "mapped_read_ahead",
                gain_at_most(gain_of_change(advice->detail, CHANGE_INSTANT_STORAGE)),
                text_format("Page faults in %s fetched %s, %s each, for about %s of samples.",
                            files, units_bytes(place->device_bytes).text,
                            units_bytes(place->device_bytes / faults).text,
                            units_bytes((int64_t)used).text),
                text_copy("Turn read-ahead off for the mapping: madvise(mmap.MADV_RANDOM). On a "
                          "network file system the reverse can hold, so measure."));
    return true;
}

static char *overlap_phrase(const struct place_summary *place)
{
    struct overlap_effect effect = place->access.overlap;
    if (!is_saturated(place))
        return text_copy("");
    return text_format(" More workers will not help: a call took %s alone and %s beside others.",
                       units_time(effect.lone_time / effect.lone).text,
                       units_time(effect.overlapped_time / effect.overlapped).text);
}

static char *copy_command(const struct place_summary *place)
{
    char *folder = text_shell_word(place->path);
    char *command = text_format("cp -r %s \"${TMPDIR:-/tmp}\"", folder);
    free(folder);
    return command;
}

static void add_slow_reads(const struct advice *advice, const struct place_summary *place,
                           char *files)
{
    const struct access_facts *access = &place->access;
    double percent = MIN(lost_percent(advice, CAUSE_STORAGE_READ),
                         percent_of(place->idle_in_detail, advice->detail->time.span));
    struct gain gain = storage_gain(advice, CAUSE_STORAGE_READ);
    char *overlap = overlap_phrase(place);
    int64_t reads = MAX(access->blocked_reads, 1);
    int64_t size = access->blocked_read_bytes / reads, time = access->blocked_read_time / reads;
    bool seeks =
        access->blocked_reads > access->faults && size < SMALL_READ_BYTES && time >= SEEK_NS;
    char *text =
        access->blocked_reads > access->faults
            ? text_format("Reads of %s cost %.0f%% of the time; they averaged %s and %s each.%s",
                          files, percent, units_bytes(size).text, units_time(time).text, overlap)
            : text_format("Waits for %s cost %.0f%% of the time.", files, percent);
    bool is_quick = !seeks && access->blocked_reads > access->faults && size < SMALL_READ_BYTES;
    char *cure = text_copy(
        seeks ? "Pack it into shards that are read in order, or copy it to a local SSD:"
        : is_quick
            ? "The storage answers quickly already, so read larger pieces, or more of them at once."
            : "Copy it to faster storage, such as a local NVMe drive:");
    bool workers_may_help = advice->detail->prediction.what_if[CHANGE_MORE_WORKERS].applies;
    finding_add(advice, seeks && !workers_may_help ? "random_reads" : "storage_read", gain, text,
                cure)
        ->command = is_quick ? NULL : copy_command(place);
    free(overlap);
}

static void add_metadata(const struct advice *advice, const struct place_summary *place)
{
    const struct access_facts *access = &place->access;
    char *overlap = overlap_phrase(place);
    finding_add(advice, "storage_metadata", storage_gain(advice, CAUSE_STORAGE_METADATA),
                text_format("%s opens, stats and listings in %s took %s each, and cost %.0f%% of "
                            "the time.%s",
                            units_count(access->metadata_calls).text, place->path,
                            units_time(access->metadata_time / MAX(access->metadata_calls, 1)).text,
                            lost_percent(advice, CAUSE_STORAGE_METADATA), overlap),
                text_copy("Keep a list of the files, pack them into a few large shards, or copy "
                          "them to a local disk:"))
        ->command = copy_command(place);
    free(overlap);
}

static void add_small_cache(const struct advice *advice)
{
    const struct data_set_summary *data = &advice->summary->data_set;
    if (!advice->detail->prediction.what_if[CHANGE_MORE_MEMORY].applies)
        return;
    double lacking_gib = (double)(data->bytes - data->cache_room) / (1 << 30);
    finding_add(advice, "cache_too_small", gain_of_change(advice->detail, CHANGE_MORE_MEMORY),
                text_format("The data set is %s%s and only %s of memory can cache it, so every "
                            "epoch reads from storage.",
                            data->is_whole ? "" : "at least ", units_bytes(data->bytes).text,
                            units_bytes(data->cache_room).text),
                text_format("Give the job %.0f GiB more memory (with Slurm, raise --mem), or a "
                            "local copy of the data.",
                            lacking_gib + 0.5));
}

/* A label says that the run is one side of a comparison. */
static void add_void_comparison(const struct advice *advice, const struct place_summary *place)
{
    const struct summary *summary = advice->summary;
    if (!summary->run.label || !summary->data_set.is_cached || summary->phases.cold_epoch.end)
        return;
    char *folder = text_shell_word(place->path);
    finding_add(
        advice, "measured_page_cache", gain_unknown(0),
        text_format("The %s read from %s came from the page cache, so this run cannot stand "
                    "for its disk in a comparison.",
                    units_bytes(place->bytes_read).text, place->path),
        text_copy("Evict the files first:"))
        ->command =
        text_format("find %s -type f -exec dd if={} iflag=nocache count=0 status=none ';'", folder);
    free(folder);
}

static const struct place_summary *most_read_place(const struct summary *summary)
{
    const struct place_summary *most = summary->places.items;
    ARRAY_FOR_EACH (place, summary->places)
        most = place->bytes_read > most->bytes_read ? place : most;
    return most;
}

/* The places on one mount that held the job up, as one. With fewer than MIN_FAN_OUT class folders,
 * each is a separate place. Free its path. */
static struct place_summary join_stalled(const struct summary *summary,
                                         const struct place_summary *worst)
{
    struct place_summary joined = *worst;
    joined.path = text_copy(worst->path);
    char *slash = strrchr(joined.path, '/');
    size_t parent = slash ? (size_t)(slash - joined.path) : 0;
    ARRAY_FOR_EACH (place, summary->places) {
        if (place == worst || parent == 0 ||
            place->idle_in_detail < worst->idle_in_detail / MINOR_PLACE_FACTOR ||
            place->access.bytes_written > place->bytes_read ||
            strcmp(place->mount_point, worst->mount_point) != 0 ||
            strncmp(place->path, worst->path, parent + 1) != 0)
            continue;
        *slash = '\0';
        joined.access.pattern = NULL;
        add_amount(&joined.idle_in_detail, place->idle_in_detail);
        add_amount(&joined.access.metadata_calls, place->access.metadata_calls);
        add_amount(&joined.access.metadata_time, place->access.metadata_time);
    }
    return joined;
}

static void add_for_place(const struct advice *advice, const struct place_summary *place)
{
    const bool *matters = advice->matters;
    char *files = files_in(place, place->access.pattern);
    if ((matters[CAUSE_STORAGE_READ] || matters[CAUSE_PREPROCESS]) &&
        !add_repeats(advice, place, files))
        add_duplicates(advice, place, files);
    if (matters[CAUSE_STORAGE_READ] && !add_read_ahead(advice, place, files))
        add_slow_reads(advice, place, files);
    if (matters[CAUSE_STORAGE_METADATA])
        add_metadata(advice, place);
    add_small_cache(advice);
    add_void_comparison(advice, place);
    free(files);
}

void findings_of_storage(const struct advice *advice)
{
    const bool *matters = advice->matters;
    bool storage_matters = matters[CAUSE_STORAGE_READ] || matters[CAUSE_STORAGE_METADATA];
    const struct place_summary *place = storage_matters ? worst_place_among(advice->summary, false)
                                                        : most_read_place(advice->summary);
    if (!place) {
        for (int cause = 0; cause < CAUSES; cause++)
            if (causes[cause].is_storage && cause != CAUSE_NETWORK && matters[cause])
                finding_add_plain(advice, cause, text_copy("Copy the data to a local SSD."));
        return;
    }
    struct place_summary joined = join_stalled(advice->summary, place);
    add_for_place(advice, storage_matters ? &joined : place);
    free(joined.path);
}
