/* The positions that a pool must pass over, because their seeds are taken. */
#ifndef SW_GENERATOR_MODEL_SKIPS_H
#define SW_GENERATOR_MODEL_SKIPS_H

#include "generator/model/pool.h"
#include "generator/model/seed_set.h"

enum {
    /* A run lists its skips, and must fit a plan file and a bundle's frame. */
    SKIPS_LIMIT = 1 << 25
};

/* The seeds of a set, and those that some pools have passed. */
typedef struct taken_seeds {
    const seed_set *set;
    const pool_progress *pools;
    size_t pool_count;
} taken_seeds;

/* Adds to the list `skips` the positions of the taken seeds that a pool meets, ascending, as it
 * goes on until it has met `count` others, its end, or about SKIPS_LIMIT taken ones. Returns how
 * many others it met. Apart from what it lists, the time grows with the lesser of `count` and the
 * number of taken seeds. */
uint64_t skips_find(const taken_seeds *taken, const pool_progress *pool, uint64_t count,
                    buffer *skips);

#endif
