/* From a sampler's values to elements of the output's dtype. */
#ifndef SEEDWELL_MATHS_CONVERTERS_H
#define SEEDWELL_MATHS_CONVERTERS_H

#include <seedwell/maths/sampler.h>

/* Element k of an array, as a pointer. */
#define SW_CONVERT_FROM(array, size) ((const char *)(array) + k * (size))
#define SW_CONVERT_TO(size) ((char *)r.out + k * (size))

/* For samplers that write straight into the output. */
SW_INLINE void sw_convert_nothing(sw_converter_run r)
{
    (void)r;
}

SW_INLINE void sw_convert_f16(sw_converter_run r)
{
    for (size_t k = 0; k < r.count; k += SW_LANES32)
        sw_lane_store_f16(SW_CONVERT_TO(2), sw_lane_load_f32(SW_CONVERT_FROM(r.values, 4)));
}

/* No sampler gives a NaN, so a GPU need not test for one, and converts two values at once. */
SW_INLINE void sw_convert_bf16(sw_converter_run r)
{
    for (size_t k = 0; k < r.count; k += SW_LANES32) {
        sw_lane_f32 x = sw_lane_load_f32(SW_CONVERT_FROM(r.values, 4));
#if SW_LANES32 == 1
        sw_lane_store_u16(SW_CONVERT_TO(2), sw_number_to_bf16(x));
#else
        sw_lane_store_bf16(SW_CONVERT_TO(2), x);
#endif
    }
}

/* Defines a converter of integers as a plain loop, which compilers vectorise. */
#define SW_CONVERT_EACH(name, value_type, out_type, expression)                    \
    SW_INLINE void name(sw_converter_run r)                                        \
    {                                                                              \
        for (size_t k = 0; k < r.count; k++) {                                     \
            value_type value;                                                      \
            memcpy(&value, SW_CONVERT_FROM(r.values, sizeof value), sizeof value); \
            out_type result = (out_type)(expression);                              \
            memcpy(SW_CONVERT_TO(sizeof result), &result, sizeof result);          \
        }                                                                          \
    }
SW_CONVERT_EACH(sw_convert_shorten8, uint16_t, uint8_t, value)
SW_CONVERT_EACH(sw_convert_shorten16, uint32_t, uint16_t, value)
SW_CONVERT_EACH(sw_convert_shorten32, uint64_t, uint32_t, value)
SW_CONVERT_EACH(sw_convert_widen, uint32_t, uint64_t, value + r.c->base)
SW_CONVERT_EACH(sw_convert_mask16, int8_t, uint16_t, (int8_t)-value &r.c->base)
SW_CONVERT_EACH(sw_convert_mask32, int8_t, uint32_t, (int8_t)-value &r.c->base)
SW_CONVERT_EACH(sw_convert_mask64, int8_t, uint64_t, (int8_t)-value &r.c->base)
#undef SW_CONVERT_EACH

#define SW_PACK_LANES (SW_LANES8 > 8 ? SW_LANES8 : 8)

SW_INLINE void sw_convert_pack(sw_converter_run r)
{
    for (size_t k = 0; k < r.count; k += SW_PACK_LANES) {
        uint64_t bits = 0;
        SW_UNROLL
        for (int j = 0; j < SW_PACK_LANES / SW_LANES8; j++)
            bits |= sw_lane_signs8((sw_lane_u8)-sw_lane_load8(SW_CONVERT_FROM(r.values, 1), j))
                    << j;
        memcpy((char *)r.out + k / 8, &bits, SW_PACK_LANES / 8);
    }
}

SW_INLINE sw_lane_f32 sw_lane_dropout(sw_converter_run r, size_t k, sw_lane_f32 x)
{
    x *= sw_lane_f32_of(r.c->scale);
    x = sw_lane_select32(sw_lane_mask32(x != x), sw_lane_from_bits32(sw_lane_u32_of(0x7FC00000)),
                         x);
    return sw_lane_from_bits32(sw_lane_bits32(x) &
                               (sw_lane_load_u8(SW_CONVERT_FROM(r.values, 1)) - 1));
}

SW_INLINE void sw_convert_dropout_f16(sw_converter_run r)
{
    for (size_t k = 0; k < r.count; k += SW_LANES32)
        sw_lane_store_f16(SW_CONVERT_TO(2),
                          sw_lane_dropout(r, k, sw_lane_load_f16(SW_CONVERT_FROM(r.in, 2))));
}

SW_INLINE void sw_convert_dropout_bf16(sw_converter_run r)
{
    for (size_t k = 0; k < r.count; k += SW_LANES32)
        sw_lane_store_bf16(SW_CONVERT_TO(2),
                           sw_lane_dropout(r, k, sw_lane_load_bf16(SW_CONVERT_FROM(r.in, 2))));
}

SW_INLINE void sw_convert_dropout_f32(sw_converter_run r)
{
    for (size_t k = 0; k < r.count; k += SW_LANES32) {
        sw_lane_f32 x = sw_lane_dropout(r, k, sw_lane_load_f32(SW_CONVERT_FROM(r.in, 4)));
        sw_lane_store32(SW_CONVERT_TO(4), 0, sw_lane_bits32(x));
    }
}

SW_INLINE void sw_convert_dropout_f64(sw_converter_run r)
{
    sw_lane_f64 nan = sw_lane_from_bits64(sw_lane_u64_of(0x7FF8000000000000));
    for (size_t k = 0; k < r.count; k += SW_LANES64) {
        sw_lane_f64 x =
            sw_lane_from_bits64(sw_lane_load64(SW_CONVERT_FROM(r.in, 8), 0)) * r.c->scale;
        x = sw_lane_select64(sw_lane_mask64(x != x), nan, x);
        sw_lane_store64(SW_CONVERT_TO(8), 0,
                        sw_lane_bits64(x) &
                            (sw_lane_load_u8_wide(SW_CONVERT_FROM(r.values, 1)) - 1));
    }
}

/* Stochastic rounding to bf16. The values are bytes of Philox's output, two for each element. */
SW_INLINE void sw_convert_round(sw_converter_run r)
{
    for (size_t k = 0; k < r.count / 2; k += SW_LANES32) {
        sw_lane_f32 x = sw_lane_load_f32(SW_CONVERT_FROM(r.in, 4));
        sw_lane_u32 nan = sw_lane_mask32(x != x);
        sw_lane_u32 rounded =
            (sw_lane_bits32(x) + sw_lane_load_u16(SW_CONVERT_FROM(r.values, 2))) >> 16;
        sw_lane_store_u16(SW_CONVERT_TO(2), (rounded & ~nan) | (nan & (uint32_t)SW_BF16_NAN));
    }
}

#undef SW_CONVERT_FROM
#undef SW_CONVERT_TO

#endif
