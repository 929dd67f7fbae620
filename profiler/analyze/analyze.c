/* Finds a run's ranks, has each analysed over the same steps, and joins the results. */
#include "analyze/analyze.h"

#include "analyze/local_ranks.h"
#include "analyze/ranks.h"

#include <sys/param.h>

struct job {
    const struct stream *streams;
    size_t stream_count;
    const struct analysis_request *request;
    struct local_ranks *locals; /* by stream */
    struct team team;
    struct rhythm reference;
    int64_t events, dropped_events;
};

/* The first rank chooses the window, and those that can be lined up with it follow. */
static struct window_request window_for(const struct job *job, const struct solo *solo,
                                        struct alignment alignment)
{
    struct window_request asked = job->request->window;
    if (job->team.members.count == 0 || asked.kind == WINDOW_ALL ||
        (alignment.error == NOT_MEASURED && asked.kind != WINDOW_RANGE))
        return asked;
    const struct summary *first = &job->team.members.items[0].summary;
    struct range range = {MAX(first->window.start, first->run.folded_until) - alignment.shift,
                          first->window.end - alignment.shift};
    struct range recorded = {solo->survey.run.began, solo->survey.run.ended};
    if (asked.kind != WINDOW_RANGE && range_overlap(range, recorded) == 0)
        return asked;
    return (struct window_request){WINDOW_RANGE, range, first->window.kind,
                                   first->window.description};
}

static struct alignment align(struct job *job, const struct solo *solo, size_t stream)
{
    struct rhythm rhythm = rhythm_of(&solo->beats, &solo->survey.run);
    if (job->team.members.count == 0) {
        job->reference = rhythm;
        job->team.steps = (struct job_steps){
            checked(calloc(rhythm.steps.count + 1, sizeof(struct step_loss))), rhythm.steps.count};
        return (struct alignment){.steps_match = rhythm.steps.count > 0};
    }
    struct alignment alignment = clocks_align(&job->reference, &rhythm);
    rhythm_free(&rhythm);
    /* Ranks of one recording have one clock. */
    const struct member *previous = &job->team.members.items[job->team.members.count - 1];
    if (previous->stream == stream) {
        alignment.shift = previous->alignment.shift;
        alignment.clock_offset = previous->alignment.clock_offset;
        alignment.error = previous->alignment.error;
    }
    return alignment;
}

/* Recordings that name no rank are numbered as they come. */
static void give_rank(const struct job *job, struct run_facts *run)
{
    size_t count = job->team.members.count;
    if (run->rank == NOT_MEASURED)
        run->rank = count ? job->team.members.items[count - 1].summary.run.rank + 1 : 0;
}

static bool add_member(struct job *job, struct solo *solo, size_t stream, bool is_alone,
                       struct error *error)
{
    if (!solo_listen(solo, error))
        return false;
    give_rank(job, &solo->survey.run);
    struct member member = {.alignment = align(job, solo, stream), stream};
    struct analysis_request request = *job->request;
    member.window = request.window = window_for(job, solo, member.alignment);
    request.wants_chart &= is_alone;
    request.script = is_alone ? request.script : NULL;
    solo->shift = member.alignment.shift;
    size_t steps = solo->beats.steps.beats.count;
    if (member.alignment.steps_match)
        solo->losses = checked(calloc(steps, sizeof *solo->losses));
    if (!solo_judge(solo, &request, &member.summary, error))
        return false;
    if (solo->losses)
        ranks_add_steps(&job->team.steps, solo->losses, steps, member.alignment.step_shift);
    member.doubts = solo->doubts;
    *ARRAY_ADD(job->team.members) = member;
    return true;
}

static bool add_local_ranks(struct job *job, size_t stream, struct error *error)
{
    struct local_ranks *local = &job->locals[stream];
    run_expect_more_passes(local->whole->run, (double)(ANALYSIS_PASSES * local->ranks.count + 1) /
                                                  (double)job->stream_count);
    bool done = true;
    for (size_t index = 0; done && index < local->ranks.count; index++) {
        struct stream view = local_ranks_show(local, local->ranks.items[index]);
        struct solo solo;
        done = solo_survey(&solo, &view, error) && add_member(job, &solo, stream, false, error);
        solo_free(&solo);
    }
    return done;
}

/* Sets `summary` at once if the job has no ranks. */
static bool add_stream(struct job *job, size_t stream, struct summary *summary, struct error *error)
{
    struct solo solo;
    bool done = solo_survey(&solo, &job->streams[stream], error);
    if (done)
        local_ranks_find(&job->locals[stream], &job->streams[stream], &solo.survey);
    add_amount(&job->events, solo.survey.events);
    add_amount(&job->dropped_events, solo.survey.dropped_events);
    bool has_several = job->locals[stream].ranks.count > 1, is_alone = job->stream_count == 1;
    if (done && is_alone && solo.survey.run.ranks <= 1)
        done = solo_listen(&solo, error) && solo_judge(&solo, job->request, summary, error);
    else if (done && !has_several)
        done = add_member(job, &solo, stream, is_alone, error);
    solo_free(&solo);
    return done && (!has_several || add_local_ranks(job, stream, error));
}

/* Which rank to show in detail is known only once all have been judged. */
static bool add_detail(struct job *job, struct member *focus, struct error *error)
{
    const struct analysis_request *asked = job->request;
    if (job->team.members.count == 1 || (!asked->wants_chart && !asked->script))
        return true;
    struct local_ranks *local = &job->locals[focus->stream];
    struct stream stream = local->ranks.count > 1 ? local_ranks_show(local, focus->summary.run.rank)
                                                  : job->streams[focus->stream];
    struct analysis_request request = {focus->window, .script = asked->script,
                                       .wants_chart = asked->wants_chart};
    struct solo solo;
    struct summary again;
    bool done = solo_survey(&solo, &stream, error) && solo_listen(&solo, error) &&
                solo_judge(&solo, &request, &again, error);
    solo_free(&solo);
    if (done) {
        focus->summary.chart = again.chart;
        again.chart = NULL;
        summary_free(&again);
    }
    return done;
}

static int by_rank(const void *a, const void *b)
{
    const struct member *left = a, *right = b;
    return ORDER(left->summary.run.rank, right->summary.run.rank);
}

static bool join(struct job *job, struct summary *summary, struct error *error)
{
    ARRAY_SORT(job->team.members, by_rank);
    const struct member *members = job->team.members.items;
    for (size_t index = 1; index < job->team.members.count; index++)
        if (by_rank(&members[index - 1], &members[index]) == 0)
            return run_damaged(job->streams->run, error);
    struct member *focus = ranks_focus(&job->team);
    if (!add_detail(job, focus, error))
        return false;
    ranks_combine(&job->team, focus, summary);
    summary->coverage.events = job->events;
    summary->coverage.dropped_events = job->dropped_events;
    return true;
}

bool analyze_streams(const struct stream *streams, size_t count,
                     const struct analysis_request *request, struct summary *summary,
                     struct error *error)
{
    *summary = (struct summary){0};
    struct job job = {streams, count, request, checked(calloc(count, sizeof *job.locals))};
    bool done = true;
    for (size_t stream = 0; done && stream < count; stream++)
        done = add_stream(&job, stream, summary, error);
    done = done && (job.team.members.count == 0 || join(&job, summary, error));
    ARRAY_FOR_EACH (member, job.team.members)
        summary_free(&member->summary);
    for (size_t stream = 0; stream < count; stream++)
        local_ranks_free(&job.locals[stream]);
    rhythm_free(&job.reference);
    free(job.team.members.items);
    free(job.team.steps.worst);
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
