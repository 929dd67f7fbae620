#include "merge/merge.h"

#include "analyze/ranks/membership.h"
#include "analyze/survey/survey.h"
#include "base/units.h"

#include <string.h>

/* No host's clock is that wrong, and no launcher that slow. */
#define FURTHEST_APART_NS (SECOND * 6 * 3600)
/* Few are wrong by more than this. */
#define CLOCKS_APART_NS (60 * SECOND)

struct source {
    const char *path;
    int64_t recording;
    size_t order;
    struct run_facts run;
    number_list ranks;
};

typedef ARRAY(struct source) source_list;

static bool add_recording(source_list *sources, const char *path, struct stream stream,
                          struct error *error)
{
    struct survey survey;
    bool done = survey_run(&survey, &stream, error);
    if (done) {
        struct membership members = membership_find(&survey, 0);
        struct source source = {path, stream.recording, sources->count,
                                run_facts_copy(&survey.run)};
        if (members.ranks.count > 0 && !members.is_unnamed) {
            source.run.rank = members.ranks.items[0];
            source.run.ranks = members.size;
            ARRAY_FOR_EACH (rank, members.ranks)
                *ARRAY_ADD(source.ranks) = *rank;
        } else if (source.run.rank != NOT_MEASURED) {
            *ARRAY_ADD(source.ranks) = source.run.rank;
        }
        source.run.launch_gave_rank &=
            source.ranks.count == 1 && survey.own_label.ranks == source.run.ranks;
        *ARRAY_ADD(*sources) = source;
        membership_free(&members);
    }
    survey_free(&survey);
    return done;
}

static bool add_run(source_list *sources, const char *path, struct error *error)
{
    struct run *run = run_open(path, error);
    bool done = run != NULL;
    for (int64_t recording = 0; done && recording < run_recordings(run); recording++)
        done = add_recording(sources, path, run_stream(run, recording), error);
    if (run)
        run_close(run);
    return done;
}

static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

static const char *program_of(const struct run_facts *run)
{
    const char *program = run->arguments.count ? run->arguments.items[0] : "";
    return strrchr(program, '/') ? strrchr(program, '/') + 1 : program;
}

/* NULL if they may be of one job. */
static char *why_different(const struct run_facts *a, const struct run_facts *b)
{
    int64_t apart = a->launched_ns && b->launched_ns ? llabs(a->launched_ns - b->launched_ns) : 0;
    int64_t length = (a->launched_ns < b->launched_ns ? a : b)->ended;
    if (differ(a->job, b->job))
        return text_format("batch jobs %s and %s", a->job, b->job);
    /* A job may have one srun for each node. Those run at the same time, as far as clocks tell. */
    if (differ(a->launch, b->launch) &&
        ((a->launch_gave_rank && b->launch_gave_rank) || apart - length > CLOCKS_APART_NS))
        return text_format("launches %s and %s", a->launch, b->launch);
    if (a->ranks != b->ranks || (a->rank == NOT_MEASURED) != (b->rank == NOT_MEASURED))
        return text_format("%lld and %lld ranks", (long long)a->ranks, (long long)b->ranks);
    if (differ(program_of(a), program_of(b)))
        return text_format("the programs %s and %s", program_of(a), program_of(b));
    bool same_host = !a->trace && !b->trace && strcmp(a->host, b->host) == 0;
    if (apart > FURTHEST_APART_NS || (same_host && a->ranks == 0 && apart > length))
        return text_format("they began %s apart", units_time(apart).text);
    return NULL;
}

static bool check_pair(const struct source *a, const struct source *b, struct error *error)
{
    char *reason = why_different(&a->run, &b->run);
    if (reason)
        error_set(
            error,
            "%s and %s are of different jobs (%s); to set runs side by side, use 'iopf compare'",
            a->path, b->path, reason);
    bool is_one_job = !reason;
    free(reason);
    if (!is_one_job)
        return false;
    ARRAY_FOR_EACH (ours, a->ranks)
        ARRAY_FOR_EACH (theirs, b->ranks)
            if (*ours == *theirs)
                return error_set(error, "rank %lld is given twice, in %s and %s; leave one out",
                                 (long long)*ours, a->path, b->path);
    bool is_same = a->ranks.count == 0 && a->run.launched_ns == b->run.launched_ns &&
                   a->run.ended == b->run.ended && strcmp(a->run.host, b->run.host) == 0;
    return !is_same || error_set(error, "one run is given twice, as %s and %s; leave one out",
                                 a->path, b->path);
}

static int by_rank(const void *a, const void *b)
{
    const struct source *left = a, *right = b;
    int order = ORDER(left->run.rank, right->run.rank);
    return order ? order : ORDER(left->order, right->order);
}

static bool copy_source(struct run_file *merged, const struct source *source, struct error *error)
{
    struct run *run = run_open(source->path, error);
    bool done = run && run_file_add_recording(merged, run, source->recording, error);
    if (run)
        run_close(run);
    return done;
}

bool merge_runs(struct run_file *merged, char *const paths[], size_t count,
                progress_handler *progress, struct error *error)
{
    source_list sources = {0};
    bool done = true;
    for (size_t index = 0; done && index < count; index++) {
        progress("Reading the runs", (double)index / (double)count);
        done = add_run(&sources, paths[index], error);
    }
    ARRAY_SORT(sources, by_rank);
    ARRAY_FOR_EACH (source, sources)
        for (const struct source *other = sources.items; done && other < source; other++)
            done = check_pair(other, source, error);
    ARRAY_FOR_EACH (source, sources) {
        done = done && copy_source(merged, source, error);
        run_facts_free(&source->run);
        free(source->ranks.items);
    }
    free(sources.items);
    return done && run_file_flush(merged, error);
}
