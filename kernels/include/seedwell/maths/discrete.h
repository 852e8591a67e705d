/* Samplers of masks and integers. */
#ifndef SEEDWELL_MATHS_DISCRETE_H
#define SEEDWELL_MATHS_DISCRETE_H

#include <seedwell/maths/sampler.h>

LANE_FN uint64_t sample_bits(sampler_step s)
{
    lane_store8(s.values, 0, lane_load8(s.fields, 0));
    return 0;
}

/* ---- Bernoulli. An element's attempts are the base-256 digits of a uniform number, and the
 * first digit that differs from p's tells which is less. So the chance of a 1 is exactly p. ---- */

/* With no vectors, the four bytes of a word serve as lanes. */
#define BERNOULLI_LANES (LANES8 > 1 ? LANES8 : 4)

LANE_FN uint64_t sample_bernoulli(sampler_step s)
{
    unsigned place = s.attempt - s.c->bernoulli.zeros;
    uint64_t digits = place < 8 ? s.c->bernoulli.digits << 8 * place : 0;
    uint8_t digit = (uint8_t)(digits >> 56), certain = s.c->bernoulli.certain;
    uint64_t more_digits = s.attempt < s.c->bernoulli.zeros || digits << 8 ? UINT64_MAX : 0;

#if LANES8 > 1
    lane_u8 byte = lane_load8(s.fields, 0);
    lane_store8(s.values, 0, (lane_mask8(byte < digit) & 1) | certain);
    return lane_signs8(lane_mask8(byte == digit)) & more_digits;
#else
    const uint32_t ones = 0x01010101, tops = ones << 7;
    uint32_t bytes = lane_load32(s.fields, 0), limit = digit * ones, differ = bytes ^ limit;
    uint32_t rest_reaches = (bytes | tops) - (limit & ~tops); /* in each byte's top bit */
    uint32_t below = (differ & limit) | ~(differ | rest_reaches);
    uint32_t equal = ~(((differ & ~tops) + ~tops) | differ) & tops;
    lane_store32(s.values, 0, (below >> 7 & ones) | certain * ones);
    return equal * 0x00204081 >> 28 & more_digits;
#endif
}

LANE_FN uint64_t sampler_compare(sampler_step s, lane_f32 p)
{
    for (unsigned t = 0; t < s.attempt; t++) {
        lane_f32 nearest = lane_fma32(p, lane_f32_of(256), lane_f32_of(0x1p23)) - 0x1p23f;
        p = lane_fma32(p, lane_f32_of(256), -nearest);
        p = lane_select32(lane_mask32(p < 0.0f), p + 1.0f, p);
    }
    lane_f32 rest = lane_fma32(p, lane_f32_of(256), -lane_from_small32(lane_load_u8(s.fields)));
    lane_u32 below = lane_mask32(rest >= 1.0f);
    lane_store_u8(s.values, below >> 31);
    return lane_signs32(lane_mask32(rest > 0.0f) & ~below);
}

LANE_FN uint64_t sample_below_f16(sampler_step s)
{
    return sampler_compare(s, lane_load_f16(s.in));
}

LANE_FN uint64_t sample_below_bf16(sampler_step s)
{
    return sampler_compare(s, lane_load_bf16(s.in));
}

LANE_FN uint64_t sample_below_f32(sampler_step s)
{
    return sampler_compare(s, lane_load_f32(s.in));
}

#define BELOW_F64_WAYS (LANES32 > 1 ? 2 : 1)
#define BELOW_F64_LANES (BELOW_F64_WAYS * LANES64)

LANE_FN uint64_t sample_below_f64(sampler_step s)
{
    uint64_t pending = 0, below = 0;
    SW_UNROLL
    for (int w = 0; w < BELOW_F64_WAYS; w++) {
        lane_f64 p = lane_from_bits64(lane_load64(s.in, w)), base = lane_f64_of(256);
        for (unsigned t = 0; t < s.attempt; t++) {
            p = lane_fma64(p, base, 0x1p52 - lane_fma64(p, base, lane_f64_of(0x1p52)));
            p = lane_select64(lane_mask64(p < 0.0), p + 1.0, p);
        }
        lane_u64 field = lane_load_u8_wide((const char *)s.fields + w * LANES64);
        lane_f64 rest = lane_fma64(p, base, -lane_from_small64(field));
        below |= lane_signs64(lane_mask64(rest >= 1.0)) << w * LANES64;
        pending |= lane_signs64(lane_mask64(rest > 0.0)) << w * LANES64;
    }
    SW_UNROLL
    for (int k = 0; k < BELOW_F64_LANES; k += 4) {
        uint32_t bytes = (uint32_t)(below >> k & 15) * 0x00204081 & 0x01010101; /* a bit in each */
        memcpy((char *)s.values + k, &bytes, BELOW_F64_LANES < 4 ? 1 : 4);
    }
    return pending & ~below;
}

/* ---- Integers, by Lemire's (2019) method: the high half of field * range, unless the low half
 * is among the few that would favour some results. ---- */

LANE_FN uint64_t sample_randint16(sampler_step s)
{
    lane_u32 product = lane_load_u16(s.fields) * (uint32_t)s.c->randint.range;
    lane_store32(s.values, 0, (product >> 16) + (uint32_t)s.c->randint.low);
    return lane_signs32((product & 0xFFFF) - (uint32_t)s.c->randint.reject);
}

/* In these two the full range wraps to zero, and gives the field itself. */
LANE_FN uint64_t sample_randint32(sampler_step s)
{
    uint32_t range = (uint32_t)s.c->randint.range, full = range ? 0 : UINT32_MAX;
    lane_u32 field = lane_load32(s.fields, 0);
    lane_u32 high = lane_mul_high(field, lane_u32_of(range)) | (field & full);
    lane_store32(s.values, 0, high + (uint32_t)s.c->randint.low);
    return lane_signs32(lane_mask32(field * range < (uint32_t)s.c->randint.reject));
}

/* Fields of 64 bits for a range below 2^32: the same result from half the products. */
LANE_FN uint64_t sample_randint_long(sampler_step s)
{
    lane_u32 range = lane_u32_of(s.c->randint.range), low, high;
    lane_split32(lane_load32(s.fields, 0), lane_load32(s.fields, 1), &low, &high);
    lane_u32 below = lane_mul_high(low, range), middle = high * range + below;
    lane_u32 top = lane_mul_high(high, range) - lane_mask32(middle < below);
    lane_store32(s.values, 0, lane_twist32(top + (uint32_t)s.c->randint.low));
    if (!lane_signs32(lane_mask32(middle == 0)))
        return 0;
    return lane_signs32(lane_twist32(lane_mask32(middle == 0) &
                                     lane_mask32(low * range < (uint32_t)s.c->randint.reject)));
}

LANE_FN uint64_t sample_randint64(sampler_step s)
{
    uint64_t full = s.c->randint.range ? 0 : UINT64_MAX;
    lane_u64 field = lane_load64(s.fields, 0), range = lane_u64_of(s.c->randint.range);
    lane_u64 lowest = lane_mul_halves(field, range);
    lane_u64 middle = lane_mul_halves(field >> 32, range) + (lowest >> 32);
    lane_u64 carry = lane_mul_halves(field, range >> 32) + (middle & UINT32_MAX);
    lane_u64 high = lane_mul_halves(field >> 32, range >> 32) + (middle >> 32) + (carry >> 32);
    lane_store64(s.values, 0, (high | (field & full)) + s.c->randint.low);
    return lane_signs64(lane_mask64((carry << 32 | (lowest & UINT32_MAX)) < s.c->randint.reject));
}

/* ---- Poisson counts at a low rate. Each count has as many of the 2^32 words as its chance covers
 * in full. The few words left over are pending, and stand for the fractions of a word. ---- */

#define POISSON_WAYS (LANES32 > 1 ? 4 : 1)
#define POISSON_LANES (POISSON_WAYS * LANES32)

/* Finds each word's place among those fractions; it is pending if rounding leaves it past them all.
 * Inlined in vector code, this would take registers from the first attempt. */
#if LANES32 > 1
static __attribute__((noinline, unused))
#else
LANE_FN
#endif
uint64_t
poisson_from_fractions(const native_constants *c, const void *words, void *counts)
{
    uint64_t pending = 0;
    for (int k = 0; k < POISSON_LANES; k++) {
        uint32_t word, count = 0;
        memcpy(&word, (const char *)words + k * sizeof word, sizeof word);
        double left = (double)((uint64_t)word * c->poisson_table.spare_words);
        double mass = c->poisson_table.first_mass;
        while (mass >= 0x1p-32 && (left = fma(fma(floor(mass), -1.0, mass), -0x1p32, left)) >= 0)
            mass *= c->poisson_table.rate / ++count;
        memcpy((char *)counts + k * sizeof count, &count, sizeof count);
        pending |= (uint64_t)(left >= 0) << k;
    }
    return pending;
}

/* How many limits each word passes. They come in fours, and all but the likely are seldom read.
 * False if no word can have passed them all. */
LANE_FN bool poisson_from_limits(sampler_step s, lane_u32 counts[POISSON_WAYS])
{
    lane_i32 words[POISSON_WAYS]; /* signed, since that order is cheaper to test */
    SW_UNROLL
    for (int w = 0; w < POISSON_WAYS; w++) {
        words[w] = (lane_i32)(lane_load32(s.fields, w) ^ 0x80000000);
        counts[w] = lane_u32_of(s.c->poisson_table.least);
    }
    for (int k = 0; k < s.c->poisson_table.count; k += 4) {
        lane_u32 passed_all = lane_u32_of(0);
        SW_UNROLL
        for (int j = 0; j < 4 * POISSON_WAYS; j++) {
            int32_t limit = s.c->poisson_table.limits[k + j / POISSON_WAYS];
            lane_u32 passed = lane_mask32(words[j % POISSON_WAYS] > limit);
            counts[j % POISSON_WAYS] -= passed;
            if (j >= 3 * POISSON_WAYS)
                passed_all |= passed;
        }
        if (k + 4 >= s.c->poisson_table.likely && !lane_signs32(passed_all))
            return k + 4 >= s.c->poisson_table.count;
    }
    return true;
}

LANE_FN uint64_t sample_poisson_table(sampler_step s)
{
    if (s.attempt)
        return poisson_from_fractions(s.c, s.fields, s.values);
    uint64_t pending = 0;
    lane_u32 counts[POISSON_WAYS];
    bool reached_end = poisson_from_limits(s, counts);
    SW_UNROLL
    for (int w = 0; w < POISSON_WAYS; w++)
        lane_store32(s.values, w, counts[w]);
    uint32_t last = s.c->poisson_table.least + (uint32_t)s.c->poisson_table.count - 1;
    for (int w = 0; reached_end && w < POISSON_WAYS; w++)
        pending |= lane_signs32(last - lane_load32(s.values, w)) << w * LANES32;
    return pending;
}

#endif
