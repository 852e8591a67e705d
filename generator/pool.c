#include "pool.h"

#include <assert.h>

enum {
    ROUNDS = 8
};

static uint64_t round_function(uint64_t key, unsigned round, uint64_t half)
{
    uint64_t z = key + ((uint64_t)round << 32 | half) * 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

/* A Feistel network on the smallest even number of bits that covers the pool, applied again while
 * the result lies outside it: fewer than four times on average. Each round changes one half in
 * place and undoes itself, so the inverse is the same rounds backwards. */
static uint64_t permute(const pool_order *pool, uint64_t value, bool backwards)
{
    assert(value < pool_size(pool));
    unsigned bits = 1;
    while (UINT64_C(1) << 2 * bits < pool_size(pool))
        bits++;
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    do {
        uint64_t half[2] = {value & mask, value >> bits};
        for (unsigned i = 0; i < ROUNDS; i++) {
            unsigned round = backwards ? ROUNDS - 1 - i : i;
            half[round % 2] ^= round_function(pool->key, round, half[1 - round % 2]) & mask;
        }
        value = half[1] << bits | half[0];
    } while (value >= pool_size(pool));
    return value;
}

uint32_t pool_seed(const pool_order *pool, uint64_t position)
{
    return (uint32_t)(pool->low + permute(pool, position, false));
}

uint64_t pool_position(const pool_order *pool, uint32_t seed32)
{
    return permute(pool, seed32 - pool->low, true);
}
