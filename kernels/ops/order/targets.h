/* The targets of Fisher and Yates's steps, on the CPU and a batch at a time. */
#ifndef SW_KERNELS_OPS_ORDER_TARGETS_H
#define SW_KERNELS_OPS_ORDER_TARGETS_H

#include "kernels/ops/order/order.h"

enum {
    TARGETS_BATCH = 512,
    TARGETS_AHEAD = 16 /* steps by which a loop prefetches, and so may read past its targets */
};

/* Keeps the targets of some consecutive elements of the draw: part of a row, or many short rows. */
typedef struct target_source {
    uint64_t seed, offset, items, steps;
    uint64_t first, end; /* the elements that are kept */
    uint64_t kept[TARGETS_BATCH + TARGETS_AHEAD];
} target_source;

typedef struct target_run {
    const uint64_t *at;
    size_t count;
} target_run;

/* For rows of `steps` steps among `items` items. */
void targets_open(target_source *source, uint64_t seed, uint64_t offset, uint64_t items,
                  uint64_t steps);

void targets_refill(target_source *source, uint64_t row, uint64_t step, uint64_t later_rows);

/* The targets of some of a row's steps from `step`. The caller means to ask for the next
 * `later_rows` rows too. */
static inline target_run targets_next(target_source *source, uint64_t row, uint64_t step,
                                      uint64_t later_rows)
{
    uint64_t index = row * source->steps + step, left = source->steps - step;
    if (index < source->first || index >= source->end)
        targets_refill(source, row, step, later_rows);
    uint64_t kept = source->end - index;
    return (target_run){source->kept + (index - source->first), left < kept ? left : kept};
}

/* Makes the swaps that begin at `step`, in a row of items of any size. */
typedef void targets_swapper(target_run run, uint64_t step, char *row, int64_t stride_bytes,
                             size_t item_bytes);
targets_swapper *targets_swapper_for(uint64_t length, size_t item_bytes);

#endif
