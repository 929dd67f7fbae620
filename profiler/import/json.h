/* The formats that are JSON. json.c opens the file and tells them apart. */
#pragma once

#include "import/scanner.h"
#include "import/trace.h"

/* From the start of the text. Returns false if it has no list of events. */
bool pytorch_read(struct trace *trace, struct scanner *scanner);

/* From the value of "rocprofiler-sdk-tool". */
void rocprof_read(struct trace *trace, struct scanner *scanner);
