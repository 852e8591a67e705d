/* Holding a store's derived tables against those that its records give. */
#ifndef SW_CHECK_TABLES_H
#define SW_CHECK_TABLES_H

#include "audit/report.h"
#include "book/chain.h"

/* `real` is in a snapshot of `size` records, and `expected` is a replay of those with nothing left
 * behind. Gives the verdict on CHECK_TABLES. */
void check_tables(chain *real, uint64_t size, uint64_t folded, store *expected, report *out);

#endif
