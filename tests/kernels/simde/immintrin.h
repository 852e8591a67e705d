/* Stands in for the compiler's header, so that the AVX-512 files run on any CPU. */
#ifndef SW_TEST_IMMINTRIN_H
#define SW_TEST_IMMINTRIN_H

#define SIMDE_NO_NATIVE
#define SIMDE_NO_INLINE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>

/* SIMDe 0.7 lacks these. Each is made from what Intel's guide says it does to one lane. */
#define SIMULATE_EACH(name, from_type, from_lane, to_type, to_lane, lanes) \
    static inline to_type name(from_type x)                                \
    {                                                                      \
        union {                                                            \
            from_type all;                                                 \
            from_lane lane[lanes];                                         \
        } from = {x};                                                      \
        union {                                                            \
            to_type all;                                                   \
            to_lane lane[lanes];                                           \
        } to;                                                              \
        for (int k = 0; k < (lanes); k++)                                  \
            to.lane[k] = (to_lane)from.lane[k];                            \
        return to.all;                                                     \
    }
#ifndef _mm512_cvtepu8_epi32
SIMULATE_EACH(_mm512_cvtepu8_epi32, __m128i, uint8_t, __m512i, uint32_t, 16)
#endif
#ifndef _mm512_cvtepu8_epi64
SIMULATE_EACH(_mm512_cvtepu8_epi64, __m128i, uint8_t, __m512i, uint64_t, 8)
#endif
#ifndef _mm512_cvtepu16_epi32
SIMULATE_EACH(_mm512_cvtepu16_epi32, __m256i, uint16_t, __m512i, uint32_t, 16)
#endif
#ifndef _mm512_cvtepi32_epi8
SIMULATE_EACH(_mm512_cvtepi32_epi8, __m512i, uint32_t, __m128i, uint8_t, 16)
#endif
#ifndef _mm512_cvtepi32_epi16
SIMULATE_EACH(_mm512_cvtepi32_epi16, __m512i, uint32_t, __m256i, uint16_t, 16)
#endif

/* Its portable fused multiply-add rounds twice, and it lacks the 16-bit floats. */
#include <seedwell/half.h>

#include <math.h>

#define SIMULATE_FMA(name, type, function, lanes)                              \
    static __attribute__((noinline, unused)) type name(type a, type b, type c) \
    {                                                                          \
        for (int k = 0; k < (lanes); k++)                                      \
            c[k] = function(a[k], b[k], c[k]);                                 \
        return c;                                                              \
    }
#undef _mm512_fmadd_ps
#undef _mm512_fmadd_pd
SIMULATE_FMA(_mm512_fmadd_ps, __m512, fmaf, 16)
SIMULATE_FMA(_mm512_fmadd_pd, __m512d, fma, 8)

/* It lacks these too. The kernels convert only with rounding down. */
typedef int32_t simulated_i32 __attribute__((vector_size(64)));
typedef int64_t simulated_i64 __attribute__((vector_size(64)));
typedef uint32_t simulated_u32 __attribute__((vector_size(64)));
typedef uint16_t simulated_u16 __attribute__((vector_size(64)));

#define SIMULATE_LANES(name, type, lanes, lane, ...)                   \
    static __attribute__((noinline, unused)) __m512i name(__VA_ARGS__) \
    {                                                                  \
        type result;                                                   \
        for (int k = 0; k < (lanes); k++)                              \
            result[k] = lane;                                          \
        return (__m512i)result;                                        \
    }
#ifndef _MM_FROUND_NO_EXC
#define _MM_FROUND_NO_EXC 8
#endif
#define IS_DOWN(rounding) ((rounding) == (_MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC))
#undef _mm512_cvt_roundps_epi32
#undef _mm512_cvt_roundpd_epi64
#undef _mm512_mulhi_epu16
SIMULATE_LANES(_mm512_cvt_roundps_epi32, simulated_i32, 16, IS_DOWN(rounding) ? floorf(x[k]) : 0,
               __m512 x, int rounding)
SIMULATE_LANES(_mm512_cvt_roundpd_epi64, simulated_i64, 8, IS_DOWN(rounding) ? floor(x[k]) : 0,
               __m512d x, int rounding)
SIMULATE_LANES(_mm512_mulhi_epu16, simulated_u16, 32,
               (uint32_t)((simulated_u16)a)[k] * ((simulated_u16)b)[k] >> 16, __m512i a, __m512i b)

/* Its own scaling multiplies by a power of two, which may be out of range. */
#define SIMULATE_SCALE(name, type, function, lanes)                    \
    static __attribute__((noinline, unused)) type name(type x, type n) \
    {                                                                  \
        for (int k = 0; k < (lanes); k++)                              \
            x[k] = function(x[k], (int)floor(n[k]));                   \
        return x;                                                      \
    }
#undef _mm512_scalef_ps
#undef _mm512_scalef_pd
SIMULATE_SCALE(_mm512_scalef_ps, __m512, ldexpf, 16)
SIMULATE_SCALE(_mm512_scalef_pd, __m512d, ldexp, 8)

#define SIMULATE_BELOW(name, type, lanes)                         \
    static inline uint32_t name(__m512i a, __m512i b)             \
    {                                                             \
        uint32_t bits = 0;                                        \
        for (int k = 0; k < (lanes); k++)                         \
            bits |= (uint32_t)(((type)a)[k] < ((type)b)[k]) << k; \
        return bits;                                              \
    }
#undef _mm512_cmplt_epu16_mask
#undef _mm512_cmplt_epu32_mask
SIMULATE_BELOW(_mm512_cmplt_epu16_mask, simulated_u16, 32)
SIMULATE_BELOW(_mm512_cmplt_epu32_mask, simulated_u32, 16)

typedef uint16_t simulated_halves __attribute__((vector_size(32)));

#undef _mm512_cvtph_ps
static inline __m512 _mm512_cvtph_ps(__m256i halves)
{
    __m512 floats;
    for (int k = 0; k < 16; k++)
        floats[k] = sw_f16_to_f32(((simulated_halves)halves)[k]);
    return floats;
}

#undef _mm512_cvtps_ph
static inline __m256i _mm512_cvtps_ph(__m512 floats, int rounding)
{
    simulated_halves halves;
    for (int k = 0; k < 16; k++)
        halves[k] = rounding == 0 ? sw_f32_to_f16(floats[k]) : SW_F16_NAN;
    return (__m256i)halves;
}

#endif
