/* Conversions between f32, f64 and the 16-bit floats, with equal bits in C and CUDA.
 * Narrowing rounds to nearest, ties to even, and gives one quiet NaN for every NaN. */
#ifndef SEEDWELL_HALF_H
#define SEEDWELL_HALF_H

#include <seedwell/inline.h>

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    SW_F16_NAN = 0x7E00,
    SW_BF16_NAN = 0x7FC0
};

SW_INLINE uint32_t sw_f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SW_INLINE float sw_f32_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SW_INLINE uint64_t sw_f64_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SW_INLINE double sw_f64_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SW_INLINE float sw_bf16_to_f32(uint16_t half)
{
    return sw_f32_from_bits((uint32_t)half << 16);
}

/* For any value but a NaN. */
SW_INLINE uint16_t sw_number_to_bf16(float value)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint16_t half;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    uint32_t bits = sw_f32_bits(value);
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
#endif
}

SW_INLINE uint16_t sw_f32_to_bf16(float value)
{
    bool is_nan = (sw_f32_bits(value) & 0x7FFFFFFF) > 0x7F800000;
    return is_nan ? (uint16_t)SW_BF16_NAN : sw_number_to_bf16(value);
}

SW_INLINE float sw_f16_to_f32(uint16_t half)
{
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
#else
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = half & 0x7FFF;
    if (rest < 0x0400)
        return sw_f32_from_bits(sign | sw_f32_bits((float)rest * (1.0f / (1 << 24))));
    uint32_t rebias = rest < 0x7C00 ? 127 - 15 : 255 - 31;
    return sw_f32_from_bits(sign | ((rest << 13) + (rebias << 23)));
#endif
}

SW_INLINE uint16_t sw_f32_to_f16(float value)
{
#ifdef __CUDA_ARCH__
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return value == value ? half : (uint16_t)SW_F16_NAN;
#else
    uint32_t bits = sw_f32_bits(value), sign = bits >> 16 & 0x8000, rest = bits & 0x7FFFFFFF;
    if (rest > 0x7F800000)
        return SW_F16_NAN;
    if (rest >= 0x47800000) /* 2^16 */
        return (uint16_t)(sign | 0x7C00);
    if (rest < 0x38800000) /* below 2^-14, f16 has the spacing that f32 has at 0.5 */
        return (uint16_t)(sign | (sw_f32_bits(sw_f32_from_bits(rest) + 0.5f) & 0x7FF));
    return (uint16_t)(sign | (rest - ((127 - 15) << 23) + 0xFFF + (rest >> 13 & 1)) >> 13);
#endif
}

/* Keeps 13 bits, and sets the last if any were lost, so that narrowing further rounds only once. */
SW_INLINE float sw_f64_to_f32_odd(double value)
{
    uint64_t bits = sw_f64_bits(value), lost = ((uint64_t)1 << 40) - 1;
    return (float)sw_f64_from_bits((bits | ((bits & lost) + lost)) & ~lost);
}

SW_INLINE uint16_t sw_f64_to_f16(double value)
{
    return sw_f32_to_f16(sw_f64_to_f32_odd(value));
}

SW_INLINE uint16_t sw_f64_to_bf16(double value)
{
    return sw_f32_to_bf16(sw_f64_to_f32_odd(value));
}

#endif
