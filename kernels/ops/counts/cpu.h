/* Splitting many counts at once on the CPU, compiled once for each instruction set. */
#ifndef SW_KERNELS_OPS_COUNTS_CPU_H
#define SW_KERNELS_OPS_COUNTS_CPU_H

#include "kernels/ops/laws/tile.h"

/* Each split is an element of the draw. Its two sides are weights, or for an urn integers, as bits.
 */
typedef struct split_tile {
    size_t count;
    uint64_t indices[LAW_TILE];
    _Alignas(64) uint64_t totals[LAW_TILE], lefts[LAW_TILE], rights[LAW_TILE];
} split_tile;

/* Replaces each of `lefts` by that side's part of the total. */
typedef void split_runner(uint64_t seed, uint64_t offset, bool is_urn, split_tile *splits);
ISA_DECLARE(split_runner, split_run);

#endif
