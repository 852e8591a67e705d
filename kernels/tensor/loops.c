/* One loop, shaped for the vectoriser, and its copies for each action and dtype. */
#include "tensor/loops.h"

#if defined(__F16C__)
#include <immintrin.h>
#endif

/* An element's result depends on that element alone, even when the output is an input. */
#if defined(__clang__)
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#define LOAD_AS(type)                                  \
    if (size == sizeof(type)) {                        \
        type bits;                                     \
        memcpy(&bits, block + k * size, sizeof(type)); \
        return element_of(bits);                       \
    }

SW_INLINE element load(sw_dtype dtype, const char *block, size_t k)
{
    size_t size = dtype_bytes(dtype);
    LOAD_AS(uint8_t)
    LOAD_AS(uint16_t)
    LOAD_AS(uint32_t)
    LOAD_AS(uint64_t)
    element x;
    memcpy(&x.low, block + k * size, 8);
    memcpy(&x.high, block + k * size + 8, 8);
    return x;
}

#define STORE_AS(type)                                 \
    if (size == sizeof(type)) {                        \
        type bits = (type)x.low;                       \
        memcpy(block + k * size, &bits, sizeof(type)); \
        return;                                        \
    }

SW_INLINE void store(sw_dtype dtype, char *block, size_t k, element x)
{
    size_t size = dtype_bytes(dtype);
    STORE_AS(uint8_t)
    STORE_AS(uint16_t)
    STORE_AS(uint32_t)
    STORE_AS(uint64_t)
    memcpy(block + k * size, &x.low, 8);
    memcpy(block + k * size + 8, &x.high, 8);
}

SW_INLINE void plain_block(element_action action, sw_dtype dtype, sw_dtype to, char *out,
                           const char *a, const char *b, const char *c)
{
    int operands = action_operand_count(action);
    INDEPENDENT
    for (size_t k = 0; k < LOOP_BLOCK; k++) {
        element x = load(dtype, a, k);
        element y = operands > 1 ? load(action_operand_dtype(action, dtype, 1), b, k) : x;
        element z = operands > 2 ? load(SW_BOOL, c, k) : x;
        store(to, out, k,
              action == ELEMENT_COPY ? element_cast(to, dtype, x)
                                     : element_apply(action, dtype, x, y, z));
    }
}

#if defined(__F16C__)
/* Compilers do not find the f16 conversions by themselves. */
SW_INLINE __m256 load_f32x8(sw_dtype dtype, const char *block, size_t k)
{
    if (dtype == SW_F32)
        return _mm256_loadu_ps((const float *)block + k);
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(block + 2 * k)));
}

SW_INLINE void f16_block(element_action action, sw_dtype dtype, sw_dtype to, char *out,
                         const char *a, const char *b)
{
    for (size_t k = 0; k < LOOP_BLOCK; k += 8) {
        __m256 x = load_f32x8(dtype, a, k);
        if (action != ELEMENT_COPY) {
            __m256 y = load_f32x8(action_operand_dtype(action, dtype, 1), b, k);
            x = action == ELEMENT_ADD || action == ELEMENT_ADD_F32 ? x + y : x * y;
        }
        x = _mm256_blendv_ps(x, _mm256_set1_ps(__builtin_nanf("")),
                             _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
        if (to == SW_F32)
            _mm256_storeu_ps((float *)out + k, x);
        else
            _mm_storeu_si128((__m128i *)(out + 2 * k),
                             _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
    }
}
#endif

SW_INLINE void block(element_action action, sw_dtype dtype, sw_dtype to, char *out, const char *a,
                     const char *b, const char *c)
{
#if defined(__F16C__)
    unsigned both = SW_DTYPE_BIT(dtype) | SW_DTYPE_BIT(to);
    if (action != ELEMENT_WHERE && (both | 1 << SW_F32) == (1 << SW_F16 | 1 << SW_F32)) {
        f16_block(action, dtype, to, out, a, b);
        return;
    }
#endif
    plain_block(action, dtype, to, out, a, b, c);
}

SW_INLINE void loop(element_action action, sw_dtype dtype, sw_dtype to, char *out,
                    const loop_input *in, size_t blocks)
{
    int last = action_operand_count(action) - 1;
    loop_input a = in[0], b = in[last > 0], c = in[last];
    for (; blocks; blocks--, out += LOOP_BLOCK * dtype_bytes(to)) {
        block(action, dtype, to, out, a.data, b.data, c.data);
        a.data += a.step_bytes;
        b.data += b.step_bytes;
        c.data += c.step_bytes;
    }
}

/* ---- Which loops there are ---- */

/* Each X(suffix, dtype, action) is a loop. Signed integers use those of the unsigned ones for all
 * but ordering, and WHERE goes by size alone: see action_code_dtype. */
#define UNSIGNED(X, action) \
    X(u8, SW_U8, action) X(u16, SW_U16, action) X(u32, SW_U32, action) X(u64, SW_U64, action)
#define SIGNED(X, action) \
    X(i8, SW_I8, action) X(i16, SW_I16, action) X(i32, SW_I32, action) X(i64, SW_I64, action)
#define HALVES(X, action) X(f16, SW_F16, action) X(bf16, SW_BF16, action)
#define REALS(X, action)   \
    X(b8, SW_BOOL, action) \
    UNSIGNED(X, action) HALVES(X, action) X(f32, SW_F32, action) X(f64, SW_F64, action)
#define ALL(X, action) REALS(X, action) X(c64, SW_COMPLEX64, action) X(c128, SW_COMPLEX128, action)

/* clang-format off */
#define ACTIONS(X)                                                     \
    ALL(X, NOT) ALL(X, EQUAL) ALL(X, NOT_EQUAL)                        \
    REALS(X, LESS) SIGNED(X, LESS)                                     \
    REALS(X, LESS_EQUAL) SIGNED(X, LESS_EQUAL)                         \
    ALL(X, ADD) ALL(X, MUL) HALVES(X, ADD_F32) HALVES(X, MUL_F32)      \
    UNSIGNED(X, WHERE) X(c128, SW_COMPLEX128, WHERE)

/* Each X(to's suffix, to, from's suffix, from) is a loop: see loop_next_stop. */
#define VIA(X, suffix, from, hub_suffix, hub) \
    X(b8, SW_BOOL, suffix, from) X(hub_suffix, hub, suffix, from)
#define CASTS(X)                                                                  \
    ELEMENT_DTYPES(X, b8, SW_BOOL)         ELEMENT_DTYPES(X, i32, SW_I32)         \
    ELEMENT_DTYPES(X, u64, SW_U64)         ELEMENT_DTYPES(X, i64, SW_I64)         \
    ELEMENT_DTYPES(X, f32, SW_F32)         ELEMENT_DTYPES(X, f64, SW_F64)         \
    VIA(X, u8, SW_U8, i32, SW_I32)         VIA(X, i8, SW_I8, i32, SW_I32)         \
    VIA(X, u16, SW_U16, i32, SW_I32)       VIA(X, i16, SW_I16, i32, SW_I32)       \
    VIA(X, u32, SW_U32, i64, SW_I64)                                              \
    VIA(X, f16, SW_F16, f32, SW_F32)       VIA(X, bf16, SW_BF16, f32, SW_F32)     \
    VIA(X, c64, SW_COMPLEX64, f32, SW_F32) VIA(X, c128, SW_COMPLEX128, f64, SW_F64) \
    X(c64, SW_COMPLEX64, c128, SW_COMPLEX128) X(c128, SW_COMPLEX128, c64, SW_COMPLEX64)
/* clang-format on */

#define DEFINE_ACTION(suffix, dtype, action)                                                 \
    static void action##_##suffix(char *out, const loop_input *in, size_t blocks)            \
    {                                                                                        \
        loop(ELEMENT_##action, dtype, action_result_dtype(ELEMENT_##action, dtype), out, in, \
             blocks);                                                                        \
    }
#define DEFINE_CAST(to_suffix, to, suffix, from)                                        \
    static void suffix##_to_##to_suffix(char *out, const loop_input *in, size_t blocks) \
    {                                                                                   \
        loop(ELEMENT_COPY, from, to, out, in, blocks);                                  \
    }
ACTIONS(DEFINE_ACTION)
CASTS(DEFINE_CAST)

#define LIST_ACTION(suffix, dtype, action) [ELEMENT_##action][dtype] = action##_##suffix,
#define LIST_CAST(to_suffix, to, suffix, from) [from][to] = suffix##_to_##to_suffix,
const tensor_loops ISA_NAME(tensor_loops) = {{ACTIONS(LIST_ACTION)}, {CASTS(LIST_CAST)}};
