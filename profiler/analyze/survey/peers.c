#include "analyze/survey/peers.h"

#include "base/units.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_PEERS = 1 << 16,
    MAX_RECEIPTS = 1 << 18,
};

struct traffic {
    int64_t sent, received, fetches;
};

struct peer {
    struct traffic all;
    struct traffic fetched[ASKING_CODES]; /* the same server may take the trainer's checkpoints */
    int64_t reads, writes, requests;      /* calls; the last are writes of a request's size */
    int64_t listener;                     /* a process of the job, or 0 */
    bool feeds_a_sender; /* a process that reads from it sends about as much to other peers */
    char name[];
};

/* What one thread got from one peer. */
struct receipt {
    struct receipt_key {
        int64_t thread;
        struct peer *peer;
    } key;
    struct data_use use;
};

static bool is_in_bulk(struct traffic traffic)
{
    return traffic.received >= MIN_DOWNLOAD_BYTES &&
           traffic.received / DOWNLOAD_FACTOR >= traffic.sent;
}

static bool has_replies_of(struct traffic traffic, int bytes, int percent_of_sent)
{
    return traffic.fetches >= MIN_FETCHES && traffic.received / traffic.fetches >= bytes &&
           percent_of(traffic.received, traffic.sent) >= percent_of_sent;
}

static bool supplies_data(const struct peer *peer)
{
    const struct traffic *fetched = peer->fetched;
    bool only_talks = peer->listener && peer->all.received < peer->reads * LONGEST_MESSAGE_BYTES;
    bool is_in_ring = peer->feeds_a_sender && peer->requests <= peer->writes / 2;
    if (is_in_ring && fetched[ASKED_BY_LOADER].fetches == 0)
        return false;
    return (is_in_bulk(peer->all) && !only_talks) || is_in_bulk(fetched[ASKED_BY_LOADER]) ||
           has_replies_of(fetched[ASKED_BY_LOADER], SHORTEST_SAMPLE_REPLY_BYTES, 0) ||
           has_replies_of(fetched[ASKED_BY_STORE_CLIENT], 2 * SHORTEST_SAMPLE_REPLY_BYTES,
                          SIGNED_DOWNLOAD_PERCENT) ||
           has_replies_of(fetched[ASKED_BY_OTHER], 2 * SHORTEST_SAMPLE_REPLY_BYTES,
                          SMALL_DOWNLOAD_PERCENT);
}

static void add_exchange(void *context, const struct exchange *exchange)
{
    struct survey *survey = context;
    struct peer *peer = survey->files.items[exchange->file].peer;
    if (!peer || exchange_is_upload(exchange))
        return;
    struct traffic *traffic = &peer->fetched[exchange->code];
    traffic->fetches++;
    add_amount(&traffic->sent, exchange->sent);
    add_amount(&traffic->received, exchange->received);
}

struct peer *peers_add(struct survey *survey, const struct event *file)
{
    const char *name = file->text;
    survey->connections.handle = add_exchange;
    survey->connections.context = survey;
    struct peer *peer = table_find(&survey->peers, name, strlen(name));
    if (peer && !peer->listener && peer->reads == 0)
        peer->listener = file->file.listener;
    if (peer || survey->peers.count >= MAX_PEERS)
        return peer;
    peer = checked(calloc(1, sizeof *peer + strlen(name) + 1));
    memcpy(peer->name, name, strlen(name) + 1);
    peer->listener = file->file.listener;
    table_add(&survey->peers, peer->name, strlen(name), peer);
    return peer;
}

/* A loader that consists of several processes, as Ray's does, also sends them small messages. */
static enum asking_code code_of(const struct survey *survey, const struct peer *peer, int64_t id)
{
    const struct thread_facts *thread = thread_facts(survey, id);
    const struct node *node = &survey->call_tree.nodes.items[thread->stacks.last_node];
    if (peer->listener && !node->is_in_client)
        return ASKED_BY_NO_LOADER;
    if (thread->span == SPAN_LOAD || process_of_thread(survey, id)->is_marked_worker)
        return ASKED_BY_LOADER;
    return thread->marked_batches > 0 ? ASKED_BY_NO_LOADER
           : node->is_in_loader       ? ASKED_BY_LOADER
           : node->is_in_store_client ? ASKED_BY_STORE_CLIENT
                                      : ASKED_BY_OTHER;
}

void peers_add_call(struct survey *survey, struct peer *peer, const struct event *call)
{
    struct turn turn =
        connections_add(&survey->connections, call, code_of(survey, peer, call->thread));
    struct process_facts *process = survey_process_of(survey, call->thread);
    if (call->call.operation == OP_WRITE) {
        peer->writes++;
        peer->requests += call->call.bytes >= SHORTEST_REQUEST_BYTES && !turn.is_upload;
        add_amount(&peer->all.sent, call->call.bytes);
        add_amount(&process->bytes_sent, call->call.bytes);
    }
    /* A handshake brings a few kilobytes of certificates. */
    if (call->call.operation != OP_READ || turn.received == 0)
        return;
    peer->reads++;
    add_amount(&process->bytes_received, call->call.bytes);
    add_amount(&peer->all.received, call->call.bytes);
    struct receipt_key key = {.thread = call->thread, .peer = peer};
    struct receipt *receipt = survey->receipts.count < MAX_RECEIPTS
                                  ? table_get(&survey->receipts, &key, sizeof key, sizeof *receipt)
                                  : table_find(&survey->receipts, &key, sizeof key);
    if (receipt)
        data_use_add(&receipt->use, 1, call->call.bytes, call->end);
}

void peers_finish_survey(struct survey *survey)
{
    connections_finish(&survey->connections);
    TABLE_FOR_EACH (const struct receipt, receipt, survey->receipts) {
        const struct process_facts *process = process_of_thread(survey, receipt->key.thread);
        receipt->key.peer->feeds_a_sender |= process->bytes_sent >= process->bytes_received / 2;
    }
    TABLE_FOR_EACH (const struct receipt, receipt, survey->receipts) {
        const struct peer *peer = receipt->key.peer;
        if (!supplies_data(peer)) {
            if (peer->listener && (size_t)peer->listener < survey->processes.count)
                *ARRAY_ADD(survey->conversations) = (struct conversation){
                    .caller = thread_facts(survey, receipt->key.thread)->process,
                    .listener = peer->listener,
                    .messages = receipt->use.reads};
            continue;
        }
        struct thread_facts *thread = survey_thread(survey, receipt->key.thread);
        thread->downloads = survey->has_servers = true;
        data_use_add(&thread->data, receipt->use.reads, receipt->use.bytes, receipt->use.last_read);
        add_amount(&survey_process_of(survey, receipt->key.thread)->bytes_downloaded,
                   receipt->use.bytes);
    }
}

bool peer_supplies_data(const struct survey *survey, const char *name)
{
    const struct peer *peer = table_find(&survey->peers, name, strlen(name));
    return peer && supplies_data(peer);
}
