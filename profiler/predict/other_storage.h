/* What the job would gain, or lose, on other storage. Both add to the summary's `what_if`. */
#pragma once

#include "predict/stage.h"

/* Plays the script in `request->folder` for about `request->longest_ns`. */
bool storage_measure(struct summary *summary, const struct script *script,
                     const struct stage_request *request, struct error *error);

/* From nvme, ssd, hdd or LATENCY,BANDWIDTH[,LANES]. */
bool storage_parse(const char *text, struct assumed_storage *storage);
void storage_assume(struct summary *summary, const struct script *script,
                    struct assumed_storage storage);
