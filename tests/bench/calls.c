/* The overhead benchmark's workloads. Each prints its own figures as JSON.
 *
 *   calls reads FILE COUNT THREADS [2]   4 KiB at random offsets; with 2, through two descriptors
 *                                      in turn, so that no calls are summed
 *   calls turns FILE COUNT THREADS     the same, in brief turns with the bare system call
 *   calls files FOLDER COUNT READS     open, stat, read and close; see path_of()
 *   calls threads FILE COUNT           that many threads each read once, and stay
 *   calls fork|exec - COUNT
 *   calls kernels LIBRARY COUNT        launches on the CUDA double */
#include "shared/arch.h"

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    BLOCK = 4096,
    FILES_IN_FOLDER = 1000,
    MAX_THREADS = 4096,
    READS_IN_TURN = 5000,
    LAUNCHES_IN_BURST = 100,
};

static const char *target;
static long count, extra;
static int file, second_file;
static _Atomic int64_t added_cpu;
static pthread_barrier_t all_have_read;

static int64_t time_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* The number after `key` in one of a process's files. */
static long figure_of(pid_t pid, const char *name, const char *key)
{
    char path[64], text[8192];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    FILE *in = fopen(path, "r");
    if (!in)
        err(1, "%s", path);
    text[fread(text, 1, sizeof text - 1, in)] = '\0';
    fclose(in);
    return strtol(strstr(text, key) + strlen(key), NULL, 10);
}

static int64_t read_at_random(__typeof__(&pread) read_at, uint64_t *state, uint64_t blocks,
                              long reads)
{
    char data[BLOCK];
    int64_t start = time_on(CLOCK_THREAD_CPUTIME_ID);
    for (long done = 0; done < reads; done++) {
        *state = *state * UINT64_C(6364136223846793005) + 1;
        if (read_at(done % 2 ? second_file : file, data, BLOCK,
                    (off_t)(((*state >> 32) * blocks >> 32) * BLOCK)) != BLOCK)
            err(1, "%s", target);
    }
    return time_on(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void *read_throughout(void *seed)
{
    read_at_random(pread, &(uint64_t){(uintptr_t)seed}, (uint64_t)lseek(file, 0, SEEK_END) / BLOCK,
                   count / extra);
    return NULL;
}

static ssize_t read_unseen(int from, void *data, size_t size, off_t at)
{
    return SYSCALL(SYS_pread64, from, data, size, at);
}

/* Two processes differ by more than a cheap tracer costs, so one compares the two ways itself. */
static void *read_in_turns(void *seed)
{
    uint64_t state = (uintptr_t)seed, blocks = (uint64_t)lseek(file, 0, SEEK_END) / BLOCK;
    for (long left = count / extra; left > 0; left -= READS_IN_TURN) {
        long reads = left < READS_IN_TURN ? left : READS_IN_TURN;
        added_cpu += read_at_random(pread, &state, blocks, reads);
        added_cpu -= read_at_random(read_unseen, &state, blocks, reads);
    }
    return NULL;
}

static long run_reads(void *(*read_all)(void *seed))
{
    static pthread_t threads[MAX_THREADS];
    for (long index = 0; index < extra; index++)
        pthread_create(&threads[index], NULL, read_all, (void *)index);
    for (long index = 0; index < extra; index++)
        pthread_join(threads[index], NULL);
    return count / extra * extra;
}

/* In an order that no file system or table is good at, as a loader shuffles. */
static void path_of(long turn, char *path, size_t size)
{
    long number = turn * 7368787 % count;
    snprintf(path, size, "%s/%05ld/%03ld.bin", target, number / FILES_IN_FOLDER,
             number % FILES_IN_FOLDER);
}

static long run_files(void)
{
    char path[BLOCK], data[BLOCK];
    struct stat status;
    for (long turn = 0; turn < count; turn++) {
        path_of(turn, path, sizeof path);
        if ((file = open(path, O_RDONLY)) < 0 || fstat(file, &status) != 0)
            err(1, "%s", path);
        for (long piece = 0; piece < extra; piece++)
            if (read(file, data, BLOCK / (size_t)extra) <= 0)
                err(1, "%s", path);
        close(file);
    }
    return count * (3 + extra);
}

static void *read_and_stay(void *unused)
{
    char byte = 0;
    if (pread(file, &byte, 1, 0) != 1)
        err(1, "%s", target);
    pthread_barrier_wait(&all_have_read);
    pause();
    return NULL;
}

static long run_threads(void)
{
    pthread_barrier_init(&all_have_read, NULL, (unsigned)count + 1);
    for (long index = 0; index < count; index++)
        if (pthread_create(&(pthread_t){0}, NULL, read_and_stay, NULL) != 0)
            errx(1, "cannot start thread %ld", index);
    pthread_barrier_wait(&all_have_read);
    return count;
}

static long run_children(int executes)
{
    for (long index = 0; index < count; index++) {
        pid_t child = fork();
        if (child == 0)
            _exit(executes ? execl("/bin/true", "true", NULL) : 0);
        waitpid(child, NULL, 0);
    }
    return count;
}

/* Returns the time that the probe took for the buffers. Each launch makes two records. */
static int64_t run_kernels(void)
{
    void *library = dlopen(target, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        errx(1, "%s", dlerror());
    void (*launch)(int, const char *, int, int, int64_t, int64_t, int64_t *) =
        dlsym(library, "double_launch");
    ((void (*)(int))dlsym(library, "double_init"))(1);
    for (long index = 0; index < count; index++) {
        launch(0, "gemm", 0, 0, 0, 1000, (int64_t[2]){0});
        if (index % LAUNCHES_IN_BURST == 0)
            usleep(3000);
    }
    sleep(1);
    return ((int64_t(*)(void))dlsym(library, "double_time_in_callbacks"))();
}

int main(int words, char **word)
{
    if (words < 4)
        errx(2, "see the top of calls.c");
    target = word[2];
    count = strtol(word[3], NULL, 10);
    extra = words > 4 ? strtol(word[4], NULL, 10) : 1;
    file = open(target, O_RDONLY);
    second_file = words > 5 ? dup(file) : file;
    long parent_cpu = figure_of(getppid(), "schedstat", ""), calls = 2 * count;
    int64_t start = time_on(CLOCK_MONOTONIC), time = 0;
    if (strcmp(word[1], "reads") == 0)
        calls = run_reads(read_throughout);
    else if (strcmp(word[1], "turns") == 0)
        calls = run_reads(read_in_turns);
    else if (strcmp(word[1], "files") == 0)
        calls = run_files();
    else if (strcmp(word[1], "threads") == 0)
        calls = run_threads();
    else if (strcmp(word[1], "kernels") == 0)
        time = run_kernels();
    else
        calls = run_children(strcmp(word[1], "exec") == 0);
    time = time ? time : time_on(CLOCK_MONOTONIC) - start;
    long memory = figure_of(getpid(), "status", "RssAnon:");
    memory += figure_of(getpid(), "status", "RssFile:") + figure_of(getpid(), "status", "VmPTE:");
    usleep(50000); /* for the collector to catch up */
    printf("{\"calls\": %ld, \"time_ns\": %lld, \"memory_kib\": %ld, \"parent_cpu_ns\": %ld, "
           "\"parent_peak_kib\": %ld, \"added_cpu_ns\": %lld, \"ended_ns\": %lld}\n",
           calls, (long long)time, memory, figure_of(getppid(), "schedstat", "") - parent_cpu,
           figure_of(getppid(), "status", "VmHWM:"), (long long)added_cpu,
           (long long)time_on(CLOCK_MONOTONIC));
    return 0;
}
