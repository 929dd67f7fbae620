#include "collect/spool/files.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

struct file_key {
    uint64_t device;
    char path[2 * RECORD_MAX_TEXT + 2];
};

struct files {
    const struct sink *sink;
    struct mounts *mounts;
    struct table by_path;
    ARRAY(struct file *) by_id;
    int64_t last_id;
};

struct files *files_new(const struct sink *sink, struct mounts *mounts)
{
    struct files *files = NEW(struct files);
    files->sink = sink;
    files->mounts = mounts;
    return files;
}

void path_normalize(char *path)
{
    size_t size = strlen(path);
    if (path[0] == '/' && path[size - 1] != '/' && !strstr(path, "//") && !strstr(path, "/."))
        return;
    char *out = path;
    for (const char *name = path; *(name += strspn(name, "/"));) {
        size_t length = strcspn(name, "/");
        if (length == 2 && name[0] == '.' && name[1] == '.') {
            char *slash = memrchr(path, '/', (size_t)(out - path));
            out = slash ? slash : path;
        } else if (length != 1 || name[0] != '.') {
            *out++ = '/';
            memmove(out, name, length);
            out += length;
        }
        name += length;
    }
    if (out == path)
        *out++ = '/';
    *out = '\0';
}

/* Returns 0 if every file is held. */
static int64_t free_id(struct files *files)
{
    for (int tries = 0; tries < EVENT_MAX_FILE; tries++) {
        files->last_id = files->last_id % (EVENT_MAX_FILE - 1) + 1;
        struct file **slot = ARRAY_AT(files->by_id, files->last_id);
        if (*slot && (*slot)->holders > 0)
            continue;
        if (*slot)
            table_remove(&files->by_path, &(*slot)->device,
                         sizeof(uint64_t) + strlen((*slot)->path));
        free(*slot);
        *slot = NULL;
        return files->last_id;
    }
    return 0;
}

/* `event` is the file's, but for its number, mount and path. */
static struct file *find_or_add(struct files *files, const struct file_key *key, struct event event,
                                int pid)
{
    size_t key_size = sizeof key->device + strlen(key->path);
    struct file *file = table_find(&files->by_path, key, key_size);
    if (file || (event.file.id = free_id(files)) == 0)
        return file;
    file = checked(calloc(1, offsetof(struct file, device) + key_size + 1));
    file->id = event.file.id;
    memcpy((char *)file + offsetof(struct file, device), key, key_size);
    table_add(&files->by_path, &file->device, key_size, file);
    files->by_id.items[file->id] = file;
    event.file.mount = file->path[0] != '/'
                           ? mounts_network(files->mounts)
                           : mounts_find(files->mounts, file->device, file->path, pid);
    event.text = file->path;
    sink_add(files->sink, &event);
    return file;
}

struct file *files_find(struct files *files, const char *directory, const char *path,
                        uint64_t device, uint64_t size, int pid)
{
    struct file_key key;
    key.device = device;
    if (path[0] == '/')
        directory = "";
    else if (!path[0] || !directory || directory[0] != '/')
        return NULL;
    if (strlen(directory) + strlen(path) + 2 > sizeof key.path)
        return NULL;
    stpcpy(stpcpy(stpcpy(key.path, directory), "/"), path);
    path_normalize(key.path);
    return find_or_add(files, &key, (struct event){EVENT_FILE, .file.size = sink_amount(size)},
                       pid);
}

/* A peer is announced again once the job listens there, since callers often try before that. */
struct file *files_find_peer(struct files *files, const char *name, int64_t listener)
{
    struct file_key key;
    key.device = listener != 0;
    snprintf(key.path, sizeof key.path, "%s", name);
    return find_or_add(files, &key, (struct event){EVENT_FILE, .file.listener = listener}, 0);
}

void path_strip_deleted(char *path)
{
    if (text_ends_with(path, " (deleted)"))
        path[strlen(path) - strlen(" (deleted)")] = '\0';
}

struct file *file_hold(struct file *file)
{
    if (file)
        file->holders++;
    return file;
}

void file_release(struct file *file)
{
    if (file)
        file->holders--;
}

void files_free(struct files *files)
{
    table_free(&files->by_path, free);
    free(files->by_id.items);
    free(files);
}
