/* Turns the probes' raw records, taken in time order, into events. */
#pragma once

#include "collect/drain.h"
#include "collect/gpu.h"
#include "collect/rings.h"

struct translator {
    const struct sink *sink;
    struct tasks tasks;
    struct files *files;
    struct rings rings;
    struct gpu_names gpu_names;
};

void translator_init(struct translator *translator, const struct sink *sink);

/* The context is a struct translator. */
record_handler translate_record;
void translator_free(struct translator *translator);
