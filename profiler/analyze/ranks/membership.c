#include "analyze/ranks/membership.h"

#include "analyze/roles/trainers.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_ANCESTORS = 64
};

struct search {
    const struct survey *survey;
    enum training_sign *signs; /* by process */
    enum training_sign strongest;
    int64_t *leaders; /* by process: another of its team, itself for the last of those, or 0 */
};

typedef ARRAY(const struct process_facts *) process_list;

/* A program may start itself under a longer name, as python does python3.12. */
static bool is_same_program(const struct process_facts *a, const struct process_facts *b)
{
    return !a->name || !b->name ||
           strncmp(a->name, b->name, MIN(strlen(a->name), strlen(b->name))) == 0;
}

static int64_t team_of(const struct search *search, int64_t process)
{
    while (search->leaders[process] && search->leaders[process] != process)
        process = search->leaders[process] = search->leaders[search->leaders[process]];
    return search->leaders[process];
}

static void join(struct search *search, int64_t a, int64_t b)
{
    int64_t first = team_of(search, a) ? team_of(search, a) : a,
            second = team_of(search, b) ? team_of(search, b) : b;
    search->leaders[first] = search->leaders[second] = first;
}

/* A kernel does not say whom it is with, so that is taken to be the process's parent and siblings.
 * One that runs collectives on several GPUs, as DataParallel does, needs nobody else. */
static void add_collectives(struct search *search)
{
    const struct survey *survey = search->survey;
    int *gpus = checked(calloc(survey->processes.count, sizeof *gpus));
    int64_t *eldest_children = checked(calloc(survey->processes.count, sizeof *eldest_children));
    ARRAY_FOR_EACH (binding, survey->gpu_bindings)
        gpus[thread_facts(survey, binding->main_thread)->process] +=
            binding->collectives > 0 && binding->active.end;
    for (int64_t id = 1; id < (int64_t)survey->processes.count; id++) {
        int64_t parent = survey->processes.items[id].parent;
        if (gpus[id] != 1)
            continue;
        if (eldest_children[parent] || (parent && gpus[parent] == 1))
            join(search, eldest_children[parent] ? eldest_children[parent] : parent, id);
        eldest_children[parent] = eldest_children[parent] ? eldest_children[parent] : id;
    }
    free(gpus);
    free(eldest_children);
}

static void add_contact(struct search *search, int64_t a, int64_t b, int64_t count)
{
    const struct process_facts *processes = search->survey->processes.items;
    if (a != b && count >= MIN_RANK_EXCHANGES && search->signs[a] == search->strongest &&
        search->signs[b] == search->strongest && is_same_program(&processes[a], &processes[b]))
        join(search, a, b);
}

/* Workers wait for each other too, at their queue's lock, and so does a GPU's feeder with its
 * trainer. */
static void add_waits(struct search *search)
{
    const struct survey *survey = search->survey;
    FOR_EACH_LINK (link, survey) {
        const struct process_facts *waiter = process_of_thread(survey, link->key.waiter),
                                   *waker = process_of_thread(survey, link->key.waker);
        bool both_loop = search->strongest == SIGN_RUNS_A_LOOP ||
                         (waiter->marked_batches && waker->marked_batches);
        if (both_loop && link->bytes == 0 && link->waited_in_marks == 0)
            add_contact(search, waiter - survey->processes.items, waker - survey->processes.items,
                        link->count);
    }
}

static int by_pid(const void *a, const void *b)
{
    const struct process_facts *left = *(const struct process_facts *const *)a,
                               *right = *(const struct process_facts *const *)b;
    return ORDER(left->pid, right->pid);
}

/* The trainers that run collectives, talk to each other or wait for each other, in the order in
 * which they were started. Of several teams in turn, it is the one that lasted longest. Several at
 * once are different jobs, and give none. */
static process_list find_team(struct search *search)
{
    const struct survey *survey = search->survey;
    const struct process_facts *processes = survey->processes.items, *longest = processes;
    for (size_t id = 0; id < survey->processes.count; id++)
        search->strongest = MAX(search->strongest, search->signs[id]);
    process_list team = {0};
    if (search->strongest == SIGN_NONE)
        return team;
    add_collectives(search);
    ARRAY_FOR_EACH (conversation, survey->conversations)
        add_contact(search, conversation->caller, conversation->listener, conversation->messages);
    add_waits(search);
    ARRAY_FOR_EACH (process, survey->processes)
        if (team_of(search, process - processes) &&
            range_length(process->life) > range_length(longest->life))
            longest = process;
    bool is_alone = true;
    ARRAY_FOR_EACH (process, survey->processes) {
        int64_t leader = team_of(search, process - processes);
        if (!leader ||
            range_overlap(process->life, longest->life) < range_length(process->life) / 2)
            continue;
        is_alone &= leader == team_of(search, longest - processes);
        *ARRAY_ADD(team) = process;
    }
    team.count = is_alone ? team.count : 0;
    ARRAY_SORT(team, by_pid);
    return team;
}

/* A rank that sets the variables itself passes them on to the workers that it spawns. */
static bool has_parents_label(const struct search *search, const struct process_facts *child)
{
    const struct survey *survey = search->survey;
    return survey->innermost.ranks && is_in_rank(survey, child) &&
           search->signs[child - survey->processes.items] < search->signs[child->parent];
}

/* The result has no ranks if there is no label. */
static struct rank_label label_of(const struct search *search, const struct process_facts *member)
{
    const struct survey *survey = search->survey;
    ARRAY_FOR_EACH (child, survey->processes)
        if (&survey->processes.items[child->parent] == member && has_parents_label(search, child))
            return child->rank_label;
    bool has_own =
        member->rank_label.ranks > 1 && member->rank_label.launcher == survey->innermost.launcher;
    return has_own ? member->rank_label : (struct rank_label){0};
}

/* Ranks that share a label have their node's, unless other labels show that a launcher on this node
 * numbered its ranks itself. Those that share one are then a rank and its helpers. */
static void number_team(struct membership *membership, const struct search *search,
                        process_list team, int64_t first)
{
    const struct survey *survey = search->survey;
    ARRAY(struct rank_label) labels = {0};
    int64_t size = 0;
    ARRAY_FOR_EACH (member, team) {
        struct rank_label label = *ARRAY_ADD(labels) = label_of(search, *member);
        size = label.ranks && (!size || label.ranks < size) ? label.ranks : size;
    }
    bool are_alike = true;
    ARRAY_FOR_EACH (label, labels) {
        /* A rank that starts the others itself is told nothing, and comes before them. */
        label->rank = label->ranks || !size ? label->rank : MAX(survey->innermost.rank - 1, 0);
        are_alike &= label->rank == labels.items[0].rank;
    }
    int64_t per_label = are_alike ? (int64_t)team.count : 1;
    membership->is_unnamed = size == 0;
    membership->size = size ? size * per_label : first + per_label;
    for (size_t index = 0; index < team.count && membership->size < EVENT_MAX_RANK; index++)
        membership->by_process[team.items[index] - survey->processes.items] =
            (size ? labels.items[index].rank * per_label : first) +
            (are_alike ? (int64_t)index : 0);
    free(labels.items);
}

/* If so the labels are used throughout, since they also name ranks that did too little to be found.
 */
static bool is_named_by_labels(const struct survey *survey, process_list team)
{
    bool differ = false;
    ARRAY_FOR_EACH (member, team) {
        if (!survey->innermost.ranks || !is_in_rank(survey, *member))
            return false;
        differ |= (*member)->rank_label.rank != team.items[0]->rank_label.rank;
    }
    return differ;
}

/* A cluster may set RANK for each node, and WORLD_SIZE for the whole job, before torchrun gives the
 * node's ranks their own. The outer number is then a rank only if one of those has it too. */
static bool is_outer_label(const struct search *search, int64_t rank)
{
    const struct survey *survey = search->survey;
    const struct process_facts *processes = survey->processes.items, *inner = NULL;
    ARRAY_FOR_EACH (process, survey->processes)
        if (!inner && is_in_rank(survey, process) && process->rank_label.rank != rank)
            inner = process;
    if (!inner)
        return false;
    ARRAY_FOR_EACH (process, survey->processes) {
        bool is_like_inner =
            process->parent == inner->parent && is_same_program(process, inner) &&
            range_overlap(process->life, inner->life) >= range_length(inner->life) / 2;
        if (is_in_rank(survey, process) && process->rank_label.rank == rank &&
            (is_like_inner ||
             search->signs[process - processes] >= MAX(search->strongest, SIGN_ENDS_A_PIPELINE)))
            return false;
    }
    return true;
}

static void number_by_labels(struct membership *membership, const struct search *search)
{
    const struct survey *survey = search->survey;
    struct rank_label own = survey->own_label;
    int64_t outer = own.ranks == survey->innermost.ranks && is_outer_label(search, own.rank)
                        ? own.rank
                        : NOT_MEASURED;
    membership->size = survey->innermost.ranks;
    ARRAY_FOR_EACH (process, survey->processes) {
        if (!is_in_rank(survey, process) || process->rank_label.rank == outer)
            continue;
        membership->by_process[process - survey->processes.items] = process->rank_label.rank;
        if (has_parents_label(search, process) &&
            search->signs[process->parent] >= SIGN_RUNS_A_LOOP &&
            membership->by_process[process->parent] == NOT_MEASURED) {
            membership->by_process[process->parent] = process->rank_label.rank;
            membership->adopts_a_label = true;
        }
    }
}

/* A worker may have been given a clean environment. */
static void add_descendants(struct membership *membership, const struct survey *survey)
{
    for (size_t id = 1; id < survey->processes.count; id++) {
        int64_t elder = (int64_t)id;
        for (int step = 0;
             step < MAX_ANCESTORS && elder && membership->by_process[elder] == NOT_MEASURED; step++)
            elder = survey->processes.items[elder].parent;
        membership->by_process[id] = membership->by_process[elder];
        if (membership->by_process[id] != NOT_MEASURED)
            *ARRAY_ADD(membership->ranks) = membership->by_process[id];
    }
    ARRAY_SORT(membership->ranks, by_rising_number);
    size_t kept = 0;
    ARRAY_FOR_EACH (rank, membership->ranks)
        if (kept == 0 || *rank != membership->ranks.items[kept - 1])
            membership->ranks.items[kept++] = *rank;
    membership->ranks.count = kept;
}

struct membership membership_find(const struct survey *survey, int64_t first)
{
    size_t count = survey->processes.count;
    struct membership membership = {.by_process = checked(calloc(count, sizeof(int64_t)))};
    for (size_t id = 0; id < count; id++)
        membership.by_process[id] = NOT_MEASURED;
    struct search search = {.survey = survey,
                            .signs = trainers_find_signs(survey),
                            .leaders = checked(calloc(count, sizeof(int64_t)))};
    process_list team = find_team(&search);
    if (team.count > 1 && !is_named_by_labels(survey, team))
        number_team(&membership, &search, team, first);
    else if (survey->innermost.ranks)
        number_by_labels(&membership, &search);
    add_descendants(&membership, survey);
    free((void *)team.items);
    free(search.signs);
    free(search.leaders);
    return membership;
}

void membership_free(struct membership *membership)
{
    free(membership->ranks.items);
    free(membership->by_process);
}
