#include "model/summary.h"

#include "model/chart.h"

#include <sys/param.h>

int64_t window_span(const struct summary *summary)
{
    return summary->window.end - MAX(summary->window.start, summary->run.folded_until);
}

const struct place_summary *worst_place(const struct summary *summary)
{
    ARRAY_FOR_EACH (place, summary->places)
        if (place->access.bytes_written <= place->bytes_read)
            return place;
    return NULL;
}

const struct place_summary *worst_place_among(const struct summary *summary, bool servers)
{
    ARRAY_FOR_EACH (place, summary->places)
        if (place->is_network == servers && place->access.bytes_written <= place->bytes_read)
            return place;
    return NULL;
}

enum request_phase longest_phase(const struct place_summary *server)
{
    enum request_phase longest = PHASE_FIRST_BYTE;
    for (enum request_phase phase = 0; phase < REQUEST_PHASES; phase++)
        longest = server->server.waits[phase] > server->server.waits[longest] ? phase : longest;
    return longest;
}

double phase_share(const struct place_summary *server, enum request_phase phase)
{
    double all = 0;
    for (int other = 0; other < REQUEST_PHASES; other++)
        all += (double)server->server.waits[other];
    return all > 0 ? (double)server->server.waits[phase] / all : 0;
}

bool is_saturated(const struct place_summary *place)
{
    struct overlap_effect effect = place->access.overlap;
    return effect.overlapped >= MIN_OVERLAPS && effect.lone > 0 &&
           (double)effect.overlapped_time / (double)effect.overlapped >=
               SATURATED_FACTOR * (double)effect.lone_time / (double)effect.lone;
}

const struct place_summary *written_place(const struct summary *summary)
{
    const struct place_summary *most = NULL;
    ARRAY_FOR_EACH (place, summary->places)
        if (place->access.bytes_written > 0 &&
            (!most || place->idle_in_detail > most->idle_in_detail ||
             (place->idle_in_detail == most->idle_in_detail &&
              place->access.bytes_written > most->access.bytes_written)))
            most = place;
    return most;
}

const struct place_summary *place_behind(const struct summary *summary, enum cause cause,
                                         int64_t time)
{
    const struct place_summary *place = cause == CAUSE_STORAGE_WRITE
                                            ? written_place(summary)
                                            : worst_place_among(summary, cause == CAUSE_NETWORK);
    return causes[cause].has_place && place &&
                   place->idle_caused >= time / 100 * NAMED_PLACE_PERCENT
               ? place
               : NULL;
}

const struct rank_summary *straggler_of(const struct summary *summary)
{
    const struct rank_summary *slowest =
        summary->ranks.count ? &summary->ranks.items[summary->rank_verdict.slowest] : NULL;
    return slowest && slowest->is_straggler ? slowest : NULL;
}

void summary_free(struct summary *summary)
{
    device_list_free(&summary->devices);
    ARRAY_FOR_EACH (place, summary->places) {
        free(place->path);
        free(place->mount_point);
        free(place->file_system);
        free(place->source);
        free(place->access.pattern);
        free(place->access.written_pattern);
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
        free(mount->options);
    }
    ARRAY_FOR_EACH (warning, summary->coverage.warnings)
        free(warning->name);
    ARRAY_FOR_EACH (rank, summary->ranks) {
        free(rank->host);
        free(rank->processes.items);
    }
    if (summary->chart)
        chart_free(summary->chart);
    run_facts_free(&summary->run);
    code_summary_free(&summary->code);
    void *owned[] = {summary->ranks.items,
                     summary->workers.items,
                     summary->phases.stages.items,
                     summary->places.items,
                     summary->files.items,
                     summary->mounts.items,
                     summary->phases.epoch_starts.items,
                     summary->rank_verdict.absent.items,
                     summary->detail.logger_program,
                     summary->coverage.warnings.items};
    for (size_t index = 0; index < COUNT(owned); index++)
        free(owned[index]);
    *summary = (struct summary){0};
}

double free_cores(const struct summary *summary)
{
    double cores = usable_cores(&summary->run);
    double taken = summary->detail.loader.others_cpu / (double)MAX(summary->detail.span, 1);
    return MAX(cores - taken, MIN(cores, 1));
}
