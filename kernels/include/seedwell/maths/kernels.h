/* Each native kernel as one function of one Philox block, for a thread of C or CUDA:
 *
 *     sw_native_normal_f32(constants, seed, offset, j, in, out);
 *
 * writes elements [j * N, j * N + N) to `out`, retries included, where N is the kernel's number in
 * SW_NATIVE_KERNELS. `in` holds the same elements of the op's tensor argument, if it has one. */
#ifndef SEEDWELL_MATHS_KERNELS_H
#define SEEDWELL_MATHS_KERNELS_H

#include <seedwell/maths/catalogue.h>
#include <seedwell/maths/continuous.h>
#include <seedwell/maths/converters.h>
#include <seedwell/maths/discrete.h>
#include <seedwell/maths/permutation.h>

/* Defines sw_sampler_of_uniform32() and so on, which compilers fold into constants. */
#define SW_NATIVE_DESCRIBE(name, ...)                                \
    SW_INLINE sw_sampler_info sw_sampler_of_##name(void)             \
    {                                                                \
        sw_sampler_info described = {sw_sample_##name, __VA_ARGS__}; \
        return described;                                            \
    }
SW_NATIVE_SAMPLERS(SW_NATIVE_DESCRIBE)
#undef SW_NATIVE_DESCRIBE

#define SW_NATIVE_CONVERTER_LANES(name, lanes) SW_CONVERTER_LANES_##name = (lanes),
enum {
    SW_NATIVE_CONVERTERS(SW_NATIVE_CONVERTER_LANES)
};
#undef SW_NATIVE_CONVERTER_LANES

SW_INLINE unsigned sw_sampler_block_values(sw_sampler_info s)
{
    return (unsigned)sizeof(sw_block) / s.field_bytes * s.field_values;
}

#if SW_LANES32 == 1

/* In these functions no array has a variable subscript, so a GPU keeps all in registers, and
 * threads retry side by side even when their pending values are in different places. */

/* The first attempt at `count` values of one block. Returns a bit for each that is pending. */
SW_INLINE uint32_t sw_native_begin(sw_sampler_info s, const sw_native_constants *c, unsigned count,
                                   const void *fields, const void *in, void *values)
{
    uint32_t pending = 0;
    SW_UNROLL
    for (unsigned k = 0; k < count; k += s.lanes * s.field_values) {
        sw_sampler_step step = {c, 0, (const char *)fields + k / s.field_values * s.field_bytes,
                                s.input_bytes ? (const char *)in + k * s.input_bytes : NULL,
                                (char *)values + k * s.value_bytes};
        pending |= (uint32_t)s.function(step) << k;
    }
    return !s.retries ? 0 : count < s.lanes ? pending & ((1u << count) - 1) : pending;
}

/* A later attempt at the draw's value `index`. Returns whether it needs another. */
SW_INLINE bool sw_native_attempt(sw_sampler_info s, const sw_native_constants *c, uint64_t seed,
                                 uint64_t offset, uint64_t index, unsigned attempt, uint64_t input,
                                 uint64_t *value)
{
    unsigned slot = (unsigned)(index % s.field_values);
    sw_block words =
        sw_philox_block(seed, offset, (uint64_t)attempt << SW_ATTEMPT_SHIFT | (index - slot));
    uint64_t pair[2], first = 0, second = 0;
    sw_sampler_step step = {c, attempt, &words, &input, pair};
    bool is_pending = s.function(step) >> slot & 1;
    memcpy(&first, pair, s.value_bytes);
    memcpy(&second, (char *)pair + (s.field_values - 1) * s.value_bytes, s.value_bytes);
    *value = slot ? second : first;
    return is_pending && attempt < SW_LAST_ATTEMPT;
}

SW_INLINE unsigned sw_lowest_bit(uint32_t bits)
{
#ifdef __CUDA_ARCH__
    return __ffs((int)bits) - 1;
#else
    return __builtin_ctz(bits);
#endif
}

SW_INLINE void sw_native_replace(sw_sampler_info s, unsigned count, unsigned k, uint64_t value,
                                 void *values)
{
    if (s.value_bytes == 1) { /* a word at a time, which takes a quarter of the selects */
        uint32_t shift = k % 4 * 8, place = 0xFFu << shift;
        SW_UNROLL
        for (unsigned j = 0; 4 * j < count; j++) {
            uint32_t word = sw_lane_load32(values, j), mask = j == k / 4 ? place : 0;
            sw_lane_store32(values, j, (word & ~mask) | ((uint32_t)value << shift & mask));
        }
        return;
    }
    SW_UNROLL
    for (unsigned j = 0; j < count; j++)
        if (j == k)
            memcpy((char *)values + j * s.value_bytes, &value, s.value_bytes);
}

/* Settles those that are pending among the draw's `count` values from `first` on. */
SW_INLINE void sw_native_settle(sw_sampler_info s, const sw_native_constants *c, uint64_t seed,
                                uint64_t offset, uint64_t first, unsigned count, uint32_t pending,
                                const void *in, void *values)
{
    for (; pending; pending &= pending - 1) {
        unsigned k = sw_lowest_bit(pending), attempt = 1;
        uint64_t input = 0, value;
        SW_UNROLL
        for (unsigned j = 0; j < count; j++)
            if (s.input_bytes && j == k)
                memcpy(&input, (const char *)in + j * s.input_bytes, s.input_bytes);
        while (sw_native_attempt(s, c, seed, offset, first + k, attempt, input, &value))
            attempt++;
        sw_native_replace(s, count, k, value, values);
    }
}

SW_INLINE void sw_native_sample(sw_sampler_info s, const sw_native_constants *c, uint64_t seed,
                                uint64_t offset, uint64_t block, const void *in, void *values)
{
    unsigned count = sw_sampler_block_values(s);
    sw_block words = sw_philox_block(seed, offset, block);
    uint32_t pending = sw_native_begin(s, c, count, &words, in, values);
    sw_native_settle(s, c, seed, offset, block * count, count, pending, in, values);
}

#define SW_NATIVE_SAMPLED(name, elements, in_bytes, out_bytes, sampler_name, converter)           \
    SW_INLINE void sw_native_##name(const sw_native_constants *c, uint64_t seed, uint64_t offset, \
                                    uint64_t block, const void *in, void *out)                    \
    {                                                                                             \
        uint64_t values[4];                                                                       \
        sw_sampler_info s = sw_sampler_of_##sampler_name();                                       \
        sw_native_sample(s, c, seed, offset, block, in,                                           \
                         SW_CONVERTER_LANES_##converter != 0 ? values : out);                     \
        sw_converter_run run = {c, sw_sampler_block_values(s), values, in, out};                  \
        sw_convert_##converter(run);                                                              \
    }
SW_NATIVE_SAMPLED_KERNELS(SW_NATIVE_SAMPLED)
#undef SW_NATIVE_SAMPLED

#define SW_NATIVE_PERMUTATION(name, elements, in_bytes, out_bytes, ...)                           \
    SW_INLINE void sw_native_##name(const sw_native_constants *c, uint64_t seed, uint64_t offset, \
                                    uint64_t block, const void *in, void *out)                    \
    {                                                                                             \
        (void)in;                                                                                 \
        sw_permutation_fill(c, seed, offset, block *(elements), NULL, elements, out, out_bytes);  \
    }
SW_NATIVE_PERMUTATIONS(SW_NATIVE_PERMUTATION)
#undef SW_NATIVE_PERMUTATION

#endif /* one lane */

#endif
