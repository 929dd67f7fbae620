/* What --max-size does with a recording's oldest segments: it keeps their totals. */
#pragma once

#include "collect/budget.h"

segment_folder fold_segments;
