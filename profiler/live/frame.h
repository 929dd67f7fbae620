/* What `iopf top` shows at one moment. */
#pragma once

#include "model/summary.h"

struct frame {
    struct summary summary; /* of the last seconds */
    double bytes_per_second, reads_per_second;
    bool is_coarse; /* from /proc and the driver alone */
    bool is_last;
};
