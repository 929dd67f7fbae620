/* Where input could be hiding in time that looks like something else. */
#include "analyze/evidence.h"

#include "analyze/roles.h"
#include "base/units.h"

#include <string.h>
#include <sys/param.h>

enum {
    SATURATED_PERCENT = 90,
    ELSEWHERE_FACTOR = 2,
    /* A linked reader that the trainer never waits for, and that never waits either, is polled. */
    NEVER_IDLE_PERCENT = 96,
    UNMARKED_PERCENT = 10, /* of the trainer's reading: its marks then miss some of its loading */
};

bool doubts_loading_is_marked(const struct evidence *evidence)
{
    const struct beats *beats = evidence->beats;
    struct range window = evidence->window->range;
    return thread_facts(evidence->survey, evidence->trainer)->marked_batches > 0 &&
           (beats->step_source == STEPS_FROM_BATCHES ||
            beats->step_source == STEPS_FROM_STEP_MARKS) &&
           beats_find(&beats->steps, window.end + 1) > beats_find(&beats->steps, window.start);
}

struct doubts doubts_find(const struct evidence *evidence, const double *work_in_window,
                          bool linked)
{
    const struct survey *survey = evidence->survey;
    const struct pipeline *pipeline = &evidence->pipeline;
    bool marked = doubts_loading_is_marked(evidence);
    struct range window = evidence->window->range;
    bool reads_unmarked =
        percent_of(pipeline->unmarked_reads, pipeline->trainer_reads) >= UNMARKED_PERCENT ||
        percent_of(pipeline->unmarked_bytes, pipeline->trainer_bytes) >= UNMARKED_PERCENT;
    struct doubts doubts = {!marked, marked,
                            roles_trainer_reads(survey, window) &&
                                (marked ? reads_unmarked : !linked || pipeline->trainer_reads > 0)};
    /* With no GPU to show where the training is, a short marked loop may be only the evaluation. */
    doubts.trainer_reads |=
        marked && survey->gpus.count == 0 && strcmp(evidence->window->kind, "steady") == 0 &&
        evidence->beats->unmarked_reading > ELSEWHERE_FACTOR * range_length(window);
    for (size_t id = 1; id < survey->threads.count; id++) {
        const struct thread_facts *thread = &survey->threads.items[id];
        doubts.no_data_set &= thread->data.bytes == 0;
        doubts.trainer_maps |= !linked && !marked && thread->data.mapped &&
                               survey->processes.items[thread->process].trainer;
        /* A reader ends before the trainer does, so its own time counts, if that is most of the
         * window. */
        int64_t present = MAX(range_overlap(thread->life, window), range_length(window) / 2);
        double worked = 100 * work_in_window[id] / (double)(present + 1);
        if (thread->role == ROLE_SUPPLIER && thread->data.reads > 0)
            doubts.unlinked_reader |=
                worked >= (linked && thread->in_pipeline ? NEVER_IDLE_PERCENT : SATURATED_PERCENT);
    }
    /* Marked waits that were traced to their feeders are no polling. */
    const struct blame *host = &evidence->losses.host;
    bool loader_is_known = process_of_thread(survey, evidence->trainer)->framework;
    if (marked &&
        (loader_is_known || pipeline->trainer_reads > 0 ||
         host->parts[PART_AWAITED] + host->causes[CAUSE_LOADER_STARTUP] > blame_input(host) / 2))
        doubts.unlinked_reader = false;
    return doubts;
}
