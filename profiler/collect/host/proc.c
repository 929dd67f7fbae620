#include "collect/host/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int proc_open(pid_t pid, pid_t tid, const char *name)
{
    char path[64];
    if (tid)
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    else
        snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool proc_read_again(char *text, size_t size, int descriptor)
{
    ssize_t length = pread(descriptor, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool proc_read(char *text, size_t size, pid_t pid, pid_t tid, const char *name)
{
    int descriptor = proc_open(pid, tid, name);
    if (descriptor < 0)
        return false;
    bool has_read = proc_read_again(text, size, descriptor);
    close(descriptor);
    return has_read;
}

uint64_t proc_number(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* The name, in brackets, may hold anything. */
const char *proc_stat_fields(const char *text)
{
    const char *bracket = strrchr(text, ')');
    return bracket && strlen(bracket) > strlen(") S ") ? bracket + strlen(") ") : NULL;
}

pid_array proc_list(const char *folder)
{
    pid_array numbers = {0};
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        pid_t number = (pid_t)strtol(entry->d_name, NULL, 10);
        if (number > 0)
            *ARRAY_ADD(numbers) = number;
    }
    if (listing)
        closedir(listing);
    return numbers;
}

pid_array proc_family(pid_t root)
{
    pid_array all = proc_list("/proc"), parents = {0}, family = {0};
    ARRAY_FOR_EACH (pid, all) {
        char text[512];
        const char *fields =
            proc_read(text, sizeof text, *pid, 0, "stat") ? proc_stat_fields(text) : NULL;
        *ARRAY_ADD(parents) = fields ? (pid_t)strtol(fields + 1, NULL, 10) : 0;
    }
    *ARRAY_ADD(family) = root;
    for (size_t next = 0; next < family.count && family.count <= all.count; next++)
        for (size_t index = 0; index < parents.count; index++)
            if (parents.items[index] == family.items[next])
                *ARRAY_ADD(family) = all.items[index];
    free(all.items);
    free(parents.items);
    return family;
}
