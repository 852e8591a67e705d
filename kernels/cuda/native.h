/* What the native random kernels take. */
#ifndef SW_CUDA_NATIVE_H
#define SW_CUDA_NATIVE_H

#include "cuda/cursor.h"
#include "cuda/rows.h"

#include <seedwell/maths/catalogue.h>
#include <seedwell/maths/constants.h>

enum {
    TRACK_IN,
    TRACK_OUT,
    TRACK_INDEX
};

/* The elements of a row have consecutive flat indices. An item is a Philox block that the row
 * reaches into, so the first and last may hang over its ends. */
typedef struct native_job {
    draw_source source;
    row_map rows;
    int64_t length; /* of a row */
    native_constants constants;
} native_job;

DEVICE_EXTERN const device_kernel *const native_device_kernels[NATIVE_KERNEL_COUNT];

/* In place of randperm's kernels above, for at most SHUFFLE_LIMIT items. */
DEVICE_EXTERN const device_kernel draw_shuffle_i32, draw_shuffle_i64;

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
    double *greatest;  /* of each run; infinite if it has a bad weight */
    uint64_t *totals;  /* of each run */
    uint64_t *sums;    /* the sampler's table for each row */
    uint64_t *verdict; /* see verdict.h; a place is a row */
} weights_job;

/* An item is an element of the output. */
typedef struct categorical_job {
    draw_source source;
    row_map rows;
    divisor samples; /* for each row of weights */
    const uint64_t *sums;
    uint32_t count;
    int out_bytes;
} categorical_job;

DEVICE_EXTERN const device_kernel categorical_weights, draw_categorical;

#endif
