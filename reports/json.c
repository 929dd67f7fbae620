#include "report.h"

#include "base/text.h"

#include <json.h>
#include <sys/param.h>
#include <sys/wait.h>

enum {
    SCHEMA = 1
};

static json_object *string_of(const char *raw)
{
    if (!raw)
        return NULL;
    char *text = text_valid(raw);
    json_object *string = json_object_new_string(text);
    free(text);
    return string;
}

static json_object *add(json_object *parent, const char *key, json_object *value)
{
    json_object_object_add(parent, key, value);
    return value;
}

static void add_text(json_object *parent, const char *key, const char *raw)
{
    add(parent, key, string_of(raw));
}

static void add_number(json_object *parent, const char *key, int64_t number)
{
    add(parent, key, number == NOT_MEASURED ? NULL : json_object_new_int64(number));
}

static json_object *append_object(json_object *array)
{
    json_object *object = json_object_new_object();
    json_object_array_add(array, object);
    return object;
}

static void add_verdict(json_object *root, const struct summary *summary)
{
    json_object *verdict = add(root, "verdict", json_object_new_object());
    enum answer answer = summary->verdict.input_bound;
    add_text(verdict, "bound", summary->verdict.bound);
    add(verdict, "input_bound",
        answer == ANSWER_CANNOT_TELL ? NULL : json_object_new_boolean(answer == ANSWER_YES));
    char *text = text_format("%s %s", summary->verdict.answer, summary->verdict.detail);
    add_text(verdict, "text", text);
    free(text);
}

static void add_devices(json_object *root, const struct summary *summary)
{
    json_object *devices = add(root, "devices", json_object_new_array());
    ARRAY_FOR_EACH (device, summary->devices) {
        json_object *object = append_object(devices);
        add_text(object, "kind", device->is_gpu ? "gpu" : "cpu");
        add_number(object, "index", device->index);
        add_number(object, "rank", NOT_MEASURED);
        add_text(object, "name", device->name);
        add_number(object, "span_ns", device->time.span);
        add_number(object, "busy_ns", device->time.busy);
        add_number(object, "idle_ns", device->time.idle);
        add_number(object, "copy_only_ns", device->time.copy_only);
        add_number(object, "collective_only_ns", device->time.collective_only);
        json_object *idle = add(object, "idle_causes_ns", json_object_new_object());
        for (int cause = 0; cause < CAUSES; cause++)
            add_number(idle, causes[cause].id, device->time.idle_causes[cause]);
    }
}

static void add_latency(json_object *parent, const char *key, struct latency latency)
{
    json_object *object = add(parent, key, json_object_new_object());
    add_number(object, "count", latency.count);
    add_number(object, "mean_ns", latency.mean);
    add_number(object, "median_ns", latency.median);
    add_number(object, "p99_ns", latency.p99);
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

static void add_storage(json_object *root, const struct summary *summary, size_t top)
{
    json_object *places = add(root, "places", json_object_new_array());
    for (size_t index = 0; index < MIN(summary->places.count, top); index++) {
        const struct place_summary *place = &summary->places.items[index];
        json_object *object =
            append_reads(places, place->path, place->reads, place->bytes_read, place->stall);
        add_number(object, "device_bytes", place->device_bytes);
        add_number(object, "idle_caused_ns", place->idle_caused);
        add_text(object, "mount", place->mount_point);
        add_text(object, "storage", place->storage);
        add_latency(object, "call_latency", place->calls);
        add_latency(object, "request_latency", place->requests);
        bool has_requests = place->requests.count > 0;
        add(object, "mean_queue_depth",
            has_requests ? json_object_new_double(place->mean_depth) : NULL);
        add_number(object, "max_queue_depth", has_requests ? place->max_depth : NOT_MEASURED);
    }
    json_object *files = add(root, "files", json_object_new_array());
    ARRAY_FOR_EACH (file, summary->files)
        append_reads(files, file->path, file->reads, file->bytes_read, file->stall);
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
    }
}

static void add_findings(json_object *root, const struct summary *summary)
{
    json_object *findings = add(root, "findings", json_object_new_array());
    ARRAY_FOR_EACH (finding, summary->findings) {
        json_object *object = append_object(findings);
        add_text(object, "id", finding->id);
        add_text(object, "text", finding->text);
        add_text(object, "cure", finding->cure);
    }
}

static void add_coverage(json_object *root, const struct summary *summary)
{
    json_object *coverage = add(root, "coverage", json_object_new_object());
    add(coverage, "partial", json_object_new_boolean(summary->coverage.partial));
    add_number(coverage, "events", summary->coverage.events);
    add_number(coverage, "dropped_events", summary->coverage.dropped_events);
    add_number(coverage, "unexplained_bytes", summary->coverage.unexplained_bytes);
    json_object *warnings = add(coverage, "warnings", json_object_new_array());
    ARRAY_FOR_EACH (warning, summary->coverage.warnings)
        json_object_array_add(warnings, string_of(*warning));
}

static void add_run(json_object *root, const struct summary *summary)
{
    json_object *window = add(root, "window", json_object_new_object());
    add_text(window, "kind", summary->window.kind);
    add_text(window, "text", summary->window.description);
    add_number(window, "start_ns", summary->window.start);
    add_number(window, "end_ns", summary->window.end);

    const struct run_facts *facts = &summary->run;
    int status = (int)facts->wait_status;
    bool ended = facts->wait_status != NOT_MEASURED;
    json_object *run = add(root, "run", json_object_new_object());
    add_text(run, "command", facts->command);
    add_text(run, "label", facts->label);
    add_text(run, "host", facts->host);
    add_text(run, "iopf_version", facts->version);
    add_number(run, "recording_start_ns", facts->began);
    add_number(run, "recording_end_ns", facts->ended);
    add_number(run, "exit_status", ended && WIFEXITED(status) ? WEXITSTATUS(status) : NOT_MEASURED);
    add_number(run, "signal", ended && WIFSIGNALED(status) ? WTERMSIG(status) : NOT_MEASURED);
}

void report_json(FILE *out, const struct summary *summary, const struct report_options *options)
{
    json_object *root = json_object_new_object();
    add_number(root, "schema", SCHEMA);
    add_verdict(root, summary);
    add_devices(root, summary);
    add(root, "what_if", json_object_new_array());
    add_findings(root, summary);
    add_coverage(root, summary);
    add_storage(root, summary, options->top);
    add_mounts(root, summary);
    add_run(root, summary);
    fprintf(out, "%s\n",
            json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                     JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}
