#include "io/paths.h"

#include "io/streams.h"
#include "io/transfers.h"

#include <errno.h>
#include <fcntl.h>

/* After other errors the pointer itself may be bad. */
static bool kernel_read_path(long result)
{
    return result >= 0 || errno == ENOENT || errno == ENOTDIR || errno == EACCES;
}

static struct path_record describe(const struct call *call, uint64_t end, int directory,
                                   const char *path)
{
    struct path_record record = {
        {RECORD_PATH, .time = end}, call->start, .directory = {directory, 0}, .opened = {-1, 0}};
    if (path[0] != '/' && directory == AT_FDCWD)
        task_record_directory(end);
    else if (path[0] != '/')
        record.directory = descriptor_get(directory).ref;
    return record;
}

void open_end(const struct call *call, int directory, const char *path, int flags, int result)
{
    if (!call->start || !path || !kernel_read_path(result))
        return;
    uint64_t end = ticks_now();
    struct path_record record = describe(call, end, directory, path);
    bool creates = (flags & O_CREAT) || (flags & O_ACCMODE) == O_WRONLY;
    record.operation = creates ? RECORD_OP_CREATE : RECORD_OP_OPEN;
    record.direct = (flags & O_DIRECT) != 0;
    if (result >= 0)
        descriptor_opened(result, &record, path);
    else
        TASK_WRITE(&record, path);
    if (result >= 0 && strcmp(path, "/dev/kfd") == 0) {
        struct gpu_status_record status = {
            {RECORD_GPU_STATUS, .time = end}, end, RECORD_GPU_FAILED};
        TASK_WRITE(&status, "on an AMD GPU that takes rocprofv3, whose JSON 'iopf import' reads");
    }
    call_finish(call, end);
}

void fopen_end(const struct call *call, const char *path, const char *mode, const FILE *result)
{
    if (call->start)
        open_end(call, AT_FDCWD, path, mode[0] == 'r' ? O_RDONLY : O_CREAT,
                 stream_descriptor(result));
}

void path_call_end(const struct call *call, enum record_operation operation, int directory,
                   const char *path, long result)
{
    if (!call->start || !kernel_read_path(result))
        return;
    if (!path || !path[0]) { /* AT_EMPTY_PATH */
        file_call_end(&(struct call){call->start, descriptor_get(directory)}, operation, 0);
        return;
    }
    uint64_t end = ticks_now();
    struct path_record record = describe(call, end, directory, path);
    record.operation = operation;
    TASK_WRITE(&record, path);
    call_finish(call, end);
}
