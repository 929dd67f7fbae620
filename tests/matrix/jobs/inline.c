/* A C loop that reads cached files and decodes them itself, with its own stopwatch.
 *
 * Usage: inline FOLDER cpu|double none|header|nvtx */
#include "double.h"
#include "iopf.h"

#include <fcntl.h>
#include <glob.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS = 80,
    DECODE_NS = 15000000,
    STEP_NS = 10000000
};

static int64_t cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void spin(int64_t length)
{
    for (int64_t end = cpu_time() + length; cpu_time() < end;)
        ;
}

static void load(const char *path, const char *marks)
{
    if (strcmp(marks, "header") == 0)
        iopf_load_begin();
    if (strcmp(marks, "nvtx") == 0)
        nvtxRangePushA("Data loading");
    char data[16384];
    int file = open(path, O_RDONLY);
    nvtxRangePushA("decode");
    spin(read(file, data, sizeof data) > 0 ? DECODE_NS : 0);
    nvtxRangePop();
    close(file);
    if (strcmp(marks, "header") == 0)
        iopf_load_end();
    if (strcmp(marks, "nvtx") == 0)
        nvtxRangePop();
}

int main(int count, char **arguments)
{
    glob_t files;
    if (count != 4 || chdir(arguments[1]) != 0 || glob("class-*/*.bin", 0, NULL, &files) != 0)
        return 2;
    bool on_double = strcmp(arguments[2], "double") == 0;
    if (on_double)
        double_init(1);
    int64_t start = double_now(), waited = 0;
    for (size_t step = 0; step < STEPS; step++) {
        waited -= double_now();
        load(files.gl_pathv[step % files.gl_pathc], arguments[3]);
        waited += double_now();
        if (on_double)
            double_launch(DOUBLE_KERNEL, "gemm", 0, 0, 5000, STEP_NS, (int64_t[2]){0});
        else
            spin(STEP_NS);
        double_synchronize_asleep();
    }
    double elapsed = (double)(double_now() - start);
    printf("{\"waiting_percent\": %f, \"step_ms\": %f, \"steps\": %d}\n",
           100 * (double)waited / elapsed, elapsed / 1e6 / STEPS, STEPS);
    return 0;
}
