/* The answer to "does data loading limit this job?". */
#pragma once

#include "model/cause.h"

enum answer {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_CANNOT_TELL
};

/* How much storage has to do with the waits for input. */
enum storage_part {
    STORAGE_PART_UNKNOWN,
    STORAGE_PART_NONE,
    STORAGE_PART_PART,
    STORAGE_PART_MAIN,
};

struct verdict {
    const char
        *bound; /* a cause's id, or compute, copy, collective or inconclusive; NULL until judged */
    enum answer input_bound;
    enum storage_part storage_part;
    bool writes_matter;
    enum cause leading_cause; /* the input causes compete as one, under the name of the largest */
    bool transfers_lead;      /* copies or collectives cost more than that */
    int working_devices;
    /* For a job that is only watched from outside, where the answer is a guess. */
    bool is_coarse;
    bool trainer_is_blocked; /* and not its busiest worker */
    double blocked_share;    /* of that thread's time, on storage */
};

/* Ways in which input could be hiding in time that looks like something else. */
struct uncertainty {
    bool no_data_set;
    bool loading_is_marked;     /* so unlinked or unseen readers cannot hide a wait */
    bool trainer_reads;         /* so its CPU time may be decoding */
    bool trainer_maps;          /* the same, and its reads make no calls */
    bool unlinked_reader;       /* one is saturated, and nobody was seen to wait for it */
    bool python_is_unseen;      /* nothing shows where a Python trainer gets its batches */
    double undecided_share;     /* of the window, in code that could be loading or training */
    bool turns_on_assumed_cost; /* of tracing: the answer differs with and without it */
    bool never_trained;         /* the job failed or ended before it was seen to train */
    bool may_wait_busily;       /* for other ranks: in MPI, or on a GPU that was not traced */
    bool absent_ranks;          /* they may be the slow ones */
    bool unseen_reads;          /* no loader is linked, and one could be where the shim is blind */
};

static inline bool verdict_blames_storage(const struct verdict *verdict)
{
    return verdict->storage_part == STORAGE_PART_MAIN || verdict->storage_part == STORAGE_PART_PART;
}
