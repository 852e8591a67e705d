/* The CPU's loops over one row of weights, compiled once for each instruction set. */
#ifndef SW_KERNELS_OPS_CATEGORICAL_WEIGHTS_H
#define SW_KERNELS_OPS_CATEGORICAL_WEIGHTS_H

#include "kernels/cpu/per_isa.h"

#include <seedwell/tensor.h>

/* Whether the row is good. If so its running totals go to `sums`, unless that is NULL. */
typedef bool weights_summer(sw_dtype dtype, const char *row, int64_t stride_bytes, uint32_t count,
                            uint64_t *sums);
ISA_DECLARE(weights_summer, weights_sum);

/* The same for a row of logits, whose weights are exp(logit - the greatest). */
ISA_DECLARE(weights_summer, logits_sum);

/* Floats of any dtype as doubles. */
typedef void weights_widener(sw_dtype dtype, const char *row, int64_t stride_bytes, size_t count,
                             double *out);
ISA_DECLARE(weights_widener, weights_widen);

/* How many of a row's values are above `zero`, which is 0 for weights and -inf for logits.
 * It is -1 if any is below that, +inf or NaN. */
typedef int64_t weights_counter(sw_dtype dtype, const char *row, int64_t stride_bytes,
                                uint32_t count, double zero);
ISA_DECLARE(weights_counter, weights_count);

#endif
