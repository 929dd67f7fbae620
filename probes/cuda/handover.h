/* CUPTI serves one client, and a job's own profiler comes first. The shim sees it arrive, and holds
 * it back until the CUDA probe has let go. */
#pragma once

#include <stdbool.h>

#define HANDOVER_SYMBOL "iopf_cupti_handover"

struct handover {
    _Atomic bool claimed; /* by the job */
    _Atomic long holder;  /* the process whose probe is subscribed, or 0 */
};

/* In the shim. */
void handover_claim(void);
