/* Whatever a run holds, it is analysed or refused. The input becomes events, which are stored in
 * either form, and then it may damage the stored bytes. */
#include "common.h"
#include "store/run_file.h"

#include <fcntl.h>
#include <unistd.h>

static const char *const texts[] = {"/data/a", "/data/b/c",  "ext4 /dev/sda /data", "/x.py",
                                    "peer:80", "ncclKernel", "\xff<\033",           ""};

static void write_events(const char *folder, struct input *input)
{
    struct part_writer *writer = part_writer_new(folder);
    int64_t time = 0;
    while (input->size > 0) {
        uint8_t choice = input_byte(input);
        time += (int64_t)(input_number(input) % (UINT64_C(1) << 40)) * 100;
        int64_t length = (int64_t)(input_number(input) % (UINT64_C(1) << 50)) * 100;
        struct event event = {
            choice % EVENT_KINDS,  time,
            time - length,         time,
            input_byte(input) % 5, .text = texts[input_byte(input) % COUNT(texts)]};
        /* A value out of range ends the reading, so few of them may be. */
        for (int index = 0; index < EVENT_VALUES; index++) {
            uint64_t number = input_number(input);
            bool is_amount = event.kind == EVENT_USAGE || event.kind == EVENT_SCHEDULE;
            event.values[index] = (int64_t)(choice == 255 ? number
                                            : is_amount   ? number >> 8 | number % 256
                                                          : number % (index ? 2 : 12));
        }
        if (event.kind != EVENT_CALL && event.kind != EVENT_NOTE && event.kind != EVENT_USAGE &&
            choice < 250)
            event.values[0] %= 3;
        if (event.kind == EVENT_MARK)
            event.mark.kind = input_byte(input) % MARKS;
        if (event.kind == EVENT_WAIT)
            event.wait.waker = input_byte(input) % 5;
        part_add(writer, event_is_placed_by_start(event.kind) ? SOURCE_GPU : choice % 2, &event);
        if (choice % 64 == 0)
            part_flush(writer);
    }
    struct error error;
    part_writer_close(writer, &error);
}

static char *convert_to_sqlite(const char *folder)
{
    struct error error;
    char *draft = part_draft_path(folder), *path = text_format("%s.sqlite", folder);
    struct run *run = run_open(folder, &error);
    struct run_file *file = run ? run_file_create(draft, run, &error) : NULL;
    if (file)
        run_file_commit(file, path, true, &error);
    if (run)
        run_close(run);
    free(draft);
    return path;
}

static void damage(const char *path, struct input *input)
{
    int file = open(path, O_RDWR);
    off_t size = lseek(file, 0, SEEK_END);
    while (size > 0 && input->size >= 3) {
        off_t at = (off_t)input_byte(input) * 256;
        at = (at + input_byte(input)) % size;
        uint8_t byte = input_byte(input);
        if (byte == 255 ? ftruncate(file, at) != 0 : pwrite(file, &byte, 1, at) != 1)
            abort();
    }
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    uint8_t mode = input_byte(&input), window = input_byte(&input);
    struct input damages = {input.data, mode & 1 && input.size > 30 ? 3 * (size_t)(mode % 10) : 0};
    input.data += damages.size;
    input.size -= damages.size;
    const char *folder = scratch_folder();
    write_events(folder, &input);
    char *path = mode & 16 ? convert_to_sqlite(folder) : part_segment_path(folder, 0);
    damage(path, &damages);
    check_run(mode & 16 ? path : folder, window);
    unlink(path);
    free(path);
    return 0;
}
