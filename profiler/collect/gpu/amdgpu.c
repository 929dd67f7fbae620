#include "collect/gpu/amdgpu.h"

#include "base/text.h"
#include "collect/host/proc.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define COMPUTE_FOLDER "/sys/class/kfd/kfd"

enum {
    /* A process has a little memory on every card that it can see. */
    HOLDING_BYTES = 32 << 20
};

static ARRAY(struct amd_card {
    char *folder;
    int64_t compute_id; /* ROCm's name for it, or -1 */
}) cards;

static glob_t matches(const char *folder, const char *pattern)
{
    glob_t found = {0};
    char *whole = text_format("%s/%s", folder, pattern);
    glob(whole, 0, NULL, &found);
    free(whole);
    return found;
}

/* Of the first file that matches and can be read. A sensor's file may exist and still fail. */
static bool read_text(char *text, size_t size, const char *folder, const char *pattern)
{
    glob_t found = matches(folder, pattern);
    size_t length = 0;
    for (size_t index = 0; index < found.gl_pathc && length == 0; index++) {
        FILE *file = fopen(found.gl_pathv[index], "re");
        length = file ? fread(text, 1, size - 1, file) : 0;
        if (file)
            fclose(file);
    }
    globfree(&found);
    text[length] = '\0';
    return length > 0;
}

/* In units of `divisor`, or -1. */
static int64_t read_figure(const char *folder, const char *pattern, int64_t divisor)
{
    char text[32], *rest = NULL;
    int64_t figure = read_text(text, sizeof text, folder, pattern) ? strtoll(text, &rest, 10) : -1;
    return figure < 0 || rest == text ? -1 : figure / divisor;
}

static int64_t compute_id_of(const char *card)
{
    int64_t id = -1;
    glob_t nodes = matches(COMPUTE_FOLDER, "topology/nodes/*");
    for (size_t index = 0; index < nodes.gl_pathc && id < 0; index++) {
        char properties[4096], name[64];
        read_text(properties, sizeof properties, nodes.gl_pathv[index], "properties");
        snprintf(name, sizeof name, "drm/renderD%d",
                 (int)proc_number(properties, "drm_render_minor"));
        glob_t render_nodes = matches(card, name);
        id = render_nodes.gl_pathc ? read_figure(nodes.gl_pathv[index], "gpu_id", 1) : -1;
        globfree(&render_nodes);
    }
    globfree(&nodes);
    return id;
}

static int by_card_number(const void *a, const void *b)
{
    return strverscmp(((const struct amd_card *)a)->folder, ((const struct amd_card *)b)->folder);
}

size_t amdgpu_open(void)
{
    glob_t found = matches("/sys/class/drm", "card*/device/gpu_busy_percent");
    for (size_t index = 0; index < found.gl_pathc; index++) {
        char *folder = found.gl_pathv[index];
        *strrchr(folder, '/') = '\0';
        *ARRAY_ADD(cards) =
            (struct amd_card){.folder = text_copy(folder), .compute_id = compute_id_of(folder)};
    }
    globfree(&found);
    ARRAY_SORT(cards, by_card_number);
    return cards.count;
}

static void read_processes(const struct amd_card *card, card_pid_list *pids)
{
    char name[32];
    snprintf(name, sizeof name, "vram_%lld", (long long)card->compute_id);
    glob_t processes = matches(COMPUTE_FOLDER, "proc/[0-9]*");
    for (size_t index = 0; index < processes.gl_pathc; index++)
        if (read_figure(processes.gl_pathv[index], name, 1) >= HOLDING_BYTES)
            *ARRAY_ADD(*pids) = (uint32_t)strtoul(basename(processes.gl_pathv[index]), NULL, 10);
    globfree(&processes);
}

void amdgpu_read(struct card_reading *reading, card_pid_list *pids)
{
    const struct amd_card *card = &cards.items[reading->index];
    const char *folder = card->folder;
    /* Only server cards have a name. */
    read_text(reading->name, sizeof reading->name, folder, "product_name");
    reading->name[strcspn(reading->name, "\n")] = '\0';
    if (!*reading->name)
        strcpy(reading->name, "AMD GPU");
    reading->memory_used = read_figure(folder, "mem_info_vram_used", 1);
    reading->memory_total = read_figure(folder, "mem_info_vram_total", 1);
    read_processes(card, pids);

    /* Reading a sensor would wake a card that sleeps. */
    char state[16];
    if (read_text(state, sizeof state, folder, "power/runtime_status") &&
        text_starts_with(state, "suspended")) {
        reading->busy_percent = 0;
        return;
    }
    int64_t busy = read_figure(folder, "gpu_busy_percent", 1);
    reading->busy_percent = MIN(busy, 100);
    /* An MI300 has no temp1, and power1_input in place of power1_average. */
    reading->celsius = read_figure(folder, "hwmon/hwmon*/temp[12]_input", 1000);
    reading->milliwatts = read_figure(folder, "hwmon/hwmon*/power1_average", 1000);
    if (reading->milliwatts < 0)
        reading->milliwatts = read_figure(folder, "hwmon/hwmon*/power1_input", 1000);
}
