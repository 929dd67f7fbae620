#include "collect/job.h"

#include "base/memory.h"
#include "base/units.h"
#include "collect/containers.h"
#include "record.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const int forwarded_signals[] = {SIGINT,  SIGQUIT, SIGTERM, SIGHUP, SIGUSR1,
                                        SIGUSR2, SIGALRM, SIGXCPU, SIGTSTP};

bool probes_find(struct probes *probes, bool with_python, struct error *error)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_set(error, "cannot find its own folder: %s; mount /proc", strerror(errno));
    const char *prefix = dirname(dirname(program));
    probes->io = text_format("%s/" IOPF_PROBE_DIR "/" SHIM_FILE_NAME, prefix);
    probes->cuda = text_format("%s/" IOPF_PROBE_DIR "/libiopf-cuda.so", prefix);
    probes->python = with_python ? text_format("%s/" IOPF_PROBE_DIR "/python", prefix) : NULL;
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
    free(probes->python);
    free(probes->cupti);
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
    sigaddset(&held, SIGTTIN);
    sigaddset(&held, SIGTTOU);
    sigprocmask(SIG_BLOCK, &held, &job->inherited_mask);
    /* With SIGCHLD ignored, the kernel would discard the job's exit status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &job->inherited_child_action);
}

static void put_first_in(const char *variable, const char *path)
{
    const char *others = getenv(variable);
    char *list = others && others[0] ? text_format("%s:%s", path, others) : text_copy(path);
    setenv(variable, list, 1);
    free(list);
}

static void add_probes_to_environment(const struct probes *probes, const char *spool_path)
{
    put_first_in("LD_PRELOAD", probes->io);
    const char *search_path = getenv("PYTHONPATH");
    if (probes->python && search_path && !search_path[0])
        setenv("IOPF_EMPTY_PYTHONPATH", "1", 1);
    if (probes->python)
        put_first_in("PYTHONPATH", probes->python);
    setenv(SPOOL_VARIABLE, spool_path, 1);
    if (probes->cupti)
        setenv(CUPTI_VARIABLE, probes->cupti, 1);
    /* Another tool's values stay. */
    if (probes->cuda)
        setenv("CUDA_INJECTION64_PATH", probes->cuda, 0);
    setenv("NVTX_INJECTION64_PATH", probes->io, 0);
}

void job_let_go_of_descriptors(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    DIR *descriptors = opendir("/proc/self/fd");
    for (struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int number = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && number != STDERR_FILENO && fcntl(number, F_GETFD) == 0)
            dup3(null, number, O_CLOEXEC);
    }
    if (descriptors)
        closedir(descriptors);
    close(null);
}

void job_close_outputs(const struct job *job)
{
    for (size_t index = 0; index < COUNT(job->outputs); index++)
        if (job->outputs[index])
            close(job->outputs[index]);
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
        if (containers_find(command) == CONTAINER_READ_ONLY)
            containers_bind(probes, spool_path);
        for (int index = 0; index < (int)COUNT(job->outputs); index++)
            if (job->outputs[index])
                dup2(job->outputs[index], STDOUT_FILENO + index);
        sigaction(SIGCHLD, &job->inherited_child_action, NULL);
        sigprocmask(SIG_SETMASK, &job->inherited_mask, NULL);
        execvp(command[0], command);
        int reason = errno;
        _exit(write(exec_failure[1], &reason, sizeof reason) < 0);
    }
    close(exec_failure[1]);
    job_close_outputs(job);
    int reason = 0;
    if (read(exec_failure[0], &reason, sizeof reason) == sizeof reason) {
        waitpid(job->pid, NULL, 0);
        error_set(error, "cannot run %s: %s; %s", command[0], strerror(reason),
                  reason == ENOENT ? "check its name and PATH" : "check that it is executable");
    }
    close(exec_failure[0]);
    return reason;
}

void raise_unblocked(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

/* The shell watches iopf, so iopf stops when the terminal stops the job, and only then. SIGSTOP is
 * not copied: whoever sent it will continue only the job. */
static void follow_status(struct job *job)
{
    int status = 0;
    if (waitpid(job->pid, &status, WNOHANG | WUNTRACED) != job->pid)
        return;
    if (!WIFSTOPPED(status)) {
        job->ended = true;
        job->wait_status = status;
    } else if (WSTOPSIG(status) != SIGSTOP) {
        raise_unblocked(WSTOPSIG(status));
        kill(job->pid, SIGCONT);
    }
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
    bool from_keyboard =
        (number == SIGINT || number == SIGQUIT || number == SIGTSTP) && info.si_code == SI_KERNEL;
    if (number > 0 && number != SIGCHLD && !from_keyboard)
        kill(job->pid, number);
    follow_status(job);
    return job->ended;
}
