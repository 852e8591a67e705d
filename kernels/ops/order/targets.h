/* The targets of Fisher and Yates's steps, on the CPU and a batch at a time. */
#ifndef SW_KERNELS_OPS_ORDER_TARGETS_H
#define SW_KERNELS_OPS_ORDER_TARGETS_H

#include "kernels/cpu/philox.h"
#include "kernels/ops/order/order.h"

enum {
    TARGETS_BATCH = 512,
    TARGETS_BLOCKS = TARGETS_BATCH / 2 + 1,
    TARGETS_AHEAD =
        16 /* steps by which a loop prefetches; `at` can be read this far past a batch */
};

/* Keeps some blocks of the draw, which short rows share. */
typedef struct target_source {
    uint64_t seed, offset, items, steps;
    uint64_t first_block, end_block;
    uint64_t at[TARGETS_BATCH + TARGETS_AHEAD];
    uint32_t words[4 * (TARGETS_BLOCKS + PHILOX_PADDING)];
} target_source;

/* For rows of `steps` steps among `items` items. */
void targets_open(target_source *source, uint64_t seed, uint64_t offset, uint64_t items,
                  uint64_t steps);

/* Puts the targets of a row's steps from `step` in `source->at`, and returns how many they are.
 * The caller means to ask for the next `later_rows` rows too. */
size_t targets_fill(target_source *source, uint64_t row, uint64_t step, uint64_t later_rows);

/* Makes the `count` swaps that begin at `step`, in a row of items of any size. */
void targets_swap(const target_source *source, uint64_t step, size_t count, char *row,
                  int64_t stride_bytes, size_t item_bytes);

#endif
