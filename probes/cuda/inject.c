/* The entry point that the CUDA driver calls, and the thread that starts, flushes and stops CUPTI.
 */
#include "cuda/activity.h"
#include "cuda/cupti_layout.h"
#include "runtime/arch.h"
#include "runtime/clock.h"
#include "runtime/spool.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    TICK_NS = 20000000,
    FLUSH_PERIOD_NS = 500000000,
    EXIT_TIMEOUT_NS = 2000000000,
};

/* Never the plain KERNEL kind, which would make kernels run one at a time. */
static const int traced_kinds[] = {
    LAYOUT_KIND_CONCURRENT_KERNEL, LAYOUT_KIND_COPY,
    LAYOUT_KIND_PEER_COPY,         LAYOUT_KIND_MEMSET,
    LAYOUT_KIND_RUNTIME_CALL,      LAYOUT_KIND_DRIVER_CALL,
};
enum {
    TRACED_KINDS = sizeof traced_kinds / sizeof *traced_kinds
};

static long owner_pid; /* CUPTI hangs if a forked child calls it */
static bool tracing;
static _Atomic bool exiting, finished;

/* A raw call, so that the shim takes no notice of this thread. */
static void pause_for(long nanoseconds)
{
    SYSCALL(SYS_nanosleep, (&(struct timespec){0, nanoseconds}));
}

static bool succeeded(int result, const char *step)
{
    if (result == LAYOUT_SUCCESS)
        return true;
    const char *name = NULL;
    cupti.get_result_string(result, &name);
    char text[1024];
    snprintf(text, sizeof text, "%s (%s failed with %s, code %d, in %s)",
             result == LAYOUT_ERROR_OTHER_SUBSCRIBER ? "another profiler is using CUPTI"
                                                     : "CUPTI would not start",
             step, name ? name : "an error", result, cupti.path);
    activity_record_status(RECORD_GPU_FAILED, text);
    return false;
}

static void disable_kinds(void)
{
    for (int index = 0; index < TRACED_KINDS; index++)
        cupti.disable(traced_kinds[index]);
}

static bool start_tracing(void)
{
    activity_record_status(RECORD_GPU_TRACING, cupti.path);
    for (int index = 0; index < TRACED_KINDS; index++) {
        if (!succeeded(cupti.enable(traced_kinds[index]), "cuptiActivityEnable")) {
            disable_kinds();
            return false;
        }
    }
    atomic_fetch_add(&spool->gpu_probes_tracing, 1);
    return true;
}

static void flush_until_stopped(void)
{
    uint64_t last_flush = clock_now();
    while (!exiting && spool_is_recording()) {
        pause_for(TICK_NS);
        if (!exiting && clock_now() - last_flush >= FLUSH_PERIOD_NS) {
            last_flush = clock_now();
            cupti.flush_all(0);
            activity_record_status(RECORD_GPU_FLUSHED, "");
        }
    }
    if (!exiting) {
        /* The job goes on. Give the work in flight a moment to get its end time. */
        disable_kinds();
        pause_for(FLUSH_PERIOD_NS / 2);
    }
    cupti.flush_all(LAYOUT_FLUSH_FORCED);
    activity_record_status(RECORD_GPU_FINISHED, "");
    atomic_fetch_sub(&spool->gpu_probes_tracing, 1);
}

static void *control_tracing(void *unused)
{
    if (!tracing) {
        while (!exiting && spool->phase == SPOOL_DELAYED)
            pause_for(TICK_NS);
        tracing = !exiting && spool_is_recording() && start_tracing();
    }
    if (tracing)
        flush_until_stopped();
    finished = true;
    return NULL;
}

/* The last flush runs on the other thread, so that a hang in CUPTI cannot keep the job alive. */
static void finish_at_exit(void)
{
    if (SYSCALL(SYS_getpid) != owner_pid)
        return;
    exiting = true;
    for (uint64_t start = clock_now(); !finished && clock_now() - start < EXIT_TIMEOUT_NS;)
        pause_for(TICK_NS / 10);
}

/* The job's signals must never be delivered to this thread. */
static void start_control_thread(void)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    if (pthread_create(&thread, NULL, control_tracing, NULL) == 0) {
        pthread_detach(thread);
        atexit(finish_at_exit);
    } else {
        disable_kinds();
        activity_record_status(RECORD_GPU_FAILED, "the probe could not start its thread");
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void ignore_callback(void *user_data, int domain, uint32_t id, const void *data)
{
}

static bool configure_cupti(void)
{
    cupti.get_version(&cupti.version);
    activity_init();
    return succeeded(cupti.set_thread_id_type(LAYOUT_THREAD_ID_SYSTEM), "cuptiSetThreadIdType") &&
           succeeded(cupti.register_clock(clock_now), "cuptiActivityRegisterTimestampCallback") &&
           succeeded(cupti.register_callbacks(activity_provide_buffer, activity_take_buffer),
                     "cuptiActivityRegisterCallbacks") &&
           succeeded(cupti.enable(LAYOUT_KIND_DEVICE), "cuptiActivityEnable");
}

static void start_probe(void)
{
    if (!spool_attach() || spool->phase == SPOOL_ENDED)
        return;
    if (!cupti_open()) {
        activity_record_status(
            RECORD_GPU_FAILED,
            "no CUPTI library was found; install the nvidia-cuda-cupti wheel of the job's CUDA "
            "version, or put the folder of libcupti.so in LD_LIBRARY_PATH");
        return;
    }
    if (!cupti.register_clock) {
        activity_record_status(RECORD_GPU_FAILED, "the job's CUPTI is older than CUDA 11.6");
        return;
    }
    /* Subscribing is how CUPTI tells that another profiler has it. */
    void *subscriber = NULL;
    if (!succeeded(cupti.subscribe(&subscriber, ignore_callback, NULL), "cuptiSubscribe"))
        return;
    bool delayed = spool->phase == SPOOL_DELAYED;
    if (configure_cupti() && (delayed || (tracing = start_tracing())))
        start_control_thread();
    else
        cupti.unsubscribe(subscriber);
}

EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    static atomic_flag called = ATOMIC_FLAG_INIT;
    int saved_errno = errno;
    if (!atomic_flag_test_and_set(&called)) {
        owner_pid = SYSCALL(SYS_getpid);
        start_probe();
    }
    errno = saved_errno;
    return 1;
}
