/* Names each TCP peer by the host that the job looked up to find it, or else by its address. The
 * many addresses of an object store are then one peer. */
#pragma once

#include "collect/spool/files.h"

struct peers {
    struct files *files;
    struct table hosts_by_address, hosts;
    uint32_t listeners[UINT16_MAX + 1]; /* by port: a process of the job, or 0 */
};

/* Both return NULL if there is no such peer. */
struct file *peers_add_lookup(struct peers *peers, struct peer_address address, const char *name);
struct file *peers_add_socket(struct peers *peers, int64_t process,
                              const struct socket_record *socket);
void peers_free(struct peers *peers);
