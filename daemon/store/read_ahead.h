/* Many reads of a shared store in one round trip.
 *
 * While a store `is_scouting`, a read that it has no answer for is sent off and deferred: the store
 * then acts as after a fault, so the caller gives up and keeps nothing. store_resume clears that
 * for the next caller. After store_fetch, the same reads find their answers. Nothing may be written
 * while scouting, and afterwards only answers that no write can outdate are used. */
#ifndef SW_DAEMON_STORE_READ_AHEAD_H
#define SW_DAEMON_STORE_READ_AHEAD_H

#include "daemon/store/store.h"

/* Defers without asking for anything. */
void store_defer(store *s);

/* Returns whether something had been deferred. */
bool store_resume(store *s);

/* How many reads have been sent off since store_forget. */
size_t store_asked(const store *s);

/* Waits for their answers. Any other read does so too. */
void store_fetch(store *s);

/* Frees the answers. None may be awaited, unless the store has a fault. */
void store_forget(store *s);

#endif
