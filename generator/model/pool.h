/* A pool's keyed permutation of its interval. docs/formats.md specifies it; it never changes. */
#ifndef SW_GENERATOR_MODEL_POOL_H
#define SW_GENERATOR_MODEL_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The default pool is [NAMED_POOL_END, 2^32), and all others lie below it. */
#define NAMED_POOL_END (UINT64_C(1) << 31)
#define DEFAULT_POOL_END (UINT64_C(1) << 32)

typedef struct pool_order {
    uint64_t low, high; /* low < high <= 2^32 */
    uint64_t key;
} pool_order;

/* A pool has issued or skipped the seeds at all positions before this one. */
typedef struct pool_progress {
    pool_order order;
    uint64_t position;
} pool_progress;

/* The names of the pools that the daemon makes for plans start with this. */
#define SHARED_POOL_PREFIX "shared:"

static inline bool pool_is_shared(const char *name)
{
    return strncmp(name, SHARED_POOL_PREFIX, strlen(SHARED_POOL_PREFIX)) == 0;
}

static inline uint64_t pool_size(const pool_order *pool)
{
    return pool->high - pool->low;
}

static inline bool pool_holds(const pool_order *pool, uint32_t seed32)
{
    return seed32 >= pool->low && seed32 < pool->high;
}

/* The seed at a position below the pool's size, and the position of a seed that it holds. */
uint32_t pool_seed(const pool_order *pool, uint64_t position);
uint64_t pool_position(const pool_order *pool, uint32_t seed32);

/* The same for many, in place, and several times as fast. */
void pool_seeds(const pool_order *pool, uint32_t *positions, size_t count);
void pool_positions(const pool_order *pool, uint32_t *seeds, size_t count);

#endif
