/* Takes producers' lives, and gives those that lived during some time. A job may start a thread for
 * each sample, so a search takes time only for what it finds. */
#pragma once

#include "model/ranges.h"

struct producer {
    int64_t representative;
    struct range life;
};

struct lifetimes {
    ARRAY(struct producer) by_birth;
    /* The list is also a search tree, whose root is its middle. This is each subtree's last end. */
    int64_t *last_ends;
    int64_t *deaths; /* rising */
};

/* Call once, after filling `by_birth`. One that is listed twice is kept once. */
void lifetimes_index(struct lifetimes *lifetimes);

size_t lifetimes_count(const struct lifetimes *lifetimes, struct range time);

/* Finds `room` of them at most, by birth. With `back`, it begins so many before the youngest, and
 * wraps round. */
size_t lifetimes_find(const struct lifetimes *lifetimes, struct range time, size_t back,
                      struct producer *found, size_t room);
void lifetimes_free(struct lifetimes *lifetimes);
