/* A small training job to try iopf on. It knows nothing of iopf, and its losses are the same in
 * every run. */
#include "loader.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char usage[] =
    "Usage: iopf-sample-train [OPTION]...\n"
    "  --data FOLDER     where the data is, or is made (default sample-data)\n"
    "  --samples N       size of the data set, 4 KiB each (default 16384)\n"
    "  --steps N         batches to train on; 0 only makes the data (default 1000)\n"
    "  --hidden N        width of the model: more is more compute (default 64)\n"
    "  --readers N       reader threads (default 2)\n"
    "  --io pread|uring  how they read (default pread)\n"
    "  --direct          bypass the page cache\n"
    "  --stopwatch       print how long training waited for data\n"
    "  --device auto|cpu|cuda\n";

struct settings {
    const char *data, *io, *device;
    int samples, steps, hidden, readers;
    bool direct, stopwatch;
};

static int number_option(const char *name, long least, long most)
{
    char *rest = NULL;
    long number = strtol(optarg, &rest, 10);
    if (rest == optarg || *rest || number < least || number > most)
        errx(2, "--%s takes a number from %ld to %ld", name, least, most);
    return (int)number;
}

static struct settings parse_settings(int count, char **arguments)
{
    static const struct option options[] = {
        {"data", 1, NULL, 'd'},   {"samples", 1, NULL, 'n'}, {"steps", 1, NULL, 's'},
        {"hidden", 1, NULL, 'w'}, {"readers", 1, NULL, 'r'}, {"io", 1, NULL, 'i'},
        {"direct", 0, NULL, 'D'}, {"device", 1, NULL, 'g'},  {"stopwatch", 0, NULL, 't'},
        {"help", 0, NULL, 'h'},   {NULL, 0, NULL, 0}};
    struct settings settings = {"sample-data", "pread", "auto", 16384, 1000, 64, 2};
    for (int code; (code = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        switch (code) {
        case 'd':
            settings.data = optarg;
            break;
        case 'n':
            settings.samples = number_option("samples", SHARDS, 1 << 30);
            break;
        case 's':
            settings.steps = number_option("steps", 0, 1 << 30);
            break;
        case 'w':
            settings.hidden = number_option("hidden", 1, 1 << 20);
            break;
        case 'r':
            settings.readers = number_option("readers", 1, 256);
            break;
        case 'i':
            settings.io = optarg;
            break;
        case 'D':
            settings.direct = true;
            break;
        case 't':
            settings.stopwatch = true;
            break;
        case 'g':
            settings.device = optarg;
            break;
        case 'h':
            exit(fputs(usage, stdout) < 0);
        default:
            errx(2, "see --help");
        }
    }
    bool io_is_known = !strcmp(settings.io, "pread") || !strcmp(settings.io, "uring");
    bool device_is_known = !strcmp(settings.device, "auto") || !strcmp(settings.device, "cpu") ||
                           !strcmp(settings.device, "cuda");
    if (optind != count || !io_is_known || !device_is_known)
        errx(2, "wrong usage; see --help");
    return settings;
}

typedef float step_function(const struct model *model, const struct batch *batch);

static step_function *choose_device(const char *device, struct model *model)
{
#ifdef HAVE_CUDA
    if (strcmp(device, "cpu") != 0 && model_copy_to_cuda(model, model))
        return model_step_cuda;
#endif
    if (strcmp(device, "cuda") == 0)
        errx(1, "no GPU was found, or this was built without nvcc; use --device cpu");
    return model_step_cpu;
}

static double seconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void train(const struct settings *settings)
{
    enum {
        PROGRESS_LINES = 4
    };
    struct model model = model_new(settings->hidden);
    void *host_memory = model.batch;
    step_function *train_on = choose_device(settings->device, &model);
    struct dataset dataset =
        dataset_open(settings->data, (size_t)settings->samples, settings->direct);
    struct loader *loader = loader_start(
        &dataset, settings->readers, strcmp(settings->io, "uring") == 0, (uint64_t)settings->steps);
    int period = (settings->steps + PROGRESS_LINES - 1) / PROGRESS_LINES;
    double loss = 0, first_batch_at = 0, waited = 0;
    for (int step = 1, reported = 0; step <= settings->steps; step++) {
        struct batch batch;
        double asked_at = seconds_now();
        loader_take(loader, &batch);
        if (step == 1)
            first_batch_at = seconds_now();
        else
            waited += seconds_now() - asked_at;
        loss += train_on(&model, &batch);
        if (step % period == 0 || step == settings->steps) {
            printf("step %d: loss %.3f\n", step, loss / (step - reported));
            fflush(stdout);
            reported = step;
            loss = 0;
        }
    }
    if (settings->stopwatch)
        printf("waited for data %.3f s of %.3f s in %d steps\n", waited,
               seconds_now() - first_batch_at, settings->steps);
    loader_finish(loader);
    free(host_memory);
}

int main(int count, char **arguments)
{
    struct settings settings = parse_settings(count, arguments);
    dataset_make(settings.data, (size_t)settings.samples);
    if (settings.steps > 0)
        train(&settings);
    return 0;
}
