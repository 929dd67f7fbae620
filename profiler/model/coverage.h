/* How complete a run's evidence is, and what a reader should be warned of. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

/* The comments say which of a warning's fields are set. reports/words/warnings.c has the words. */
enum warning_kind {
    WARNING_PARTIAL,
    WARNING_JOB_FAILED,
    WARNING_NEVER_BEGAN,
    WARNING_TRACE_CUT_SHORT,
    WARNING_TRACE_DAMAGED, /* amount: events */
    WARNING_TRACE_HIDES_CACHE,
    WARNING_BLIND_SPOT,          /* amount: an enum blind_spot; name: the programs */
    WARNING_UNEXPLAINED_BYTES,   /* amount */
    WARNING_GPU_UNTRACED,        /* name: the reason that was recorded */
    WARNING_GPU_PARTLY_UNTRACED, /* the same */
    WARNING_GPU_TRACE_EMPTY,
    WARNING_CARD_ESTIMATE,
    WARNING_TRAINER_STANDS_IN,
    WARNING_GPU_SHARED, /* amount: its index */

    WARNING_GPU_UNFLUSHED,
    WARNING_RECORDS_LOST,        /* amount */
    WARNING_UNNAMED_READS,       /* amount */
    WARNING_UNFINISHED_REQUESTS, /* amount */
    WARNING_NO_SWITCH_COUNTS,
    WARNING_SMALL_WINDOW, /* amount: its percent of the recording */
    WARNING_SWAP,         /* amount: pages */
    WARNING_NO_DATA_SET,
    WARNING_NOT_COLD,  /* name: the folder */
    WARNING_NO_METRIC, /* name: the pattern */
    WARNING_METRIC_OUTSIDE_WINDOW,
    WARNING_FOLDED,            /* amount: until when */
    WARNING_FOLDED_IN_VERDICT, /* the same */
    WARNING_RANKS_OUT_OF_STEP,
    WARNING_CLOCKS_UNCHECKED,
    WARNING_CLOCKS_CORRECTED, /* amount: to within how much; rank: the index of the one furthest off
                               */
    WARNING_CLOCKS_AGREE,     /* amount: to within how much */
    WARNING_RANKS_ABSENT,
    WARNING_SEEN_FROM_OUTSIDE,
    WARNING_NO_CARD,
    WARNING_NO_STACKS,            /* amount: an enum stacks_status */
    WARNING_GPU_IN_BURSTS,        /* amount: the percent of the window that was traced */
    WARNING_TRACING_COST,         /* amount: its percent of the window */
    WARNING_ASSUMED_TRACING_COST, /* the same */
    WARNING_KINDS,
};

struct warning {
    enum warning_kind kind;
    int64_t amount;
    char *name;
    int64_t rank;
    bool is_of_other_rank; /* that one, which is not the rank shown in detail */
};

struct coverage {
    bool partial;
    int64_t events;
    int64_t dropped_events;
    int64_t unexplained_bytes;
    ARRAY(struct warning) warnings;
};

/* Copies the name, which may be NULL. The result holds until the next is added. */
static inline struct warning *coverage_warn(struct coverage *coverage, enum warning_kind kind,
                                            int64_t amount, const char *name)
{
    struct warning *warning = ARRAY_ADD(coverage->warnings);
    *warning =
        (struct warning){.kind = kind, .amount = amount, .name = name ? text_copy(name) : NULL};
    return warning;
}
