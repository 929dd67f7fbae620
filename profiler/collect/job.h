/* Starts the job with the probes in its environment, passes signals on, and waits for it. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdint.h>

struct job {
    pid_t pid;
    bool ended;
    int wait_status;
    int outputs[2]; /* to become its stdout and stderr, or 0 to inherit them */
    sigset_t inherited_mask;
    struct sigaction inherited_child_action;
};

struct probes {
    char *io;
    char *cuda;   /* NULL to leave CUPTI alone */
    char *cupti;  /* for a job that has none, or NULL */
    char *python; /* the hook's folder; NULL to leave Python alone */
};

/* Finds the probes from where this program is. */
bool probes_find(struct probes *probes, bool with_python, struct error *error);
void probes_free(struct probes *probes);

/* From here on no ordinary signal ends iopf: the job decides, and a report is always written. */
void job_hold_signals(struct job *job);

/* Returns 0, or the errno value with which the command could not be run; -1 for other failures. */
int job_start(struct job *job, char *const command[], const struct probes *probes,
              const char *spool_path, struct error *error);

void job_close_outputs(const struct job *job);

/* Closes what iopf inherited, stderr aside. Whoever reads the job's output, or writes its input,
 * must see the job close them. */
void job_let_go_of_descriptors(void);

/* Waits that long, or until a signal comes or the job ends. Returns `job->ended`. */
bool job_wait(struct job *job, int64_t timeout_ns);

/* Has one of the held signals take effect on iopf itself. */
void raise_unblocked(int number);
