/* The rows of an op that makes each one whole: where they lie, and how they are numbered. */
#ifndef SW_KERNELS_OPS_BATCHES_BATCH_H
#define SW_KERNELS_OPS_BATCHES_BATCH_H

#include "kernels/cuda/rows.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TRACK_SECOND = TRACK_INDEX + 1
};

/* An item of `map` is a row. TRACK_IN and TRACK_SECOND follow the first two arguments where they
 * are tensors, and TRACK_INDEX is the row's number in the whole tensor. */
typedef struct batch {
    row_map map;
    uint64_t length;  /* of a row of the output */
    bool is_unbroken; /* the rows have consecutive numbers */
} batch;

/* For an op that fills rows, and an output that is not empty. */
void batch_of(const sw_call *call, batch *out);

/* The same for a shuffle, whose rows are the lines along `axis`. */
void batch_of_lines(const sw_call *call, int axis, batch *out);

/* The `infer` of an op whose rows are as long as those of its first argument, unless the caller
 * gives a shape. */
sw_status batch_infer(const sw_call *call, sw_tensor *result, sw_error *error);

#ifdef __cplusplus
}
#endif

#endif
