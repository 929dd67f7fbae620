#include "collect/gpu/nvml.h"

#include "base/memory.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum {
    SENSOR_OF_CORE = 0,
    CLOCK_OF_MULTIPROCESSORS = 1,
    /* Processes can start between two calls. */
    SPARE_PROCESSES = 32,
    LISTING_TRIES = 4,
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
    return count;
}

static int64_t read_figure(const char *name, void *handle, int which)
{
    unsigned figure = 0;
    return CALL(name, (void *, int, unsigned *), handle, which, &figure) ? (int64_t)figure : -1;
}

/* From "GPU-" and 32 hexadecimal digits, with dashes among them. */
static void read_identity(void *handle, struct card_reading *reading)
{
    char text[96] = "";
    if (!CALL("nvmlDeviceGetName", (void *, char *, unsigned), handle, reading->name,
              sizeof reading->name - 1))
        strcpy(reading->name, "GPU");
    if (!CALL("nvmlDeviceGetUUID", (void *, char *, unsigned), handle, text, sizeof text - 1))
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

static void read_load(void *handle, struct card_reading *reading)
{
    struct {
        unsigned cores, memory;
    } busy;
    struct {
        unsigned long long total, free, used;
    } memory;
    if (CALL("nvmlDeviceGetUtilizationRates", (void *, void *), handle, &busy))
        reading->busy_percent = busy.cores;
    if (CALL("nvmlDeviceGetMemoryInfo", (void *, void *), handle, &memory)) {
        reading->memory_used = (int64_t)memory.used;
        reading->memory_total = (int64_t)memory.total;
    }
}

/* Where `count` is too small, NVML lists nothing and sets it to the number that there are. */
static bool list_processes(void *handle, unsigned *count, card_pid_list *pids)
{
    unsigned room = *count;
    /* With room to spare, since some drivers write longer entries than they should. */
    struct {
        unsigned pid;
        unsigned long long memory;
    } *processes = calloc(room, 4 * sizeof *processes);
    bool is_listed = processes && CALL("nvmlDeviceGetComputeRunningProcesses",
                                       (void *, unsigned *, void *), handle, count, processes);
    for (unsigned index = 0; is_listed && index < MIN(*count, room); index++)
        *ARRAY_ADD(*pids) = processes[index].pid;
    free(processes);
    return is_listed;
}

static void read_processes(void *handle, card_pid_list *pids)
{
    unsigned count = 0;
    for (int try = 0; try < LISTING_TRIES; try++) {
        unsigned room = count += SPARE_PROCESSES;
        if (list_processes(handle, &count, pids) || count <= room)
            return;
    }
}

static void read_heat(void *handle, struct card_reading *reading)
{
    unsigned milliwatts = 0;
    unsigned long long reasons = 0;
    reading->celsius = read_figure("nvmlDeviceGetTemperature", handle, SENSOR_OF_CORE);
    if (CALL("nvmlDeviceGetPowerUsage", (void *, unsigned *), handle, &milliwatts))
        reading->milliwatts = milliwatts;
    if (CALL("nvmlDeviceGetCurrentClocksThrottleReasons", (void *, unsigned long long *), handle,
             &reasons))
        reading->throttle_bits = (int64_t)reasons;
    int64_t clock = read_figure("nvmlDeviceGetClockInfo", handle, CLOCK_OF_MULTIPROCESSORS);
    int64_t highest = read_figure("nvmlDeviceGetMaxClockInfo", handle, CLOCK_OF_MULTIPROCESSORS);
    if (clock >= 0 && highest > 0)
        reading->clock_percent = 100 * clock / highest;
}

void nvml_read(struct card_reading *reading, card_pid_list *pids)
{
    void *handle = NULL;
    if (CALL("nvmlDeviceGetHandleByIndex_v2", (unsigned, void **), (unsigned)reading->index,
             &handle)) {
        read_identity(handle, reading);
        read_load(handle, reading);
        read_processes(handle, pids);
        read_heat(handle, reading);
    }
}
