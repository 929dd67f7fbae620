#include "analyze/attribute/lifetimes.h"

#include <sys/param.h>

static int by_birth(const void *a, const void *b)
{
    const struct producer *left = a, *right = b;
    return left->life.start != right->life.start
               ? ORDER(left->life.start, right->life.start)
               : ORDER(left->representative, right->representative);
}

static int64_t find_last_end(struct lifetimes *lifetimes, size_t low, size_t high)
{
    if (low == high)
        return INT64_MIN;
    size_t middle = low + (high - low) / 2;
    int64_t left = find_last_end(lifetimes, low, middle),
            right = find_last_end(lifetimes, middle + 1, high);
    return lifetimes->last_ends[middle] =
               MAX(lifetimes->by_birth.items[middle].life.end, MAX(left, right));
}

void lifetimes_index(struct lifetimes *lifetimes)
{
    ARRAY_SORT(lifetimes->by_birth, by_birth);
    size_t count = 0;
    ARRAY_FOR_EACH (producer, lifetimes->by_birth)
        if (count == 0 ||
            lifetimes->by_birth.items[count - 1].representative != producer->representative)
            lifetimes->by_birth.items[count++] = *producer;
    lifetimes->by_birth.count = count;
    lifetimes->last_ends = checked(calloc(2 * count + 1, sizeof(int64_t)));
    lifetimes->deaths = lifetimes->last_ends + count;
    find_last_end(lifetimes, 0, count);
    for (size_t index = 0; index < count; index++)
        lifetimes->deaths[index] = lifetimes->by_birth.items[index].life.end;
    qsort(lifetimes->deaths, count, sizeof(int64_t), by_rising_number);
}

/* How many were born before that time, or with `dead` had died by then. */
static size_t count_until(const struct lifetimes *lifetimes, int64_t time, bool dead)
{
    size_t low = 0, high = lifetimes->by_birth.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (dead ? lifetimes->deaths[middle] <= time
                 : lifetimes->by_birth.items[middle].life.start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t lifetimes_count(const struct lifetimes *lifetimes, struct range time)
{
    size_t born = count_until(lifetimes, time.end, false),
           dead = count_until(lifetimes, time.start, true);
    return born - MIN(born, dead);
}

struct search {
    const struct lifetimes *lifetimes;
    struct range time;
    size_t first, end; /* the places in the list that are wanted */
    struct producer *found;
    size_t count, room;
};

static void search_tree(struct search *search, size_t low, size_t high)
{
    const struct producer *producers = search->lifetimes->by_birth.items;
    size_t middle = low + (high - low) / 2;
    if (low == high || search->count == search->room || high <= search->first ||
        low >= search->end || producers[low].life.start >= search->time.end ||
        search->lifetimes->last_ends[middle] <= search->time.start)
        return;
    search_tree(search, low, middle);
    if (search->count < search->room && middle >= search->first && middle < search->end &&
        producers[middle].life.start < search->time.end &&
        producers[middle].life.end > search->time.start)
        search->found[search->count++] = producers[middle];
    search_tree(search, middle + 1, high);
}

size_t lifetimes_find(const struct lifetimes *lifetimes, struct range time, size_t back,
                      struct producer *found, size_t room)
{
    size_t born = back ? count_until(lifetimes, time.end, false) : 0, from = born - MIN(born, back);
    size_t count = lifetimes->by_birth.count;
    struct search search = {.lifetimes = lifetimes,
                            .time = time,
                            .first = from,
                            .end = count,
                            .found = found,
                            .room = room};
    search_tree(&search, 0, count);
    search.first = 0;
    search.end = from;
    search_tree(&search, 0, count);
    return search.count;
}

void lifetimes_free(struct lifetimes *lifetimes)
{
    free(lifetimes->by_birth.items);
    free(lifetimes->last_ends);
}
