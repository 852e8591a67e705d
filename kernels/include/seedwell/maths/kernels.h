/* Each native kernel as one function of one Philox block, for a thread of C or CUDA:
 *
 *     native_normal_f32(constants, seed, offset, j, in, out);
 *
 * writes elements [j * N, j * N + N) to `out`, retries included, where N is the kernel's number in
 * NATIVE_KERNELS. `in` holds the same elements of the op's tensor argument, if it has one. */
#ifndef SEEDWELL_MATHS_KERNELS_H
#define SEEDWELL_MATHS_KERNELS_H

#include <seedwell/maths/catalogue.h>
#include <seedwell/maths/continuous.h>
#include <seedwell/maths/discrete.h>
#include <seedwell/maths/finishers.h>
#include <seedwell/maths/permutation.h>

/* Defines sampler_of_uniform32() and so on, which compilers fold into constants. */
#define NATIVE_DESCRIBE(name, ...)                        \
    LANE_FN sampler sampler_of_##name(void)               \
    {                                                     \
        sampler described = {sample_##name, __VA_ARGS__}; \
        return described;                                 \
    }
NATIVE_SAMPLERS(NATIVE_DESCRIBE)
#undef NATIVE_DESCRIBE

#define NATIVE_FINISHER_LANES(name, lanes) FINISHER_LANES_##name = (lanes),
enum {
    NATIVE_FINISHERS(NATIVE_FINISHER_LANES)
};
#undef NATIVE_FINISHER_LANES

LANE_FN unsigned sampler_block_values(sampler s)
{
    return (unsigned)sizeof(sw_block) / s.field_bytes * s.field_values;
}

#if LANES32 == 1

/* Settles value k of a block. No array has a variable subscript, so a GPU keeps all in registers,
 * and threads retry side by side even when their pending values are in different places. */
LANE_FN void native_retry(sampler s, const native_constants *c, uint64_t seed, uint64_t offset,
                          uint64_t block, unsigned k, const void *in, void *values)
{
    uint64_t input = 0, pair[2];
    SW_UNROLL
    for (unsigned j = 0; j < sampler_block_values(s); j++)
        if (s.input_bytes && j == k)
            memcpy(&input, (const char *)in + j * s.input_bytes, s.input_bytes);

    unsigned slot = k % s.field_values;
    uint64_t index = block * sampler_block_values(s) + k - slot;
    sampler_step step = {c, 0, NULL, &input, pair};
    sw_block words;
    step.fields = &words;
    do {
        step.attempt++;
        words = sw_philox_block(seed, offset, (uint64_t)step.attempt << ATTEMPT_SHIFT | index);
    } while (s.function(step) >> slot & 1 && step.attempt < LAST_ATTEMPT);

    if (s.value_bytes == 1) { /* a word at a time, which takes a quarter of the selects */
        uint32_t shift = k % 4 * 8, place = 0xFFu << shift, byte = 0;
        memcpy(&byte, pair, 1);
        SW_UNROLL
        for (unsigned j = 0; j < sampler_block_values(s) / 4; j++) {
            uint32_t word = lane_load32(values, j), mask = j == k / 4 ? place : 0;
            lane_store32(values, j, (word & ~mask) | (byte << shift & mask));
        }
        return;
    }
    SW_UNROLL
    for (unsigned j = 0; j < sampler_block_values(s); j++)
        if (j == k)
            memcpy((char *)values + j * s.value_bytes,
                   (char *)pair + j % s.field_values * s.value_bytes, s.value_bytes);
}

LANE_FN void native_sample(sampler s, const native_constants *c, uint64_t seed, uint64_t offset,
                           uint64_t block, const void *in, void *values)
{
    sw_block words = sw_philox_block(seed, offset, block);
    uint32_t pending = 0;
    SW_UNROLL
    for (unsigned k = 0; k < sampler_block_values(s); k += s.lanes * s.field_values) {
        sampler_step step = {c, 0, (const char *)&words + k / s.field_values * s.field_bytes,
                             s.input_bytes ? (const char *)in + k * s.input_bytes : NULL,
                             (char *)values + k * s.value_bytes};
        pending |= (uint32_t)s.function(step) << k;
    }
    for (; s.retries && pending; pending &= pending - 1) {
#ifdef __CUDA_ARCH__
        unsigned k = __ffs((int)pending) - 1;
#else
        unsigned k = __builtin_ctz(pending);
#endif
        native_retry(s, c, seed, offset, block, k, in, values);
    }
}

#define NATIVE_SAMPLED(name, elements, in_bytes, out_bytes, sampler_name, finisher)       \
    LANE_FN void native_##name(const native_constants *c, uint64_t seed, uint64_t offset, \
                               uint64_t block, const void *in, void *out)                 \
    {                                                                                     \
        uint64_t values[4];                                                               \
        sampler s = sampler_of_##sampler_name();                                          \
        native_sample(s, c, seed, offset, block, in,                                      \
                      FINISHER_LANES_##finisher != 0 ? values : out);                     \
        finisher_run run = {c, sampler_block_values(s), values, in, out};                 \
        finish_##finisher(run);                                                           \
    }
NATIVE_SAMPLED_KERNELS(NATIVE_SAMPLED)
#undef NATIVE_SAMPLED

#define NATIVE_PERMUTATION(name, elements, in_bytes, out_bytes, ...)                          \
    LANE_FN void native_##name(const native_constants *c, uint64_t seed, uint64_t offset,     \
                               uint64_t block, const void *in, void *out)                     \
    {                                                                                         \
        (void)in;                                                                             \
        permutation_fill(c, seed, offset, block *(elements), NULL, elements, out, out_bytes); \
    }
NATIVE_PERMUTATIONS(NATIVE_PERMUTATION)
#undef NATIVE_PERMUTATION

#endif /* one lane */

#endif
