/* Time, divided among causes and the places behind them. */
#pragma once

#include "analyze/summary.h"

enum {
    BLAMED_PLACES = 4
};

struct blame {
    double causes[CAUSES];
    /* The largest few. The storage time of any others is in `causes` only. */
    struct blamed_place {
        uint32_t place;
        double time;
    } places[BLAMED_PLACES];
};

/* `place` may be 0. */
void blame_add(struct blame *blame, enum cause cause, uint32_t place, double time);
double blame_total(const struct blame *blame);

/* Adds `time`, divided as `pattern` is. The pattern must not be empty. */
void blame_add_like(struct blame *blame, const struct blame *pattern, double time);
