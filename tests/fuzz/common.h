/* Shared by the fuzz targets, which run under libFuzzer or on seeded random input. */
#pragma once

#include "store/part.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input, taken apart. Past its end it gives zeros. */
struct input {
    const uint8_t *data;
    size_t size;
};

uint8_t input_byte(struct input *input);

/* Mostly small, so that the numbers of threads and files meet. */
uint64_t input_number(struct input *input);

/* An empty RUN.part folder, the same each time. */
const char *scratch_folder(void);

/* Reads the run, renders every report, and aborts if its times do not add up.
 * Returns false if the run was refused. */
bool check_run(const char *path, uint8_t window);
