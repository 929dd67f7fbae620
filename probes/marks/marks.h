/* Marks from the job itself: iopf.h, the Python hook and NVTX all come through here. */
#pragma once

#include "runtime/arch.h"

/* `mark` is an enum record_mark. */
EXPORT void iopf_mark(int mark, unsigned loader, long value);

/* A forked child is in none of its parent's spans. */
void marks_forget_spans(void);
