#include "json_parts.h"

#include "base/text.h"
#include "words/names.h"
#include "words/verdict.h"
#include "words/warnings.h"

#include <math.h>

enum {
    SCHEMA = 1
};

json_object *string_of(const char *raw)
{
    if (!raw)
        return NULL;
    char *text = text_valid(raw);
    json_object *string = json_object_new_string(text);
    free(text);
    return string;
}

json_object *add(json_object *parent, const char *key, json_object *value)
{
    json_object_object_add(parent, key, value);
    return value;
}

void add_text(json_object *parent, const char *key, const char *raw)
{
    add(parent, key, string_of(raw));
}

void add_text_and_free(json_object *parent, const char *key, char *raw)
{
    add_text(parent, key, raw);
    free(raw);
}

void add_number(json_object *parent, const char *key, int64_t number)
{
    add(parent, key, number == NOT_MEASURED ? NULL : json_object_new_int64(number));
}

json_object *append_object(json_object *array)
{
    json_object *object = json_object_new_object();
    json_object_array_add(array, object);
    return object;
}

void add_answer(json_object *parent, const char *key, enum answer answer)
{
    add(parent, key,
        answer == ANSWER_CANNOT_TELL ? NULL : json_object_new_boolean(answer == ANSWER_YES));
}

void add_ratio(json_object *parent, const char *key, double ratio)
{
    char text[32];
    snprintf(text, sizeof text, "%.3f", ratio);
    add(parent, key,
        isfinite(ratio) && ratio < 1e20 ? json_object_new_double_s(ratio, text) : NULL);
}

void add_causes(json_object *parent, const struct device_time *time)
{
    json_object *idle = add(parent, "idle_causes_ns", json_object_new_object());
    for (int cause = 0; cause < CAUSES; cause++)
        add_number(idle, causes[cause].id, time->idle_causes[cause]);
}

void add_verdict(json_object *root, const struct summary *summary)
{
    static const char *const storage_parts[] = {[STORAGE_PART_UNKNOWN] = "unknown",
                                                [STORAGE_PART_NONE] = "none",
                                                [STORAGE_PART_PART] = "part",
                                                [STORAGE_PART_MAIN] = "main"};
    json_object *verdict = add(root, "verdict", json_object_new_object());
    add_text(verdict, "bound", summary->verdict.bound);
    add_answer(verdict, "input_bound", summary->verdict.input_bound);
    /* From outside, idle time has no causes. */
    bool has_share = summary->total.span > 0 && !summary->verdict.is_coarse;
    add_ratio(verdict, "input_share",
              has_share ? (double)input_time(&summary->total) / (double)summary->total.span : NAN);
    add_text(verdict, "storage_part", storage_parts[summary->verdict.storage_part]);
    char *answer = verdict_answer(&summary->verdict), *detail = verdict_detail(summary);
    add_text_and_free(verdict, "text", text_format("%s %s", answer, detail));
    free(answer);
    free(detail);
}

void add_latency(json_object *parent, const char *key, struct latency latency)
{
    json_object *object = add(parent, key, json_object_new_object());
    add_number(object, "count", latency.count);
    add_number(object, "mean_ns", latency.mean);
    add_number(object, "median_ns", latency.median);
    add_number(object, "p99_ns", latency.p99);
}

void put_document(FILE *out, json_object *root)
{
    fprintf(out, "%s\n",
            json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                     JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}

json_object *new_document(void)
{
    json_object *root = json_object_new_object();
    add_number(root, "schema", SCHEMA);
    return root;
}

static const char *driver_id(const struct summary *summary)
{
    return summary->run.card_driver == DRIVER_AMDGPU ? "amdgpu" : "nvml";
}

void add_devices(json_object *root, const struct summary *summary)
{
    json_object *devices = add(root, "devices", json_object_new_array());
    ARRAY_FOR_EACH (device, summary->devices) {
        json_object *object = append_object(devices);
        add_text(object, "kind", device->is_gpu ? "gpu" : "cpu");
        add_number(object, "index", device->index);
        add_number(object, "rank", device->rank);
        add_text_and_free(object, "name", device_name(device));
        add_text(object, "measured_by",
                 device->is_sampled ? driver_id(summary)
                 : device->is_gpu   ? "trace"
                                    : "trainer");
        add_number(object, "span_ns", device->time.span);
        add_number(object, "busy_ns", device->time.busy);
        add_number(object, "idle_ns", device->time.idle);
        add_number(object, "copy_only_ns", device->time.copy_only);
        add_number(object, "collective_only_ns", device->time.collective_only);
        add_ratio(object, "loading_share", device->loading_share);
        add_causes(object, &device->time);
    }
}

void add_cards(json_object *root, const struct summary *summary)
{
    json_object *cards = add(root, "nvml", json_object_new_array());
    ARRAY_FOR_EACH (card, summary->cards) {
        json_object *object = append_object(cards);
        add_number(object, "index", card->index);
        add_text(object, "name", card->name);
        add_text(object, "measured_by", driver_id(summary));
        add_number(object, "busy_percent", card->busy_percent);
        add_number(object, "memory_used_bytes", card->memory_used);
        add_number(object, "memory_total_bytes", card->memory_total);
        add_number(object, "celsius", card->celsius);
        add_number(object, "watts", card->watts);
        add_number(object, "clock_percent", card->clock_percent);
        json_object *throttled = add(object, "throttled_percent", json_object_new_object());
        add_number(throttled, "heat", card->throttled_percent[THROTTLE_HEAT]);
        add_number(throttled, "power_cap", card->throttled_percent[THROTTLE_POWER_CAP]);
        add_number(throttled, "hardware", card->throttled_percent[THROTTLE_HARDWARE]);
        add_number(throttled, "board", card->throttled_percent[THROTTLE_BOARD]);
        add(object, "shared", json_object_new_boolean(card->is_shared));
    }
}

void add_workers(json_object *root, const struct summary *summary)
{
    json_object *workers = add(root, "workers", json_object_new_array());
    ARRAY_FOR_EACH (worker, summary->workers) {
        json_object *object = append_object(workers);
        add_number(object, "pid", worker->identity.pid);
        add_number(object, "tid", worker->identity.tid);
        add_ratio(object, "cpu", worker->cpu);
        add_ratio(object, "storage", worker->storage);
        add_ratio(object, "elsewhere", worker->elsewhere);
        add_ratio(object, "runnable", worker->runnable);
    }
}

void add_warnings(json_object *parent, const struct summary *summary)
{
    json_object *warnings = add(parent, "warnings", json_object_new_array());
    text_list sentences = warning_sentences(summary);
    ARRAY_FOR_EACH (warning, sentences)
        json_object_array_add(warnings, string_of(*warning));
    text_list_free(&sentences);
}

void put_line(FILE *out, json_object *root)
{
    fprintf(out, "%s\n", json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}
