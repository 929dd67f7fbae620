/* A made-up data set: noisy copies of ten patterns, in shard files of fixed-size samples. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    SAMPLE_BYTES = 4096, /* one disk block, so that it can be read directly */
    CLASSES = 10,
    SHARDS = 8,
};

struct sample {
    _Alignas(SAMPLE_BYTES) uint8_t label;
    uint8_t pixels[SAMPLE_BYTES - 1];
};

struct dataset {
    int shards[SHARDS];
    size_t samples_per_shard;
};

struct location {
    int descriptor;
    off_t offset;
};

/* Writes the shards that `folder` does not hold yet. */
void dataset_make(const char *folder, size_t samples);
struct dataset dataset_open(const char *folder, size_t samples, bool direct);

/* Where the n-th sample of training is. The order is random, and the same in every run. */
struct location dataset_locate(const struct dataset *dataset, uint64_t draw);
