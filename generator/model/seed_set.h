/* A set of seeds mod 2^32 in memory, at a little over 2 bytes each.
 *
 * Seeds that share their high half lie together, as a sorted array of low halves. */
#ifndef SW_GENERATOR_MODEL_SEED_SET_H
#define SW_GENERATOR_MODEL_SEED_SET_H

#include "generator/base/buffer.h"

enum {
    SEED_SET_BUCKETS = 1 << 16
};

/* All zeros is an empty set. It is a megabyte long, so keep it off the stack. */
typedef struct seed_set {
    uint64_t size;
    struct seed_bucket {
        uint16_t *lows;
        uint32_t count, capacity;
    } buckets[SEED_SET_BUCKETS];
} seed_set;

void seed_set_release(seed_set *set);

bool seed_set_has(const seed_set *set, uint32_t seed32);

/* False if memory ran out. */
bool seed_set_add(seed_set *set, uint32_t seed32);
void seed_set_remove(seed_set *set, uint32_t seed32);

#endif
