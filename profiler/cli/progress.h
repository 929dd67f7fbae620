/* One line on stderr that is rewritten in place, on a terminal only. */
#pragma once

#include "base/progress.h"

/* Quick work shows none. */
progress_handler progress_show;
void progress_clear(void);
