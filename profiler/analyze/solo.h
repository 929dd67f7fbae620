/* The analysis of one rank, or of a job that has none. */
#pragma once

#include "analyze/analyze.h"
#include "analyze/verdict.h"

/* What the rank lost in one step, through no other's doing. */
struct step_loss {
    float causes[OWN_CAUSES];
};

struct solo {
    const struct stream *stream;
    struct survey survey;
    struct beats beats;
    int64_t trainer;
    /* The caller may set these two before solo_judge(). */
    int64_t shift;            /* from its times to the run's */
    struct step_loss *losses; /* zeroed, one for each of `beats.steps` */
    struct doubts doubts;
};

/* The three passes. Free the solo whether or not they succeed, and the summary once it is given. */
bool solo_survey(struct solo *solo, const struct stream *stream, struct error *error);
bool solo_listen(struct solo *solo, struct error *error);
bool solo_judge(struct solo *solo, const struct analysis_request *request, struct summary *summary,
                struct error *error);
void solo_free(struct solo *solo);
