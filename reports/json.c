#include "report.h"

#include "base/units.h"
#include "findings/findings.h"
#include "json_parts.h"
#include "words/code.h"
#include "words/names.h"
#include "words/phrases.h"
#include "words/servers.h"

#include <math.h>
#include <sys/param.h>
#include <sys/wait.h>

static void add_ranks(json_object *root, const struct summary *summary)
{
    json_object *ranks = add(root, "ranks", json_object_new_array());
    ARRAY_FOR_EACH (rank, summary->ranks) {
        json_object *object = append_object(ranks);
        add_number(object, "rank", rank->rank);
        add_text(object, "host", rank->host);
        add(object, "straggler", json_object_new_boolean(rank->is_straggler));
        add_text(object, "cause", own_loss(&rank->time) ? causes[own_cause(&rank->time)].id : NULL);
        add_number(object, "span_ns", rank->time.span);
        add_number(object, "own_loss_ns", own_loss(&rank->time));
        add(object, "clock_offset_ns", json_object_new_int64(rank->clock_offset));
        add_number(object, "clock_error_ns", rank->clock_error);
    }
}

static json_object *append_reads(json_object *array, const char *path, int64_t reads, int64_t bytes,
                                 int64_t stall)
{
    json_object *object = append_object(array);
    add_text(object, "path", path);
    add_number(object, "reads", reads);
    add_number(object, "bytes_read", bytes);
    add_number(object, "stall_ns", stall);
    return object;
}

static json_object *server_of(const struct summary *summary, const struct place_summary *place)
{
    json_object *object = json_object_new_object();
    add_number(object, "connections", place->server.connections);
    add_ratio(object, "bytes_per_second", server_bytes_per_second(summary, place));
    enum request_phase longest = longest_phase(place);
    add_text(object, "limit", phase_share(place, longest) > 0 ? request_phase_ids[longest] : NULL);
    json_object *waits = add(object, "waits_ns", json_object_new_object());
    for (int phase = 0; phase < REQUEST_PHASES; phase++)
        add_number(waits, request_phase_ids[phase], place->server.waits[phase]);
    return object;
}

static void add_storage(json_object *root, const struct summary *summary, size_t top)
{
    json_object *places = add(root, "places", json_object_new_array());
    for (size_t index = 0; index < MIN(summary->places.count, top); index++) {
        const struct place_summary *place = &summary->places.items[index];
        json_object *object =
            append_reads(places, place->path, place->reads, place->bytes_read, place->stall);
        add_number(object, "device_bytes", place->device_bytes);
        add_number(object, "idle_caused_ns", place->idle_caused);
        add_text(object, "pattern", place->access.pattern);
        add_number(object, "files", place->access.files);
        add_number(object, "size_bytes", place->access.size);
        add_text(object, "mount", place->mount_point);
        add_text_and_free(object, "storage", storage_name(place));
        add_latency(object, "call_latency", place->calls);
        add_latency(object, "request_latency", place->requests);
        bool has_requests = place->requests.count > 0;
        add_number(object, "requests",
                   has_requests || place->is_network ? place->requests.count : NOT_MEASURED);
        add(object, "server", place->is_network ? server_of(summary, place) : NULL);
        add(object, "mean_queue_depth",
            has_requests ? json_object_new_double(place->mean_depth) : NULL);
        add_number(object, "max_queue_depth", has_requests ? place->max_depth : NOT_MEASURED);
    }
    json_object *files = add(root, "files", json_object_new_array());
    for (size_t index = 0; index < MIN(summary->files.count, top); index++) {
        const struct file_summary *file = &summary->files.items[index];
        append_reads(files, file->path, file->reads, file->bytes_read, file->stall);
    }
}

static json_object *calls_of(const struct mount_summary *mount, enum call_kind kind)
{
    if (!mount->has_server_calls)
        return NULL;
    const struct server_calls *calls = &mount->server_calls[kind];
    json_object *object = json_object_new_object();
    add_number(object, "calls", llround(calls->count));
    add_number(object, "retransmissions", llround(calls->retransmissions));
    add_number(object, "round_trip_ns", llround(calls->round_trips));
    add_number(object, "queued_ns", llround(calls->queued));
    add_number(object, "bytes", llround(calls->bytes));
    return object;
}

static void add_mounts(json_object *root, const struct summary *summary)
{
    json_object *mounts = add(root, "mounts", json_object_new_array());
    ARRAY_FOR_EACH (mount, summary->mounts) {
        json_object *object = append_object(mounts);
        add_text(object, "path", mount->point);
        add_text(object, "file_system", mount->type);
        add_text(object, "device", mount->source);
        add(object, "rotational",
            mount->rotational == NOT_MEASURED ? NULL
                                              : json_object_new_boolean(mount->rotational != 0));
        add_number(object, "busy_percent", mount->busy_percent);
        add_number(object, "disk_bytes_read", mount->disk_bytes_read);
        add_text(object, "options", mount->options);
        add(object, "server_reads", calls_of(mount, CALLS_TO_READ));
        add(object, "server_metadata", calls_of(mount, CALLS_FOR_METADATA));
    }
}

static void add_findings(json_object *root, const struct summary *summary)
{
    json_object *findings = add(root, "findings", json_object_new_array());
    finding_list list = findings_of(summary);
    ARRAY_FOR_EACH (finding, list) {
        json_object *object = append_object(findings);
        add_text(object, "id", finding->id);
        add_text(object, "text", finding->text);
        char *cure = finding->command ? text_format("%s %s", finding->cure, finding->command)
                                      : text_copy(finding->cure);
        add_text(object, "cure", cure);
        free(cure);
        add_text(object, "command", finding->command);
        add_number(object, "gain_ns", finding->gain);
        add_ratio(object, "low", finding->high > 0 ? finding->low : NAN);
        add_ratio(object, "high", finding->high > 0 ? finding->high : NAN);
    }
    findings_free(&list);
}

static const char *const limit_ids[LIMITS] = {
    [LIMIT_TRAINER] = "trainer", [LIMIT_LOADER] = "loader", [LIMIT_CORES] = "cores"};

static void add_what_if(json_object *root, const struct summary *summary)
{
    json_object *list = add(root, "what_if", json_object_new_array());
    for (int change = 0; change < CHANGES; change++) {
        const struct what_if *what_if = &summary->prediction.what_if[change];
        if (!what_if->applies)
            continue;
        json_object *object = append_object(list);
        add_text(object, "change", change_ids[change]);
        add_ratio(object, "speedup", what_if->speedup);
        add_ratio(object, "low", what_if->low);
        add_ratio(object, "high", what_if->high);
        add_text(object, "next_limit", limit_ids[what_if->limit]);
        add_number(object, "workers", what_if->workers ? what_if->workers : NOT_MEASURED);
        add_number(object, "cores", what_if->cores ? what_if->cores : NOT_MEASURED);
        add_number(object, "bytes", what_if->bytes ? what_if->bytes : NOT_MEASURED);
    }
}

static json_object *cold_epoch_of(const struct cold_epoch *cold)
{
    json_object *object = json_object_new_object();
    add_number(object, "start_ns", cold->start);
    add_number(object, "end_ns", cold->end);
    add_number(object, "step_ns", cold->step_time);
    add_text(object, "bound", cold->bound);
    add_answer(object, "input_bound", cold->input_bound);
    add_number(object, "span_ns", cold->time.span);
    add_causes(object, &cold->time);
    return object;
}

static json_object *change_of(const struct step_change *change)
{
    json_object *object = json_object_new_object();
    add_number(object, "at_ns", change->at);
    add_number(object, "before_ns", change->before);
    add_number(object, "after_ns", change->after);
    add_text(object, "cause", change->cause);
    return object;
}

static void add_stages(json_object *parent, const struct phases *phases)
{
    static const char *const kinds[] = {[STAGE_MAIN] = "main",
                                        [STAGE_BETWEEN] = "between",
                                        [STAGE_BURST] = "burst",
                                        [STAGE_SEPARATE] = "separate"};
    json_object *stages = add(parent, "stages", json_object_new_array());
    ARRAY_FOR_EACH (stage, phases->stages) {
        if (stage->duration == 0)
            continue;
        json_object *object = json_object_new_object();
        json_object_array_add(stages, object);
        add_text(object, "kind", kinds[stage->kind]);
        add_number(object, "start_ns", stage->range.start);
        add_number(object, "end_ns", stage->range.end);
        add_number(object, "duration_ns", stage->duration);
        add_text(object, "bound", stage->bound);
        add_answer(object, "input_bound", stage->input_bound);
        add_ratio(object, "input_share",
                  percent_of(input_time(&stage->time), stage->time.span) / 100);
        add(object, "judged", json_object_new_boolean(stage->is_judged));
    }
}

static void add_rate(json_object *parent, const char *key, double rate)
{
    add_ratio(parent, key, rate > 0 ? rate : NAN);
}

static void add_throughput(json_object *root, const struct summary *summary)
{
    const struct throughput *rates = &summary->throughput;
    json_object *object = add(root, "throughput", json_object_new_object());
    add_rate(object, "samples_per_second", rates->actual * (double)summary->phases.batch_size);
    add_rate(object, "batches_per_second", rates->actual);
    add_rate(object, "loader_capacity", rates->loader_capacity);
    add_rate(object, "trainer_demand", rates->trainer_demand);
}

static void add_phases(json_object *root, const struct summary *summary)
{
    static const char *const sources[STEP_SOURCES] = {[STEPS_FROM_STEP_MARKS] = "step_marks",
                                                      [STEPS_FROM_BATCHES] = "batches",
                                                      [STEPS_FROM_KERNELS] = "kernels",
                                                      [STEPS_FROM_HAND_OFFS] = "hand_offs"};
    const struct phases *phases = &summary->phases;
    json_object *object = add(root, "phases", json_object_new_object());
    add_number(object, "first_step_ns", phases->first_step_at);
    add_number(object, "steps", phases->steps);
    add_number(object, "step_ns", phases->step_time);
    add_text(object, "step_source", sources[phases->step_source]);
    add_number(object, "epochs", phases->epochs);
    json_object *starts = add(object, "later_epochs_ns", json_object_new_array());
    ARRAY_FOR_EACH (start, phases->epoch_starts)
        json_object_array_add(starts, json_object_new_int64(*start));
    add_number(object, "bursts", phases->other_bursts + 1);
    add_number(object, "skipped_batches", phases->skipped.count);
    add_stages(object, phases);
    add(object, "cold_epoch", phases->cold_epoch.end ? cold_epoch_of(&phases->cold_epoch) : NULL);
    add(object, "step_change", phases->change.at ? change_of(&phases->change) : NULL);

    const struct data_set_summary *data = &summary->data_set;
    object = add(root, "data_set", json_object_new_object());
    add_number(object, "bytes", data->bytes);
    add(object, "is_lower_bound", json_object_new_boolean(!data->is_whole));
    add_number(object, "cache_room_bytes", data->cache_room);
    add_answer(object, "verdict_lasts", data->lasts);
    add_text_and_free(object, "text", cache_forecast_sentence(data));
}

static void add_coverage(json_object *root, const struct summary *summary)
{
    json_object *coverage = add(root, "coverage", json_object_new_object());
    add(coverage, "partial", json_object_new_boolean(summary->coverage.partial));
    add_number(coverage, "events", summary->coverage.events);
    add_number(coverage, "dropped_events", summary->coverage.dropped_events);
    add_number(coverage, "unexplained_bytes", summary->coverage.unexplained_bytes);
    const struct tracing_summary *tracing = &summary->tracing;
    bool has_gpu_trace = summary->total.span > 0 && summary->devices.items[0].is_gpu &&
                         !summary->devices.items[0].is_sampled;
    add_ratio(coverage, "overhead_share",
              tracing->overhead_share < 0 ? NAN : tracing->overhead_share);
    add_ratio(coverage, "gpu_traced_share", has_gpu_trace ? tracing->traced_share : NAN);
    add_number(coverage, "totals_until_ns",
               summary->run.folded_until ? summary->run.folded_until : NOT_MEASURED);
    add_warnings(coverage, summary);
}

static void add_run(json_object *root, const struct summary *summary)
{
    static const char *const kinds[] = {[WINDOW_STEADY] = "steady",
                                        [WINDOW_ALL] = "all",
                                        [WINDOW_LAST] = "last",
                                        [WINDOW_RANGE] = "range",
                                        [WINDOW_RECENT] = "recent"};
    json_object *window = add(root, "window", json_object_new_object());
    add_text(window, "kind", kinds[summary->window.kind]);
    add_text(window, "text", window_description(summary->window.extent));
    add_number(window, "start_ns", summary->window.start);
    add_number(window, "end_ns", summary->window.end);

    const struct run_facts *facts = &summary->run;
    int status = (int)facts->wait_status;
    bool ended = facts->wait_status != NOT_MEASURED;
    json_object *run = add(root, "run", json_object_new_object());
    add_text(run, "command", facts->command);
    add_text(run, "label", facts->label);
    add_text(run, "trace", facts->trace);
    add(run, "trace_origin_ns", facts->trace ? json_object_new_int64(facts->origin) : NULL);
    add_text(run, "cold", facts->cold_folder);
    add_text(run, "host", facts->host);
    add_text(run, "job", facts->job);
    add_number(run, "rank", facts->rank);
    add_number(run, "ranks", facts->ranks ? facts->ranks : NOT_MEASURED);
    add_text(run, "iopf_version", facts->version);
    add_number(run, "recording_start_ns", facts->began);
    add_number(run, "recording_end_ns", facts->ended);
    add_number(run, "exit_status", ended && WIFEXITED(status) ? WEXITSTATUS(status) : NOT_MEASURED);
    add_number(run, "signal", ended && WIFSIGNALED(status) ? WTERMSIG(status) : NOT_MEASURED);
}

static json_object *add_code_place(json_object *object, const char *function,
                                   struct code_place place)
{
    add_text(object, "function", function);
    add_text(object, "file", place.file);
    add_number(object, "line", place.line ? place.line : NOT_MEASURED);
    return object;
}

static void add_code(json_object *root, const struct summary *summary)
{
    json_object *list = add(root, "code", json_object_new_array());
    ARRAY_FOR_EACH (entry, summary->code.entries) {
        struct code_place caller = entry->called_from;
        json_object *object = add_code_place(append_object(list), code_title(entry), entry->place);
        add(object, "called_from",
            caller.file ? add_code_place(json_object_new_object(), caller.function, caller) : NULL);
        add(object, "input", json_object_new_boolean(entry->is_input));
        add_number(object, "lost_ns", (int64_t)entry->lost);
        add_ratio(object, "speedup", entry->speedup);
    }
}

static json_object *metric_of(const struct summary *summary)
{
    json_object *object = json_object_new_object();
    add_text(object, "pattern", summary->run.metric_pattern);
    add_number(object, "count", summary->metric.count);
    add(object, "median",
        summary->metric.count ? json_object_new_double(summary->metric.median) : NULL);
    return object;
}

static json_object *replay_of(const struct replay_summary *replay)
{
    json_object *object = json_object_new_object();
    add_text(object, "folder", replay->folder);
    add_text(object, "files", replay->on_scratch_files ? "scratch" : "same");
    add_text(object, "engine", replay->on_ring ? "io_uring" : "threads");
    add_text(object, "cache", replay->is_direct ? "bypassed" : "evicted");
    add_number(object, "readers", replay->readers);
    add_ratio(object, "reads_per_second", replay->reads_per_second);
    add_ratio(object, "bytes_per_second", replay->bytes_per_second);
    add_latency(object, "latency", replay->latency);
    add_ratio(object, "rate_with_twice_the_readers", replay->headroom);
    return object;
}

static json_object *assumed_of(const struct assumed_storage *storage)
{
    json_object *object = json_object_new_object();
    add_number(object, "latency_ns", storage->latency);
    add_ratio(object, "bytes_per_second", storage->bytes_per_second);
    add_number(object, "lanes", storage->lanes);
    return object;
}

static json_object *begin_document(const struct summary *summary)
{
    json_object *root = new_document();
    add_verdict(root, summary);
    return root;
}

void report_json(FILE *out, const struct summary *summary, const struct report_options *options)
{
    json_object *root = begin_document(summary);
    add_devices(root, summary);
    add_what_if(root, summary);
    add_findings(root, summary);
    add_code(root, summary);
    add_coverage(root, summary);
    add_phases(root, summary);
    add_throughput(root, summary);
    add(root, "metric", summary->run.metric_pattern ? metric_of(summary) : NULL);
    add_storage(root, summary, options->top);
    add_mounts(root, summary);
    add_cards(root, summary);
    add_workers(root, summary);
    add_ranks(root, summary);
    add_run(root, summary);
    put_document(out, root);
}

void prediction_json(FILE *out, const struct summary *summary, const struct report_options *options)
{
    json_object *root = begin_document(summary);
    add_what_if(root, summary);
    add(root, "replay", summary->replay.folder ? replay_of(&summary->replay) : NULL);
    add(root, "assumed", summary->assumed.name ? assumed_of(&summary->assumed) : NULL);
    put_document(out, root);
}
