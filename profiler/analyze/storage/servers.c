#include "analyze/storage/servers.h"

#include "analyze/storage/overlap.h"
#include "model/histogram.h"

#include <string.h>
#include <sys/param.h>

struct server {
    struct server_facts facts;
    struct histogram first_bytes;
    int64_t latency_bins[BINS], size_bins[BINS];
    struct overlap_meter overlap;
    double in_flight; /* the requests' time in the window */
    int64_t uploaded;
    int64_t replies, received; /* so far in the run */
};

/* Runs while some thread of a group waits for a server. A call is seen only at its end, so an open
 * question keeps the clock running until then. */
struct fetch_clock {
    int64_t total, until;
    int64_t open_questions;
    uint32_t place, thread; /* of the latest call */
};

struct asker {
    int64_t open_questions;
    int64_t process_reading, stagers_reading; /* of those clocks, at its last counters */
    struct target latest;                     /* the rest is of its latest call on a server */
    int64_t latest_end;
    bool was_refused;
};

struct servers {
    const struct survey *survey;
    const struct file_table *table;
    struct range window;
    struct connections connections;
    int64_t swept_at;
    struct server **by_place;
    struct asker *threads;
    struct fetch_clock *processes;
    struct fetch_clock stagers; /* the processes that save what they fetch, for others to read */
};

static struct server *server_at(struct servers *servers, uint32_t place)
{
    if (!servers->by_place[place])
        servers->by_place[place] = NEW(struct server);
    return servers->by_place[place];
}

static bool in_window(const struct servers *servers, int64_t time)
{
    return time >= servers->window.start && time <= servers->window.end;
}

static void add_exchange(void *context, const struct exchange *exchange)
{
    struct servers *servers = context;
    struct server *server = server_at(servers, servers->table->files.items[exchange->file].place);
    if (exchange_is_upload(exchange)) {
        add_amount(&server->uploaded, in_window(servers, exchange->asked_at) ? exchange->sent : 0);
        return;
    }
    struct range time = {exchange->asked_at, exchange->last_byte_at};
    server->replies++;
    add_amount(&server->received, exchange->received);
    server->in_flight += (double)range_overlap(time, servers->window);
    overlap_meter_add(&server->overlap, time, false);
    if (!in_window(servers, exchange->first_byte_at))
        return;
    int64_t latency = MAX(exchange->first_byte_at - exchange->asked_at, 0);
    histogram_add(&server->first_bytes, latency, 1);
    server->latency_bins[bin_of(latency)]++;
    server->size_bins[bin_of(exchange->received)]++;
}

struct servers *servers_new(const struct file_table *table, struct range window)
{
    const struct survey *survey = table->survey;
    struct servers *servers = NEW(struct servers);
    *servers = (struct servers){
        .survey = survey,
        .table = table,
        .window = window,
        .connections = {.handle = add_exchange, .context = servers},
        .by_place = checked(calloc(survey->places.chosen.count, sizeof(struct server *))),
        .threads = checked(calloc(survey->threads.count, sizeof(struct asker))),
        .processes = checked(calloc(survey->processes.count, sizeof(struct fetch_clock)))};
    return servers;
}

static void clock_cover(struct fetch_clock *clock, struct range time)
{
    add_amount(&clock->total, MAX(time.end - MAX(time.start, clock->until), 0));
    clock->until = MAX(clock->until, time.end);
}

static int64_t clock_read(struct fetch_clock *clock, int64_t now)
{
    if (clock->open_questions > 0)
        clock_cover(clock, (struct range){clock->until, now});
    return clock->total;
}

static void clock_add_call(struct fetch_clock *clock, const struct event *call, uint32_t place)
{
    clock_read(clock, call->end);
    clock_cover(clock, (struct range){call->start, call->end});
    clock->place = place;
    clock->thread = (uint32_t)call->thread;
}

static struct fetch_clock *clock_of(struct servers *servers, int64_t thread)
{
    return &servers->processes[thread_facts(servers->survey, thread)->process];
}

static bool is_stager(const struct servers *servers, int64_t thread)
{
    const struct process_facts *process = process_of_thread(servers->survey, thread);
    return process->bytes_downloaded > 0 && process->bytes_written >= process->bytes_downloaded / 2;
}

static void count_question(struct servers *servers, int64_t asker, int change)
{
    if (!asker)
        return;
    servers->threads[asker].open_questions += change;
    clock_of(servers, asker)->open_questions += change;
    servers->stagers.open_questions += is_stager(servers, asker) ? change : 0;
}

static void give_up_question(void *context, int64_t asker)
{
    count_question(context, asker, -1);
}

struct target servers_add_call(struct servers *servers, const struct event *call,
                               struct target target)
{
    struct turn turn = connections_add(&servers->connections, call, ASKED_BY_OTHER);
    struct server *server = server_at(servers, target.place);
    enum operation operation = call->call.operation;
    server->facts.connections +=
        operation == OP_CONNECT && call->call.bytes == 0 && in_window(servers, call->end);
    target.phase = (uint8_t)turn.phase;
    target.is_output = turn.is_upload;
    target.begins_reply = turn.begins_reply;

    clock_add_call(clock_of(servers, call->thread), call, target.place);
    if (is_stager(servers, call->thread))
        clock_add_call(&servers->stagers, call, target.place);
    count_question(servers, turn.asker, 1);
    count_question(servers, turn.answered, -1);

    struct asker *client = &servers->threads[call->thread];
    int64_t usual = server->received / MAX(server->replies, 1);
    client->latest = target;
    client->latest_end = call->end;
    client->was_refused = !turn.is_upload && turn.received < MIN(usual / 2, LONGEST_ERROR_BYTES) &&
                          (turn.received > 0 || (operation == OP_CLOSE && turn.answered));
    return target;
}

void servers_add_usage(struct servers *servers, const struct event *usage)
{
    if (usage->end - servers->swept_at >= SECOND) {
        connections_give_up(&servers->connections, usage->end, give_up_question);
        servers->swept_at = usage->end;
    }
    struct asker *client = &servers->threads[usage->thread];
    client->process_reading = clock_read(clock_of(servers, usage->thread), usage->end);
    client->stagers_reading = clock_read(&servers->stagers, usage->end);
}

static struct target fetched_since(struct fetch_clock *clock, int64_t reading,
                                   const struct event *wait)
{
    double time = (double)(clock_read(clock, wait->end) - reading);
    return (struct target){.place = time > 0 ? clock->place : 0,
                           .fetch_share =
                               (float)MIN(time / (double)MAX(wait->end - wait->start, 1), 1)};
}

/* A thread may wait for the others of its process, or poll for a file that another is saving. */
static struct target fetched_by_others(struct servers *servers, const struct event *wait)
{
    const struct asker *client = &servers->threads[wait->thread];
    struct fetch_clock *clock = clock_of(servers, wait->thread);
    struct target own = fetched_since(clock, client->process_reading, wait);
    if (wait->wait.outcome == WAIT_SLEEP) {
        struct target staged = fetched_since(&servers->stagers, client->stagers_reading, wait);
        own.downloader = clock->until > wait->start - RECENT_WORK_NS ? clock->thread : 0;
        return staged.fetch_share > own.fetch_share ? staged : own;
    }
    bool is_within_process =
        wait->wait.waker ? clock_of(servers, wait->wait.waker) == clock : !wait->wait.is_poll;
    return is_within_process ? own : (struct target){0};
}

struct target servers_add_wait(struct servers *servers, const struct event *wait)
{
    enum wait_outcome outcome = wait->wait.outcome;
    if (outcome == WAIT_GIL || outcome == WAIT_OUTPUT)
        return (struct target){0};
    struct asker *client = &servers->threads[wait->thread];
    struct target server = client->latest;
    /* An event loop may be woken by a timer or a new task while its requests are out. */
    if (wait->wait.is_poll && client->open_questions > 0) {
        server.phase = PHASE_FIRST_BYTE;
        return server;
    }
    bool sleeps = outcome == WAIT_SLEEP || (outcome == WAIT_TIMEOUT && wait->wait.is_poll);
    if (sleeps && client->was_refused && wait->start - client->latest_end < BACK_OFF_WITHIN_NS) {
        server.phase = PHASE_BACK_OFF;
        return server;
    }
    return fetched_by_others(servers, wait);
}

void servers_add_stall(struct servers *servers, const struct slice *slice, int64_t in_window)
{
    if (slice->blocked_on == BLOCKED_ON_NETWORK && slice->place)
        add_amount(&server_at(servers, slice->place)->facts.waits[slice->phase], in_window);
}

void servers_finish(struct servers *servers)
{
    connections_finish(&servers->connections);
    for (size_t place = 0; place < servers->survey->places.chosen.count; place++)
        if (servers->by_place[place])
            overlap_meter_finish(&servers->by_place[place]->overlap);
}

void servers_describe(const struct servers *servers, size_t place, struct place_summary *summary)
{
    const struct server *server = servers->by_place[place];
    if (!server)
        return;
    summary->server = server->facts;
    summary->requests = histogram_latency(&server->first_bytes);
    summary->mean_depth = server->in_flight / (double)MAX(range_length(servers->window), 1);
    summary->max_depth = NOT_MEASURED;
    summary->access.bytes_written = server->uploaded;
    summary->access.overlap = server->overlap.reads;
    summary->access.blocked_read_bytes = summary->bytes_read;
    if (summary->requests.count == 0)
        return;
    memcpy(summary->latency_bins, server->latency_bins, sizeof summary->latency_bins);
    memcpy(summary->size_bins, server->size_bins, sizeof summary->size_bins);
}

void servers_free(struct servers *servers)
{
    for (size_t place = 0; place < servers->survey->places.chosen.count; place++) {
        if (servers->by_place[place])
            histogram_free(&servers->by_place[place]->first_bytes);
        free(servers->by_place[place]);
    }
    free((void *)servers->by_place);
    free(servers->threads);
    free(servers->processes);
    free(servers);
}
