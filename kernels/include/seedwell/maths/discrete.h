/* Samplers of masks and integers. */
#ifndef SEEDWELL_MATHS_DISCRETE_H
#define SEEDWELL_MATHS_DISCRETE_H

#include <seedwell/maths/sampler.h>

SW_INLINE uint64_t sw_sample_bits(sw_sampler_step s)
{
    sw_lane_store8(s.values, 0, sw_lane_load8(s.fields, 0));
    return 0;
}

/* ---- Bernoulli. An element's attempts are the base-256 digits of a uniform number, and the
 * first digit that differs from p's tells which is less. So the chance of a 1 is exactly p. ---- */

/* With no vectors, the four bytes of a word serve as lanes. */
#define SW_BERNOULLI_LANES (SW_LANES8 > 1 ? SW_LANES8 : 4)

SW_INLINE uint64_t sw_sample_bernoulli(sw_sampler_step s)
{
    unsigned place = s.attempt - s.c->bernoulli.zeros;
    uint64_t digits = place < 8 ? s.c->bernoulli.digits << 8 * place : 0;
    uint8_t digit = (uint8_t)(digits >> 56), certain = s.c->bernoulli.certain;
    uint64_t more_digits = s.attempt < s.c->bernoulli.zeros || digits << 8 ? UINT64_MAX : 0;

#if SW_LANES8 > 1
    sw_lane_u8 byte = sw_lane_load8(s.fields, 0);
    sw_lane_store8(s.values, 0, (sw_lane_mask8(byte < digit) & 1) | certain);
    return sw_lane_where_equal8(byte, digit) & more_digits;
#else
    const uint32_t ones = 0x01010101, tops = ones << 7;
    uint32_t bytes = sw_lane_load32(s.fields, 0), limit = digit * ones, differ = bytes ^ limit;
    uint32_t rest_reaches = (bytes | tops) - (limit & ~tops); /* in each byte's top bit */
    uint32_t below = (differ & limit) | ~(differ | rest_reaches);
    uint32_t equal = ~(((differ & ~tops) + ~tops) | differ) & tops;
    sw_lane_store32(s.values, 0, (below >> 7 & ones) | certain * ones);
    return equal * 0x00204081 >> 28 & more_digits;
#endif
}

SW_INLINE uint64_t sw_sampler_compare(sw_sampler_step s, sw_lane_f32 p)
{
    for (unsigned t = 0; t < s.attempt; t++) {
        sw_lane_f32 nearest =
            sw_lane_fma32(p, sw_lane_f32_of(256), sw_lane_f32_of(0x1p23)) - 0x1p23f;
        p = sw_lane_fma32(p, sw_lane_f32_of(256), -nearest);
        p = sw_lane_select32(sw_lane_mask32(p < 0.0f), p + 1.0f, p);
    }
    sw_lane_f32 rest =
        sw_lane_fma32(p, sw_lane_f32_of(256), -sw_lane_from_small32(sw_lane_load_u8(s.fields)));
    sw_lane_u32 below = sw_lane_mask32(rest >= 1.0f);
    sw_lane_store_u8(s.values, below >> 31);
    return sw_lane_signs32(sw_lane_mask32(rest > 0.0f) & ~below);
}

SW_INLINE uint64_t sw_sample_bernoulli_tensor_f16(sw_sampler_step s)
{
    return sw_sampler_compare(s, sw_lane_load_f16(s.in));
}

SW_INLINE uint64_t sw_sample_bernoulli_tensor_bf16(sw_sampler_step s)
{
    return sw_sampler_compare(s, sw_lane_load_bf16(s.in));
}

SW_INLINE uint64_t sw_sample_bernoulli_tensor_f32(sw_sampler_step s)
{
    return sw_sampler_compare(s, sw_lane_load_f32(s.in));
}

#define SW_BERNOULLI_F64_WAYS (SW_LANES32 > 1 ? 2 : 1)
#define SW_BERNOULLI_F64_LANES (SW_BERNOULLI_F64_WAYS * SW_LANES64)

SW_INLINE uint64_t sw_sample_bernoulli_tensor_f64(sw_sampler_step s)
{
    uint64_t pending = 0, below = 0;
    SW_UNROLL
    for (int w = 0; w < SW_BERNOULLI_F64_WAYS; w++) {
        sw_lane_f64 p = sw_lane_from_bits64(sw_lane_load64(s.in, w)), base = sw_lane_f64_of(256);
        for (unsigned t = 0; t < s.attempt; t++) {
            p = sw_lane_fma64(p, base, 0x1p52 - sw_lane_fma64(p, base, sw_lane_f64_of(0x1p52)));
            p = sw_lane_select64(sw_lane_mask64(p < 0.0), p + 1.0, p);
        }
        sw_lane_u64 field = sw_lane_load_u8_wide((const char *)s.fields + w * SW_LANES64);
        sw_lane_f64 rest = sw_lane_fma64(p, base, -sw_lane_from_small64(field));
        below |= sw_lane_signs64(sw_lane_mask64(rest >= 1.0)) << w * SW_LANES64;
        pending |= sw_lane_signs64(sw_lane_mask64(rest > 0.0)) << w * SW_LANES64;
    }
    SW_UNROLL
    for (int k = 0; k < SW_BERNOULLI_F64_LANES; k += 4) {
        uint32_t bytes = (uint32_t)(below >> k & 15) * 0x00204081 & 0x01010101; /* a bit in each */
        memcpy((char *)s.values + k, &bytes, SW_BERNOULLI_F64_LANES < 4 ? 1 : 4);
    }
    return pending & ~below;
}

/* ---- Integers, by Lemire's (2019) method: the high half of field * range, unless the low half
 * is among the few that would favour some results. ---- */

SW_INLINE uint64_t sw_sampler_randint16(sw_sampler_step s, sw_lane_u32 *values)
{
    sw_lane_u32 product = sw_lane_load_u16(s.fields) * (uint32_t)s.c->randint.range;
    *values = (product >> 16) + (uint32_t)s.c->randint.low;
    return sw_lane_signs32((product & 0xFFFF) - (uint32_t)s.c->randint.reject);
}

SW_INLINE uint64_t sw_sample_randint16(sw_sampler_step s)
{
    sw_lane_u32 values;
    uint64_t pending = sw_sampler_randint16(s, &values);
    sw_lane_store32(s.values, 0, values);
    return pending;
}

/* The same as values of 16 bits, for which an instruction set may have lanes of that width. */
#ifdef SW_LANES16
SW_INLINE uint64_t sw_sample_randint_short(sw_sampler_step s)
{
    uint16_t range = (uint16_t)s.c->randint.range, full = range ? 0 : UINT16_MAX;
    sw_lane_u16 field = (sw_lane_u16)sw_lane_load32(s.fields, 0);
    sw_lane_u16 high = sw_lane_mul_high16(field, range) | (field & full);
    sw_lane_store32(s.values, 0, (sw_lane_u32)(high + (uint16_t)s.c->randint.low));
    return sw_lane_where_below16(field * range, (uint16_t)s.c->randint.reject);
}
#else
#define SW_LANES16 SW_LANES32
SW_INLINE uint64_t sw_sample_randint_short(sw_sampler_step s)
{
    sw_lane_u32 values;
    uint64_t pending = sw_sampler_randint16(s, &values);
    sw_lane_store_u16(s.values, values & 0xFFFF);
    return pending;
}
#endif

/* In these two the full range wraps to zero, and gives the field itself. */
SW_INLINE uint64_t sw_sample_randint32(sw_sampler_step s)
{
    uint32_t range = (uint32_t)s.c->randint.range, full = range ? 0 : UINT32_MAX;
    sw_lane_u32 field = sw_lane_load32(s.fields, 0);
    sw_lane_u32 high = sw_lane_mul_high(field, sw_lane_u32_of(range)) | (field & full);
    sw_lane_store32(s.values, 0, high + (uint32_t)s.c->randint.low);
    return sw_lane_where_below(field * range, (uint32_t)s.c->randint.reject);
}

/* Fields of 64 bits for a range below 2^32: the same result from half the products. */
SW_INLINE uint64_t sw_sample_randint_long(sw_sampler_step s)
{
    enum {
        PARTS = SW_LANES32 / SW_LANES64
    };
    sw_lane_u64 range = sw_lane_u64_of(s.c->randint.range), upper[PARTS];
    SW_UNROLL
    for (int k = 0; k < PARTS; k++) {
        sw_lane_u64 field = sw_lane_load64(s.fields, k);
        upper[k] =
            sw_lane_mul_halves(field >> 32, range) + (sw_lane_mul_halves(field, range) >> 32);
    }
    sw_lane_u32 middle, top, halves[2];
    sw_lane_split32(sw_lane_load32(upper, 0), sw_lane_load32(upper, 1), &middle, &top);
    sw_lane_store32(s.values, 0, sw_lane_twist32(top + (uint32_t)s.c->randint.low));
    if (__builtin_expect(!sw_lane_where_below(middle, 1), 1))
        return 0;
    sw_lane_split32(sw_lane_load32(s.fields, 0), sw_lane_load32(s.fields, 1), halves, halves + 1);
    sw_lane_u32 low = halves[0] * (uint32_t)s.c->randint.range;
    return sw_lane_signs32(sw_lane_twist32(sw_lane_mask32(middle == 0) &
                                           sw_lane_mask32(low < (uint32_t)s.c->randint.reject)));
}

SW_INLINE uint64_t sw_sample_randint64(sw_sampler_step s)
{
    uint64_t full = s.c->randint.range ? 0 : UINT64_MAX;
    sw_lane_u64 field = sw_lane_load64(s.fields, 0), range = sw_lane_u64_of(s.c->randint.range);
    sw_lane_u64 lowest = sw_lane_mul_halves(field, range);
    sw_lane_u64 middle = sw_lane_mul_halves(field >> 32, range) + (lowest >> 32);
    sw_lane_u64 carry = sw_lane_mul_halves(field, range >> 32) + (middle & UINT32_MAX);
    sw_lane_u64 high =
        sw_lane_mul_halves(field >> 32, range >> 32) + (middle >> 32) + (carry >> 32);
    sw_lane_store64(s.values, 0, (high | (field & full)) + s.c->randint.low);
    return sw_lane_signs64(
        sw_lane_mask64((carry << 32 | (lowest & UINT32_MAX)) < s.c->randint.reject));
}

/* ---- Poisson counts at a high rate ---- */

/* Below this rate, the series' error would begin to show in 10^12 draws. */
enum {
    SW_POISSON_SERIES_FROM = 40
};

/* A count is the floor of rate + z sqrt(rate) + ..., for a normal z. Row n holds the coefficients
 * of z^n in that Cornish-Fisher series, of rate^(1 - n/2) and then of each lower power. */
// clang-format off
#define SW_POISSON_SERIES { \
    {0, 1.0 / 3, -8.0 / 405, -16.0 / 25515, 5408.0 / 3444525}, \
    {1, -1.0 / 36, 671.0 / 38880, 274867.0 / 146966400}, \
    {1.0 / 6, 7.0 / 810, -5189.0 / 408240, -39281.0 / 13778100}, \
    {-1.0 / 72, -137.0 / 38880, 2647909.0 / 293932800}, \
    {1.0 / 270, 5.0 / 3024, -9683.0 / 1530900}, \
    {-23.0 / 17280, -165779.0 / 195955200}, \
    {19.0 / 34020, 301.0 / 656100}, \
    {-11237.0 / 43545600}, \
    {13.0 / 102060}}
// clang-format on

/* ---- Poisson counts at a low rate. Each count has as many of the 2^32 words as its chance covers
 * in full. The few words left over are pending, and stand for the fractions of a word. ---- */

#define SW_POISSON_WAYS (SW_LANES32 > 1 ? 4 : 1)
#define SW_POISSON_LANES (SW_POISSON_WAYS * SW_LANES32)

/* Finds each word's place among those fractions; it is pending if rounding leaves it past them all.
 * Inlined in vector code, this would take registers from the first attempt. */
#if SW_LANES32 > 1
static __attribute__((noinline, unused))
#else
SW_INLINE
#endif
uint64_t
sw_poisson_from_fractions(const sw_native_constants *c, const void *words, void *counts)
{
    uint64_t pending = 0;
    for (int k = 0; k < SW_POISSON_LANES; k++) {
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

/* Limits are read in groups. The table is padded to a whole number of the largest. */
#ifndef SW_LANES_RANK
#define SW_LANES_RANK 4

/* Adds how many of a group's limits, all but its last, each lane of `x` is above. */
SW_INLINE sw_lane_u32 sw_lane_add_rank(sw_lane_u32 sum, sw_lane_i32 x, const int32_t *limits)
{
    return sum - sw_lane_mask32(x > limits[0]) - sw_lane_mask32(x > limits[1]) -
           sw_lane_mask32(x > limits[2]);
}
#endif

/* How many limits each word passes. All but the likely are seldom read.
 * False if no word can have passed them all. */
SW_INLINE bool sw_poisson_from_limits(sw_sampler_step s, sw_lane_u32 counts[SW_POISSON_WAYS])
{
    sw_lane_i32 words[SW_POISSON_WAYS]; /* signed, since that order is cheaper to test */
    SW_UNROLL
    for (int w = 0; w < SW_POISSON_WAYS; w++) {
        words[w] = (sw_lane_i32)(sw_lane_load32(s.fields, w) ^ 0x80000000);
        counts[w] = sw_lane_u32_of(s.c->poisson_table.least);
    }
    for (int k = 0; k < s.c->poisson_table.count;) {
        const int32_t *limits = s.c->poisson_table.limits + k;
        sw_lane_u32 passed_all = sw_lane_u32_of(0);
        SW_UNROLL
        for (int w = 0; w < SW_POISSON_WAYS; w++) {
            sw_lane_u32 passed = sw_lane_mask32(words[w] > limits[SW_LANES_RANK - 1]);
            counts[w] = sw_lane_add_rank(counts[w], words[w], limits) - passed;
            passed_all |= passed;
        }
        k += SW_LANES_RANK;
        if (k >= s.c->poisson_table.likely && !sw_lane_signs32(passed_all))
            return k >= s.c->poisson_table.count;
    }
    return true;
}

SW_INLINE uint64_t sw_sample_poisson_table(sw_sampler_step s)
{
    if (s.attempt)
        return sw_poisson_from_fractions(s.c, s.fields, s.values);
    uint64_t pending = 0;
    sw_lane_u32 counts[SW_POISSON_WAYS];
    bool reached_end = sw_poisson_from_limits(s, counts);
    SW_UNROLL
    for (int w = 0; w < SW_POISSON_WAYS; w++)
        sw_lane_store32(s.values, w, counts[w]);
    uint32_t last = s.c->poisson_table.least + (uint32_t)s.c->poisson_table.count - 1;
    for (int w = 0; reached_end && w < SW_POISSON_WAYS; w++)
        pending |= sw_lane_signs32(last - sw_lane_load32(s.values, w)) << w * SW_LANES32;
    return pending;
}

#endif
