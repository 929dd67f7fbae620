/* Divides the difference in time per unit of work among the causes. */
#include "compare/compare.h"

#include <math.h>

/* Repeats can agree so closely that a difference of no importance would count. */
#define SMALLEST_DIFFERENCE 0.02

enum {
    COMPUTE = CAUSES,
    PARTS
};

/* Each part's share of the difference. They sum to 1, and one that went the other way is negative.
 */
static void divide(const struct group *group, const struct group *baseline, double shares[PARTS])
{
    double before = 1 / (double)(baseline->time.span + 1),
           after = 1 / (double)(group->time.span + 1) / group->speedup;
    double difference = 1 - 1 / group->speedup;
    for (int cause = 0; cause < CAUSES; cause++)
        shares[cause] = ((double)baseline->time.idle_causes[cause] * before -
                         (double)group->time.idle_causes[cause] * after) /
                        difference;
    shares[COMPUTE] =
        ((double)baseline->time.busy * before - (double)group->time.busy * after) / difference;
    /* If the reads took as long and were only overlapped better, storage is not what differs. */
    double storage = shares[CAUSE_STORAGE_READ] + shares[CAUSE_STORAGE_METADATA];
    double stalls = (baseline->blocked - group->blocked / group->speedup) / difference;
    enum cause larger = shares[CAUSE_STORAGE_READ] >= shares[CAUSE_STORAGE_METADATA]
                            ? CAUSE_STORAGE_READ
                            : CAUSE_STORAGE_METADATA;
    shares[CAUSE_STORAGE_READ] = shares[CAUSE_STORAGE_METADATA] = 0;
    shares[larger] = stalls >= storage / 2 ? storage : fmin(storage, fmax(stalls, 0));
    shares[CAUSE_LOADER_OTHER] += storage - shares[larger];
}

static bool is_storage(int part)
{
    return part == CAUSE_STORAGE_READ || part == CAUSE_STORAGE_METADATA;
}

static int whole_percent(double share)
{
    return (int)lround(100 * fmin(fmax(share, 0), 1));
}

static char *reason_of(int leader, const double shares[PARTS], double storage)
{
    if (is_storage(leader))
        return text_format("storage explains %d%% of the difference", whole_percent(storage));
    const char *what = leader == COMPUTE              ? "computing"
                       : leader == CAUSE_LOADER_OTHER ? "how the loader works"
                                                      : causes[leader].phrase;
    if (storage < 0.1)
        return text_format("%d%% of the difference is in %s, %s", whole_percent(shares[leader]),
                           what,
                           leader == CAUSE_UNKNOWN ? "so storage cannot be ruled out"
                                                   : "and storage is not the reason");
    return text_format("%d%% of the difference is in %s, and %d%% in storage",
                       whole_percent(shares[leader]), what, whole_percent(storage));
}

void compare_explain(struct group *group, const struct group *baseline)
{
    if (group->speedup == 0) {
        group->explained_by = causes[CAUSE_UNKNOWN].id;
        group->difference =
            text_format("Cannot tell whether %s is faster than %s.", group->title, baseline->title);
        return;
    }
    if ((group->low <= 1 && group->high >= 1) || fabs(group->speedup - 1) < SMALLEST_DIFFERENCE) {
        group->explained_by = "noise";
        group->difference =
            text_format("%s is %.2f times as fast as %s (%.2f to %.2f), which is within the noise.",
                        group->title, group->speedup, baseline->title, group->low, group->high);
        return;
    }
    double shares[PARTS];
    divide(group, baseline, shares);
    double storage = shares[CAUSE_STORAGE_READ] + shares[CAUSE_STORAGE_METADATA];
    int leader = COMPUTE;
    for (int part = 0; part < CAUSES; part++)
        if (shares[part] > shares[leader] && (!is_storage(part) || storage >= 0.5))
            leader = part;
    group->explained_by = leader == COMPUTE ? "compute" : causes[leader].id;
    group->storage_share = fmin(fmax(storage, 0), 1);
    char *reason = reason_of(leader, shares, storage);
    group->difference =
        text_format("%s is %.2f times as fast as %s (%.2f to %.2f): %s.", group->title,
                    group->speedup, baseline->title, group->low, group->high, reason);
    free(reason);
}
