#include "collect/spool/peers.h"

#include "base/memory.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_ADDRESSES = 1 << 16,
    MAX_NAME_BYTES = 256,
};

struct host {
    char name[MAX_NAME_BYTES];
    uint16_t last_port; /* for a look-up that names none */
};

struct named_address {
    struct peer_address address; /* with no port */
    struct host *host;
};

static struct file *file_of(struct peers *peers, const char *host, uint16_t port, uint16_t own_port)
{
    char *name = text_format(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, ntohs(port));
    struct file *file = files_find_peer(peers->files, name,
                                        peers->listeners[own_port] ? peers->listeners[own_port]
                                                                   : peers->listeners[port]);
    free(name);
    return file;
}

static bool is_address(const char *name)
{
    return strchr(name, ':') || inet_pton(AF_INET, name, &(struct in_addr){0}) == 1;
}

struct file *peers_add_lookup(struct peers *peers, struct peer_address address, const char *name)
{
    struct host key = {0};
    if (is_address(name) || strlen(name) >= sizeof key.name ||
        peers->hosts_by_address.count >= MAX_ADDRESSES || peers->hosts.count >= MAX_ADDRESSES)
        return NULL;
    memcpy(key.name, name, strlen(name) + 1);
    /* A look-up that fails may have been given anything, such as a whole URL with its password. */
    struct host *host = address.family
                            ? table_get(&peers->hosts, key.name, sizeof key.name, sizeof key)
                            : table_find(&peers->hosts, key.name, sizeof key.name);
    if (!host)
        return NULL;
    uint16_t port = address.port ? address.port : host->last_port;
    address.port = 0;
    if (address.family) {
        struct named_address *named =
            table_get(&peers->hosts_by_address, &address, sizeof address, sizeof *named);
        named->host = host;
    }
    return port ? file_of(peers, name, port, 0) : NULL;
}

struct file *peers_add_socket(struct peers *peers, int64_t process,
                              const struct socket_record *socket)
{
    if (socket->listens && socket->own_port)
        peers->listeners[socket->own_port] = (uint32_t)MAX(process, 1);
    struct peer_address address = socket->peer;
    uint16_t port = address.port;
    address.port = 0;
    struct named_address *named = table_find(&peers->hosts_by_address, &address, sizeof address);
    if (named) {
        named->host->last_port = port;
        return file_of(peers, named->host->name, port, socket->own_port);
    }
    char text[INET6_ADDRSTRLEN];
    return inet_ntop(address.family, address.bytes, text, sizeof text)
               ? file_of(peers, text, port, socket->own_port)
               : NULL;
}

void peers_free(struct peers *peers)
{
    table_free(&peers->hosts_by_address, free);
    table_free(&peers->hosts, free);
}
