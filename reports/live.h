/* A moment of `iopf top`: as a screen, a line of text, or a line of JSON. */
#pragma once

#include "live/frame.h"

#include <stdio.h>

/* Most important first, since the caller cuts it to the terminal's height. */
void frame_screen(FILE *out, const struct frame *frame, int columns, bool colour);
void frame_line(FILE *out, const struct frame *frame);
void frame_json(FILE *out, const struct frame *frame);
