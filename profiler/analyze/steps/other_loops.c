#include "analyze/steps/other_loops.h"

#include "analyze/survey/marks.h"
#include "store/calls.h"

#include <sys/param.h>

enum {
    MAX_LOOPS = 1 << 16
};

/* The work on its last batch comes after that batch, and ends by `now`. */
static void close_loop(struct loop_finder *finder, int64_t now)
{
    struct other_loop loop = finder->open;
    finder->open = (struct other_loop){0};
    if (loop.count < (loop.loader ? MIN_COMPARED_STEPS : RECURRENCES) ||
        finder->found.count >= MAX_LOOPS)
        return;
    loop.time.end =
        MIN(loop.time.end + range_length(loop.time) / loop.count, MAX(now, loop.time.end));
    *ARRAY_ADD(finder->found) = loop;
}

static void extend_loop(struct loop_finder *finder, int64_t loader, struct range time)
{
    if (finder->open.loader != loader ||
        (!loader && time.start - finder->open.time.end > SHORTEST_REST_NS))
        close_loop(finder, time.start);
    finder->open.loader = loader;
    range_include(&finder->open.time, time);
}

void other_loops_add_mark(struct loop_finder *finder, const struct survey *survey,
                          const struct event *mark, enum span span)
{
    bool is_outermost = span == SPAN_NONE || mark->mark.span == SPAN_NONE;
    if (mark->mark.kind == MARK_STEP || marks_is_training(survey, mark)) {
        close_loop(finder, mark->end);
    } else if (is_outermost && mark->mark.loader) {
        extend_loop(finder, mark->mark.loader, (struct range){mark->end, mark->end});
        finder->open.count += mark->mark.kind == MARK_END && mark->mark.value;
    }
}

void other_loops_add_read(struct loop_finder *finder, const struct event *read)
{
    if (finder->open.loader && finder->open.count > 0 &&
        read->start - finder->open.time.end < SHORTEST_REST_NS)
        return;
    extend_loop(finder, 0, (struct range){read->start, read->end});
    finder->open.count += event_calls(read);
}

other_loop_list other_loops_finish(struct loop_finder *finder, int64_t end)
{
    close_loop(finder, end);
    return finder->found;
}
