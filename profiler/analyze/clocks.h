/* Lines one rank's times up with another's, by the moments that ranks in step reach together. */
#pragma once

#include "analyze/beats.h"

struct rhythm {
    time_array steps; /* empty unless every step is known */
    time_array collective_ends;
    enum step_source source;
    int64_t launched; /* Unix time */
};

struct rhythm rhythm_of(const struct beats *beats, const struct run_facts *run);
void rhythm_free(struct rhythm *rhythm);

struct alignment {
    int64_t shift;        /* from its times to the reference's */
    int64_t clock_offset; /* how far its clock is ahead */
    int64_t error;        /* NOT_MEASURED if the shift is the clocks' word alone */
    bool steps_match;
    int64_t step_shift; /* from its steps' numbers to the reference's, if they match */
    bool is_out_of_step;
};

struct alignment clocks_align(const struct rhythm *reference, const struct rhythm *rhythm);
