#include "analyze/analyze.h"

#include "analyze/rank.h"
#include "analyze/ranks/local_ranks.h"
#include "analyze/ranks/ranks.h"
#include "analyze/survey/survey.h"

#include <sys/param.h>

struct job_analysis {
    const struct stream *streams;
    size_t stream_count;
    const struct analysis_request *request;
    struct local_ranks *locals; /* by stream */
    struct job_ranks ranks;
    struct sync_points reference; /* the first rank's */
    struct window_summary first_window;
    struct job_rank next; /* the rank that is being analysed */
    bool next_is_alone;   /* it is the only one in the run */
    int64_t events, dropped_events;
};

/* The first rank chooses the window, and those that can be lined up with it follow. */
static struct window_request window_for(const struct job_analysis *job, const struct run_facts *run,
                                        struct alignment alignment)
{
    struct window_request asked = job->request->window;
    if (job->ranks.list.count == 0 || asked.kind == WINDOW_ALL ||
        (alignment.error == NOT_MEASURED && asked.kind != WINDOW_RANGE))
        return asked;
    const struct summary *first = &job->ranks.list.items[0].summary;
    struct range range = {MAX(first->window.start, first->run.folded_until) - alignment.shift,
                          first->window.end - alignment.shift};
    struct range recorded = {run->began, run->ended};
    if (asked.kind != WINDOW_RANGE && range_overlap(range, recorded) == 0)
        return asked;
    return (struct window_request){
        .kind = WINDOW_RANGE, .range = range, .chosen_as = &job->first_window};
}

static struct alignment align(struct job_analysis *job, struct sync_points sync_points,
                              size_t stream)
{
    if (job->ranks.list.count == 0) {
        job->reference = sync_points;
        job->ranks.steps = (struct job_steps){
            .worst = checked(calloc(sync_points.steps.count + 1, sizeof(struct step_loss))),
            .count = sync_points.steps.count};
        return (struct alignment){.steps_match = sync_points.steps.count > 0};
    }
    struct alignment alignment = clocks_align(&job->reference, &sync_points);
    sync_points_free(&sync_points);
    /* Ranks of one recording have one clock. */
    const struct job_rank *previous = &job->ranks.list.items[job->ranks.list.count - 1];
    if (previous->stream == stream) {
        alignment.shift = previous->alignment.shift;
        alignment.clock_offset = previous->alignment.clock_offset;
        alignment.error = previous->alignment.error;
    }
    return alignment;
}

/* Recordings that name no rank are numbered as they come. */
static int64_t next_number(const struct job_analysis *job)
{
    size_t count = job->ranks.list.count;
    return count ? job->ranks.list.items[count - 1].summary.run.rank + 1 : 0;
}

static struct rank_plan plan_as_asked(void *request, const struct survey *survey,
                                      const struct steps *steps)
{
    const struct analysis_request *asked = request;
    return (struct rank_plan){.window = asked->window,
                              .attribution = {.extras = asked->extras, .rank = survey->run.rank}};
}

static struct rank_plan plan_beside_others(void *context, const struct survey *survey,
                                           const struct steps *steps)
{
    struct job_analysis *job = context;
    struct job_rank *job_rank = &job->next;
    job_rank->alignment = align(job, sync_points_of(steps, &survey->run), job_rank->stream);
    job_rank->window = window_for(job, &survey->run, job_rank->alignment);
    struct attribution_extras extras = job->request->extras;
    extras.wants_chart &= job->next_is_alone;
    extras.workload = job->next_is_alone ? extras.workload : NULL;
    return (struct rank_plan){
        .window = job_rank->window,
        .attribution = {.extras = extras,
                        .rank =
                            survey->run.rank == NOT_MEASURED ? next_number(job) : survey->run.rank,
                        .shift = job_rank->alignment.shift,
                        .wants_step_losses = job_rank->alignment.steps_match}};
}

/* For a job without ranks, or one rank by itself. */
static bool analyze_alone(const struct stream *stream, const struct survey *survey,
                          struct analysis_request request, struct summary *summary,
                          struct error *error)
{
    struct rank_result result;
    bool done =
        analyze_rank(&result, stream, survey,
                     (struct rank_planner){.plan = plan_as_asked, .context = &request}, error);
    if (!done)
        summary_free(&result.summary);
    *summary = result.summary;
    return done;
}

static bool add_rank(struct job_analysis *job, const struct stream *view,
                     const struct survey *survey, size_t stream, struct error *error)
{
    job->next = (struct job_rank){.stream = stream};
    struct rank_result result;
    bool done =
        analyze_rank(&result, view, survey,
                     (struct rank_planner){.plan = plan_beside_others, .context = job}, error);
    if (result.step_losses)
        ranks_add_steps(&job->ranks.steps, result.step_losses, result.steps,
                        job->next.alignment.step_shift);
    free(result.step_losses);
    if (job->ranks.list.count == 0)
        job->first_window = result.summary.window;
    job->next.summary = result.summary;
    job->next.local = &job->locals[stream];
    *ARRAY_ADD(job->ranks.list) = job->next;
    return done;
}

static bool add_local_ranks(struct job_analysis *job, size_t stream, struct error *error)
{
    struct local_ranks *local = &job->locals[stream];
    run_expect_more_passes(local->whole->run,
                           (double)(ANALYSIS_PASSES * local->members.ranks.count + 1) /
                               (double)job->stream_count);
    bool done = true;
    for (size_t index = 0; done && index < local->members.ranks.count; index++) {
        struct stream view = local_ranks_show(local, local->members.ranks.items[index]);
        struct survey survey;
        done = survey_run(&survey, &view, error) && add_rank(job, &view, &survey, stream, error);
        survey_free(&survey);
    }
    return done;
}

/* Sets `summary` at once if the job has no ranks. */
static bool add_stream(struct job_analysis *job, size_t stream, struct summary *summary,
                       struct error *error)
{
    const struct stream *whole = &job->streams[stream];
    struct survey survey;
    bool done = survey_run(&survey, whole, error);
    struct local_ranks *local = &job->locals[stream];
    if (done)
        local_ranks_find(local, whole, &survey, next_number(job));
    add_amount(&job->events, survey.events);
    add_amount(&job->dropped_events, survey.dropped_events);
    job->next_is_alone = job->stream_count == 1 && local->members.ranks.count <= 1;
    if (done && job->next_is_alone && survey.run.ranks <= 1)
        done = analyze_alone(whole, &survey, *job->request, summary, error);
    else if (done && !local->needs_views)
        done = add_rank(job, whole, &survey, stream, error);
    survey_free(&survey);
    return done && (!local->needs_views || add_local_ranks(job, stream, error));
}

/* Which rank to show in detail is known only once all have been judged. */
static bool add_detail(struct job_analysis *job, struct job_rank *slowest, struct error *error)
{
    const struct attribution_extras *asked = &job->request->extras;
    if (job->ranks.list.count == 1 || (!asked->wants_chart && !asked->workload))
        return true;
    struct local_ranks *local = &job->locals[slowest->stream];
    struct stream stream = local->needs_views ? local_ranks_show(local, slowest->summary.run.rank)
                                              : job->streams[slowest->stream];
    struct analysis_request request = {
        .window = slowest->window,
        .extras = {.workload = asked->workload, .wants_chart = asked->wants_chart}};
    struct survey survey;
    struct summary again;
    bool done = survey_run(&survey, &stream, error) &&
                analyze_alone(&stream, &survey, request, &again, error);
    survey_free(&survey);
    if (done) {
        slowest->summary.chart = again.chart;
        again.chart = NULL;
        summary_free(&again);
    }
    return done;
}

static int by_rank(const void *a, const void *b)
{
    const struct job_rank *left = a, *right = b;
    return ORDER(left->summary.run.rank, right->summary.run.rank);
}

static bool join(struct job_analysis *job, struct summary *summary, struct error *error)
{
    ARRAY_SORT(job->ranks.list, by_rank);
    const struct job_rank *list = job->ranks.list.items;
    for (size_t index = 1; index < job->ranks.list.count; index++)
        if (by_rank(&list[index - 1], &list[index]) == 0)
            return run_damaged(job->streams->run, error);
    struct job_rank *slowest = &job->ranks.list.items[ranks_slowest(&job->ranks)];
    if (!add_detail(job, slowest, error))
        return false;
    *summary = ranks_combine(&job->ranks, slowest);
    slowest->summary = (struct summary){0};
    summary->coverage.events = job->events;
    summary->coverage.dropped_events = job->dropped_events;
    return true;
}

bool analyze_streams(const struct stream *streams, size_t count,
                     const struct analysis_request *request, struct summary *summary,
                     struct error *error)
{
    *summary = (struct summary){0};
    struct job_analysis job = {.streams = streams,
                               .stream_count = count,
                               .request = request,
                               .locals = checked(calloc(count, sizeof *job.locals))};
    bool done = true;
    for (size_t stream = 0; done && stream < count; stream++)
        done = add_stream(&job, stream, summary, error);
    done = done && (job.ranks.list.count == 0 || join(&job, summary, error));
    ARRAY_FOR_EACH (job_rank, job.ranks.list)
        summary_free(&job_rank->summary);
    for (size_t stream = 0; stream < count; stream++)
        local_ranks_free(&job.locals[stream]);
    sync_points_free(&job.reference);
    free(job.ranks.list.items);
    free(job.ranks.steps.worst);
    free(job.locals);
    return done;
}

bool analyze(struct run *run, const struct analysis_request *request, struct summary *summary,
             struct error *error)
{
    size_t count = (size_t)run_recordings(run);
    struct stream *streams = checked(calloc(count, sizeof *streams));
    for (size_t index = 0; index < count; index++)
        streams[index] = run_stream(run, (int64_t)index);
    bool done = analyze_streams(streams, count, request, summary, error);
    free(streams);
    return done;
}
