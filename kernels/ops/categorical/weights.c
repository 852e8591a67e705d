#include "kernels/ops/categorical/weights.h"

#include "kernels/core/floats.h"
#include "kernels/ops/categorical/categorical.h"
#include "kernels/ops/tensor/loops.h"

#include <math.h>

enum {
    VECTOR_FROM = 16 /* weights: for fewer, setting up vector loops takes longer than they save */
};

/* Defines the greatest of some floats' bits. As integers, the floats from +0 up are in order, and
 * all that we refuse lie above them, once -0 is out of the way. */
#define GREATEST_BITS(name, type)                                                 \
    SW_INLINE uint64_t name(const char *row, int64_t stride_bytes, int64_t count) \
    {                                                                             \
        type greatest = 0, minus_zero = (type)1 << (8 * sizeof(type) - 1);        \
        for (int64_t k = 0; k < count; k++) {                                     \
            type bits;                                                            \
            memcpy(&bits, row + k * stride_bytes, sizeof bits);                   \
            bits &= (type) - (type)(bits != minus_zero);                          \
            greatest = bits > greatest ? bits : greatest;                         \
        }                                                                         \
        return greatest;                                                          \
    }
GREATEST_BITS(greatest16, uint16_t)
GREATEST_BITS(greatest32, uint32_t)
GREATEST_BITS(greatest64, uint64_t)

SW_INLINE bool sum_as(sw_dtype dtype, const char *restrict row, int64_t stride_bytes, int64_t count,
                      uint64_t *restrict sums)
{
    uint64_t bits = dtype == SW_F64   ? greatest64(row, stride_bytes, count)
                    : dtype == SW_F32 ? greatest32(row, stride_bytes, count)
                                      : greatest16(row, stride_bytes, count);
    bool good = bits > 0 && bits < float_encode(dtype, INFINITY);
    if (!good || !sums)
        return good;
    double greatest = float_decode(dtype, bits);
    int unit_bits = categorical_unit_bits((uint32_t)count);
    for (int64_t k = 0; k < count; k++) {
        double weight = float_decode(dtype, element_load(dtype, row + k * stride_bytes, 0).low);
        sums[k] = categorical_integer(weight, greatest, unit_bits);
    }
    uint64_t sum = 0;
    for (int64_t k = 0; k < count; k++)
        sums[k] = sum += sums[k];
    return true;
}

SW_INLINE bool sum_at_stride(sw_dtype dtype, const char *row, int64_t stride_bytes, int64_t count,
                             uint64_t *sums)
{
    if (stride_bytes == dtype_bytes(dtype) && count >= VECTOR_FROM)
        return sum_as(dtype, row, dtype_bytes(dtype), count, sums);
    return sum_as(dtype, row, stride_bytes, count, sums);
}

bool ISA_NAME(weights_sum)(sw_dtype dtype, const char *row, int64_t stride_bytes, uint32_t count,
                           uint64_t *sums)
{
    switch (dtype) {
    case SW_F16:
        return sum_at_stride(SW_F16, row, stride_bytes, count, sums);
    case SW_BF16:
        return sum_at_stride(SW_BF16, row, stride_bytes, count, sums);
    case SW_F32:
        return sum_at_stride(SW_F32, row, stride_bytes, count, sums);
    default:
        return sum_at_stride(SW_F64, row, stride_bytes, count, sums);
    }
}
