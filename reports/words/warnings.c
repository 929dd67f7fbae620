#include "words/warnings.h"

#include "base/text.h"
#include "base/units.h"
#include "words/names.h"
#include "words/phrases.h"

enum {
    MAX_WARNINGS_WITH_OTHER_RANKS = 12
};

/* Where a sentence has a value, that stands between its two parts. */
static const struct wording {
    const char *before;
    enum {
        NOTHING,
        NAME,
        NUMBER,
        COUNTED,
        BYTES,
        TIME,
        SECONDS
    } value;
    const char *after;
} wordings[WARNING_KINDS] = {
    [WARNING_PARTIAL] =
        {.before = "This run is partial: it is still being recorded, or iopf was stopped."},
    [WARNING_JOB_FAILED] = {.before = "The job failed, so this is only what it did until then."},
    [WARNING_NEVER_BEGAN] = {.before = "The recording never began; use a shorter --delay."},
    [WARNING_TRACE_CUT_SHORT] = {.before = "This run is partial: the trace is cut short."},
    [WARNING_TRACE_DAMAGED] = {.before = "",
                               .value = COUNTED,
                               .after = " of the trace's events were damaged, and are left out."},
    [WARNING_TRACE_HIDES_CACHE] =
        {.before =
             "The trace does not say which reads were cached. Those over 1 ms count as storage."},
    [WARNING_UNEXPLAINED_BYTES] =
        {.before = "",
         .value = BYTES,
         .after = " that the kernel counted as read are unexplained. Use libc's read calls and not "
                  "fscanf or raw system calls, and keep LD_PRELOAD in every child."},
    [WARNING_GPU_UNTRACED] = {.before = "GPU work was not traced: ", .value = NAME, .after = "."},
    [WARNING_GPU_PARTLY_UNTRACED] = {.before = "Some GPU work was not traced: ",
                                     .value = NAME,
                                     .after = "."},
    [WARNING_GPU_TRACE_EMPTY] =
        {.before = "GPU work was not traced, if there was any: CUPTI started, but reported no "
                   "kernel. If it is older than the GPU, give a newer one with --cupti. With --gpu "
                   "late, run for longer."},
    [WARNING_TRAINER_STANDS_IN] =
        {.before = "No GPU work was recorded, so the trainer thread stands in for a GPU."},
    [WARNING_GPU_SHARED] = {.before = "Another program was using GPU ",
                            .value = NUMBER,
                            .after =
                                " (as the driver numbers them) too, and its work is not seen."},
    [WARNING_GPU_IN_BURSTS] = {.before = "The GPU was traced for ",
                               .value = NUMBER,
                               .after = "% of this time, to spare the job, and the rest is "
                                        "estimated. --gpu full traces all of it."},
    [WARNING_TRACING_COST] =
        {.before = "Tracing took ",
         .value = NUMBER,
         .after = "% of the trainer's time. The answer and the gains leave that out."},
    [WARNING_ASSUMED_TRACING_COST] = {.before = "Tracing may have taken ",
                                      .value = NUMBER,
                                      .after = "% of the trainer's time, judging by its launches. "
                                               "The answer and the gains leave that out."},
    [WARNING_GPU_UNFLUSHED] =
        {.before = "The job's last GPU work is missing, since it was never flushed."},
    [WARNING_RECORDS_LOST] =
        {.before = "",
         .value = COUNTED,
         .after = " records were lost, so the file totals are incomplete and those moments are "
                  "unknown. Free more of /dev/shm, or leave iopf a core."},
    [WARNING_UNNAMED_READS] = {.before = "",
                               .value = COUNTED,
                               .after = " reads were of files whose names are not known."},
    [WARNING_UNFINISHED_REQUESTS] =
        {.before = "",
         .value = COUNTED,
         .after = " asynchronous requests were never seen to complete, and are not counted."},
    [WARNING_NO_SWITCH_COUNTS] =
        {.before = "This kernel does not count context switches, so all blocked time is unknown."},
    [WARNING_SMALL_WINDOW] = {.before = "This covers only ",
                              .value = NUMBER,
                              .after = "% of the recording; --window all shows the rest."},
    [WARNING_SWAP] =
        {.before = "The machine brought ",
         .value = COUNTED,
         .after =
             " pages in from swap. Page faults at those moments are not blamed on the data set."},
    [WARNING_NO_DATA_SET] = {.before = "No input pipeline was found: the job read no data files."},
    [WARNING_NOT_COLD] =
        {.before = "This was no cold run: the data came from memory, though --cold named ",
         .value = NAME,
         .after = "."},
    [WARNING_NO_METRIC] = {.before = "Nothing in the job's output matched --metric '",
                           .value = NAME,
                           .after = "'."},
    [WARNING_METRIC_OUTSIDE_WINDOW] =
        {.before = "The job printed no figure within the window, so the median is of all of them. "
                   "If it buffers its output, use python -u or stdbuf -oL."},
    [WARNING_FOLDED] = {.before = "Before ",
                        .value = SECONDS,
                        .after = " only totals are kept, to stay within --max-size."},
    [WARNING_FOLDED_IN_VERDICT] =
        {.before = "Before ",
         .value = SECONDS,
         .after = " only totals are kept, to stay within --max-size. They count in the verdict; "
                  "all other figures are from after that."},
    [WARNING_CLOCKS_AGREE] = {.before = "The ranks' steps show that their clocks agree to within ",
                              .value = TIME,
                              .after = "."},
    [WARNING_SEEN_FROM_OUTSIDE] = {.before =
                                       "From outside, iopf cannot see who waits for whom, which "
                                       "files are read, reads against writes, or decoding in the "
                                       "trainer itself. For those, start the job with 'iopf run'."},
    [WARNING_NO_CARD] =
        {.before = "The driver shows no GPU of this job, so the trainer stands in for one."},
};

static char *plain_sentence(const struct warning *warning)
{
    const struct wording *wording = &wordings[warning->kind];
    int64_t amount = warning->amount;
    switch (wording->value) {
    case NOTHING:
        return text_copy(wording->before);
    case NAME:
        return text_format("%s%s%s", wording->before, warning->name, wording->after);
    case NUMBER:
        return text_format("%s%lld%s", wording->before, (long long)amount, wording->after);
    case SECONDS:
        return text_format("%s%.1f s%s", wording->before, (double)amount / SECOND, wording->after);
    default:
        return text_format("%s%s%s", wording->before,
                           (wording->value == BYTES  ? units_bytes
                            : wording->value == TIME ? units_time
                                                     : units_count)(amount)
                               .text,
                           wording->after);
    }
}

static char *blind_spot_sentence(const struct warning *warning)
{
    static const char *const texts[BLIND_SPOTS][2] = {
        [BLIND_DROPPED_PRELOAD] = {"Not traced, since its environment had been cleared",
                                   "Pass LD_PRELOAD and IOPF_SPOOL on to it."},
        [BLIND_IGNORED_PRELOAD] = {"Not traced, as happens to a static, setuid or musl program",
                                   "Use a build that is dynamically linked with glibc."},
        [BLIND_RAW_RING] =
            {"Requests not seen, since io_uring was used without the shared liburing",
             "Link it with liburing.so, or have it read another way."},
        [BLIND_POSIX_AIO] = {"Reads not seen, since POSIX AIO makes them inside the C library",
                             "Have it use pread, libaio or liburing."},
        [BLIND_OTHER_IOPF] = {"Not traced here, since another iopf inside this one recorded it",
                              "Read that run's report."},
    };
    return text_format("%s: %s. %s", texts[warning->amount][0], warning->name,
                       texts[warning->amount][1]);
}

static char *no_stacks_sentence(const struct warning *warning)
{
    static const char *const reasons[STACKS_STATUSES] = {
        [STACKS_UNKNOWN_PYTHON] = "iopf reads only the usual builds of CPython 3.8 to 3.14",
        [STACKS_REFUSED] = "reading the job's memory was refused. Allow process_vm_readv, as with "
                           "docker run --cap-add SYS_PTRACE or kernel.yama.ptrace_scope=1",
        [STACKS_OUT_OF_REACH] =
            "the job has a PID namespace of its own. Run iopf inside the container",
    };
    return text_format("No Python code is named, since %s.", reasons[warning->amount]);
}

static char *corrected_clocks_sentence(const struct warning *warning,
                                       const struct rank_summary *worst)
{
    return text_format("Clocks were corrected from the ranks' steps, to within %s. That of rank "
                       "%lld on %s was furthest off, %s %s.",
                       units_time(warning->amount).text, (long long)worst->rank, host_of(worst),
                       units_time(llabs(worst->clock_offset)).text,
                       worst->clock_offset > 0 ? "ahead" : "behind");
}

static char *ranks_sentence(const struct summary *summary, enum warning_kind kind)
{
    number_list ranks = {0};
    ARRAY_FOR_EACH (rank, summary->ranks)
        if (kind == WARNING_RANKS_OUT_OF_STEP ? rank->is_out_of_step : rank->clock_is_unchecked)
            *ARRAY_ADD(ranks) = rank->rank;
    char *names = name_ranks(kind == WARNING_RANKS_ABSENT ? &summary->rank_verdict.absent : &ranks),
         *text = NULL;
    if (kind == WARNING_RANKS_ABSENT)
        text = text_format(
            "This run lacks %s of the job's %lld.%s", names, (long long)summary->run.ranks,
            summary->rank_verdict.sets_pace ? " They did not hold it up, but may limit the gain of "
                                              "a cure; 'iopf merge' joins their run files."
                                            : "");
    else if (kind == WARNING_RANKS_OUT_OF_STEP)
        text = text_format("The steps of %s do not keep pace with the first rank's, so they are "
                           "not taken to wait for each other.",
                           names);
    else
        text = text_format("No steps of %s could be matched with the first rank's, so their hosts' "
                           "clocks are taken on trust.",
                           names);
    free(names);
    free(ranks.items);
    return text;
}

static char *sentence_of(const struct summary *summary, const struct warning *warning)
{
    switch (warning->kind) {
    case WARNING_NO_STACKS:
        return no_stacks_sentence(warning);
    case WARNING_CARD_ESTIMATE:
        return text_format(
            "The idle time is %s's estimate, and its causes are the trainer thread's.",
            driver_name(summary->run.card_driver));
    case WARNING_BLIND_SPOT:
        return blind_spot_sentence(warning);
    case WARNING_CLOCKS_CORRECTED:
        return corrected_clocks_sentence(warning, &summary->ranks.items[warning->rank]);
    case WARNING_RANKS_OUT_OF_STEP:
    case WARNING_CLOCKS_UNCHECKED:
    case WARNING_RANKS_ABSENT:
        return ranks_sentence(summary, warning->kind);
    default:
        return plain_sentence(warning);
    }
}

static bool is_said(const text_list *sentences, const char *text)
{
    ARRAY_FOR_EACH (sentence, *sentences)
        if (text_ends_with(*sentence, text))
            return true;
    return false;
}

text_list warning_sentences(const struct summary *summary)
{
    text_list sentences = {0};
    ARRAY_FOR_EACH (warning, summary->coverage.warnings) {
        char *text = sentence_of(summary, warning);
        if (!warning->is_of_other_rank)
            *ARRAY_ADD(sentences) = text_copy(text);
        else if (sentences.count < MAX_WARNINGS_WITH_OTHER_RANKS && !is_said(&sentences, text))
            *ARRAY_ADD(sentences) = text_format("Rank %lld: %s", (long long)warning->rank, text);
        free(text);
    }
    return sentences;
}
