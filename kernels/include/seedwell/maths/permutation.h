/* randperm: a keyed bijection, so that any element can be found without the others. */
#ifndef SEEDWELL_MATHS_PERMUTATION_H
#define SEEDWELL_MATHS_PERMUTATION_H

#include <seedwell/maths/sampler.h>
#include <seedwell/philox.h>

enum {
    FEISTEL_KEYS = 16,
    FEISTEL_WAYS =
        LANES32 > 1 ? 8 : 4, /* registers in flight together, since each round waits for the last */
    FEISTEL_LANES = FEISTEL_WAYS * LANES32
};

/* Fisher and Yates's shuffle, for at most SHUFFLE_LIMIT items. Word i places item i. */
LANE_FN void permutation_shuffle(uint64_t seed, uint64_t offset, uint32_t count, uint8_t *items)
{
    sw_block block = {{0}};
    for (uint32_t i = 0; i < count; i++) {
        if (i % 4 == 0)
            block = sw_philox_block(seed, offset, i / 4);
        uint64_t product = (uint64_t)block.words[i % 4] * (i + 1);
        for (uint64_t t = 1; (uint32_t)product <= i &&
                             (uint32_t)product < (0 - (i + 1)) % (i + 1) && t <= LAST_ATTEMPT;
             t++)
            product =
                (uint64_t)sw_philox_block(seed, offset, t << ATTEMPT_SHIFT | i).words[0] * (i + 1);
        items[i] = (uint8_t)i;
        items[i] = items[product >> 32];
        items[product >> 32] = (uint8_t)i;
    }
}

LANE_FN void feistel_keys(const native_constants *c, uint64_t seed, uint64_t offset,
                          uint32_t keys[FEISTEL_KEYS])
{
    SW_UNROLL
    for (uint32_t j = 0; j < FEISTEL_KEYS / 4; j++) {
        if (2 * j >= c->permutation.double_rounds)
            break;
        sw_block block = sw_philox_block(seed, offset, j);
        memcpy(keys + 4 * j, &block, sizeof block);
    }
}

/* Only the result's top bits are used. */
LANE_FN lane_u32 feistel_hash(lane_u32 half, uint32_t key)
{
    lane_u32 x = (half + key) * SW_PHILOX_M0;
    return (x ^ x >> 16) * SW_PHILOX_M1;
}

/* Each half in turn gains a hash of the other. Adding where the textbook has XOR allows any number
 * of highs, and makes the permutation as likely to be odd as even. */
LANE_FN void feistel_rounds(const native_constants *c, const uint32_t *keys,
                            lane_u32 low[FEISTEL_WAYS], lane_u32 high[FEISTEL_WAYS])
{
    uint32_t bits = c->permutation.low_bits, highs = c->permutation.highs;
#ifdef __CUDA_ARCH__
#pragma unroll /* so that the keys stay in registers */
#endif
    for (uint32_t r = 0; r < FEISTEL_KEYS / 2; r++) {
        if (r == c->permutation.double_rounds)
            break;
        SW_UNROLL
        for (int w = 0; w < FEISTEL_WAYS; w++)
            low[w] =
                (low[w] + (feistel_hash(high[w], keys[2 * r]) >> (32 - bits))) & ((1u << bits) - 1);
        SW_UNROLL
        for (int w = 0; w < FEISTEL_WAYS; w++) {
            high[w] += lane_mul_high(feistel_hash(low[w], keys[2 * r + 1]), lane_u32_of(highs));
            high[w] = lane_min_u32(high[w], high[w] - highs);
        }
    }
}

LANE_FN lane_u32 feistel_is_past_end(const native_constants *c, lane_u32 low, lane_u32 high)
{
    lane_u32 carry = lane_mask32((lane_i32)low >= (int32_t)c->permutation.last_lows);
    return lane_mask32((lane_i32)(high - carry) >= (int32_t)c->permutation.highs);
}

/* Replaces FEISTEL_LANES indices, as halves, by their images. Indices past the end give any item.
 * An image past the end is mapped again: its cycle leads back to where it came from. */
LANE_FN void feistel_replace(const native_constants *c, const uint32_t *keys, uint32_t *lows,
                             uint32_t *highs)
{
    lane_u32 low[FEISTEL_WAYS], high[FEISTEL_WAYS];
    SW_UNROLL
    for (int w = 0; w < FEISTEL_WAYS; w++) {
        low[w] = lane_load32(lows, w);
        high[w] = lane_load32(highs, w);
        high[w] &= ~feistel_is_past_end(c, low[w], high[w]);
    }
    feistel_rounds(c, keys, low, high);
    for (;;) {
        lane_u32 past[FEISTEL_WAYS], any = lane_u32_of(0);
        SW_UNROLL
        for (int w = 0; w < FEISTEL_WAYS; w++) {
            lane_store32(lows, w, low[w]);
            lane_store32(highs, w, high[w]);
            any |= past[w] = feistel_is_past_end(c, low[w], high[w]);
        }
        if (!lane_signs32(any))
            return;
        feistel_rounds(c, keys, low, high);
        SW_UNROLL
        for (int w = 0; w < FEISTEL_WAYS; w++) {
            low[w] = (low[w] & past[w]) | (lane_load32(lows, w) & ~past[w]);
            high[w] = (high[w] & past[w]) | (lane_load32(highs, w) & ~past[w]);
        }
    }
}

/* The images of FEISTEL_LANES indices from `first`. */
LANE_FN void feistel_map(const native_constants *c, const uint32_t *keys, uint64_t first,
                         uint32_t *lows, uint32_t *highs)
{
    uint32_t bits = c->permutation.low_bits, mask = (1u << bits) - 1;
    SW_UNROLL
    for (int w = 0; w < FEISTEL_WAYS; w++) {
        lane_u32 index = lane_numbers() + (((uint32_t)first & mask) + w * LANES32);
        lane_store32(lows, w, index & mask);
        lane_store32(highs, w, (index >> bits) + (uint32_t)(first >> bits));
    }
    feistel_replace(c, keys, lows, highs);
}

/* `count` elements as integers of `size` bytes: those from `first`, or else those that `indices`
 * lists, padded to a multiple of FEISTEL_LANES. Elements past the end hold anything. */
LANE_FN void permutation_fill(const native_constants *c, uint64_t seed, uint64_t offset,
                              uint64_t first, const uint64_t *indices, size_t count, void *out,
                              size_t size)
{
    if (c->permutation.count <= SHUFFLE_LIMIT) {
        uint8_t items[SHUFFLE_LIMIT];
        permutation_shuffle(seed, offset, (uint32_t)c->permutation.count, items);
        for (size_t k = 0; k < count; k++) {
            uint64_t index = indices ? indices[k] : first + k;
            uint64_t item = index < c->permutation.count ? items[index] : 0;
            memcpy((char *)out + k * size, &item, size);
        }
        return;
    }
    uint32_t keys[FEISTEL_KEYS], lows[FEISTEL_LANES], highs[FEISTEL_LANES];
    uint32_t bits = c->permutation.low_bits;
    feistel_keys(c, seed, offset, keys);
    for (size_t done = 0; done < count; done += FEISTEL_LANES) {
        for (size_t k = 0; indices && k < FEISTEL_LANES; k++) {
            lows[k] = (uint32_t)indices[done + k] & ((1u << bits) - 1);
            highs[k] = (uint32_t)(indices[done + k] >> bits);
        }
        if (indices)
            feistel_replace(c, keys, lows, highs);
        else
            feistel_map(c, keys, first + done, lows, highs);
        size_t some = count - done < FEISTEL_LANES ? count - done : (size_t)FEISTEL_LANES;
        for (size_t k = 0; k < some; k++) {
            uint64_t wide = (uint64_t)highs[k] << bits | lows[k];
            uint32_t narrow = highs[k] << bits | lows[k];
            if (size == 4)
                memcpy((char *)out + (done + k) * 4, &narrow, 4);
            else
                memcpy((char *)out + (done + k) * 8, &wide, 8);
        }
    }
}

#endif
