/* One HTTP exchange with whichever daemon answers first, tried again until the deadline. */
#ifndef SW_API_CLIENT_NET_TRANSPORT_H
#define SW_API_CLIENT_NET_TRANSPORT_H

#include "api/client/net/settings.h"
#include "api/wire/tree_head.h"
#include "generator/base/buffer.h"

#include <stdatomic.h>

enum {
    MAX_IDLE_CONNECTION_SETS = 32
};

struct sw_client {
    settings settings;
    _Atomic size_t preferred; /* the URL that answered last */
    _Atomic(struct connection_set *)
        idle[MAX_IDLE_CONNECTION_SETS]; /* open connections that no thread is using */
    tree_head newest;                   /* of its ledger: see rollback_guard.h */
};

typedef struct message {
    const char *method, *path;
    span body;        /* JSON, or empty */
    const char *key;  /* the one in the body, for messages; NULL if the request changes nothing */
    uint32_t work_ms; /* what the daemon may need for it, on top of the deadline and of each try */
    tree_head *head;  /* if set: the one to show, which the answer's replaces */
    bool has_more_keys; /* `key` is the first of a list */
} message;

/* Leaves the body of a 2xx answer in `answer`, followed by a zero, and turns any other answer into
 * its status. The message may arrive many times and at several daemons, so a change needs a key. */
sw_status transport_send(sw_client *client, const message *m, buffer *answer, sw_error *error);

/* Closes the idle connections. */
void transport_close(sw_client *client);

#endif
