#include "model/breakdown.h"

void breakdown_add_to_place(struct breakdown *breakdown, uint32_t place, double time)
{
    struct top_place *smallest = breakdown->places;
    for (struct top_place *entry = breakdown->places; entry < breakdown->places + TOP_PLACES;
         entry++) {
        if (entry->place == place) {
            entry->time += time;
            return;
        }
        if (entry->time < smallest->time)
            smallest = entry;
    }
    if (time > smallest->time)
        *smallest = (struct top_place){.place = place, .time = time};
}

double breakdown_total(const struct breakdown *breakdown)
{
    double total = 0;
    for (int cause = 0; cause < CAUSES; cause++)
        total += breakdown->causes[cause];
    return total;
}

double breakdown_input(const struct breakdown *breakdown)
{
    double total = 0;
    for (int cause = 0; cause < CAUSES; cause++)
        total += causes[cause].is_input ? breakdown->causes[cause] : 0;
    return total;
}

void breakdown_add_scaled(struct breakdown *breakdown, const struct breakdown *other, double factor)
{
    for (int cause = 0; cause < CAUSES; cause++)
        breakdown->causes[cause] += factor * other->causes[cause];
    if (other->parts[PART_LOGGER] * factor > breakdown->parts[PART_LOGGER] / 8)
        breakdown->logger = other->logger;
    if (other->worker == breakdown->worker) {
        breakdown->worker_time += factor * other->worker_time;
    } else if (factor * other->worker_time > breakdown->worker_time) {
        breakdown->worker = other->worker;
        breakdown->relay = other->relay;
        breakdown->worker_time = factor * other->worker_time;
    }
    for (int part = 0; part < PARTS; part++)
        breakdown->parts[part] += factor * other->parts[part];
    for (int index = 0; index < TOP_PLACES; index++)
        if (other->places[index].place)
            breakdown_add_to_place(breakdown, other->places[index].place,
                                   factor * other->places[index].time);
}

void breakdown_add_like(struct breakdown *breakdown, const struct breakdown *pattern, double time)
{
    breakdown_add_scaled(breakdown, pattern, time / breakdown_total(pattern));
}

void breakdown_scale_causes(struct breakdown *breakdown, const double shares[CAUSES])
{
    static const enum cause cause_of[PARTS] = {
        [PART_AWAITED] = CAUSE_LOADER_OTHER, [PART_OWN_STORAGE] = CAUSE_STORAGE_READ,
        [PART_HAND_OFF] = CAUSE_PREPROCESS,  [PART_LOCKED_OUT] = CAUSE_PREPROCESS,
        [PART_UNDECIDED] = CAUSE_HOST_CPU,   [PART_RUNNABLE] = CAUSE_HOST_CPU,
        [PART_OWN_CLIENT] = CAUSE_NETWORK,   [PART_AFTER_SYNC] = CAUSE_HOST_CPU,
        [PART_LOGGER] = CAUSE_HOST_WAIT};
    bool writes = breakdown->causes[CAUSE_STORAGE_WRITE] > 0;
    for (int cause = 0; cause < CAUSES; cause++)
        breakdown->causes[cause] *= shares[cause];
    for (int part = 0; part < PARTS; part++)
        breakdown->parts[part] *= shares[cause_of[part]];
    for (int index = 0; index < TOP_PLACES; index++)
        breakdown->places[index].time *= shares[writes ? CAUSE_STORAGE_WRITE : CAUSE_STORAGE_READ];
    breakdown->worker_time *= shares[CAUSE_LOADER_OTHER];
}
