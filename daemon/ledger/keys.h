/* The index from keys to records.
 *
 * Keys never expire and are mostly random, so a B-tree over them would dirty a page for each grant.
 * Instead the ledger is cut into segments. A record takes a slot for each of its keys, or one if it
 * has none, and a segment ends with the record that takes its 2^18th slot. The last segment or two
 * are hash tables in memory, which start-up rebuilds from the records. A finished segment is
 * written out once, in order and a little with each commit, as pages of hash bits and a Bloom
 * filter; only the filter stays in memory, at 2 bytes a slot. A new key therefore costs one probe
 * for each segment, and no I/O.
 *
 * The index holds hashes, so it names candidates: the caller compares the record's own key.
 * Failures become the store's fault. */
#ifndef SW_DAEMON_LEDGER_KEYS_H
#define SW_DAEMON_LEDGER_KEYS_H

#include "daemon/store/store.h"

typedef struct keys keys;

/* Loads the stored segments. The records from keys_size on must then be added. NULL after a fault.
 */
keys *keys_open(store *s);
void keys_close(keys *k);
uint64_t keys_size(const keys *k);

/* Adds the next record, with from 1 to KEYS_LIMIT hashes. A key's is never 0, and a record with no
 * key has one that is. */
void keys_add(keys *k, const uint64_t *hashes, size_t count);

/* Forgets the records from `size` on, which were never committed. */
void keys_truncate(keys *k, uint64_t size);

/* Starts loading the memory that keys_find will read. */
void keys_prefetch(const keys *k, uint64_t hash);

/* Calls `matches` with candidates until it says yes, and returns whether it did. */
bool keys_find(keys *k, uint64_t hash, bool (*matches)(void *context, uint64_t number),
               void *context);

/* Whether a finished segment is waiting to be written, and writing part of it in the open
 * transaction: enough to keep ahead of `added` new slots. */
bool keys_have_work(const keys *k);
void keys_write_some(keys *k, uint64_t added);

#endif
