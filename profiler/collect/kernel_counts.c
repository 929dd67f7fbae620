#include "collect/kernel_counts.h"

#include "base/table.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_ANCESTORS = 64
};

struct relative {
    uint64_t pid;
    uint64_t parent;
};

/* Returns false if the file could not be read. */
static bool read_proc_file(char *text, size_t size, uint64_t pid, const char *name)
{
    snprintf(text, size, "/proc/%" PRIu64 "/%s", pid, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    text[fread(text, 1, size - 1, file)] = '\0';
    fclose(file);
    return true;
}

static bool add_counts(struct kernel_counts *sum, uint64_t pid, const char *name, int sign)
{
    char text[512];
    const char *device =
        read_proc_file(text, sizeof text, pid, name) ? strstr(text, "read_bytes:") : NULL;
    if (!device)
        return false;
    sum->bytes_read += (uint64_t)sign * strtoull(text + strlen("rchar:"), NULL, 10);
    sum->device_bytes += (uint64_t)sign * strtoull(device + strlen("read_bytes:"), NULL, 10);
    return true;
}

static struct table read_parents(void)
{
    struct table relatives = {0};
    DIR *folder = opendir("/proc");
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        char text[512];
        uint64_t pid = strtoull(entry->d_name, NULL, 10);
        /* The name, in brackets, may hold anything. The state and the parent follow it. */
        const char *rest =
            pid && read_proc_file(text, sizeof text, pid, "stat") ? strrchr(text, ')') : NULL;
        if (rest && strlen(rest) > strlen(") S ")) {
            struct relative *relative = table_get(&relatives, &pid, sizeof pid, sizeof *relative);
            relative->parent = strtoull(rest + strlen(") S "), NULL, 10);
        }
    }
    if (folder)
        closedir(folder);
    return relatives;
}

static bool descends_from(const struct table *relatives, const struct relative *relative,
                          uint64_t job)
{
    for (int step = 0; relative && relative->pid != job && step < MAX_ANCESTORS; step++)
        relative = table_find(relatives, &relative->parent, sizeof relative->parent);
    return relative && relative->pid == job;
}

void kernel_counts_read(struct kernel_counts *counts, pid_t job)
{
    *counts = (struct kernel_counts){0};
    char own_thread[64];
    snprintf(own_thread, sizeof own_thread, "task/%d/io", getpid());
    counts->known = add_counts(counts, (uint64_t)getpid(), own_thread, -1) &&
                    add_counts(counts, (uint64_t)getpid(), "io", 1);
    struct table relatives = job ? read_parents() : (struct table){0};
    TABLE_FOR_EACH (const struct relative, relative, relatives)
        if (descends_from(&relatives, relative, (uint64_t)job))
            add_counts(counts, relative->pid, "io", 1);
    table_free(&relatives, free);
}
