#ifndef SW_KERNELS_CPU_LANES_AVX512_H
#define SW_KERNELS_CPU_LANES_AVX512_H

#define SW_LANES32 16

#include "kernels/cpu/lanes_vector.h"

#include <immintrin.h>

#define sw_lane_signs8(x) ((uint64_t)_mm512_movepi8_mask((__m512i)(x)))
#define sw_lane_signs32(x) ((uint64_t)_mm512_movepi32_mask((__m512i)(x)))
#define sw_lane_signs64(x) ((uint64_t)_mm512_movepi64_mask((__m512i)(x)))

/* Bit by bit, since the compiler drops the shift of a mask that comes from a comparison. */
#define select_bits(mask, a, b) \
    _mm512_ternarylogic_epi32((__m512i)(mask), (__m512i)(a), (__m512i)(b), 0xCA)

SW_INLINE sw_lane_f32 sw_lane_select32(sw_lane_u32 mask, sw_lane_f32 a, sw_lane_f32 b)
{
    return (sw_lane_f32)select_bits((sw_lane_i32)mask >> 31, a, b);
}

SW_INLINE sw_lane_f64 sw_lane_select64(sw_lane_u64 mask, sw_lane_f64 a, sw_lane_f64 b)
{
    return (sw_lane_f64)select_bits((sw_lane_i64)mask >> 63, a, b);
}

#define sw_lane_fma32 _mm512_fmadd_ps
#define sw_lane_fma64 _mm512_fmadd_pd
#define sw_lane_sqrt32 _mm512_sqrt_ps
#define sw_lane_sqrt64 _mm512_sqrt_pd
#define sw_lane_min32 _mm512_min_ps
#define sw_lane_min64 _mm512_min_pd
#define sw_lane_max32 _mm512_max_ps
#define sw_lane_max64 _mm512_max_pd
#define sw_lane_min_u32(a, b) ((sw_lane_u32)_mm512_min_epu32((__m512i)(a), (__m512i)(b)))
#define sw_lane_from_signed64(x) __builtin_convertvector((sw_lane_i64)(x), sw_lane_f64)
#define sw_lane_from_small64 sw_lane_from_signed64
#define sw_lane_shift_left32(x, by) ((sw_lane_u32)_mm512_sllv_epi32((__m512i)(x), (__m512i)(by)))
#define sw_lane_shift_left64(x, by) ((sw_lane_u64)_mm512_sllv_epi64((__m512i)(x), (__m512i)(by)))
#define sw_lane_where_below(a, b) \
    ((uint64_t)_mm512_cmplt_epu32_mask((__m512i)(a), (__m512i)sw_lane_u32_of(b)))
#define sw_lane_where_equal8(a, b) \
    ((uint64_t)_mm512_cmpeq_epi8_mask((__m512i)(a), _mm512_set1_epi8((char)(b))))

#define SW_LANES16 32
#define sw_lane_mul_high16(a, b) \
    ((sw_lane_u16)_mm512_mulhi_epu16((__m512i)(a), _mm512_set1_epi16((short)(b))))
#define sw_lane_where_below16(a, b) \
    ((uint64_t)_mm512_cmplt_epu16_mask((__m512i)(a), _mm512_set1_epi16((short)(b))))

#define ROUND_DOWN (_MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)
#define sw_lane_floor32(x) ((sw_lane_u32)_mm512_cvt_roundps_epi32(x, ROUND_DOWN))
#define sw_lane_floor64(x) ((sw_lane_u64)_mm512_cvt_roundpd_epi64(x, ROUND_DOWN))

#define SW_LANES_SCALE
#define sw_lane_scale32 _mm512_scalef_ps
#define sw_lane_scale64 _mm512_scalef_pd

/* Adds how many of the first 15 of 16 ascending limits each lane is above, by a binary search. */
#define SW_LANES_RANK 16
SW_INLINE sw_lane_u32 sw_lane_add_rank(sw_lane_u32 sum, sw_lane_i32 x, const int32_t *limits)
{
    __m512i table = _mm512_loadu_si512(limits), rank = _mm512_setzero_si512();
    SW_UNROLL
    for (int half = 8; half; half /= 2) {
        __m512i ahead = _mm512_permutexvar_epi32((__m512i)(sw_lane_numbers() + (half - 1)), table);
        __m512i limit =
            half == 8 ? _mm512_set1_epi32(limits[7]) : _mm512_permutexvar_epi32(rank, ahead);
        rank = _mm512_mask_add_epi32(rank, _mm512_cmpgt_epi32_mask((__m512i)x, limit), rank,
                                     _mm512_set1_epi32(half));
    }
    return sum + (sw_lane_u32)rank;
}

#define load_256(from) _mm256_loadu_si256((const __m256i *)(from))
#define sw_lane_load_u8(from) \
    ((sw_lane_u32)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)(from))))
#define sw_lane_load_u8_wide(from) \
    ((sw_lane_u64)_mm512_cvtepu8_epi64(_mm_loadl_epi64((const __m128i *)(from))))
#define sw_lane_load_u16(from) ((sw_lane_u32)_mm512_cvtepu16_epi32(load_256(from)))
#define sw_lane_load_f16(from) _mm512_cvtph_ps(load_256(from))
#define sw_lane_store_u8(to, x) \
    _mm_storeu_si128((__m128i *)(to), _mm512_cvtepi32_epi8((__m512i)(x)))
#define sw_lane_store_u16(to, x) \
    _mm256_storeu_si256((__m256i *)(to), _mm512_cvtepi32_epi16((__m512i)(x)))
#define sw_lane_store_f16(to, x) _mm256_storeu_si256((__m256i *)(to), _mm512_cvtps_ph(x, 0))

SW_INLINE sw_lane_u64 sw_lane_mul_halves(sw_lane_u64 a, sw_lane_u64 b)
{
    return (sw_lane_u64)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

#endif
