/* Which numbers a list of records has handed out, worked out afresh from the grants and runs alone.
 * It shares nothing with the daemon's indexes, whose work it checks. Neighbouring grants merge, so
 * it grows with the seeds and the plans, and not with the grants. */
#ifndef SW_GENERATOR_AUDIT_ISSUED_RANGES_H
#define SW_GENERATOR_AUDIT_ISSUED_RANGES_H

#include "generator/audit/runs.h"

struct held_seed;

/* All zeros holds nothing. */
typedef struct issued_ranges {
    table seeds; /* that grants came from, by their low 32 bits */
    runs runs, replays;
    table recovered;   /* the numbers of the runs that were taken back after a restore */
    buffer exclusions; /* for each record of them, its number as a varint and its list as a block */
    uint64_t grants, reused_grants;
    uint64_t unplaced_grants; /* from engine words of unknown position */
} issued_ranges;

/* Adds a record that subject_apply has accepted, and reports under CHECK_DISJOINT. `*hint`, at
 * first NULL, remembers the subject's last seed and saves looking it up. */
void issued_ranges_add(issued_ranges *h, const record *r, struct held_seed **hint, report *out);

/* Holds the generators' seeds, the plans' and the exclusions against each other, and gives the
 * verdict. */
void issued_ranges_conclude(const issued_ranges *h, report *out);

void issued_ranges_compare(const issued_ranges *first, const issued_ranges *second, clashes *out);

void issued_ranges_release(issued_ranges *h);

#endif
