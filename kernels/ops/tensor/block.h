/* One block of a loop. plain_block can do any; the rest of this file reaches the same bits sooner
 * in the cases where a compiler, left to itself, makes poor vector code. */
#ifndef SW_KERNELS_OPS_TENSOR_BLOCK_H
#define SW_KERNELS_OPS_TENSOR_BLOCK_H

#include "kernels/ops/tensor/loops.h"

#include <math.h>

#if defined(__AVX2__) && !defined(SW_LANES_SCALAR)
#include "kernels/cpu/lanes.h"
#define BLOCK_X86
#endif

/* An element's result depends on that element alone, even when the output is an input. */
#if defined(__clang__)
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

SW_INLINE void plain_block(element_action action, sw_dtype dtype, sw_dtype to, char *out,
                           const char *a, const char *b, const char *c)
{
    int operands = action_operand_count(action);
    INDEPENDENT
    for (size_t k = 0; k < LOOP_BLOCK; k++) {
        element x = element_load(dtype, a, k);
        element y = operands > 1 ? element_load(action_operand_dtype(action, dtype, 1), b, k) : x;
        element z = operands > 2 ? element_load(SW_BOOL, c, k) : x;
        element_store(to, out, k,
                      action == ELEMENT_COPY ? element_cast(to, dtype, x)
                                             : element_apply(action, dtype, x, y, z));
    }
}

/* Floats to integers, with no need to look out for NaN or the ends of an i32. False, with nothing
 * written, if the block has such a value. */
SW_INLINE bool small_floats_block(sw_dtype dtype, sw_dtype to, char *out, const char *a)
{
    uint32_t large_f32 = 0;
    uint64_t large_f64 = 0;
    for (size_t k = 0; k < LOOP_BLOCK; k++) {
        /* Without its sign, a float of 2^31 or more carries into the top bit. */
        uint64_t bits = element_load(dtype, a, k).low;
        if (dtype == SW_F32)
            large_f32 |= ((uint32_t)bits & INT32_MAX) + (0x80000000 - sw_f32_bits(0x1p31f));
        else
            large_f64 |= (bits & INT64_MAX) + (0x8000000000000000 - sw_f64_bits(0x1p31));
    }
    if (large_f32 >> 31 || large_f64 >> 63)
        return false;

    bool is_signed = dtype_in(to, SW_SIGNED_DTYPES);
    int32_t most = dtype_bytes(to) < 4 ? (1 << (8 * dtype_bytes(to) - is_signed)) - 1 : INT32_MAX;
    int32_t least = is_signed ? -most - 1 : 0;
    INDEPENDENT
    for (size_t k = 0; k < LOOP_BLOCK; k++) {
        element x = element_load(dtype, a, k);
        int32_t whole =
            dtype == SW_F32 ? (int32_t)element_f32(dtype, x) : (int32_t)sw_f64_from_bits(x.low);
        whole = whole > least ? whole : least;
        element_store(to, out, k, element_of((uint64_t)(int64_t)(whole < most ? whole : most)));
    }
    return true;
}

#if defined(BLOCK_X86)
SW_INLINE __m256 load_f32x8(const char *block, size_t k)
{
    return _mm256_loadu_ps((const float *)block + k);
}

/* Packing works within each half of a register. This undoes what two rounds of it do to the order.
 */
SW_INLINE __m256i bytes_in_order(__m256i packed)
{
    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

SW_INLINE __m256 canonical_f32x8(__m256 x)
{
    return _mm256_blendv_ps(x, _mm256_set1_ps(NAN), _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
}

SW_INLINE sw_lane_f32 load_as_f32(sw_dtype dtype, const char *block, size_t k)
{
    if (dtype == SW_F32)
        return (sw_lane_f32)sw_lane_load32(block + 4 * k, 0);
    if (dtype == SW_F16)
        return sw_lane_load_f16(block + 2 * k);
    return (sw_lane_f32)(sw_lane_load_u16(block + 2 * k) << 16);
}

/* The upper 16 bits of each lane, in order. */
SW_INLINE sw_lane_u32 upper_halves(sw_lane_u32 x, sw_lane_u32 y)
{
#if SW_LANES32 == 16
    __m512i odd = (__m512i)(sw_lane_numbers() * 0x40004 + 0x30001);
    return (sw_lane_u32)_mm512_permutex2var_epi16((__m512i)x, odd, (__m512i)y);
#else
    return sw_lane_twist32(_mm256_packus_epi32((__m256i)(x >> 16), (__m256i)(y >> 16)));
#endif
}

/* `x` has no NaN but the canonical one. */
SW_INLINE void store_f32_pair(sw_dtype dtype, char *block, size_t k, const sw_lane_f32 x[2])
{
    sw_lane_u32 rounded[2];
    for (size_t half = 0; half < 2; half++) {
        size_t at = k + SW_LANES32 * half;
        sw_lane_u32 bits = (sw_lane_u32)x[half];
        if (dtype == SW_F16) {
            sw_lane_store_f16(block + 2 * at, x[half]);
        } else if (dtype == SW_BF16) {
            rounded[half] = bits + 0x7FFF + (bits >> 16 & 1);
        } else if (dtype == SW_F32) {
            sw_lane_store32(block + 4 * at, 0, bits);
        } else {
            for (size_t four = 0; four < SW_LANES32 / 4; four++) {
                __m128 some;
                memcpy(&some, (const char *)&bits + four * sizeof some, sizeof some);
                _mm256_storeu_pd((double *)block + at + 4 * four, _mm256_cvtps_pd(some));
            }
        }
    }
    if (dtype == SW_BF16)
        sw_lane_store32(block + 2 * k, 0, upper_halves(rounded[0], rounded[1]));
}

SW_INLINE void make_nans_canonical(sw_lane_f32 x[2])
{
#if SW_LANES32 == 16
    /* A digit for each class of value: the two kinds of NaN keep the first operand. */
    for (size_t half = 0; half < 2; half++)
        x[half] =
            _mm512_fixupimm_ps(_mm512_set1_ps(NAN), x[half], _mm512_set1_epi32(0x11111100), 0);
#else
    if (__builtin_expect(_mm256_movemask_ps(_mm256_cmp_ps(x[0], x[1], _CMP_UNORD_Q)), 0)) {
        x[0] = canonical_f32x8(x[0]);
        x[1] = canonical_f32x8(x[1]);
    }
#endif
}

/* A cast, sum or product in f32, with the processor's own conversions on either side. */
SW_INLINE void f32_block(element_action action, sw_dtype dtype, sw_dtype to, char *out,
                         const char *a, const char *b)
{
    SW_UNROLL
    for (size_t k = 0; k < LOOP_BLOCK; k += 2 * SW_LANES32) {
        sw_lane_f32 x[2];
        for (size_t half = 0; half < 2; half++) {
            size_t at = k + SW_LANES32 * half;
            x[half] = load_as_f32(dtype, a, at);
            if (action != ELEMENT_COPY) {
                sw_lane_f32 y = load_as_f32(action_operand_dtype(action, dtype, 1), b, at);
                x[half] =
                    action == ELEMENT_ADD || action == ELEMENT_ADD_F32 ? x[half] + y : x[half] * y;
            }
        }
        make_nans_canonical(x);
        store_f32_pair(to, out, k, x);
    }
}

/* 64-bit integers to floats, which AVX2 can do only for those that fit an i32, as most do. False,
 * with nothing written, if the block has another. */
SW_INLINE bool small_integers_block(sw_dtype dtype, sw_dtype to, char *out, const char *a)
{
    uint64_t large = 0, bias = dtype == SW_I64 ? (uint64_t)1 << 31 : 0;
    for (size_t k = 0; k < LOOP_BLOCK; k++)
        large |= element_load(dtype, a, k).low + bias;
    if (large >> (dtype == SW_I64 ? 32 : 31))
        return false;
    _Alignas(32) float singles[LOOP_BLOCK];
    for (size_t k = 0; k < LOOP_BLOCK; k += 8) {
        __m256 lows = _mm256_shuffle_ps(load_f32x8(a, 2 * k), load_f32x8(a, 2 * k + 8), 0x88);
        __m256i words = _mm256_permute4x64_epi64((__m256i)lows, 0xD8);
        if (to == SW_F64) {
            _mm256_storeu_pd((double *)out + k, _mm256_cvtepi32_pd(_mm256_castsi256_si128(words)));
            _mm256_storeu_pd((double *)out + k + 4,
                             _mm256_cvtepi32_pd(_mm256_extracti128_si256(words, 1)));
        } else {
            _mm256_storeu_ps((to == SW_F32 ? (float *)out : singles) + k,
                             _mm256_cvtepi32_ps(words));
        }
    }
    if (dtype_is_half(to))
        f32_block(ELEMENT_COPY, SW_F32, to, out, (const char *)singles, a);
    return true;
}

/* f32 to integers of 1 or 2 bytes, with the saturation left to the packing instructions. */
SW_INLINE void narrow_integers_block(sw_dtype to, char *out, const char *a)
{
    SW_UNROLL
    for (size_t k = 0; k < LOOP_BLOCK; k += 32) {
        __m256i whole[4], pairs[2];
        for (size_t j = 0; j < 4; j++) {
            __m256 x = load_f32x8(a, k + 8 * j);
            x = _mm256_and_ps(_mm256_min_ps(x, _mm256_set1_ps(65536)),
                              _mm256_cmp_ps(x, x, _CMP_ORD_Q));
            whole[j] = _mm256_cvttps_epi32(x); /* the least i32 if it is below that */
        }
        for (size_t j = 0; j < 2; j++) {
            pairs[j] = to == SW_U16 ? _mm256_packus_epi32(whole[2 * j], whole[2 * j + 1])
                                    : _mm256_packs_epi32(whole[2 * j], whole[2 * j + 1]);
            if (dtype_bytes(to) == 2)
                _mm256_storeu_si256((__m256i *)(out + 2 * k) + j,
                                    _mm256_permute4x64_epi64(pairs[j], 0xD8));
        }
        if (dtype_bytes(to) == 1) {
            __m256i bytes = to == SW_U8 ? _mm256_packus_epi16(pairs[0], pairs[1])
                                        : _mm256_packs_epi16(pairs[0], pairs[1]);
            _mm256_storeu_si256((__m256i *)(out + k), bytes_in_order(bytes));
        }
    }
}

/* Leaves the parts interleaved, where the compiler would separate them and join them again. */
SW_INLINE void complex_product_block(sw_dtype dtype, char *out, const char *a, const char *b)
{
    for (size_t k = 0; dtype == SW_COMPLEX64 && k < 2 * LOOP_BLOCK; k += 8) {
        __m256 x = load_f32x8(a, k), y = load_f32x8(b, k);
        __m256 crossed = _mm256_movehdup_ps(x) * _mm256_permute_ps(y, 0xB1);
        _mm256_storeu_ps((float *)out + k,
                         canonical_f32x8(_mm256_addsub_ps(_mm256_moveldup_ps(x) * y, crossed)));
    }
    for (size_t k = 0; dtype == SW_COMPLEX128 && k < 2 * LOOP_BLOCK; k += 4) {
        __m256d x = _mm256_loadu_pd((const double *)a + k),
                y = _mm256_loadu_pd((const double *)b + k);
        __m256d crossed = _mm256_permute_pd(x, 0xF) * _mm256_permute_pd(y, 0x5);
        __m256d z = _mm256_addsub_pd(_mm256_movedup_pd(x) * y, crossed);
        _mm256_storeu_pd((double *)out + k, _mm256_blendv_pd(z, _mm256_set1_pd(NAN),
                                                             _mm256_cmp_pd(z, z, _CMP_UNORD_Q)));
    }
}

/* Eight masks of `size` bytes as 32-bit lanes. Those of 8 bytes come in the order 0 1 4 5 2 3 6 7.
 */
SW_INLINE __m256i load_masks(const char *masks, size_t size, size_t k)
{
    const __m256i *at = (const __m256i *)(masks + k * size);
    if (size == 4)
        return at[0];
    return (__m256i)_mm256_shuffle_ps((__m256)at[0], (__m256)at[1], 0x88);
}

/* Answers as wide as their operands, narrowed with one permutation at the end. The compiler would
 * spend a mask and a permutation on each halving. */
SW_INLINE void answers_block(element_action action, sw_dtype dtype, char *out, const char *a,
                             const char *b)
{
    size_t size = dtype_bytes(dtype);
    bool inverted = action == ELEMENT_COPY || action == ELEMENT_NOT_EQUAL;
    action = !inverted ? action : action == ELEMENT_COPY ? ELEMENT_NOT : ELEMENT_EQUAL;
    _Alignas(64) char masks[LOOP_BLOCK * 8];
    for (size_t k = 0; k < LOOP_BLOCK; k++) {
        element x = element_load(dtype, a, k), y = element_load(dtype, b, k);
        uint64_t answer = element_apply(action, dtype, x, y, x).low;
        element_store(dtype_of_size(size), masks, k,
                      element_of(size == 4 ? -(uint32_t)answer : -answer));
    }
    for (size_t k = 0; k < LOOP_BLOCK; k += 32) {
        __m256i low =
            _mm256_packs_epi32(load_masks(masks, size, k), load_masks(masks, size, k + 8));
        __m256i high =
            _mm256_packs_epi32(load_masks(masks, size, k + 16), load_masks(masks, size, k + 24));
        __m256i bytes = bytes_in_order(_mm256_packs_epi16(low, high));
        if (size == 8)
            bytes = _mm256_shufflehi_epi16(_mm256_shufflelo_epi16(bytes, 0xD8), 0xD8);
        _mm256_storeu_si256((__m256i *)(out + k),
                            (inverted ? ~bytes : bytes) & _mm256_set1_epi8(1));
    }
}

/* Bools to elements of 4 or 8 bytes, widened as they are loaded. The compiler would test the bytes
 * first, and then widen its masks a step at a time. */
SW_INLINE void truths_block(sw_dtype to, char *out, const char *a)
{
    size_t size = dtype_bytes(to);
    __m256i one = _mm256_set1_epi64x((int64_t)element_repeated(to, element_truth(to, true)).low);
    SW_UNROLL
    for (size_t k = 0; k < LOOP_BLOCK; k += 32 / size) {
        __m128i bytes =
            _mm_cvtsi64_si128((int64_t)element_load(size == 4 ? SW_U64 : SW_U32, a + k, 0).low);
        __m256i zero = _mm256_setzero_si256();
        __m256i truths = size == 4 ? _mm256_cmpgt_epi32(_mm256_cvtepu8_epi32(bytes), zero)
                                   : _mm256_cmpgt_epi64(_mm256_cvtepu8_epi64(bytes), zero);
        _mm256_storeu_si256((__m256i *)(out + k * size), truths & one);
    }
}

/* A complex number is zero if the bits of its parts, joined, are a real zero. */
SW_INLINE void complex_zero_block(element_action action, sw_dtype dtype, char *out, const char *a)
{
    _Alignas(64) uint64_t joined[LOOP_BLOCK];
    for (size_t k = 0; dtype == SW_COMPLEX64 && k < LOOP_BLOCK; k++)
        joined[k] = element_load(SW_U64, a, k).low & ~(uint64_t)0x80000000;
    for (size_t k = 0; dtype == SW_COMPLEX128 && k < LOOP_BLOCK; k += 4) {
        __m256d x = _mm256_loadu_pd((const double *)a + 2 * k),
                y = _mm256_loadu_pd((const double *)a + 2 * k + 4);
        __m256d both = _mm256_or_pd(_mm256_unpacklo_pd(x, y), _mm256_unpackhi_pd(x, y));
        _mm256_store_si256((__m256i *)(joined + k), (__m256i)_mm256_permute4x64_pd(both, 0xD8));
    }
    answers_block(action, SW_F64, out, (const char *)joined, (const char *)joined);
}

SW_INLINE bool x86_block(element_action action, sw_dtype dtype, sw_dtype to, char *out,
                         const char *a, const char *b)
{
    if ((dtype == SW_I64 || dtype == SW_U64) && dtype_in(to, SW_FLOAT_DTYPES) &&
        small_integers_block(dtype, to, out, a))
        return true;
    if (to == SW_BOOL && dtype_in(dtype, SW_COMPLEX_DTYPES)) {
        if (action_operand_count(action) > 1)
            return false;
        complex_zero_block(action, dtype, out, a);
    } else if (to == SW_BOOL && dtype_bytes(dtype) >= 4) {
        answers_block(action, dtype, out, a, b);
    } else if (action == ELEMENT_MUL && dtype_in(dtype, SW_COMPLEX_DTYPES)) {
        complex_product_block(dtype, out, a, b);
    } else if (dtype_in(dtype, 1 << SW_F16 | 1 << SW_BF16 | 1 << SW_F32) &&
               dtype_in(to, SW_FLOAT_DTYPES) && (dtype != SW_F32 || to != SW_F32)) {
        f32_block(action, dtype, to, out, a, b);
    } else if (dtype == SW_F32 && dtype_in(to, SW_INTEGER_DTYPES) && dtype_bytes(to) < 4) {
        narrow_integers_block(to, out, a);
    } else if (dtype == SW_BOOL && dtype_bytes(to) >= 4 && !dtype_in(to, SW_COMPLEX_DTYPES)) {
        truths_block(to, out, a);
    } else if (dtype_is_half(to) && dtype != SW_BOOL) {
        float singles[LOOP_BLOCK];
        for (size_t k = 0; k < LOOP_BLOCK; k++) {
            element x = element_load(dtype, a, k);
            singles[k] = dtype == SW_F64 ? sw_f64_to_f32_odd(sw_f64_from_bits(x.low))
                                         : element_f32(SW_F32, element_cast(SW_F32, dtype, x));
        }
        f32_block(action, SW_F32, to, out, (const char *)singles, b);
    } else {
        return false;
    }
    return true;
}
#else
#define x86_block(...) false
#endif

SW_INLINE void block(element_action action, sw_dtype dtype, sw_dtype to, char *out, const char *a,
                     const char *b, const char *c)
{
    /* Sums and casts treat the parts of a complex number alike, as two blocks of reals. */
    int halves = 1;
    if (dtype_in(dtype, SW_COMPLEX_DTYPES) && dtype_in(to, SW_COMPLEX_DTYPES) &&
        (action == ELEMENT_COPY || action == ELEMENT_ADD)) {
        dtype = dtype == SW_COMPLEX64 ? SW_F32 : SW_F64;
        to = to == SW_COMPLEX64 ? SW_F32 : SW_F64;
        halves = 2;
    }
    bool truncates = (dtype == SW_F32 || dtype == SW_F64) && dtype_in(to, SW_INTEGER_DTYPES);
    for (int half = 0; half < halves; half++) {
        size_t read = half * LOOP_BLOCK * dtype_bytes(dtype);
        char *written = out + half * LOOP_BLOCK * dtype_bytes(to);
        if (!x86_block(action, dtype, to, written, a + read, b + read) &&
            !(truncates && small_floats_block(dtype, to, out, a)))
            plain_block(action, dtype, to, written, a + read, b + read, c);
    }
}

#endif
