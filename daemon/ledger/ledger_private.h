/* What ledger.c, state_access.c and scout.c share. */
#ifndef SW_DAEMON_LEDGER_LEDGER_PRIVATE_H
#define SW_DAEMON_LEDGER_LEDGER_PRIVATE_H

#include "daemon/ledger/cache.h"
#include "daemon/ledger/keys.h"
#include "daemon/ledger/known.h"
#include "daemon/ledger/ledger.h"
#include "daemon/ledger/lookup_cache.h"
#include "daemon/ledger/pool_list.h"
#include "daemon/ledger/record_log.h"
#include "generator/proofs/merkle.h"

enum {
    RECENT_ROOTS = 4096
};

struct ledger {
    state_access state_access; /* first, so that a state_access's calls can find the ledger */
    store *store;
    record_log record_log;
    keys *keys;
    cache *cache;
    lookup_cache lookup_cache;
    known known;
    pool_list pools;
    ledger_secret ledger_secret;
    uint64_t hash_seed;
    bool is_unconfirmed; /* it has read records that it does not know to be on a standby */
    ledger_listener listener;
    merkle_edge edge; /* of the committed records */
    /* Clients show the roots that they were given lately. */
    struct recent_root {
        uint64_t size;
        hash256 root;
    } roots[RECENT_ROOTS];
    char origin[ORIGIN_BYTES + 1];
    uint64_t origin_record; /* that `origin` was read from */
    uint64_t size;
    uint64_t time_us;     /* of the open group */
    buffer pending;       /* the open group's records, as blocks */
    buffer starts;        /* a size_t for each of them: where in `pending` it starts */
    size_t pending_slots; /* that they took in the key index */
    buffer scratch;
    buffer copies; /* of the records that the rules have read, oldest first */
    size_t copied_bytes;
    struct {
        bool is_set, has_savepoint;
        uint64_t size;
        size_t pending_bytes;
    } mark;
};

void ledger_access_init(ledger *l);

/* The last few stay if their numbers are below `kept_below`. */
void ledger_free_copies(ledger *l, uint64_t kept_below);

/* Frees the rows that were read ahead. */
void ledger_forget_fetched(ledger *l);

/* Call before writing a row, so that a mark can take it back. */
void ledger_will_write(ledger *l);

#endif
