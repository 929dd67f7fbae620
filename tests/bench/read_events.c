/* The least that any analysis must do: read a run's events once, and nothing with them.
 * Usage: read-events RUN */
#include "store/run.h"

#include <stdio.h>

static void ignore(void *context, const struct event *event)
{
}

int main(int count, char **words)
{
    struct error error = {0};
    struct run *run = count == 2 ? run_open(words[1], &error) : NULL;
    if (!run) {
        fputs("read-events needs one run file\n", stderr);
        return 1;
    }
    struct stream stream = run_stream(run, 0);
    bool has_read = stream_read(&stream, ignore, NULL, &error);
    run_close(run);
    return !has_read;
}
