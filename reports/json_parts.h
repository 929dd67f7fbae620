/* What the JSON documents share. */
#pragma once

#include "model/summary.h"

#include <json.h>
#include <stdio.h>

json_object *new_document(void);

/* Both free it. */
void put_document(FILE *out, json_object *root);
void put_line(FILE *out, json_object *root);

json_object *string_of(const char *raw);
json_object *append_object(json_object *array);

/* Returns `value`. */
json_object *add(json_object *parent, const char *key, json_object *value);

/* NULL, NOT_MEASURED, "cannot tell" and NAN become null. */
void add_text(json_object *parent, const char *key, const char *raw);
void add_text_and_free(json_object *parent, const char *key, char *raw);
void add_number(json_object *parent, const char *key, int64_t number);
void add_answer(json_object *parent, const char *key, enum answer answer);
void add_ratio(json_object *parent, const char *key, double ratio);

void add_latency(json_object *parent, const char *key, struct latency latency);
void add_causes(json_object *parent, const struct device_time *time);
void add_verdict(json_object *root, const struct summary *summary);
void add_devices(json_object *root, const struct summary *summary);
void add_cards(json_object *root, const struct summary *summary);
void add_workers(json_object *root, const struct summary *summary);
void add_warnings(json_object *parent, const struct summary *summary);
