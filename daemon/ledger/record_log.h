/* The stored records, and the walks along a subject's links.
 *
 * A row of `ledger` holds neighbouring records as blocks, so a commit costs a row or two however
 * many grants it has. Failures become the store's fault. */
#ifndef SW_DAEMON_LEDGER_RECORD_LOG_H
#define SW_DAEMON_LEDGER_RECORD_LOG_H

#include "daemon/store/store.h"
#include "generator/model/subject.h"

/* Reads through one cached row. Set `store` and leave the rest zero. */
typedef struct record_log {
    store *store;
    uint64_t first, count;
    buffer row;
    buffer blocks; /* a span into `row` for each record */
    /* Of reading ahead: the numbers that were deferred, as text, and the rows that have come. */
    buffer wanted, fetched, fetched_bytes;
} record_log;

void record_log_release(record_log *rl);

/* Reads the rows of the records that were deferred while the store was scouting, in one round trip.
 * Returns whether any was new. They stay until record_log_forget. */
bool record_log_fetch(record_log *rl);
void record_log_forget(record_log *rl);

/* How many records there are, and from which one on the state tables may lag behind them. */
uint64_t record_log_size(record_log *rl, uint64_t *flushed_until);

/* Both results are valid until the record log reads again. The record must exist. */
bool record_log_bytes(record_log *rl, uint64_t number, span *out);
bool record_log_read(record_log *rl, uint64_t number, record *out);

/* Stores `blocks` as the records from `first` on. */
void record_log_write(record_log *rl, uint64_t first, span blocks, uint64_t flushed_until);

/* How many of a subject's records have ledger numbers below `number`. `last` is its last record. */
uint64_t record_log_count_below(record_log *rl, uint64_t last, uint64_t number);

/* The ledger numbers of the subject's `count` records from `sequence` on, which must exist. */
bool record_log_list(record_log *rl, uint64_t last, uint64_t sequence, size_t count,
                     uint64_t *numbers);

#endif
