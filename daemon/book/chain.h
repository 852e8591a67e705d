/* The stored records, and the walks along a subject's links.
 *
 * A row of `ledger` holds neighbouring records as blocks, so a commit costs a row or two however
 * many grants it has. Failures become the store's fault. */
#ifndef SW_CHAIN_H
#define SW_CHAIN_H

#include "store/store.h"
#include "subject.h"

/* Reads through one cached row. Set `store` and leave the rest zero. */
typedef struct chain {
    store *store;
    uint64_t first, count;
    buffer row;
    buffer blocks; /* a span into `row` for each record */
} chain;

void chain_release(chain *c);

/* How many records there are, and from which one on the state tables may lag behind them. */
uint64_t chain_size(chain *c, uint64_t *folded);

/* Both results are valid until the chain reads again. The record must exist. */
bool chain_bytes(chain *c, uint64_t number, span *out);
bool chain_read(chain *c, uint64_t number, record *out);

/* Stores `blocks` as the records from `first` on. */
void chain_write(chain *c, uint64_t first, span blocks, uint64_t folded);

/* How many of a subject's records have ledger numbers below `number`. `last` is its last record. */
uint64_t chain_count_below(chain *c, uint64_t last, uint64_t number);

/* The ledger numbers of the subject's `count` records from `sequence` on, which must exist. */
bool chain_list(chain *c, uint64_t last, uint64_t sequence, size_t count, uint64_t *numbers);

#endif
