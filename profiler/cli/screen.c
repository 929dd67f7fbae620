#include "cli/screen.h"

#include "base/memory.h"
#include "base/units.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static bool is_entered, has_keys;
static struct termios settings_before;
static volatile sig_atomic_t pending[NSIG];

static void note_signal(int number)
{
    pending[number] = true;
}

static bool take_signal(int number)
{
    bool was_pending = pending[number];
    pending[number] = false;
    return was_pending;
}

void screen_enter(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    for (size_t index = 0; index < COUNT(signals); index++)
        sigaction(signals[index],
                  &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    if ((has_keys = tcgetattr(STDIN_FILENO, &settings_before) == 0)) {
        struct termios settings = settings_before;
        settings.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &settings);
    }
    /* The other screen, no cursor, no wrapping. */
    fputs("\033[?1049h\033[?25l\033[?7l", stdout);
    is_entered = true;
}

void screen_leave(void)
{
    if (!is_entered)
        return;
    fputs("\033[?7h\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &settings_before);
    is_entered = has_keys = false;
}

static struct winsize size_now(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_col && size.ws_row ? size : (struct winsize){24, 80};
}

int screen_columns(void)
{
    return size_now().ws_col;
}

void screen_draw(const char *text)
{
    int rows = size_now().ws_row;
    fputs("\033[H", stdout);
    for (int row = 0; row < rows && *text; row++) {
        int length = (int)strcspn(text, "\n");
        printf("%s%.*s\033[K", row ? "\n" : "", length, text);
        text += length + (text[length] == '\n');
    }
    fputs("\033[0m\033[J", stdout);
    fflush(stdout);
}

enum screen_event screen_wait(int64_t nanoseconds)
{
    struct pollfd keys = {has_keys ? STDIN_FILENO : -1, POLLIN};
    char key = 0;
    if (ppoll(&keys, 1, &(struct timespec){nanoseconds / SECOND, nanoseconds % SECOND}, NULL) > 0 &&
        (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q'))
        return SCREEN_QUIT;
    if (pending[SIGINT] || pending[SIGTERM] || pending[SIGHUP] || pending[SIGQUIT])
        return SCREEN_QUIT;
    if (take_signal(SIGTSTP)) {
        screen_leave();
        signal(SIGTSTP, SIG_DFL);
        raise(SIGTSTP);
        screen_enter();
        return SCREEN_CHANGED;
    }
    return take_signal(SIGWINCH) ? SCREEN_CHANGED : SCREEN_TIME_IS_UP;
}
