#include "collect/gpu/card_sampler.h"

#include "collect/gpu/cards.h"
#include "collect/job/job.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* NVML renews its utilisation about as often. */
    PERIOD_US = 200000,
    PIDS_IN_MESSAGE = 32,
};

/* Small enough for a pipe to keep whole. A reading with more processes takes several. */
struct message {
    uint64_t time;
    enum card_driver driver;
    struct card_reading reading;
    bool is_last;
    size_t pid_count;
    uint32_t pids[PIDS_IN_MESSAGE];
};

static bool send_reading(int pipe, struct cards cards, size_t index, card_pid_list *pids)
{
    struct message message = {.driver = cards.driver, .reading = cards_read(cards, index, pids)};
    message.time = monotonic_now();
    for (size_t sent = 0; !message.is_last;) {
        for (message.pid_count = 0; message.pid_count < PIDS_IN_MESSAGE && sent < pids->count;)
            message.pids[message.pid_count++] = pids->items[sent++];
        message.is_last = sent == pids->count;
        if (write(pipe, &message, sizeof message) < 0)
            return false;
    }
    return true;
}

static _Noreturn void read_until_killed(int pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "iopf-cards");
    job_let_go_of_descriptors();
    close(STDERR_FILENO);
    struct cards cards = cards_open();
    if (cards.count == 0)
        _exit(EXIT_SUCCESS);
    for (card_pid_list pids = {0};; usleep(PERIOD_US))
        for (size_t index = 0; index < cards.count; index++)
            if (!send_reading(pipe, cards, index, &pids))
                _exit(EXIT_FAILURE);
}

void card_sampler_start(struct card_sampler *sampler)
{
    int ends[2];
    *sampler = (struct card_sampler){-1, -1};
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    if ((sampler->reader = fork()) == 0) {
        close(ends[0]);
        read_until_killed(ends[1]);
    }
    close(ends[1]);
    sampler->pipe = ends[0];
    fcntl(sampler->pipe, F_SETFL, O_NONBLOCK);
}

static void add_card(const struct sink *sink, struct event event, enum card_driver driver,
                     const struct card_reading *card)
{
    event.kind = EVENT_CARD;
    event.card.uuid_low = card->uuid[0];
    event.card.uuid_high = card->uuid[1];
    event.card.memory = card->memory_total;
    event.card.driver = driver;
    event.text = card->name;
    part_add(sink->writer, SOURCE_SAMPLER, &event);
}

static void count_processes(struct card_process_counts *counts, const struct tasks *tasks,
                            uint32_t pid_namespace, const struct message *message)
{
    for (size_t index = 0; index < message->pid_count; index++) {
        const struct thread *own = tasks_find(tasks, task_id(pid_namespace, message->pids[index]));
        ++*(own ? &counts->own : &counts->other);
        if (own && (!counts->eldest || own->process->id < counts->eldest))
            counts->eldest = own->process->id;
    }
}

static void add_load(const struct sink *sink, struct event event, const struct card_reading *card,
                     struct card_process_counts processes)
{
    event.kind = EVENT_CARD_LOAD;
    event.card_load.busy_percent = card->busy_percent;
    event.card_load.memory = card->memory_used;
    event.card_load.own_processes = processes.own;
    event.card_load.other_processes = processes.other;
    event.card_load.holder = processes.eldest;
    part_add(sink->writer, SOURCE_SAMPLER, &event);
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

void card_sampler_collect(struct card_sampler *sampler, const struct tasks *tasks,
                          uint32_t pid_namespace)
{
    for (struct message message; read(sampler->pipe, &message, sizeof message) == sizeof message;) {
        count_processes(&sampler->processes, tasks, pid_namespace, &message);
        if (!message.is_last)
            continue;
        uint64_t *read_at = &sampler->read_at[message.reading.index];
        struct event event =
            sink_event(tasks->sink, EVENT_CARD, *read_at ? *read_at : message.time, message.time);
        event.card.index = message.reading.index;
        if (!*read_at)
            add_card(tasks->sink, event, message.driver, &message.reading);
        add_load(tasks->sink, event, &message.reading, sampler->processes);
        add_heat(tasks->sink, event, &message.reading);
        *read_at = message.time;
        sampler->processes = (struct card_process_counts){0};
    }
}

void card_sampler_stop(struct card_sampler *sampler)
{
    /* One that hangs in the driver is not waited for. */
    if (sampler->reader > 0 && kill(sampler->reader, SIGKILL) == 0)
        for (int try = 0; try < 100 && waitpid(sampler->reader, NULL, WNOHANG) == 0; try++)
            usleep(1000);
    if (sampler->pipe >= 0)
        close(sampler->pipe);
}
