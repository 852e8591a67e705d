/* Compiled once for each instruction set. A value depends only on its position, so the size of a
 * fill is free: the first is the least that fills the registers, and each later one is larger. */
#define INTERLEAVE_FOR_ME
#include "kernels/cpu/interleave.h"

#include "kernels/rng/fill.h"

#include "kernels/core/float_mode.h"
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/philox.h"

#include <seedwell/maths/reals.h>

#include <sys/param.h>

enum {
    STEP = 2 * SW_LANES64,         /* values in a register of pairs */
    WAYS = SW_LANES64 > 1 ? 2 : 1, /* steps in flight together, since one is a long chain */
    FIRST_BATCH = MAX(STEP, 4)
};

SW_INLINE void exponential_step(uint64_t *values)
{
    sw_lane_f64 first = sw_lane_exponential64(sw_lane_load64(values, 0));
    sw_lane_f64 second = sw_lane_exponential64(sw_lane_load64(values, 1));
    sw_lane_store64(values, 0, sw_lane_bits64(first));
    sw_lane_store64(values, 1, sw_lane_bits64(second));
}

/* sw_lane_normals64 in two passes, whose shorter chains overlap better. The first leaves the bit
 * that negates a pair as the sign of its exponential. */
SW_INLINE void radius_step(uint64_t *values)
{
    sw_lane_u64 a, b;
    sw_lane_split64(sw_lane_load64(values, 0), sw_lane_load64(values, 1), &a, &b);
    sw_lane_store64(values, 0, sw_lane_bits64(sw_lane_exponential64(a)) | a << 63);
    sw_lane_store64(values, 1, b);
}

SW_INLINE void angle_step(uint64_t *values)
{
    sw_lane_u64 signed_e = sw_lane_load64(values, 0), b = sw_lane_load64(values, 1);
    sw_lane_u64 negate = signed_e & (uint64_t)1 << 63;
    sw_lane_f64 z[2];
    sw_lane_polar64(sw_lane_from_bits64(signed_e ^ negate), b | 1, b << 63, negate, z);
    sw_sampler_store_pair64((sw_sampler_step){.values = values}, z);
}

SW_INLINE void sweep(void (*step)(uint64_t *), uint64_t *values, size_t count)
{
    for (; count >= WAYS * STEP; count -= WAYS * STEP) {
        SW_UNROLL
        for (int way = 0; way < WAYS; way++, values += STEP)
            step(values);
    }
    for (; count; count -= STEP, values += STEP)
        step(values);
}

__attribute__((noinline)) static void make_normals(uint64_t *values, size_t count)
{
    sweep(radius_step, values, count);
    sweep(angle_step, values, count);
}

__attribute__((noinline)) static void make_exponentials(uint64_t *values, size_t count)
{
    sweep(exponential_step, values, count);
}

/* On wide registers, words cost so little that making too many beats coming back for more. */
SW_INLINE size_t next_batch(const sw_rng *rng, sw_rng_kind kind)
{
    bool is_cheap = kind == SW_RNG_WORDS && SW_LANES64 >= 4;
    size_t count =
        is_cheap ? MAX(4 * rng->batch[kind], 16) : MAX(2 * rng->batch[kind], FIRST_BATCH);
    return MIN(count, SW_RNG_BUFFER);
}

/* Gives the blocks that put `count` words at the end of a buffer, and the place of the next one. */
SW_INLINE philox_run reserve(sw_rng *rng, sw_rng_kind kind, size_t count, size_t *place)
{
    uint64_t position = rng->made[kind];
    uint64_t end = MIN(position / 2 * 2 + count, SW_RNG_LENGTH); /* a block holds two words */
    rng->made[kind] = end;
    rng->batch[kind] = count;
    *place = SW_RNG_BUFFER - (end - position);
    return (philox_run){(kind * SW_RNG_LENGTH + end - count) / 2,
                        rng->buffers[kind].words + SW_RNG_BUFFER - count};
}

size_t ISA_NAME(rng_fill)(sw_rng *rng, sw_rng_kind kind)
{
    size_t count = next_batch(rng, kind), place;
    philox_run run = reserve(rng, kind, count, &place);

    /* A short stream mostly waits for Philox and then for the maths. Few go without a uniform, and
     * the first words cost little while they share that wait. */
    if (!rng->made[SW_RNG_WORDS]) {
        size_t word_place;
        philox_run words = reserve(rng, SW_RNG_WORDS, count, &word_place);
        rng->next[SW_RNG_WORDS] = rng->key + word_place;
        ISA_NAME(philox_fill_pair)(rng->seed, rng->offset / 4, run, words, count / 2);
    } else {
        ISA_NAME(philox_fill)(rng->seed, rng->offset / 4, run.first, count / 2, run.out);
    }
    if (kind == SW_RNG_WORDS)
        return place;

    float_mode saved = float_mode_enter();
    if (kind == SW_RNG_NORMALS)
        make_normals(run.out, count);
    else if (count == STEP) /* a short stream would notice the loop's set-up */
        exponential_step(run.out);
    else
        make_exponentials(run.out, count);
    float_mode_leave(saved);
    return place;
}
