/* A tile is a few kilobytes of Philox blocks. It is made, sampled, retried and finished in separate
 * passes that stay in the first-level cache, so each pass is one tight loop of full registers. */
#ifndef SW_KERNELS_OPS_RANDOM_TILE_H
#define SW_KERNELS_OPS_RANDOM_TILE_H

#include "kernels/cpu/per_isa.h"

#include <seedwell/maths/catalogue.h>
#include <seedwell/maths/constants.h>

#include <stddef.h>

enum {
    TILE_BLOCKS = 384,                  /* in one pass: a multiple of what Philox makes at once */
    TILE_MOST_BLOCKS = 4 * TILE_BLOCKS, /* whose retries go together */
    TILE_STEP = 64                      /* no kernel's `step` is more */
};

typedef struct tile {
    const sw_native_constants *c;
    uint64_t seed, offset;
    uint64_t first_block;
    const uint64_t *blocks; /* if not NULL, each block's number, padded for philox_pick */
    size_t count;           /* elements; a multiple of the kernel's step */
    size_t spare;           /* how many of the last of those nobody will read */
    const char *in;
    char *out;
} tile;

/* All sizes but `most_blocks` are powers of two. */
typedef struct tile_kernel {
    void (*run)(const tile *t);
    uint8_t block_elements, in_bytes, out_bytes;
    uint8_t step;         /* the fewest elements that fill whole blocks and registers */
    uint16_t most_blocks; /* in a tile: TILE_BLOCKS or more */
} tile_kernel;

/* Indexed by sw_native_kernel. */
typedef const tile_kernel tile_table[SW_NATIVE_randperm_i32];
ISA_DECLARE(tile_table, tile_kernels);

#endif
