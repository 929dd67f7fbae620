/* A simulated slow disk: a read-only FUSE view of a folder, with seek time, bandwidth, a delay for
 * metadata and a number of requests that it serves at once. Nothing is cached, so every epoch is as
 * slow as the first.
 *
 * Usage: slow-disk SOURCE MOUNT_POINT SEEK_MS MB_PER_S METADATA_MS LANES
 * It stays in the foreground, and unmounts on SIGTERM. */
#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fuse.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    int source;
    double seek_seconds, bytes_per_second, metadata_seconds;
    sem_t lanes;
    pthread_mutex_t head_lock;
    uint64_t head_file;
    off_t head_offset;
} disk = {.head_lock = PTHREAD_MUTEX_INITIALIZER};

static void occupy_lane(double seconds)
{
    if (seconds <= 0)
        return;
    while (sem_wait(&disk.lanes) != 0)
        ;
    usleep((useconds_t)(seconds * 1e6));
    sem_post(&disk.lanes);
}

static const char *relative(const char *path)
{
    return path[1] ? path + 1 : ".";
}

/* A read that goes on where the last one stopped needs no seek. */
static double move_head(uint64_t file, off_t from, off_t to)
{
    pthread_mutex_lock(&disk.head_lock);
    int in_place = disk.head_file == file && disk.head_offset == from && from > 0;
    disk.head_file = file;
    disk.head_offset = to;
    pthread_mutex_unlock(&disk.head_lock);
    return in_place ? 0 : disk.seek_seconds;
}

static void *start(struct fuse_conn_info *connection, struct fuse_config *config)
{
    config->direct_io = 1;
    config->entry_timeout = config->attr_timeout = 3600;
    return NULL;
}

static int get_attributes(const char *path, struct stat *status, struct fuse_file_info *file)
{
    occupy_lane(disk.metadata_seconds);
    return fstatat(disk.source, relative(path), status, 0) == 0 ? 0 : -errno;
}

static int list(const char *path, void *entries, fuse_fill_dir_t add, off_t offset,
                struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
    occupy_lane(disk.metadata_seconds);
    DIR *folder = fdopendir(openat(disk.source, relative(path), O_RDONLY | O_DIRECTORY));
    if (!folder)
        return -errno;
    for (struct dirent *entry; (entry = readdir(folder));)
        add(entries, entry->d_name, &(struct stat){.st_mode = DTTOIF(entry->d_type)}, 0, 0);
    closedir(folder);
    return 0;
}

static int open_file(const char *path, struct fuse_file_info *file)
{
    occupy_lane(disk.metadata_seconds);
    int descriptor = openat(disk.source, relative(path), O_RDONLY);
    file->fh = (uint64_t)descriptor;
    return descriptor < 0 ? -errno : 0;
}

static int read_file(const char *path, char *data, size_t size, off_t offset,
                     struct fuse_file_info *file)
{
    ssize_t got = pread((int)file->fh, data, size, offset);
    if (got < 0)
        return -errno;
    if (got > 0)
        occupy_lane(move_head(file->fh, offset, offset + got) +
                    (double)got / disk.bytes_per_second);
    return (int)got;
}

static int release(const char *path, struct fuse_file_info *file)
{
    return close((int)file->fh);
}

int main(int count, char **arguments)
{
    if (count != 7)
        errx(2, "usage: slow-disk SOURCE MOUNT_POINT SEEK_MS MB_PER_S METADATA_MS LANES");
    disk.source = open(arguments[1], O_RDONLY | O_DIRECTORY);
    if (disk.source < 0)
        err(1, "cannot open %s", arguments[1]);
    disk.seek_seconds = strtod(arguments[3], NULL) / 1e3;
    disk.bytes_per_second = strtod(arguments[4], NULL) * 1e6;
    disk.metadata_seconds = strtod(arguments[5], NULL) / 1e3;
    sem_init(&disk.lanes, 0, (unsigned)strtoul(arguments[6], NULL, 10));

    static const struct fuse_operations operations = {.init = start,
                                                      .getattr = get_attributes,
                                                      .readdir = list,
                                                      .open = open_file,
                                                      .read = read_file,
                                                      .release = release};
    /* iopf shows a FUSE mount's subtype, so its reports say that this disk is simulated. */
    char *options[] = {arguments[0], "-f", "-o", "ro,subtype=simulated-disk", arguments[2]};
    return fuse_main(sizeof options / sizeof *options, options, &operations, NULL);
}
