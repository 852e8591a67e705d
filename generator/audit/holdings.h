/* Which numbers a list of records has handed out, worked out afresh from the grants and runs alone.
 * It shares nothing with the daemon's registry, whose work it checks. Neighbouring grants merge, so
 * it grows with the seeds and the plans, and not with the grants. */
#ifndef SW_HOLDINGS_H
#define SW_HOLDINGS_H

#include "ledger/record.h"
#include "report.h"
#include "table.h"

struct held_seed;

/* All zeros holds nothing. */
typedef struct holdings {
    table seeds;  /* by their low 32 bits */
    table pools;  /* by name */
    void *layout; /* the same pools, in a search tree of their intervals */
    uint64_t grants, reused_grants, plan_seeds;
    uint64_t unplaced_grants; /* from engine words of unknown position */
} holdings;

/* Adds a record that subject_apply has accepted, and reports under CHECK_DISJOINT. `*hint`, at
 * first NULL, remembers the subject's last seed and saves looking it up. */
void holdings_add(holdings *h, const record *r, struct held_seed **hint, report *out);

/* Holds the generators' seeds against the plans', and gives the verdict. */
void holdings_conclude(const holdings *h, report *out);

/* Numbers that two holdings both have. Each record is the first of a stretch that takes part. */
typedef struct clash {
    uint32_t seed32;
    const char *unit; /* "offsets" or "engine draws"; NULL where both hold the whole seed */
    uint64_t first, end;
    uint64_t records[2];
} clash;

void holdings_compare(const holdings *a, const holdings *b,
                      void (*visit)(void *context, const clash *found), void *context);

void holdings_release(holdings *h);

#endif
