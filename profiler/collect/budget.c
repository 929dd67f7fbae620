#include "collect/budget.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* In segments. Folding starts early, so that it is done before the limit is reached. */
enum {
    SEGMENTS = 16,
    FOLD_FROM = 12,
    FOLD_TO = 6,
    LOWEST_PRIORITY = 19,
};

void budget_start(struct budget *budget, const char *folder, struct part_writer *writer)
{
    budget->folder = folder;
    budget->writer = writer;
    if (budget->bytes)
        part_set_segment_size(writer, budget->bytes / SEGMENTS);
}

static bool holds_over(const struct budget *budget, int first, int segments)
{
    return part_size_from(budget->writer, first) > budget->bytes / SEGMENTS * segments;
}

static void fold_if_full(struct budget *budget, int priority)
{
    if (!budget->bytes || !holds_over(budget, budget->first, FOLD_FROM))
        return;
    int first = budget->first;
    while (first + 2 < part_segment_count(budget->writer) && holds_over(budget, first, FOLD_TO))
        first++;
    if (first == budget->first)
        return;
    budget->first = first;
    budget->folding = fork();
    if (budget->folding == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setpriority(PRIO_PROCESS, 0, priority);
        _exit(!budget->fold(budget->folder, first, &(struct error){0}));
    }
}

void budget_check(struct budget *budget)
{
    if (budget->folding > 0 && waitpid(budget->folding, NULL, WNOHANG) == 0)
        return;
    budget->folding = 0;
    fold_if_full(budget, LOWEST_PRIORITY);
}

void budget_settle(struct budget *budget)
{
    if (budget->folding > 0)
        waitpid(budget->folding, NULL, 0);
    budget->folding = 0;
    fold_if_full(budget, getpriority(PRIO_PROCESS, 0));
    if (budget->folding > 0)
        waitpid(budget->folding, NULL, 0);
}
