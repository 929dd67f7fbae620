#include "collect/cards.h"

#include "collect/job.h"
#include "collect/nvml.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* NVML renews its utilisation about as often. */
enum {
    PERIOD_US = 200000
};

/* Small enough for a pipe to keep whole. */
struct message {
    uint64_t time;
    struct card_reading reading;
};

static _Noreturn void read_until_killed(int pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "iopf-nvml");
    job_let_go_of_descriptors();
    close(STDERR_FILENO);
    size_t count = nvml_open();
    if (count == 0)
        _exit(EXIT_SUCCESS);
    for (;; usleep(PERIOD_US)) {
        for (size_t index = 0; index < count; index++) {
            struct message message = {.reading = nvml_read(index)};
            message.time = monotonic_now();
            if (write(pipe, &message, sizeof message) < 0)
                _exit(EXIT_FAILURE);
        }
    }
}

void cards_start(struct cards *cards)
{
    int ends[2];
    *cards = (struct cards){-1, -1};
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    if ((cards->reader = fork()) == 0) {
        close(ends[0]);
        read_until_killed(ends[1]);
    }
    close(ends[1]);
    cards->pipe = ends[0];
    fcntl(cards->pipe, F_SETFL, O_NONBLOCK);
}

static void add_card(const struct sink *sink, struct event event, const struct card_reading *card)
{
    event.kind = EVENT_CARD;
    event.card.uuid_low = card->uuid[0];
    event.card.uuid_high = card->uuid[1];
    event.card.memory = card->memory_total;
    event.text = card->name;
    part_add(sink->writer, SOURCE_SAMPLER, &event);
}

static void add_load(const struct tasks *tasks, uint32_t pid_namespace, struct event event,
                     const struct card_reading *card)
{
    event.kind = EVENT_CARD_LOAD;
    event.card_load.busy_percent = card->busy_percent;
    event.card_load.memory = card->memory_used;
    for (size_t index = 0; index < card->process_count; index++) {
        bool is_own = tasks_find(tasks, task_id(pid_namespace, card->pids[index]));
        ++*(is_own ? &event.card_load.own_processes : &event.card_load.other_processes);
    }
    part_add(tasks->sink->writer, SOURCE_SAMPLER, &event);
}

static void add_heat(const struct sink *sink, struct event event, const struct card_reading *card)
{
    event.kind = EVENT_CARD_HEAT;
    event.card_heat.celsius = card->celsius;
    event.card_heat.milliwatts = card->milliwatts;
    event.card_heat.throttle_bits = card->throttle_bits;
    event.card_heat.clock_percent = card->clock_percent;
    part_add(sink->writer, SOURCE_SAMPLER, &event);
}

void cards_collect(struct cards *cards, const struct tasks *tasks, uint32_t pid_namespace)
{
    for (struct message message; read(cards->pipe, &message, sizeof message) == sizeof message;) {
        uint64_t *read_at = &cards->read_at[message.reading.index];
        struct event event =
            sink_event(tasks->sink, EVENT_CARD, *read_at ? *read_at : message.time, message.time);
        event.card.index = message.reading.index;
        if (!*read_at)
            add_card(tasks->sink, event, &message.reading);
        add_load(tasks, pid_namespace, event, &message.reading);
        add_heat(tasks->sink, event, &message.reading);
        *read_at = message.time;
    }
}

void cards_stop(struct cards *cards)
{
    /* One that hangs in the driver is not waited for. */
    if (cards->reader > 0 && kill(cards->reader, SIGKILL) == 0)
        for (int try = 0; try < 100 && waitpid(cards->reader, NULL, WNOHANG) == 0; try++)
            usleep(1000);
    if (cards->pipe >= 0)
        close(cards->pipe);
}
