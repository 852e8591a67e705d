/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), for C and CUDA, numbered as cuRAND does. */
#ifndef SEEDWELL_PHILOX_H
#define SEEDWELL_PHILOX_H

#include <seedwell/inline.h>

#include <stdint.h>

#define SW_PHILOX_M0 0xD2511F53u /* the multipliers */
#define SW_PHILOX_M1 0xCD9E8D57u
#define SW_PHILOX_W0 0x9E3779B9u /* what each round adds to the key */
#define SW_PHILOX_W1 0xBB67AE85u
#define SW_PHILOX_ROUNDS 10

typedef struct sw_block {
    uint32_t words[4];
} sw_block;

/* The block for the 128-bit counter `high * 2^64 + low`. */
SW_INLINE sw_block sw_philox(uint64_t key, uint64_t low, uint64_t high)
{
    uint32_t c0 = (uint32_t)low, c1 = (uint32_t)(low >> 32);
    uint32_t c2 = (uint32_t)high, c3 = (uint32_t)(high >> 32);
    uint32_t k0 = (uint32_t)key, k1 = (uint32_t)(key >> 32);
    SW_UNROLL
    for (int round = 0; round < SW_PHILOX_ROUNDS; round++) {
        uint64_t a = (uint64_t)SW_PHILOX_M0 * c0, b = (uint64_t)SW_PHILOX_M1 * c2;
        c0 = (uint32_t)(b >> 32) ^ c1 ^ k0;
        c1 = (uint32_t)b;
        c2 = (uint32_t)(a >> 32) ^ c3 ^ k1;
        c3 = (uint32_t)a;
        k0 += SW_PHILOX_W0;
        k1 += SW_PHILOX_W1;
    }
    sw_block block = {{c0, c1, c2, c3}};
    return block;
}

/* What curand4 gives after curand_init(seed, subsequence, offset), for a multiple of 4 as offset.
 * Block j of a native draw is subsequence j. */
SW_INLINE sw_block sw_philox_block(uint64_t seed, uint64_t offset, uint64_t subsequence)
{
    return sw_philox(seed, offset / 4, subsequence);
}

#endif
