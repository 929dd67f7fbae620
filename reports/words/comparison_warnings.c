#include "words/comparison_warnings.h"

#include "base/units.h"

#include <math.h>
#include <string.h>

#define WARN(...) add_warning(warnings, text_format(__VA_ARGS__))

static const char word_ends[] = " \t\"'=,:;{}[]()";

static void add_warning(text_list *warnings, char *text)
{
    ARRAY_FOR_EACH (known, *warnings) {
        if (strcmp(*known, text) == 0) {
            free(text);
            return;
        }
    }
    *ARRAY_ADD(*warnings) = text;
}

/* Whether the path is in, or leads to, a place that the run read. It may be relative, or a pattern.
 */
static bool names_data(const struct summary *summary, const char *word, size_t length)
{
    for (; length > 0 && strchr("./", *word); length--)
        word++;
    char *path = text_format("/%.*s", (int)length, word);
    bool is_pattern = strpbrk(path, "*?");
    path[strcspn(path, "*?")] = '\0';
    if (is_pattern || path[strlen(path) - 1] == '/')
        *strrchr(path, '/') = '\0';
    bool found = false;
    ARRAY_FOR_EACH (place, summary->places) {
        const char *at = strstr(place->path, path);
        found |= holds_data(place) && strlen(path) > 1 &&
                 ((at && strchr("/", at[strlen(path)])) ||
                  (strlen(place->path) > 1 && strstr(path, place->path) == path));
    }
    ARRAY_FOR_EACH (file, summary->files)
        found |= strlen(path) > 1 && strlen(file->path) >= strlen(path) &&
                 strcmp(file->path + strlen(file->path) - strlen(path), path) == 0;
    free(path);
    return found;
}

/* An argument can hold a path among other things, as in --data=/a or a line of shell. */
static bool differ_beyond_data(const struct summary *first, const char *a,
                               const struct summary *second, const char *b)
{
    size_t whole_a = strcspn(a, "="), whole_b = strcspn(b, "=");
    size_t skip = a[whole_a] && whole_a == whole_b && strncmp(a, b, whole_a) == 0 ? whole_a + 1 : 0;
    if (names_data(first, a + skip, strlen(a + skip)) &&
        names_data(second, b + skip, strlen(b + skip)))
        return false;
    while (*a || *b) {
        size_t length_a = strcspn(a, word_ends), length_b = strcspn(b, word_ends);
        bool is_same = length_a == length_b && strncmp(a, b, length_a) == 0;
        if (a[length_a] != b[length_b] ||
            !(is_same || (names_data(first, a, length_a) && names_data(second, b, length_b))))
            return true;
        a += length_a + (a[length_a] != 0);
        b += length_b + (b[length_b] != 0);
    }
    return false;
}

static void check_commands(text_list *warnings, const struct summary *first,
                           const struct summary *second)
{
    size_t count_a = first->run.arguments.count, count_b = second->run.arguments.count;
    for (size_t index = 0; index < count_a || index < count_b; index++) {
        const char *a = index < count_a ? first->run.arguments.items[index] : "";
        const char *b = index < count_b ? second->run.arguments.items[index] : "";
        if (differ_beyond_data(first, a, second, b)) {
            WARN("The commands differ in more than the data's path: '%.100s' against '%.100s'.", a,
                 b);
            return;
        }
    }
}

static char *gpus_of(const struct summary *summary)
{
    size_t count = 0;
    const char *name = NULL;
    ARRAY_FOR_EACH (device, summary->devices) {
        count += device->is_gpu && device->time.busy > 0;
        name = device->is_gpu && device->time.busy > 0 ? device->name : name;
    }
    return name ? text_format("%zu x %s", count, name) : text_copy("no GPU");
}

static void check_gpus(text_list *warnings, const struct summary *first,
                       const struct summary *second)
{
    char *a = gpus_of(first), *b = gpus_of(second);
    if (strcmp(a, b) != 0)
        WARN("The GPUs differ: %s against %s.", a, b);
    free(a);
    free(b);
}

/* 0 where data comes in shards, so that a step's share of it says nothing. */
static double bytes_per_step(const struct summary *summary)
{
    int64_t reads = 0;
    ARRAY_FOR_EACH (place, summary->places)
        add_amount(&reads, holds_data(place) ? place->reads : 0);
    return has_reliable_steps(summary) && reads >= summary->phases.steps / 2
               ? data_bytes_read(summary) / (double)summary->phases.steps
               : 0;
}

/* Then it is the loader's code that makes a step read more or less. */
static bool have_same_batches(const struct summary *first, const struct summary *second)
{
    const struct place_summary *a = worst_place(first), *b = worst_place(second);
    return first->phases.batch_size > 0 && first->phases.batch_size == second->phases.batch_size &&
           first->data_set.bytes == second->data_set.bytes &&
           first->phases.step_source == STEPS_FROM_BATCHES && a && b &&
           strcmp(a->path, b->path) == 0;
}

static void check_batches(text_list *warnings, const struct summary *first,
                          const struct summary *second)
{
    int64_t batches_a = first->phases.epoch_batches, batches_b = second->phases.epoch_batches;
    double bytes_a = bytes_per_step(first), bytes_b = bytes_per_step(second);
    if (bytes_a > 0 && bytes_b > 0 && fabs(log(bytes_a / bytes_b)) > log(BATCH_FACTOR) &&
        !have_same_batches(first, second))
        WARN("The batch sizes or the data differ: a step reads %s against %s.",
             units_bytes((int64_t)fmin(bytes_a, AMOUNT_LIMIT)).text,
             units_bytes((int64_t)fmin(bytes_b, AMOUNT_LIMIT)).text);
    else if (batches_a && batches_b && batches_a != batches_b)
        WARN("The batch sizes or the data differ: an epoch has %s batches against %s.",
             units_count(batches_a).text, units_count(batches_b).text);
}

/* Two cached runs of the same files compare something else than storage, and do so fairly. */
static void check_cache(text_list *warnings, const struct comparison *comparison)
{
    const struct place_summary *first = comparison->groups.items->place;
    bool compares_storage = false;
    ARRAY_FOR_EACH (group, comparison->groups) {
        compares_storage |= first && group->place && strcmp(first->path, group->place->path) != 0;
        ARRAY_FOR_EACH (run, group->runs)
            compares_storage |=
                worst_place(&(*run)->summary) && !(*run)->summary.data_set.is_cached;
    }
    ARRAY_FOR_EACH (group, comparison->groups) {
        size_t cached = 0;
        ARRAY_FOR_EACH (run, group->runs)
            cached += (*run)->summary.data_set.is_cached;
        if (cached > 0 && compares_storage)
            WARN("%s%s read from the page cache, which says nothing about its disk. To compare "
                 "disks, record "
                 "one epoch with --cold.",
                 cached < group->runs.count ? "Some runs of " : "", group->title);
    }
}

static void check_run(text_list *warnings, const struct comparison *comparison,
                      const struct compared_run *run)
{
    const struct summary *first = &comparison->groups.items->runs.items[0]->summary;
    const char *pattern = run->summary.run.metric_pattern;
    check_gpus(warnings, first, &run->summary);
    check_batches(warnings, first, &run->summary);
    check_commands(warnings, first, &run->summary);
    if (pattern && comparison->measure != MEASURE_METRIC)
        WARN("Not every run has a figure from --metric, so none is used.");
    else if (pattern && first->run.metric_pattern &&
             strcmp(pattern, first->run.metric_pattern) != 0)
        WARN("The runs' --metric patterns differ.");
    if (run->summary.run.folded_until > run->summary.window.start)
        WARN("%s passed --max-size, so its throughput is that of its last %s.", run->path,
             units_time(window_span(&run->summary)).text);
    if (run->summary.coverage.partial)
        WARN("%s is partial.", run->path);
}

text_list comparison_warnings(const struct comparison *comparison)
{
    text_list warnings = {0};
    check_cache(&warnings, comparison);
    ARRAY_FOR_EACH (group, comparison->groups)
        ARRAY_FOR_EACH (run, group->runs)
            check_run(&warnings, comparison, *run);
    return warnings;
}
