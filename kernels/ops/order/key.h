/* A weighted choice takes the categories with the least keys, E / weight. */
#ifndef SW_KERNELS_OPS_ORDER_KEY_H
#define SW_KERNELS_OPS_ORDER_KEY_H

#include <seedwell/maths/functions.h>

#define KEY_OF_ZERO UINT64_MAX

typedef struct ranked {
    uint64_t key, category;
} ranked;

/* The quotient as a float without a sign and with 12 bits of exponent, which holds any of them.
 * Such floats are in the order of their bits. */
SW_INLINE sw_lane_u64 key_of(sw_lane_u64 field, sw_lane_f64 weight)
{
    const uint64_t exponent = UINT64_C(0x7FF) << 52, fraction = (UINT64_C(1) << 52) - 1;
    sw_lane_u64 is_tiny = sw_lane_mask64(weight < 0x1p-1000);
    sw_lane_u64 bits = sw_lane_bits64(sw_lane_select64(is_tiny, weight * 0x1p64, weight));
    sw_lane_f64 leading = sw_lane_from_bits64((bits & fraction) | sw_f64_bits(1));
    sw_lane_u64 quotient = sw_lane_bits64(sw_lane_exponential64(field) / leading);
    return (quotient + (~bits & exponent) + (is_tiny & UINT64_C(64) << 52)) |
           sw_lane_mask64(weight == 0.0);
}

#endif
