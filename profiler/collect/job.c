#include "collect/job.h"

#include "base/memory.h"
#include "base/units.h"
#include "record.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const int forwarded_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

bool probes_find(struct probes *probes, struct error *error)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_set(error, "cannot find its own folder: %s; mount /proc", strerror(errno));
    const char *prefix = dirname(dirname(program));
    probes->io = text_format("%s/" IOPF_PROBE_DIR "/libiopf-io.so", prefix);
    probes->cuda = text_format("%s/" IOPF_PROBE_DIR "/libiopf-cuda.so", prefix);
    free(program);
    const char *missing = access(probes->io, R_OK) != 0     ? probes->io
                          : access(probes->cuda, R_OK) != 0 ? probes->cuda
                                                            : NULL;
    if (missing)
        return error_set(error, "cannot read %s; keep iopf's bin and lib folders together",
                         missing);
    if (strpbrk(probes->io, " :"))
        return error_set(error,
                         "LD_PRELOAD cannot name %s; move iopf to a folder whose path has no "
                         "space or colon",
                         probes->io);
    return true;
}

void probes_free(struct probes *probes)
{
    free(probes->io);
    free(probes->cuda);
}

static sigset_t awaited_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t index = 0; index < COUNT(forwarded_signals); index++)
        sigaddset(&signals, forwarded_signals[index]);
    return signals;
}

void job_hold_signals(struct job *job)
{
    sigset_t held = awaited_signals();
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &held, &job->inherited_mask);
    /* With SIGCHLD ignored, the kernel would discard the job's exit status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &job->inherited_child_action);
}

static void add_probes_to_environment(const struct probes *probes, const char *spool_path)
{
    const char *others = getenv("LD_PRELOAD");
    char *preload =
        others && others[0] ? text_format("%s:%s", probes->io, others) : text_copy(probes->io);
    setenv("LD_PRELOAD", preload, 1);
    free(preload);
    setenv(SPOOL_VARIABLE, spool_path, 1);
    setenv("CUDA_INJECTION64_PATH", probes->cuda, 0); /* another tool's value stays */
}

int job_start(struct job *job, char *const command[], const struct probes *probes,
              const char *spool_path, struct error *error)
{
    int exec_failure[2];
    if (pipe2(exec_failure, O_CLOEXEC) != 0 || (job->pid = fork()) < 0) {
        error_set(error, "cannot start a process: %s", strerror(errno));
        return -1;
    }
    if (job->pid == 0) {
        add_probes_to_environment(probes, spool_path);
        sigaction(SIGCHLD, &job->inherited_child_action, NULL);
        sigprocmask(SIG_SETMASK, &job->inherited_mask, NULL);
        execvp(command[0], command);
        int reason = errno;
        _exit(write(exec_failure[1], &reason, sizeof reason) < 0);
    }
    close(exec_failure[1]);
    int reason = 0;
    if (read(exec_failure[0], &reason, sizeof reason) == sizeof reason) {
        waitpid(job->pid, NULL, 0);
        error_set(error, "cannot run %s: %s; %s", command[0], strerror(reason),
                  reason == ENOENT ? "check its name and PATH" : "check that it is executable");
    }
    close(exec_failure[0]);
    return reason;
}

bool job_wait(struct job *job, int64_t timeout_ns)
{
    if (job->ended)
        return true;
    sigset_t awaited = awaited_signals();
    siginfo_t info;
    int number =
        sigtimedwait(&awaited, &info, &(struct timespec){timeout_ns / SECOND, timeout_ns % SECOND});
    /* The terminal sends Ctrl-C to the whole process group, so the job has that one already. */
    bool from_keyboard = (number == SIGINT || number == SIGQUIT) && info.si_code == SI_KERNEL;
    if (number > 0 && number != SIGCHLD && !from_keyboard)
        kill(job->pid, number);
    job->ended = waitpid(job->pid, &job->wait_status, WNOHANG) == job->pid;
    return job->ended;
}
