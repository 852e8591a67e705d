/* Adding up the receipts that only count draws which another library made. */
#ifndef SW_API_VERIFY_UNCOVERED_H
#define SW_API_VERIFY_UNCOVERED_H

#include "generator/base/hash_table.h"
#include "generator/model/record.h"

typedef struct uncovered_draws {
    uint64_t count, first_record;
    char what[];
} uncovered_draws;

/* Zeros at first. Walk `kinds` with table_next, and free it with table_free. */
typedef struct uncovered_tally {
    table kinds; /* of uncovered_draws */
    bool failed; /* memory ran out */
} uncovered_tally;

/* False, and nothing is added, if the receipt is of another sort. */
bool uncovered_add(uncovered_tally *tally, const record *receipt);

#endif
