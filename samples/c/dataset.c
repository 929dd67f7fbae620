#include "dataset.h"

#include "random.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void name_shard(char path[PATH_MAX], const char *folder, int shard)
{
    snprintf(path, PATH_MAX, "%s/shard-%d.bin", folder, shard);
}

static void draw_sample(struct sample *sample, uint64_t number)
{
    sample->label = (uint8_t)(random_from(number) % CLASSES);
    for (uint64_t index = 0; index < sizeof sample->pixels; index++) {
        uint64_t pattern = random_from(~((uint64_t)sample->label * SAMPLE_BYTES + index)) % 32;
        uint64_t noise = random_from(number * SAMPLE_BYTES + index) % 224;
        sample->pixels[index] = (uint8_t)(pattern + noise);
    }
}

static void write_shard(const char *path, size_t first, size_t count)
{
    FILE *file = fopen(path, "w");
    if (!file)
        err(1, "cannot write %s", path);
    for (size_t number = first; number < first + count; number++) {
        struct sample sample;
        draw_sample(&sample, number);
        fwrite(&sample, sizeof sample, 1, file);
    }
    if (fflush(file) != 0 || ferror(file) || fsync(fileno(file)) != 0 || fclose(file) != 0)
        err(1, "cannot write %s", path);
}

void dataset_make(const char *folder, size_t samples)
{
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        err(1, "cannot make %s", folder);
    size_t count = samples / SHARDS;
    for (int shard = 0; shard < SHARDS; shard++) {
        char path[PATH_MAX];
        struct stat status;
        name_shard(path, folder, shard);
        if (stat(path, &status) != 0 || (size_t)status.st_size < count * SAMPLE_BYTES)
            write_shard(path, (size_t)shard * count, count);
    }
}

struct dataset dataset_open(const char *folder, size_t samples, bool direct)
{
    struct dataset dataset = {.samples_per_shard = samples / SHARDS};
    for (int shard = 0; shard < SHARDS; shard++) {
        char path[PATH_MAX];
        name_shard(path, folder, shard);
        dataset.shards[shard] = open(path, O_RDONLY | (direct ? O_DIRECT : 0));
        if (dataset.shards[shard] < 0 && direct && errno == EINVAL)
            errx(1, "%s does not allow direct reads; put --data on a disk", folder);
        if (dataset.shards[shard] < 0)
            err(1, "cannot open %s", path);
    }
    return dataset;
}

struct location dataset_locate(const struct dataset *dataset, uint64_t draw)
{
    uint64_t random = random_from(draw);
    return (struct location){dataset->shards[random % SHARDS],
                             (off_t)(random / SHARDS % dataset->samples_per_shard) * SAMPLE_BYTES};
}
