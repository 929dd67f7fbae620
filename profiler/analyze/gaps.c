#include "analyze/gaps.h"

#include "base/units.h"

#include <sys/param.h>

/* A trainer runs this briefly between the waits of one hand-off. */
#define TRAINER_SLACK_NS (200 * MICROSECOND)
#define SHORTEST_LOOK_BACK_NS (100 * MILLISECOND)

enum {
    CANDIDATES = 16
};

struct open_gap {
    struct range time;
    struct blame blame;
    int64_t thread;
};

struct file_search {
    struct candidate {
        uint32_t file;
        double blocked;
        struct longest_read {
            double blocked;
            int64_t middle, thread;
            bool is_fault;
        } longest;
    } candidates[CANDIDATES];
};

static void add_candidate(struct file_search *search, uint32_t file, struct longest_read read)
{
    struct candidate *slot = search->candidates;
    for (int index = 1; index < CANDIDATES && slot->file != file; index++)
        if (search->candidates[index].file == file ||
            search->candidates[index].blocked < slot->blocked)
            slot = &search->candidates[index];
    if (slot->file == file) {
        slot->blocked += read.blocked;
        slot->longest = read.blocked > slot->longest.blocked ? read : slot->longest;
    } else if (read.blocked > slot->blocked) {
        *slot = (struct candidate){file, read.blocked, read};
    }
}

static void search_thread(const struct gaps *gaps, int64_t thread, struct range range,
                          struct file_search *search)
{
    struct piece piece;
    while (timeline_next(&gaps->timelines->threads[thread], &range, &piece)) {
        const struct slice *slice = piece.slice;
        int64_t middle = piece.time.start + range_length(piece.time) / 2;
        if (slice->file && slice->place && piece.blocked > 0)
            add_candidate(search, slice->file,
                          (struct longest_read){piece.blocked, middle, thread, slice->is_fault});
    }
}

static void search_actor(const struct gaps *gaps, int64_t actor, struct range range,
                         struct file_search *search)
{
    const struct survey *survey = gaps->timelines->survey;
    ARRAY_FOR_EACH (thread,
                    gaps->timelines->processes[thread_facts(survey, actor)->process].remembered)
        if (thread_facts(survey, *thread)->actor == actor)
            search_thread(gaps, *thread, range, search);
}

static int by_blocked(const void *a, const void *b)
{
    return ORDER(((const struct candidate *)b)->blocked, ((const struct candidate *)a)->blocked);
}

/* A worker that reads and then decodes has done its reading by the time it is waited for. */
static void find_files(const struct gaps *gaps, int64_t actor, struct gap_summary *gap)
{
    struct file_search search = {0};
    search_actor(gaps, actor, gap->time, &search);
    if (!search.candidates[0].file) {
        gap->read_earlier = true;
        int64_t back = MAX(4 * range_length(gap->time), SHORTEST_LOOK_BACK_NS);
        search_actor(gaps, actor, (struct range){gap->time.start - back, gap->time.start}, &search);
    }
    qsort(search.candidates, CANDIDATES, sizeof *search.candidates, by_blocked);
    struct longest_read longest = search.candidates[0].longest;
    gap->read_at = longest.middle;
    gap->reader = party_of(gaps->timelines->survey, longest.thread);
    gap->read_by_fault = longest.is_fault;
    for (int index = 0; index < GAP_FILES && search.candidates[index].file; index++)
        gap->files[index] =
            (struct gap_file){storage_file(gaps->storage, search.candidates[index].file)->path,
                              (int64_t)search.candidates[index].blocked};
}

static void find_chain(const struct gaps *gaps, const struct open_gap *open,
                       struct gap_summary *gap)
{
    const struct survey *survey = gaps->timelines->survey;
    int64_t trainer = process_of_thread(survey, open->thread)->trainer;
    bool is_own = gap->cause < OWN_CAUSES;
    int64_t waiter = is_own && trainer ? trainer : open->thread;
    int64_t worker = causes[gap->cause].is_input ? open->blame.worker : 0;
    gap->waiter = party_of(survey, waiter);
    gap->worker = party_of(survey, worker);
    gap->relay = party_of(survey, worker ? open->blame.relay : 0);
    double on_files = gap->causes[CAUSE_STORAGE_READ] + gap->causes[CAUSE_STORAGE_METADATA] +
                      gap->causes[CAUSE_NETWORK] + gap->causes[CAUSE_STORAGE_WRITE];
    if (is_own && on_files >= (double)range_length(gap->time) / 10)
        find_files(gaps, worker ? worker : waiter, gap);
}

static void close_gap(struct gaps *gaps, size_t device)
{
    struct open_gap *open = &gaps->open.items[device];
    const struct survey *survey = gaps->timelines->survey;
    if (range_length(open->time) <= 0)
        return;
    struct gap_summary gap = {
        device,           survey->gpus.count ? survey->gpus.items[device].index : NOT_MEASURED,
        survey->run.rank, gaps->recording,
        gaps->shift,      open->time};
    for (int cause = 0; cause < CAUSES; cause++) {
        bool is_busy = cause == CAUSE_HOST_CPU && survey->gpus.count == 0;
        gap.causes[cause] = is_busy ? 0 : open->blame.causes[cause];
        gap.cause = gap.causes[cause] > gap.causes[gap.cause] ? (enum cause)cause : gap.cause;
    }
    if (gaps->handler.wants_chain(gaps->handler.context, &gap)) {
        find_chain(gaps, open, &gap);
        gaps->handler.take(gaps->handler.context, &gap);
    }
    *open = (struct open_gap){0};
}

void gaps_add(struct gaps *gaps, const struct booking *booking)
{
    bool on_gpu = gaps->timelines->survey->gpus.count > 0;
    struct open_gap *open = ARRAY_AT(gaps->open, booking->device);
    bool is_busy =
        !on_gpu && booking->blame->causes[CAUSE_HOST_CPU] > (double)range_length(booking->time) / 2;
    int64_t reached = is_busy ? booking->time.end : booking->time.start;
    if (reached - open->time.end > (on_gpu ? 0 : TRAINER_SLACK_NS))
        close_gap(gaps, booking->device);
    if (is_busy)
        return;
    range_include(&open->time, booking->time);
    blame_add_scaled(&open->blame, booking->blame, 1);
    open->thread = open->thread ? open->thread : booking->thread;
}

void gaps_finish(struct gaps *gaps)
{
    for (size_t device = 0; device < gaps->open.count; device++)
        close_gap(gaps, device);
    free(gaps->open.items);
}
