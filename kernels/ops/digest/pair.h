/* The arithmetic of a digest, for the host and the device alike. docs/formats.md specifies it.
 *
 * A tensor's bytes, in row-major order, are cut into pairs of 64-bit words. Each pair is mixed with
 * its index, and a chunk's sum adds up its pairs. Unlike a hash that runs from end to end, that can
 * be shared among any number of threads in any way. */
#ifndef SW_KERNELS_OPS_DIGEST_PAIR_H
#define SW_KERNELS_OPS_DIGEST_PAIR_H

#include "kernels/cuda/rows.h"

#include <string.h>

enum {
    PAIR_BYTES = 16
};

#define PAIR_LOW_STEP UINT64_C(0x9E3779B97F4A7C15)
#define PAIR_HIGH_STEP UINT64_C(0xC2B2AE3D27D4EB4F)

DEVICE_FN uint64_t pair_fold(uint64_t a, uint64_t b)
{
#if defined(__CUDACC__)
    return a * b ^ __umul64hi(a, b);
#else
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#endif
}

DEVICE_FN uint64_t pair_mix(uint64_t index, uint64_t low, uint64_t high)
{
    return pair_fold(low ^ (index + 1) * PAIR_LOW_STEP, high ^ (index + 1) * PAIR_HIGH_STEP);
}

/* Where a tensor's pairs lie. */
typedef struct pair_source {
    row_map rows; /* an item is an element, and track 0 its address */
    uint64_t pairs;
    uint64_t dense_pairs; /* this many from the start can each be read in one aligned piece */
    int element_bytes, pair_elements;
} pair_source;

typedef struct sums_job {
    pair_source source;
    uint64_t *sums; /* zeros */
    uint64_t chunk_pairs;
    uint32_t chunks, lane_bits; /* each chunk is shared among 2^lane_bits items */
} sums_job;

DEVICE_EXTERN const device_kernel digest_sums;

#endif
