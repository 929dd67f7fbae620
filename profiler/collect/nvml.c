#include "collect/nvml.h"

#include "base/memory.h"
#include "store/event.h"

#include <ctype.h>
#include <dlfcn.h>
#include <string.h>
#include <sys/param.h>

enum {
    SENSOR_OF_CORE = 0,
    CLOCK_OF_MULTIPROCESSORS = 1
};

static void *library;

/* Each function has the oldest name that NVML keeps, so that one binary serves every driver. */
#define CALL(name, type, ...)                                                                      \
    (dlsym(library, name) && ((int(*) type)dlsym(library, name))(__VA_ARGS__) == 0)

size_t nvml_open(void)
{
    unsigned count = 0;
    library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library || !CALL("nvmlInit_v2", (void), ) ||
        !CALL("nvmlDeviceGetCount_v2", (unsigned *), &count))
        return 0;
    return MIN(count, EVENT_MAX_CARD);
}

static int64_t read_figure(const char *name, void *card, int which)
{
    unsigned figure = 0;
    return CALL(name, (void *, int, unsigned *), card, which, &figure) ? (int64_t)figure : -1;
}

/* From "GPU-" and 32 hexadecimal digits, with dashes among them. */
static void read_identity(void *card, struct card_reading *reading)
{
    char text[96] = "";
    if (!CALL("nvmlDeviceGetName", (void *, char *, unsigned), card, reading->name,
              sizeof reading->name - 1))
        strcpy(reading->name, "GPU");
    if (!CALL("nvmlDeviceGetUUID", (void *, char *, unsigned), card, text, sizeof text - 1))
        return;
    unsigned char *bytes = (unsigned char *)reading->uuid;
    size_t digits = 0;
    for (const char *at = text; *at && digits < 2 * sizeof reading->uuid; at++) {
        if (isxdigit((unsigned char)*at)) {
            unsigned char *byte = &bytes[digits++ / 2];
            *byte = (unsigned char)(*byte << 4 | strtol((char[]){*at, 0}, NULL, 16));
        }
    }
}

static void read_load(void *card, struct card_reading *reading)
{
    struct {
        unsigned cores, memory;
    } busy;
    struct {
        unsigned long long total, free, used;
    } memory;
    if (CALL("nvmlDeviceGetUtilizationRates", (void *, void *), card, &busy))
        reading->busy_percent = busy.cores;
    if (CALL("nvmlDeviceGetMemoryInfo", (void *, void *), card, &memory)) {
        reading->memory_used = (int64_t)memory.used;
        reading->memory_total = (int64_t)memory.total;
    }
    /* With room to spare, since some drivers write longer entries than they should. */
    struct {
        unsigned pid;
        unsigned long long memory;
    } processes[4 * NVML_MAX_PROCESSES] = {0};
    unsigned count = NVML_MAX_PROCESSES;
    if (CALL("nvmlDeviceGetComputeRunningProcesses", (void *, unsigned *, void *), card, &count,
             processes))
        reading->process_count = MIN(count, NVML_MAX_PROCESSES);
    for (size_t index = 0; index < reading->process_count; index++)
        reading->pids[index] = processes[index].pid;
}

static void read_heat(void *card, struct card_reading *reading)
{
    unsigned milliwatts = 0;
    unsigned long long reasons = 0;
    reading->celsius = read_figure("nvmlDeviceGetTemperature", card, SENSOR_OF_CORE);
    if (CALL("nvmlDeviceGetPowerUsage", (void *, unsigned *), card, &milliwatts))
        reading->milliwatts = milliwatts;
    if (CALL("nvmlDeviceGetCurrentClocksThrottleReasons", (void *, unsigned long long *), card,
             &reasons))
        reading->throttle_bits = (int64_t)reasons;
    int64_t clock = read_figure("nvmlDeviceGetClockInfo", card, CLOCK_OF_MULTIPROCESSORS);
    int64_t highest = read_figure("nvmlDeviceGetMaxClockInfo", card, CLOCK_OF_MULTIPROCESSORS);
    if (clock >= 0 && highest > 0)
        reading->clock_percent = 100 * clock / highest;
}

struct card_reading nvml_read(size_t index)
{
    struct card_reading reading = {(int64_t)index, {0}, "", -1, -1, -1, -1, -1, -1, -1};
    void *card = NULL;
    if (CALL("nvmlDeviceGetHandleByIndex_v2", (unsigned, void **), (unsigned)index, &card)) {
        read_identity(card, &reading);
        read_load(card, &reading);
        read_heat(card, &reading);
    }
    return reading;
}
