/* The vocabulary in which all the maths is written, and its one-lane case: plain C, and CUDA.
 *
 * The library also compiles the maths over vectors, by defining the same names before this header
 * is read. A register holds SW_LANES32 values of 32 bits, SW_LANES64 of 64 or SW_LANES8 of 8, and
 * the ordinary operators work on them. Every operation is one that IEEE 754 rounds exactly, and no
 * product feeds a sum except through sw_lane_fma, so a compiler that contracts changes nothing. */
#ifndef SEEDWELL_MATHS_LANES_H
#define SEEDWELL_MATHS_LANES_H

#include <seedwell/half.h>

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#if defined(__FAST_MATH__) || (defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
#error "Seedwell's maths needs IEEE arithmetic (no -ffast-math) on a little-endian machine"
#endif

#ifndef SW_LANES32

#define SW_LANES8 1
#define SW_LANES32 1
#define SW_LANES64 1

typedef uint8_t sw_lane_u8;
typedef uint32_t sw_lane_u32;
typedef uint64_t sw_lane_u64;
typedef int32_t sw_lane_i32;
typedef int64_t sw_lane_i64;
typedef float sw_lane_f32;
typedef double sw_lane_f64;

/* The same value in every lane. */
#define sw_lane_u32_of(x) ((uint32_t)(x))
#define sw_lane_u64_of(x) ((uint64_t)(x))
#define sw_lane_f32_of(x) ((float)(x))
#define sw_lane_f64_of(x) ((double)(x))

/* All ones where a comparison holds, and zero elsewhere. */
#define sw_lane_mask8(comparison) ((uint8_t)((comparison) ? UINT8_MAX : 0))
#define sw_lane_mask32(comparison) ((comparison) ? UINT32_MAX : 0)
#define sw_lane_mask64(comparison) ((comparison) ? UINT64_MAX : 0)

/* The top bit of each lane, gathered into an integer with the first lane lowest. */
#define sw_lane_signs8(x) ((uint64_t)((x) >> 7))
#define sw_lane_signs32(x) ((uint64_t)((x) >> 31))
#define sw_lane_signs64(x) ((x) >> 63)

/* `a` where the top bit of `mask` is set, and `b` elsewhere. */
#define sw_lane_select32(mask, a, b) ((int32_t)(mask) < 0 ? (a) : (b))
#define sw_lane_select64(mask, a, b) ((int64_t)(mask) < 0 ? (a) : (b))

/* A float's bits, the float with those bits, and a signed integer rounded to a float. */
#define sw_lane_bits32 sw_f32_bits
#define sw_lane_bits64 sw_f64_bits
#define sw_lane_from_bits32 sw_f32_from_bits
#define sw_lane_from_bits64 sw_f64_from_bits
#define sw_lane_from_signed32(x) ((float)(int32_t)(x))
#define sw_lane_from_signed64(x) ((double)(int64_t)(x))

#define sw_lane_fma32 fmaf
#define sw_lane_fma64 fma
/* The f32 square root takes only a finite x of at least 2^-100. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
/* These are the steps that ptxas gives sqrt.rn.f32 in that range, without its test of the range. */
SW_INLINE float sw_lane_sqrt32(float x)
{
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    float root = x * inverse;
    return fmaf(fmaf(-root, root, x), inverse * 0.5f, root);
}
#elif defined(__CUDA_ARCH__)
#define sw_lane_sqrt32 __fsqrt_rn /* which no flag of nvcc makes approximate */
#else
#define sw_lane_sqrt32 sqrtf
#endif
#define sw_lane_sqrt64 sqrt

/* All four give `b` if the two are equal or either is NaN. */
SW_INLINE float sw_lane_min32(float a, float b)
{
    return a < b ? a : b;
}

SW_INLINE double sw_lane_min64(double a, double b)
{
    return a < b ? a : b;
}

SW_INLINE float sw_lane_max32(float a, float b)
{
    return a > b ? a : b;
}

SW_INLINE double sw_lane_max64(double a, double b)
{
    return a > b ? a : b;
}

SW_INLINE uint32_t sw_lane_min_u32(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* The high 32 bits of a product, and the 64-bit product of two low halves. */
#define sw_lane_mul_high(a, b) ((uint32_t)((uint64_t)(a) * (b) >> 32))
#define sw_lane_mul_halves(a, b) ((uint64_t)(uint32_t)(a) * (uint32_t)(b))

/* Split deals the lanes of `a` and then `b` alternately to `x` and `y`, and join undoes that.
 * In between, lanes are in whatever order is cheapest. Twist turns that into theirs, and back. */
#define sw_lane_split32(a, b, x, y) (*(x) = (a), *(y) = (b))
#define sw_lane_split64 sw_lane_split32
#define sw_lane_join32 sw_lane_split32
#define sw_lane_join64 sw_lane_split32
#define sw_lane_twist32(x) (x)
#define sw_lane_twist64(x) (x)

/* 0, 1, 2 and so on. */
#define sw_lane_numbers() 0u

/* Narrower values in memory: SW_LANES32 of them, or SW_LANES64 if wide. What is stored must fit. */
#define sw_lane_load_u8_wide(from) ((uint64_t) * (const uint8_t *)(from))
#define sw_lane_load_u8(from) ((uint32_t) * (const uint8_t *)(from))
#define sw_lane_store_u8(to, x) (*(uint8_t *)(to) = (uint8_t)(x))
#define sw_lane_load_f16(from) sw_f16_to_f32((uint16_t)sw_lane_load_u16(from))
#define sw_lane_store_f16(to, x) sw_lane_store_u16(to, sw_f32_to_f16(x))

SW_INLINE uint32_t sw_lane_load_u16(const void *from)
{
    uint16_t x;
    memcpy(&x, from, sizeof x);
    return x;
}

SW_INLINE void sw_lane_store_u16(void *to, uint32_t x)
{
    uint16_t narrow = (uint16_t)x;
    memcpy(to, &narrow, sizeof narrow);
}

#endif /* SW_LANES32 */

/* ---- Built on the above, for any number of lanes ---- */

/* Defines a load and a store of the n-th register's worth of memory, at any alignment. */
#define SW_LANE_MEMORY(type, load, store)                        \
    SW_INLINE type load(const void *from, size_t n)              \
    {                                                            \
        type x;                                                  \
        memcpy(&x, (const char *)from + n * sizeof x, sizeof x); \
        return x;                                                \
    }                                                            \
    SW_INLINE void store(void *to, size_t n, type x)             \
    {                                                            \
        memcpy((char *)to + n * sizeof x, &x, sizeof x);         \
    }
SW_LANE_MEMORY(sw_lane_u8, sw_lane_load8, sw_lane_store8)
SW_LANE_MEMORY(sw_lane_u32, sw_lane_load32, sw_lane_store32)
SW_LANE_MEMORY(sw_lane_u64, sw_lane_load64, sw_lane_store64)
#undef SW_LANE_MEMORY

/* A split with the lanes in order. */
#define sw_lane_unzip32(a, b, x, y) \
    (sw_lane_split32(a, b, x, y), *(x) = sw_lane_twist32(*(x)), *(y) = sw_lane_twist32(*(y)))
#define sw_lane_unzip64(a, b, x, y) \
    (sw_lane_split64(a, b, x, y), *(x) = sw_lane_twist64(*(x)), *(y) = sw_lane_twist64(*(y)))

SW_INLINE sw_lane_f32 sw_lane_load_f32(const void *from)
{
    return sw_lane_from_bits32(sw_lane_load32(from, 0));
}

SW_INLINE sw_lane_f32 sw_lane_load_bf16(const void *from)
{
    return sw_lane_from_bits32(sw_lane_load_u16(from) << 16);
}

/* Rounds to nearest. The only NaN that it takes is the canonical one. */
SW_INLINE void sw_lane_store_bf16(void *to, sw_lane_f32 x)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    sw_lane_store_u16(to, sw_f32_to_bf16(x));
#else
    sw_lane_u32 bits = sw_lane_bits32(x);
    sw_lane_store_u16(to, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
#endif
}

/* ---- An instruction set with a quicker way defines these itself. It may also define
 * SW_LANES_SCALE and sw_lane_scale32(x, n), which is x 2^n for a whole float n, rounded once. ----
 */

/* By at most the width of a lane. A shift by that much gives x or 0. */
#ifndef sw_lane_shift_left32
#define sw_lane_shift_left32(x, by) ((x) << ((by)&31))
#define sw_lane_shift_left64(x, by) ((x) << ((by)&63))
#endif

/* A bit for each lane that is below a uint32_t, or equal to a uint8_t. */
#ifndef sw_lane_where_below
#define sw_lane_where_below(a, b) sw_lane_signs32(sw_lane_mask32((a) < (b)))
#define sw_lane_where_equal8(a, b) sw_lane_signs8(sw_lane_mask8((a) == (b)))
#endif

/* The floor of a float within 2^22 or 2^51 of zero, as a signed integer. */
#ifndef sw_lane_floor32
SW_INLINE sw_lane_u32 sw_lane_floor32(sw_lane_f32 x)
{
    sw_lane_f32 nearest = x + 0x1.8p23f;
    return sw_lane_bits32(nearest) - sw_f32_bits(0x1.8p23f) +
           sw_lane_mask32(nearest - 0x1.8p23f > x);
}

SW_INLINE sw_lane_u64 sw_lane_floor64(sw_lane_f64 x)
{
    sw_lane_f64 nearest = x + 0x1.8p52;
    return sw_lane_bits64(nearest) - sw_f64_bits(0x1.8p52) + sw_lane_mask64(nearest - 0x1.8p52 > x);
}
#endif

/* An integer below 2^23 or 2^52, as a float. */
#define sw_lane_from_small32 sw_lane_from_signed32

#ifndef sw_lane_from_small64
SW_INLINE sw_lane_f64 sw_lane_from_small64(sw_lane_u64 x)
{
    return sw_lane_from_bits64(x | sw_f64_bits(0x1p52)) - 0x1p52;
}
#endif

#endif
