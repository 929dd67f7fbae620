#include "analyze/conclude/uncertainty.h"

#include "analyze/conclude/coverage.h"
#include "base/units.h"
#include "shared/launchers.h"

#include <sys/param.h>

/* Whether the trainer reads data at times that no mark covers. */
static bool trainer_reads_unmarked(const struct evidence *evidence)
{
    const struct loader_usage *loader = &evidence->attribution->loader;
    struct range window = evidence->window->range;
    bool reads = roles_trainer_reads(evidence->roles, window);
    if (!evidence->attribution->loading_is_marked)
        return reads && (!evidence->roles->is_linked || loader->trainer_reads > 0);
    /* With no GPU to show where the training is, a short marked loop may be only the evaluation. */
    if (evidence->survey->gpus.count == 0 && evidence->window->kind == WINDOW_STEADY &&
        evidence->steps->unmarked_reading > UNMARKED_ELSEWHERE_FACTOR * range_length(window))
        return true;
    return reads &&
           (percent_of(loader->unmarked_reads, loader->trainer_reads) >= UNMARKED_READS_PERCENT ||
            percent_of(loader->unmarked_bytes, loader->trainer_bytes) >= UNMARKED_READS_PERCENT);
}

static bool is_saturated_reader(const struct evidence *evidence, int64_t id)
{
    const struct thread_facts *thread = thread_facts(evidence->survey, id);
    struct range window = evidence->window->range;
    /* A reader ends before the trainer, so its own life counts, if that is most of the window. */
    int64_t present = MAX(range_overlap(thread->life, window), range_length(window) / 2);
    double worked = 100 * evidence->attribution->work_in_window[id] / (double)(present + 1);
    return role_of(evidence->roles, id)->role == ROLE_PRODUCER && thread->data.reads > 0 &&
           worked >= BUSY_PERCENT;
}

/* Marked waits that were followed to their producers show that the trainer does not poll. */
static bool marks_explain_the_loader(const struct evidence *evidence)
{
    const struct attribution *attribution = evidence->attribution;
    const struct breakdown *trainer = &attribution->idle.losses.trainer;
    return attribution->loading_is_marked &&
           (process_of_thread(evidence->survey, evidence->roles->first_trainer)->framework ||
            attribution->loader.trainer_reads > 0 ||
            trainer->parts[PART_AWAITED] + trainer->causes[CAUSE_LOADER_STARTUP] >
                breakdown_input(trainer) / 2);
}

/* Stacks that show the model, or where batches arrive, leave only their undecided code in doubt. */
static void weigh_stacks(struct uncertainty *uncertainty, const struct evidence *evidence)
{
    const struct roles *roles = evidence->roles;
    bool shows_loop = roles->code.has_model || (roles->code.has_arrival && roles->code.has_input);
    uncertainty->trainer_reads &= !shows_loop;
    uncertainty->trainer_maps &= !shows_loop;
    uncertainty->no_data_set &=
        !roles->code.has_input &&
        evidence->attribution->idle.losses.trainer.parts[PART_LOCKED_OUT] == 0;
    uncertainty->python_is_unseen =
        process_of_thread(evidence->survey, roles->first_trainer)->is_python && !shows_loop &&
        !uncertainty->loading_is_marked && !roles->is_linked;
    uncertainty->undecided_share = evidence->attribution->idle.losses.idle.parts[PART_UNDECIDED] /
                                   (double)MAX(range_length(evidence->window->range), 1);
}

/* Setting up reads files too, so stacks count for more than reads. */
static bool failed_early(const struct evidence *evidence)
{
    const struct roles *roles = evidence->roles;
    const struct process_facts *process = process_of_thread(evidence->survey, roles->first_trainer);
    if (!job_has_failed(&evidence->survey->run) || roles->code.has_model)
        return false;
    if (process->framework && process->marked_batches == 0)
        return true;
    if (steps_are_exact(evidence->steps) || roles->code.has_arrival)
        return false;
    bool has_only_reads =
        process->is_python && !roles->is_linked && evidence->survey->gpus.count == 0;
    return has_only_reads || evidence->steps->work_starts.count < RECURRENCES;
}

static bool is_too_short(const struct evidence *evidence)
{
    const struct run_facts *run = &evidence->survey->run;
    bool shows_loop = steps_are_exact(evidence->steps) ||
                      (evidence->roles->is_linked &&
                       evidence->steps->work_starts.count >= SHORTEST_RUN_HAND_OFFS);
    int64_t trainer = evidence->roles->first_trainer;
    int64_t lived =
        trainer ? range_length(process_of_thread(evidence->survey, trainer)->life) : run->ended;
    return run->wait_status == 0 && lived < SHORTEST_RUN_NS && !run->trace &&
           evidence->survey->gpus.count == 0 && !shows_loop;
}

static bool may_wait_busily(const struct survey *survey)
{
    int64_t launcher = survey->innermost.launcher;
    return (survey->gpus.count == 0 && (has_untraced_gpu(survey) || survey->cards.count > 0)) ||
           survey->is_under_mpi || (launcher != LAUNCHER_TORCHRUN && launcher != LAUNCHER_SLURM);
}

struct uncertainty uncertainty_find(const struct evidence *evidence)
{
    bool marked = evidence->attribution->loading_is_marked, linked = evidence->roles->is_linked;
    struct uncertainty uncertainty = {
        .no_data_set = !marked,
        .loading_is_marked = marked,
        .may_wait_busily = may_wait_busily(evidence->survey),
        .never_trained = failed_early(evidence) || is_too_short(evidence),
        .trainer_reads = trainer_reads_unmarked(evidence),
        .unseen_reads = !linked && coverage_may_miss_a_loader(evidence)};
    for (int64_t id = 1; id < (int64_t)evidence->survey->threads.count; id++) {
        const struct data_use *data = &thread_facts(evidence->survey, id)->data;
        uncertainty.no_data_set &= data->bytes == 0;
        uncertainty.trainer_maps |=
            !linked && !marked && data->mapped && trainer_of(evidence->roles, id);
        uncertainty.unlinked_reader |= is_saturated_reader(evidence, id);
    }
    uncertainty.unlinked_reader &= !marks_explain_the_loader(evidence);
    weigh_stacks(&uncertainty, evidence);
    return uncertainty;
}
