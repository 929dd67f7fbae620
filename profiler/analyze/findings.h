/* What the files of findings share. Each finder adds what its evidence supports. */
#pragma once

#include "analyze/evidence.h"

struct advice {
    struct summary *summary;
    const struct evidence *evidence;
    bool matters[CAUSES];
};

/* Takes over the texts. `percent` is the share of the window that the cure would win back.
 * The result holds until the next is added. */
struct finding *finding_add(const struct advice *advice, const char *id, double percent, char *text,
                            char *cure);

/* With the cause's own name, and only its share as evidence. */
void finding_add_plain(const struct advice *advice, enum cause cause, char *cure);

/* The share of the window that a change would win back; 0 if it does not apply. */
double finding_gain(const struct advice *advice, enum change change);

void findings_of_storage(const struct advice *advice);
void findings_of_loader(const struct advice *advice);
void findings_of_trainer(const struct advice *advice);
void findings_of_gpu(const struct advice *advice);

/* Returns whether they are what the time between launches goes to. */
bool findings_of_tiny_kernels(const struct advice *advice);
