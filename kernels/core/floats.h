/* The values that each float dtype can hold, as doubles. */
#ifndef SW_KERNELS_CORE_FLOATS_H
#define SW_KERNELS_CORE_FLOATS_H

#include "kernels/core/element.h"

#include <float.h>

/* Rounds to nearest. */
SW_INLINE uint64_t float_encode(sw_dtype dtype, double value)
{
    if (dtype == SW_F32)
        return sw_f32_bits((float)value);
    if (dtype == SW_F64)
        return sw_f64_bits(value);
    return dtype == SW_F16 ? sw_f64_to_f16(value) : sw_f64_to_bf16(value);
}

SW_INLINE double float_decode(sw_dtype dtype, uint64_t bits)
{
    if (dtype == SW_F32)
        return sw_f32_from_bits((uint32_t)bits);
    if (dtype == SW_F64)
        return sw_f64_from_bits(bits);
    return dtype == SW_F16 ? sw_f16_to_f32((uint16_t)bits) : sw_bf16_to_f32((uint16_t)bits);
}

SW_INLINE double float_greatest(sw_dtype dtype)
{
    static const double greatest[] = {65504, 0x1.FEp127, FLT_MAX, DBL_MAX};
    return greatest[dtype - SW_F16];
}

/* The greatest value that is below `limit`, or equal to it if `or_equal`. Zero comes back as +0. */
SW_INLINE double float_below(sw_dtype dtype, double limit, bool or_equal)
{
    uint64_t bits = float_encode(dtype, limit), sign = float_encode(dtype, -0.0);
    double nearest = float_decode(dtype, bits);
    if (nearest > limit || (nearest == limit && !or_equal))
        nearest = float_decode(dtype, nearest > 0 ? bits - 1 : (bits | sign) + 1);
    return nearest + 0.0;
}

SW_INLINE double float_at_least(sw_dtype dtype, double limit)
{
    return 0.0 - float_below(dtype, -limit, true);
}

#endif
