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
