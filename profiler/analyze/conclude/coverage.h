/* Takes the evidence, and gives what is missing from it, as warnings. */
#pragma once

#include "analyze/conclude/evidence.h"

/* Whether enough went unseen for a whole loader to be hidden. */
bool coverage_may_miss_a_loader(const struct evidence *evidence);

/* Needs the summary's devices, cards, metric and uncertainty. */
struct coverage coverage_find(const struct evidence *evidence, const struct summary *summary);
