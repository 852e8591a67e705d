/* What categorical's CUDA kernels take. */
#ifndef SW_KERNELS_OPS_CATEGORICAL_KERNELS_H
#define SW_KERNELS_OPS_CATEGORICAL_KERNELS_H

#include "kernels/cuda/cursor.h"
#include "kernels/ops/categorical/categorical.h"

enum {
    PASS_GREATEST,
    PASS_TOTAL,
    PASS_SUMS,
    PASS_COUNT
};

/* A row of weights is cut into runs, and an item is a run. Each pass needs all of the one before.
 */
typedef struct weights_job {
    int pass;
    sw_dtype dtype;
    row_map rows;
    divisor runs; /* in a row */
    uint32_t count, run_length;
    int unit_bits;
    bool are_logits;
    double *greatest; /* of each run */
    uint64_t *totals; /* of each run */
    uint64_t *sums;   /* the sampler's table for each row */
} weights_job;

#define FAULT_OF_ROW                                                             \
    (UINT64_C(1) << 62) /* plus its number; a lesser fault is an element's index \
                         */

/* The first pass counts the values above `zero` in each run, and the second judges each row. */
typedef struct weights_check_job {
    int pass;
    sw_dtype dtype;
    row_map rows;
    divisor runs;
    uint32_t count, run_length;
    double zero;
    uint64_t least; /* values above `zero` that a row needs */
    uint32_t *counts;
    uint64_t *input_check; /* see input_check.h; a place is a fault */
} weights_check_job;

/* A thread goes through its own run and then through all runs of its row, so both are about the
 * square root of the row. */
static inline uint32_t categorical_run_length(uint32_t count)
{
    return (uint32_t)ceil(sqrt((double)count));
}

/* An item is an element of the output. */
typedef struct categorical_job {
    draw_source source;
    row_map rows;
    divisor samples; /* for each row of weights */
    const uint64_t *sums;
    uint32_t count;
    int out_bytes;
} categorical_job;

DEVICE_EXTERN const device_kernel check_weights, categorical_weights, draw_categorical;

#endif
