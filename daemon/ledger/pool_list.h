/* The interval of every pool, in memory, since pools overlap and no sorted table finds all that
 * hold a seed. Failures become the store's fault. */
#ifndef SW_DAEMON_LEDGER_POOL_LIST_H
#define SW_DAEMON_LEDGER_POOL_LIST_H

#include "daemon/store/store.h"
#include "generator/model/record.h"

/* All zeros is empty. */
typedef struct pool_list {
    buffer entries, names;
} pool_list;

/* Takes in the pools that the first `size` records made. */
void pool_list_load(pool_list *p, store *s, uint64_t size);
void pool_list_release(pool_list *p);

/* Takes in the ledger's next record. */
void pool_list_add(pool_list *p, store *s, const record *r);

/* Drops the pools that were made after the first `size` records. */
void pool_list_truncate(pool_list *p, uint64_t size);

/* The name of the next pool that holds any of [low, high), or NULL. `*at` starts at 0. */
const char *pool_list_next(const pool_list *p, uint64_t low, uint64_t high, size_t *at);

#endif
