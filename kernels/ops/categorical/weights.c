#include "kernels/cpu/lanes.h"

#include "kernels/ops/categorical/weights.h"

#include "kernels/core/floats.h"
#include "kernels/ops/categorical/categorical.h"
#include "kernels/ops/tensor/loops.h"

#include <seedwell/maths/functions.h>

#include <math.h>
#include <sys/param.h>

enum {
    BATCH = 256,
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

SW_INLINE void widen_as(sw_dtype dtype, const char *restrict row, int64_t stride_bytes,
                        int64_t count, double *restrict out)
{
    for (int64_t k = 0; k < count; k++)
        out[k] = float_decode(dtype, element_load(dtype, row + k * stride_bytes, 0).low);
}

void ISA_NAME(weights_widen)(sw_dtype dtype, const char *row, int64_t stride_bytes, size_t count,
                             double *out)
{
    if (dtype == SW_F64 && stride_bytes == 8)
        memcpy(out, row, 8 * count);
    else if (dtype == SW_F32 && stride_bytes == 4)
        widen_as(SW_F32, row, 4, (int64_t)count, out);
    else if (dtype == SW_BF16 && stride_bytes == 2)
        widen_as(SW_BF16, row, 2, (int64_t)count, out);
    else
        widen_as(dtype, row, stride_bytes, (int64_t)count, out);
}

/* Widens a row's batch from `first`, and fills its last register with `zero`. Returns its size. */
static size_t load_batch(sw_dtype dtype, const char *row, int64_t stride_bytes, uint32_t count,
                         size_t first, double zero, double batch[BATCH + SW_LANES64])
{
    size_t some = MIN(count - first, BATCH);
    ISA_NAME(weights_widen)(dtype, row + (int64_t)first * stride_bytes, stride_bytes, some, batch);
    sw_lane_store64(batch + some, 0, sw_lane_bits64(sw_lane_f64_of(zero)));
    return some;
}

typedef struct survey {
    int64_t above_zero; /* -1 if a value is bad */
    double greatest;
} survey;

static survey survey_row(sw_dtype dtype, const char *row, int64_t stride_bytes, uint32_t count,
                         double zero)
{
    double batch[BATCH + SW_LANES64];
    sw_lane_u64 good = sw_lane_u64_of(UINT64_MAX), above = sw_lane_u64_of(0);
    sw_lane_f64 greatest = sw_lane_f64_of(zero);
    for (size_t first = 0, some; first < count; first += some) {
        some = load_batch(dtype, row, stride_bytes, count, first, zero, batch);
        for (size_t n = 0; n * SW_LANES64 < some; n++) {
            sw_lane_f64 x = sw_lane_from_bits64(sw_lane_load64(batch, n));
            good &= sw_lane_mask64(x >= zero) & sw_lane_mask64(x < (double)INFINITY);
            above -= sw_lane_mask64(x > zero);
            greatest = sw_lane_max64(x, greatest);
        }
    }
    int64_t counts[SW_LANES64];
    sw_lane_store64(counts, 0, above);
    sw_lane_store64(batch, 0, sw_lane_bits64(greatest));
    survey found = {0, zero};
    for (int lane = 0; lane < SW_LANES64; lane++) {
        found.above_zero += counts[lane];
        found.greatest = MAX(found.greatest, batch[lane]);
    }
    found.above_zero = sw_lane_signs64(~good) ? -1 : found.above_zero;
    return found;
}

int64_t ISA_NAME(weights_count)(sw_dtype dtype, const char *row, int64_t stride_bytes,
                                uint32_t count, double zero)
{
    return survey_row(dtype, row, stride_bytes, count, zero).above_zero;
}

bool ISA_NAME(logits_sum)(sw_dtype dtype, const char *row, int64_t stride_bytes, uint32_t count,
                          uint64_t *sums)
{
    survey found = survey_row(dtype, row, stride_bytes, count, -INFINITY);
    if (found.above_zero < 1 || !sums)
        return found.above_zero > 0;
    double batch[BATCH + SW_LANES64];
    int unit_bits = categorical_unit_bits(count);
    uint64_t sum = 0;
    for (size_t first = 0, some; first < count; first += some, sums += some) {
        some = load_batch(dtype, row, stride_bytes, count, first, -INFINITY, batch);
        for (size_t n = 0; n * SW_LANES64 < some; n++) {
            sw_lane_f64 logit = sw_lane_from_bits64(sw_lane_load64(batch, n));
            sw_lane_store64(batch, n, sw_lane_bits64(categorical_weight(logit, found.greatest)));
        }
        for (size_t k = 0; k < some; k++)
            sums[k] = categorical_integer(batch[k], 1, unit_bits);
        for (size_t k = 0; k < some; k++)
            sums[k] = sum += sums[k];
    }
    return true;
}
