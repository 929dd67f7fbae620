/* From each rank's own summary to the job's. Ranks in step all lose what the slowest loses, however
 * their waiting looks: asleep, spinning, or inside a collective kernel. */
#pragma once

#include "analyze/clocks.h"
#include "analyze/solo.h"

struct member {
    struct summary summary; /* in its own times */
    struct doubts doubts;
    struct alignment alignment;
    size_t stream;
    struct window_request window;
};

struct job_steps {
    struct step_loss *worst; /* by the first rank's steps: the largest of any rank's */
    size_t count;
};

struct team {
    ARRAY(struct member) members; /* by rank */
    struct job_steps steps;
};

/* Takes a rank's `count` losses. */
void ranks_add_steps(struct job_steps *steps, const struct step_loss *losses, size_t count,
                     int64_t step_shift);

/* The member whose findings are the job's: the one that holds it up most. */
struct member *ranks_focus(const struct team *team);

/* Makes the focus's summary the job's, and takes what it needs from the others'. */
void ranks_combine(struct team *team, struct member *focus, struct summary *summary);

/* For ranks_combine(): words the verdict, the findings and the warnings. */
void ranks_describe(struct summary *summary, const struct team *team, const struct member *focus);
