/* iopf doctor */
#include "base/text.h"
#include "cli/options.h"
#include "collect/gpu/cards.h"
#include "collect/trial.h"
#include "words/phrases.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    TRIAL,
    OPTIONS
};

static const struct option_spec options[OPTIONS + 1] = {
    [TRIAL] = {"trial", 0, NULL, "Only run the small job that the checks profile"},
};

static void show(const char *subject, bool works, const char *what_it_gives, const char *otherwise)
{
    char *text = text_printable(works ? what_it_gives : otherwise);
    printf("%-3s  %-15s %s\n", works ? "yes" : "no", subject, text);
    free(text);
}

static void show_ring(const struct trial *trial)
{
    static const char *const reasons[] = {
        [TRIAL_DONE] = "A request was made and not seen; have the job use pread.",
        [TRIAL_NO_LIBRARY] = "Not tried: liburing.so.2 is not installed. Most jobs need none.",
        [TRIAL_REFUSED] = "The kernel or the container forbids it, so no job here uses it."};
    show("io_uring", trial->ring_seen, "Requests through liburing are timed.",
         reasons[trial->ring]);
}

static void show_cards(struct cards cards)
{
    card_pid_list pids = {0};
    struct card_reading first =
        cards.count ? cards_read(cards, 0, &pids) : (struct card_reading){.busy_percent = -1};
    char *found = text_format("%s shows the load of %s%s.", driver_name(cards.driver), first.name,
                              cards.count > 1 ? " and the others" : "");
    show("GPU load", first.busy_percent >= 0, found,
         "Neither NVML nor amdgpu says how busy a GPU is.");
    free(found);
    free(pids.items);
}

static void show_gpu(const struct trial *trial, struct cards cards)
{
    if (cards.driver == DRIVER_AMDGPU) {
        show("GPU", false, "", "Kernels on AMD GPUs are not traced; idle time is estimated.");
        puts("\nFor the exact gaps, record the job with rocprofv3 and import its trace:\n"
             "  rocprofv3 --runtime-trace --output-format json -o job -- ...\n"
             "  iopf import job_results.json");
        return;
    }
    static const char *const reasons[] = {
        [TRIAL_DONE] = "The driver did not load the probe; unset CUDA_INJECTION64_PATH.",
        [TRIAL_NO_LIBRARY] = "No NVIDIA driver was found. The trainer thread will stand in.",
        [TRIAL_REFUSED] = "The NVIDIA driver found no usable GPU; see nvidia-smi."};
    show("GPU", trial->cupti_started, trial->cupti,
         trial->cupti[0] ? trial->cupti : reasons[trial->cuda]);
    if (trial->cupti[0] && !trial->cupti_started)
        printf("%21s%s\n", "", "A job that brings its own CUPTI, as PyTorch does, may still work.");
    if (!trial->cupti_started)
        puts("\nFor a job with no CUPTI, get the one of its CUDA version, and name its folder:\n"
             "  pip install --target cupti nvidia-cuda-cupti-cu12  # -cu11; for 13, no suffix\n"
             "  iopf run --cupti cupti -- ...");
}

static int doctor_main(int count, char **arguments)
{
    const char *values[OPTIONS] = {0};
    if (options_parse(&doctor_command, count, arguments, values) != count)
        usage_error(&doctor_command, "it takes no arguments");
    if (values[TRIAL])
        return trial_job();

    struct trial trial;
    struct error error;
    if (!trial_run(&trial, (char *[]){"/proc/self/exe", "doctor", "--trial", NULL}, &error)) {
        say("%s", error.text);
        return EXIT_FAILURE;
    }
    show("Reads", trial.read_seen, "The shim loads, and times calls by file.",
         "The shim did not load; move iopf off a noexec mount.");
    show("Waits", trial.wait_linked, "A wait is linked to the thread that ended it.",
         "No wait was linked, so loaders will not be found.");
    show("Blocked time", trial.counts_switches, "Blocking is told from being busy.",
         "This kernel counts no context switches; leave its sandbox.");
    show("Run queue", trial.counts_run_queue, "Waiting for a core is told from a stall.",
         "/proc has no schedstat; stalls will be high on busy cores.");
    show("Byte counts", trial.counts_bytes, "The records are checked against the kernel's.",
         "/proc has no I/O counts; missed reads will go unnoticed.");
    show("Disk counts", access("/proc/diskstats", R_OK) == 0, "Each disk's utilisation is shown.",
         "/proc/diskstats is hidden; no utilisation will be shown.");
    show_ring(&trial);
    struct cards cards = cards_open();
    show_cards(cards);
    show_gpu(&trial, cards);
    return trial.read_seen && trial.wait_linked ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
    "doctor",
    "",
    "Try each probe on this machine, and say what works and why not",
    "  iopf doctor\n",
    options,
    .usage_status = EXIT_USAGE,
    .main = doctor_main,
};
