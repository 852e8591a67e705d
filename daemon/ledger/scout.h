/* Reads ahead what some operations will need of a shared store, in a few round trips for all.
 *
 * It goes through each operation without changing anything, as far as the first row that is not in
 * memory, fetches those rows together, and goes again. That only fills caches, so it does no harm
 * if an earlier operation then changes what a later one needs. */
#ifndef SW_DAEMON_LEDGER_SCOUT_H
#define SW_DAEMON_LEDGER_SCOUT_H

#include "daemon/ledger/apply_request.h"

enum {
    SCOUT_WINDOW = 1024 /* operations and listed keys */
};

/* One request's operations. */
typedef struct errand {
    const caller *who;
    const operation *operations;
    size_t count;
} errand;

typedef struct scout {
    size_t count, weight;
    struct scouted {
        const caller *who;
        const operation *op;
    } waiting[2 * SCOUT_WINDOW];
} scout;

static inline void scout_init(scout *s)
{
    s->count = s->weight = 0;
}

/* Returns whether there is room for another. */
bool scout_add(scout *s, errand e);

/* In an open group, with no mark set. */
void scout_run(scout *s, ledger *l);

#endif
