/* What was run, where and when. */
#pragma once

#include "base/memory.h"
#include "store/event.h"

#include <stdbool.h>
#include <stdint.h>

struct run_facts {
    char *command; /* quoted for a shell */
    text_list arguments;
    char *metric_pattern, *cold_folder; /* or NULL */
    char *trace;                        /* that it was imported from, or NULL */
    int64_t origin;                     /* the trace's own time at 0 */
    int64_t rank;                       /* or NOT_MEASURED */
    int64_t ranks;                      /* in the whole job, or 0 */
    char *job, *launch;                 /* as the scheduler and the launcher name them, or NULL */
    bool launch_gave_rank;
    char *run_pattern;            /* for the run files of all ranks, or NULL */
    int64_t launched_ns;          /* Unix time, or 0 */
    int64_t folded_until;         /* where --max-size left only totals, or 0 */
    enum card_driver card_driver; /* which measured the cards, if there are any */
    char *host;
    char *label; /* or NULL */
    char *version;
    int64_t launched; /* Unix time */
    int64_t cores, machine_cores;
    int64_t cpu_quota;    /* in thousandths of a core, or 0 */
    int64_t began, ended; /* the recording */
    int64_t wait_status;  /* NOT_MEASURED if the job outlived the recording */
};

/* A job that was stopped from outside has not. */
bool job_has_failed(const struct run_facts *run);

struct run_facts run_facts_copy(const struct run_facts *run);
void run_facts_free(struct run_facts *run);

/* As affinity and quota allow. */
double usable_cores(const struct run_facts *run);
