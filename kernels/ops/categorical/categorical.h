/* categorical: each row of weights becomes a table of running totals, as integers, and a 64-bit
 * field of the draw picks a point in it. What both devices share. */
#ifndef SW_KERNELS_OPS_CATEGORICAL_CATEGORICAL_H
#define SW_KERNELS_OPS_CATEGORICAL_CATEGORICAL_H

#include "kernels/core/kernel.h"
#include "kernels/cuda/rows.h"

#include <seedwell/half.h>
#include <seedwell/maths/functions.h>

#ifdef __cplusplus
extern "C" {
#endif

sw_status categorical_execute_cpu(const kernel *self, const sw_call *call, sw_error *error);
sw_status categorical_execute_cuda(const kernel *self, const sw_call *call, sw_error *error);

/* The kernel's variants. */
enum {
    CATEGORICAL_WEIGHTS,
    CATEGORICAL_LOGITS
};

/* Maps `items_per_row` items to each row of the weights, with its address as TRACK_IN. */
void categorical_map_weights(row_map *map, const sw_tensor *weights, uint64_t items_per_row);

/* Maps an item to each element of an output that is not empty. Returns the length of its rows, in
 * which flat indices are consecutive. */
uint64_t categorical_map_output(row_map *map, const sw_call *call);

/* The greatest of `count` weights stands for 2 to this power, so that all sum to under 2^63. */
static inline int categorical_unit_bits(uint32_t count)
{
    return 31 + __builtin_clz(count);
}

/* floor(weight / greatest * 2^unit_bits). It shifts, since AVX2 has no conversion to 64 bits. */
SW_INLINE uint64_t categorical_integer(double weight, double greatest, int unit_bits)
{
    uint64_t bits = sw_f64_bits(weight / greatest);
    int64_t shift = 1023 + 62 - unit_bits - (int64_t)(bits >> 52 & 0x7FF);
    return (bits << 12 >> 2 | (uint64_t)1 << 62) >> (shift < 63 ? shift : 63);
}

/* A logit's weight. Any below e^-64 is 0 as an integer, so none need be a slow subnormal. */
SW_INLINE sw_lane_f64 categorical_weight(sw_lane_f64 logit, double greatest)
{
    return sw_lane_exp64(sw_lane_max64(logit - greatest, sw_lane_f64_of(-64)));
}

/* The first category whose total is above `target`. It is `first`, or one of the `beyond` next. */
DEVICE_FN uint32_t categorical_search(const uint64_t *sums, uint32_t first, uint32_t beyond,
                                      uint64_t target)
{
    for (uint32_t half; (half = beyond / 2); beyond -= half)
        first += sums[first + half - 1] <= target ? half : 0;
    return first + (sums[first] <= target);
}

#ifdef __cplusplus
}
#endif

#endif
