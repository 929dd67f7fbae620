/* Things that programs do and that tracers get wrong. Each case prints what it saw, so that a test
 * can compare runs with and without iopf. Usage: hazards CASE FILE */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *path;
static int file;
static int errno_at_start;
static _Atomic long reads;
static _Atomic bool stop;

static void read_once(void)
{
    char data[16];
    reads += pread(file, data, sizeof data, 0) == sizeof data;
}

static void *read_until_stopped(void *unused)
{
    while (!stop)
        read_once();
    return NULL;
}

static void keep_errno(void)
{
    printf("at start %d\n", errno_at_start);
    errno = EDOM;
    close(open(path, O_RDONLY));
    read_once();
    usleep(2000);
    printf("after successes %d\n", errno);
    const char *volatile bad_pointer = (const char *)1;
    struct stat status;
    printf("bad pointer %d\n", open(bad_pointer, O_RDONLY) < 0 ? errno : 0);
    printf("bad stat %d\n", stat(bad_pointer, &status) < 0 ? errno : 0);
    printf("bad descriptor %d\n", read(999, &status, 1) < 0 ? errno : 0);
    printf("missing %d\n", open("missing", O_RDONLY) < 0 ? errno : 0);
}

static void read_in_handler(int number)
{
    read_once();
}

/* The count goes to stderr, since it differs from run to run. */
static void signal_during_reads(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = read_in_handler, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (int count = 0; count < 200000; count++)
        read_once();
    signal(SIGALRM, SIG_IGN);
    fprintf(stderr, "reads=%ld\n", reads);
}

static void fork_during_reads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, read_until_stopped, NULL);
    int failures = 0;
    for (int count = 0; count < 100; count++) {
        pid_t child = fork();
        if (child == 0) {
            read_once();
            _exit(0);
        }
        int status = 0;
        failures += waitpid(child, &status, 0) != child || status != 0;
    }
    stop = true;
    pthread_join(thread, NULL);
    printf("failures %d\n", failures);
}

static void cancel_reader(void)
{
    int cancelled = 0;
    for (int count = 0; count < 50; count++) {
        pthread_t thread;
        void *result = NULL;
        pthread_create(&thread, NULL, read_until_stopped, NULL);
        usleep(200);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        cancelled += result == PTHREAD_CANCELED;
    }
    printf("cancelled %d\n", cancelled);
}

static void close_everything(void)
{
    for (int number = 3; number < 1024; number++)
        syscall(SYS_close, number);
    int output = open("output", O_RDWR | O_CREAT | O_TRUNC, 0644);
    dprintf(output, "mine");
    file = open(path, O_RDONLY);
    for (int count = 0; count < 10000; count++)
        read_once();
    printf("descriptors %d %d, size %ld\n", output, file, (long)lseek(output, 0, SEEK_END));
}

static void temporary_file_mode(void)
{
    struct stat status = {0};
    fstat(open(".", O_TMPFILE | O_WRONLY, 0640), &status);
    printf("mode %o\n", status.st_mode);
}

static pthread_barrier_t everyone_started;

static void *read_among_many(void *unused)
{
    read_once();
    pthread_barrier_wait(&everyone_started);
    read_once();
    return NULL;
}

static void many_small_threads(void)
{
    enum {
        THREADS = 2000
    };
    static pthread_t threads[THREADS];
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    pthread_barrier_init(&everyone_started, NULL, THREADS);
    for (int index = 0; index < THREADS; index++)
        if (pthread_create(&threads[index], &small, read_among_many, NULL) != 0)
            exit(1);
    for (int index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    fprintf(stderr, "reads=%ld\n", reads);
}

/* glibc's old condition variables ignore the clock attribute. */
static void monotonic_condition(void)
{
    pthread_condattr_t attributes;
    pthread_cond_t condition;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    printf("init %d\n", pthread_cond_init(&condition, &attributes));
    struct timespec until, now;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until = (struct timespec){until.tv_sec + 1, 0};
    pthread_mutex_lock(&mutex);
    int result = pthread_cond_timedwait(&condition, &mutex, &until);
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("result %d, waited %d\n", result, now.tv_sec >= until.tv_sec);
}

static void close_by_range(void)
{
    enum {
        CLOSE_RANGE = 436
    };
    syscall(CLOSE_RANGE, 3, ~0U, 0);
    close_everything();
}

/* In a child, so that this program can say how it ended. */
static void exec_without_environment(void)
{
    fflush(stdout);
    pid_t child = vfork(); // NOLINT: vfork is what is tested
    if (child == 0) {
        execle("/usr/bin/env", "env", "-u", "A", "-u", "B", "-u", "C", "D=4", (char *)NULL,
               (char *[]){NULL});
        _exit(1);
    }
    int status = 0;
    waitpid(child, &status, 0);
    printf("status %d\n", status);
}

static void probe_for_stat(void)
{
    int (*found)(const char *, struct stat *) = dlsym(RTLD_DEFAULT, "stat64");
    struct stat direct = {0}, probed = {0};
    fstat(file, &direct);
    if (!found || found(path, &probed) == 0)
        printf("size %ld, same %d\n", (long)direct.st_size,
               !found || probed.st_size == direct.st_size);
}

/* Random words, over the spool's header and its first chunks. */
static void scribble_on_spool(void)
{
    const char *spool_path = getenv("IOPF_SPOOL");
    int spool = spool_path ? open(spool_path, O_RDWR) : -1;
    unsigned short state[3] = {1, 2, 3};
    for (int round = 0; round < 400; round++) {
        for (int count = 0; count < 200; count++)
            read_once();
        for (int count = 0; spool >= 0 && count < 100; count++) {
            long noise = jrand48(state) * jrand48(state);
            if (pwrite(spool, &noise, sizeof noise, 8 + nrand48(state) % (count ? 200000 : 1000)) <
                0)
                exit(1);
        }
        usleep(1000);
    }
    printf("reads %ld\n", reads);
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"errno", keep_errno},           {"signal", signal_during_reads},
    {"fork", fork_during_reads},     {"cancel", cancel_reader},
    {"close", close_everything},     {"tmpfile", temporary_file_mode},
    {"threads", many_small_threads}, {"condition", monotonic_condition},
    {"close_range", close_by_range}, {"exec", exec_without_environment},
    {"stat", probe_for_stat},        {"scribble", scribble_on_spool},
};

int main(int count, char **arguments)
{
    errno_at_start = errno;
    if (count != 3)
        return 2;
    path = arguments[2];
    file = open(path, O_RDONLY);
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        if (strcmp(cases[index].name, arguments[1]) == 0) {
            cases[index].run();
            puts("done");
            return 0;
        }
    }
    return 2;
}
