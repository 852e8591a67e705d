#ifndef SW_KERNELS_CPU_LANES_AVX2_H
#define SW_KERNELS_CPU_LANES_AVX2_H

#define SW_LANES32 8

#include "kernels/cpu/lanes_vector.h"

#include <immintrin.h>

#define sw_lane_signs8(x) ((uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)(x)))
#define sw_lane_signs32(x) ((uint64_t)(uint32_t)_mm256_movemask_ps((__m256)(x)))
#define sw_lane_signs64(x) ((uint64_t)(uint32_t)_mm256_movemask_pd((__m256d)(x)))
#define sw_lane_select32(mask, a, b) _mm256_blendv_ps(b, a, (__m256)(mask))
#define sw_lane_select64(mask, a, b) _mm256_blendv_pd(b, a, (__m256d)(mask))

#define sw_lane_fma32 _mm256_fmadd_ps
#define sw_lane_fma64 _mm256_fmadd_pd
#define sw_lane_sqrt32 _mm256_sqrt_ps
#define sw_lane_sqrt64 _mm256_sqrt_pd
#define sw_lane_min32 _mm256_min_ps
#define sw_lane_min64 _mm256_min_pd
#define sw_lane_max32 _mm256_max_ps
#define sw_lane_max64 _mm256_max_pd
#define sw_lane_min_u32(a, b) ((sw_lane_u32)_mm256_min_epu32((__m256i)(a), (__m256i)(b)))
#define sw_lane_shift_left32(x, by) ((sw_lane_u32)_mm256_sllv_epi32((__m256i)(x), (__m256i)(by)))
#define sw_lane_shift_left64(x, by) ((sw_lane_u64)_mm256_sllv_epi64((__m256i)(x), (__m256i)(by)))

#define SW_LANES16 16
#define sw_lane_mul_high16(a, b) \
    ((sw_lane_u16)_mm256_mulhi_epu16((__m256i)(a), _mm256_set1_epi16((short)(b))))

SW_INLINE uint64_t sw_lane_where_below16(sw_lane_u16 a, uint16_t b)
{
    __m256i below = (__m256i)(a < b);
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(below), _mm256_extracti128_si256(below, 1)));
}

#define load_128(from) _mm_loadu_si128((const __m128i *)(from))
#define sw_lane_load_u8(from) \
    ((sw_lane_u32)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(from))))
#define sw_lane_load_u8_wide(from) \
    ((sw_lane_u64)_mm256_cvtepu8_epi64(_mm_cvtsi32_si128((int)sw_lane_load_bytes(from, 4))))
#define sw_lane_load_u16(from) ((sw_lane_u32)_mm256_cvtepu16_epi32(load_128(from)))
#define sw_lane_load_f16(from) _mm256_cvtph_ps(load_128(from))
#define sw_lane_store_f16(to, x) _mm_storeu_si128((__m128i *)(to), _mm256_cvtps_ph(x, 0))

SW_INLINE __m128i pack_u16(sw_lane_u32 x)
{
    return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)x),
                            _mm256_extracti128_si256((__m256i)x, 1));
}

SW_INLINE void sw_lane_store_u16(void *to, sw_lane_u32 x)
{
    _mm_storeu_si128(to, pack_u16(x));
}

SW_INLINE void sw_lane_store_u8(void *to, sw_lane_u32 x)
{
    _mm_storel_epi64(to, _mm_packus_epi16(pack_u16(x), pack_u16(x)));
}

SW_INLINE sw_lane_u64 sw_lane_mul_halves(sw_lane_u64 a, sw_lane_u64 b)
{
    return (sw_lane_u64)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

/* AVX2 has no such conversion. Each half goes exactly into a double, and their sum rounds once. */
SW_INLINE sw_lane_f64 sw_lane_from_signed64(sw_lane_u64 x)
{
    sw_lane_f64 high = (sw_lane_f64)(x >> 32 ^ (sw_lane_u64)sw_lane_f64_of(0x1p84 + 0x1p63));
    sw_lane_f64 low =
        (sw_lane_f64)_mm256_blend_epi32((__m256i)x, (__m256i)sw_lane_f64_of(0x1p52), 0xAA);
    return high - (0x1p84 + 0x1p63 + 0x1p52) + low;
}

#endif
