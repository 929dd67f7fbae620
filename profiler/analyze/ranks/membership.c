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
    bool *cooperates; /* by process */
};

typedef ARRAY(const struct process_facts *) process_list;

/* A program may start itself under a longer name, as python does python3.12. */
static bool is_same_program(const struct process_facts *a, const struct process_facts *b)
{
    return !a->name || !b->name ||
           strncmp(a->name, b->name, MIN(strlen(a->name), strlen(b->name))) == 0;
}

static void add_contact(struct search *search, int64_t a, int64_t b, int64_t count)
{
    const struct process_facts *processes = search->survey->processes.items;
    if (a != b && count >= MIN_RANK_EXCHANGES && search->signs[a] == search->strongest &&
        search->signs[b] == search->strongest && is_same_program(&processes[a], &processes[b]))
        search->cooperates[a] = search->cooperates[b] = true;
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
 * which they were started. Of several such teams in turn, it is the one that lasted longest. */
static process_list find_team(struct search *search)
{
    const struct survey *survey = search->survey;
    for (size_t id = 0; id < survey->processes.count; id++) {
        search->strongest = MAX(search->strongest, search->signs[id]);
        search->cooperates[id] =
            survey->processes.items[id].used_gpu && survey->processes.items[id].collectives > 0;
    }
    process_list team = {0};
    if (search->strongest == SIGN_NONE)
        return team;
    ARRAY_FOR_EACH (conversation, survey->conversations)
        add_contact(search, conversation->caller, conversation->listener, conversation->messages);
    add_waits(search);
    struct range longest = {0};
    ARRAY_FOR_EACH (process, survey->processes)
        if (search->cooperates[process - survey->processes.items] &&
            range_length(process->life) > range_length(longest))
            longest = process->life;
    ARRAY_FOR_EACH (process, survey->processes)
        if (search->cooperates[process - survey->processes.items] &&
            range_overlap(process->life, longest) >= range_length(process->life) / 2)
            *ARRAY_ADD(team) = process;
    ARRAY_SORT(team, by_pid);
    return team;
}

static bool has_label(const struct survey *survey, const struct process_facts *process)
{
    return process->rank_label.ranks > 1 &&
           process->rank_label.launcher == survey->innermost.launcher;
}

/* A rank that starts the others itself is told nothing, and comes before them. */
static int64_t label_of(const struct survey *survey, const struct process_facts *process)
{
    return has_label(survey, process) ? process->rank_label.rank
                                      : MAX(survey->innermost.rank - 1, 0);
}

/* Several ranks with one label have their node's. Returns false if each has a label of its own. */
static bool number_team(struct membership *membership, const struct survey *survey,
                        process_list team, int64_t first)
{
    number_list on_node = {0};
    int64_t per_node = 0, nodes = survey->innermost.ranks;
    bool all_have_labels = true;
    ARRAY_FOR_EACH (member, team) {
        int64_t count = ++*ARRAY_AT(on_node, label_of(survey, *member));
        per_node = MAX(per_node, count);
        all_have_labels &= has_label(survey, *member);
        nodes = has_label(survey, *member) ? MIN(nodes, (*member)->rank_label.ranks) : nodes;
    }
    bool needs_numbers = team.count > 1 && (per_node > 1 || !all_have_labels) &&
                         MAX(nodes, 1) * per_node + first < EVENT_MAX_RANK;
    if (needs_numbers) {
        membership->is_unnamed = nodes == 0;
        membership->size = nodes ? nodes * per_node : first + per_node;
        for (size_t index = team.count; index-- > 0;) {
            int64_t node = label_of(survey, team.items[index]);
            membership->by_process[team.items[index] - survey->processes.items] =
                (nodes ? node * per_node : first) + --on_node.items[node];
        }
    }
    free(on_node.items);
    return needs_numbers;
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
    ARRAY_FOR_EACH (process, survey->processes)
        if (is_in_rank(survey, process) && process->rank_label.rank != outer)
            membership->by_process[process - survey->processes.items] = process->rank_label.rank;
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
                            .cooperates = checked(calloc(count, sizeof(bool)))};
    process_list team = find_team(&search);
    if (!number_team(&membership, survey, team, first) && survey->innermost.ranks)
        number_by_labels(&membership, &search);
    add_descendants(&membership, survey);
    free((void *)team.items);
    free(search.signs);
    free(search.cooperates);
    return membership;
}

void membership_free(struct membership *membership)
{
    free(membership->ranks.items);
    free(membership->by_process);
}
