#include "analyze/marks.h"

#include <sys/param.h>

enum {
    MAX_LOADERS = 1 << 16
};

struct loader {
    struct loader_key {
        int64_t process, name;
    } key;
    int64_t batches;
};

static struct loader_key key_of(const struct survey *survey, const struct event *mark)
{
    return (struct loader_key){thread_facts(survey, mark->thread)->process, mark->mark.loader};
}

static void count_batch(struct survey *survey, const struct event *event)
{
    struct process_facts *process = process_of_thread(survey, event->thread);
    thread_facts(survey, event->thread)->marked_batches++;
    process->marked_batches++;
    struct loader_key key = key_of(survey, event);
    struct loader *loader = survey->loaders.count < MAX_LOADERS
                                ? table_get(&survey->loaders, &key, sizeof key, sizeof *loader)
                                : table_find(&survey->loaders, &key, sizeof key);
    if (loader && ++loader->batches > process->most_batches)
        process->most_batches = loader->batches;
}

void marks_survey_event(struct survey *survey, const struct event *event)
{
    struct process_facts *process = process_of_thread(survey, event->thread);
    thread_facts(survey, event->thread)->span = event->mark.span;
    if (event->mark.kind == MARK_END && event->mark.value) {
        count_batch(survey, event);
    } else if (event->mark.kind == MARK_LOAD && event->mark.value < FRAMEWORKS) {
        process->framework = event->mark.value ? event->mark.value : process->framework;
    } else if (event->mark.kind == MARK_WORKER_READY && !process->is_marked_worker) {
        process->is_marked_worker = true;
        process->ready_at = event->end;
    }
}

bool marks_is_training(const struct survey *survey, const struct event *mark)
{
    struct loader_key key = key_of(survey, mark);
    const struct loader *loader = table_find(&survey->loaders, &key, sizeof key);
    return loader ? 2 * loader->batches >= process_of_thread(survey, mark->thread)->most_batches
                  : key.name == 0;
}
