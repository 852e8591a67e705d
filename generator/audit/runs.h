/* The seeds that plans have taken, as the positions of their runs in each pool. */
#ifndef SW_GENERATOR_AUDIT_RUNS_H
#define SW_GENERATOR_AUDIT_RUNS_H

#include "generator/audit/clashes.h"
#include "generator/audit/report.h"
#include "generator/base/hash_table.h"
#include "generator/model/record.h"

/* All zeros holds none. */
typedef struct runs {
    table pools;   /* by name; each run of a replay is a pool of its own, by its record */
    buffer layout; /* the same pools, in order of their lowest seeds */
    uint64_t seeds;
} runs;

/* Adds a valid run. One that could repeat its pool's seeds is a fault under CHECK_DISJOINT. */
void runs_add(runs *all, const record *run, report *out);

/* The record of the run that gave out this seed, or 0. */
uint64_t runs_holding(const runs *all, uint32_t seed32);

/* Adds the seeds that two pools have both given out. */
void runs_compare_pools(const runs *all, clashes *out);

/* Adds the seeds that both have given out. It takes time for the side that has fewer. */
void runs_compare(const runs *first, const runs *second, clashes *out);

void runs_release(runs *all);

#endif
