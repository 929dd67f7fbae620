#include "analyze/blame.h"

static void add_to_place(struct blame *blame, uint32_t place, double time)
{
    struct blamed_place *smallest = blame->places;
    for (struct blamed_place *entry = blame->places; entry < blame->places + BLAMED_PLACES;
         entry++) {
        if (entry->place == place) {
            entry->time += time;
            return;
        }
        if (entry->time < smallest->time)
            smallest = entry;
    }
    if (time > smallest->time)
        *smallest = (struct blamed_place){place, time};
}

void blame_add(struct blame *blame, enum cause cause, uint32_t place, double time)
{
    blame->causes[cause] += time;
    if (place)
        add_to_place(blame, place, time);
}

double blame_total(const struct blame *blame)
{
    double total = 0;
    for (int cause = 0; cause < CAUSES; cause++)
        total += blame->causes[cause];
    return total;
}

double blame_input(const struct blame *blame)
{
    double total = 0;
    for (int cause = 0; cause < CAUSES; cause++)
        total += causes[cause].is_input ? blame->causes[cause] : 0;
    return total;
}

void blame_add_scaled(struct blame *blame, const struct blame *other, double factor)
{
    for (int cause = 0; cause < CAUSES; cause++)
        blame->causes[cause] += factor * other->causes[cause];
    if (other->parts[PART_REPORTING] * factor > blame->parts[PART_REPORTING] / 8)
        blame->reported_to = other->reported_to;
    if (other->worker == blame->worker) {
        blame->worker_time += factor * other->worker_time;
    } else if (factor * other->worker_time > blame->worker_time) {
        blame->worker = other->worker;
        blame->relay = other->relay;
        blame->worker_time = factor * other->worker_time;
    }
    for (int part = 0; part < PARTS; part++)
        blame->parts[part] += factor * other->parts[part];
    for (int index = 0; index < BLAMED_PLACES; index++)
        if (other->places[index].place)
            add_to_place(blame, other->places[index].place, factor * other->places[index].time);
}

void blame_add_like(struct blame *blame, const struct blame *pattern, double time)
{
    blame_add_scaled(blame, pattern, time / blame_total(pattern));
}
