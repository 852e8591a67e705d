/* Look-ups in the sorted tables, which remember the gaps between rows that they fell into.
 *
 * Deciding and applying a record ask much the same thing, and so does the next request: whether an
 * exclusion is unfinished, or the run of a plan's next item. On PostgreSQL each question is a round
 * trip. Failures become the store's fault. */
#ifndef SW_DAEMON_LEDGER_LOOKUP_CACHE_H
#define SW_DAEMON_LEDGER_LOOKUP_CACHE_H

#include "daemon/store/store.h"
#include "generator/model/state_access.h"

/* All zeros knows nothing. */
typedef struct lookup_cache {
    void *gaps; /* a tree of tsearch */
    size_t count;
    struct streak {
        uint64_t owner, misses; /* in a row, while the store is scouting */
    } streaks[INDEX_KIND_COUNT];
} lookup_cache;

/* Call whenever rows change other than through these calls, and to free it. */
void lookup_cache_clear(lookup_cache *lc);

/* Call before reading ahead, so that what is read has room to stay. */
void lookup_cache_make_room(lookup_cache *lc);

/* The last entry at or before a position, and the first at or after it. NULL if there is none. */
const index_entry *lookup_cache_floor(lookup_cache *lc, store *s, index_kind kind, uint64_t owner,
                                      uint64_t position);
const index_entry *lookup_cache_ceiling(lookup_cache *lc, store *s, index_kind kind, uint64_t owner,
                                        uint64_t position);
void lookup_cache_put(lookup_cache *lc, store *s, const index_entry *entry);
void lookup_cache_delete(lookup_cache *lc, store *s, const index_entry *entry);

#endif
