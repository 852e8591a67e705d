/* From a sampler's values to elements of the output's dtype. */
#ifndef SEEDWELL_MATHS_FINISHERS_H
#define SEEDWELL_MATHS_FINISHERS_H

#include <seedwell/maths/sampler.h>

/* Element k of an array, as a pointer. */
#define FINISH_FROM(array, size) ((const char *)(array) + k * (size))
#define FINISH_TO(size) ((char *)r.out + k * (size))

/* For samplers that write straight into the output. */
LANE_FN void finish_nothing(finisher_run r)
{
    (void)r;
}

LANE_FN void finish_f16(finisher_run r)
{
    for (size_t k = 0; k < r.count; k += LANES32)
        lane_store_f16(FINISH_TO(2), lane_load_f32(FINISH_FROM(r.values, 4)));
}

LANE_FN void finish_bf16(finisher_run r)
{
    for (size_t k = 0; k < r.count; k += LANES32)
        lane_store_bf16(FINISH_TO(2), lane_load_f32(FINISH_FROM(r.values, 4)));
}

/* Defines a finisher of integers as a plain loop, which compilers vectorise. */
#define FINISH_EACH(name, value_type, out_type, expression)                    \
    LANE_FN void name(finisher_run r)                                          \
    {                                                                          \
        for (size_t k = 0; k < r.count; k++) {                                 \
            value_type value;                                                  \
            memcpy(&value, FINISH_FROM(r.values, sizeof value), sizeof value); \
            out_type result = (out_type)(expression);                          \
            memcpy(FINISH_TO(sizeof result), &result, sizeof result);          \
        }                                                                      \
    }
FINISH_EACH(finish_shorten8, uint32_t, uint8_t, value)
FINISH_EACH(finish_shorten16, uint32_t, uint16_t, value)
FINISH_EACH(finish_shorten32, uint64_t, uint32_t, value)
FINISH_EACH(finish_widen, uint32_t, uint64_t, value + r.c->base)
FINISH_EACH(finish_mask16, int8_t, uint16_t, (int8_t)-value &r.c->base)
FINISH_EACH(finish_mask32, int8_t, uint32_t, (int8_t)-value &r.c->base)
FINISH_EACH(finish_mask64, int8_t, uint64_t, (int8_t)-value &r.c->base)
#undef FINISH_EACH

#define PACK_LANES (LANES8 > 8 ? LANES8 : 8)

LANE_FN void finish_pack(finisher_run r)
{
    for (size_t k = 0; k < r.count; k += PACK_LANES) {
        uint64_t bits = 0;
        SW_UNROLL
        for (int j = 0; j < PACK_LANES / LANES8; j++)
            bits |= lane_signs8((lane_u8)-lane_load8(FINISH_FROM(r.values, 1), j)) << j;
        memcpy((char *)r.out + k / 8, &bits, PACK_LANES / 8);
    }
}

LANE_FN lane_f32 lane_dropout(finisher_run r, size_t k, lane_f32 x)
{
    x *= lane_f32_of(r.c->scale);
    x = lane_select32(lane_mask32(x != x), lane_from_bits32(lane_u32_of(0x7FC00000)), x);
    return lane_from_bits32(lane_bits32(x) & (lane_load_u8(FINISH_FROM(r.values, 1)) - 1));
}

LANE_FN void finish_dropout_f16(finisher_run r)
{
    for (size_t k = 0; k < r.count; k += LANES32)
        lane_store_f16(FINISH_TO(2), lane_dropout(r, k, lane_load_f16(FINISH_FROM(r.in, 2))));
}

LANE_FN void finish_dropout_bf16(finisher_run r)
{
    for (size_t k = 0; k < r.count; k += LANES32)
        lane_store_bf16(FINISH_TO(2), lane_dropout(r, k, lane_load_bf16(FINISH_FROM(r.in, 2))));
}

LANE_FN void finish_dropout_f32(finisher_run r)
{
    for (size_t k = 0; k < r.count; k += LANES32) {
        lane_f32 x = lane_dropout(r, k, lane_load_f32(FINISH_FROM(r.in, 4)));
        lane_store32(FINISH_TO(4), 0, lane_bits32(x));
    }
}

LANE_FN void finish_dropout_f64(finisher_run r)
{
    lane_f64 nan = lane_from_bits64(lane_u64_of(0x7FF8000000000000));
    for (size_t k = 0; k < r.count; k += LANES64) {
        lane_f64 x = lane_from_bits64(lane_load64(FINISH_FROM(r.in, 8), 0)) * r.c->scale;
        x = lane_select64(lane_mask64(x != x), nan, x);
        lane_store64(FINISH_TO(8), 0,
                     lane_bits64(x) & (lane_load_u8_wide(FINISH_FROM(r.values, 1)) - 1));
    }
}

/* Stochastic rounding to bf16. The values are bytes of Philox's output, two for each element. */
LANE_FN void finish_round(finisher_run r)
{
    for (size_t k = 0; k < r.count / 2; k += LANES32) {
        lane_f32 x = lane_load_f32(FINISH_FROM(r.in, 4));
        lane_u32 nan = lane_mask32(x != x);
        lane_u32 rounded = (lane_bits32(x) + lane_load_u16(FINISH_FROM(r.values, 2))) >> 16;
        lane_store_u16(FINISH_TO(2), (rounded & ~nan) | (nan & (uint32_t)SW_BF16_NAN));
    }
}

#undef FINISH_FROM
#undef FINISH_TO

#endif
