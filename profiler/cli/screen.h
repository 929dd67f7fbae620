/* A terminal's other screen, for a view that is redrawn. It is put back however iopf ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void screen_enter(void);
void screen_leave(void);
int screen_columns(void);

/* Cuts the text to the screen's height. */
void screen_draw(const char *text);

enum screen_event {
    SCREEN_TIME_IS_UP,
    SCREEN_CHANGED, /* it needs drawing again */
    SCREEN_QUIT,
};

/* Without a screen, only a signal ends the wait early. */
enum screen_event screen_wait(int64_t nanoseconds);
