/* Uniform integers with bounds for each element. */
#ifndef SW_KERNELS_OPS_COUNTS_INTEGERS_H
#define SW_KERNELS_OPS_COUNTS_INTEGERS_H

#include "kernels/ops/counts/functions.h"

/* Where a + b carries, as 1. */
SW_INLINE law_word word_carry(law_word a, law_word b)
{
    return sw_lane_mask64(b > ~a) >> 63;
}

/* The two words of word * (span + 1). */
SW_INLINE law_word word_scale(law_word word, law_word span, law_word *low)
{
    law_word lowest = sw_lane_mul_halves(word, span) + (word & UINT32_MAX);
    law_word middle = sw_lane_mul_halves(word >> 32, span) + (word >> 32) + (lowest >> 32);
    law_word carry = sw_lane_mul_halves(word, span >> 32) + (middle & UINT32_MAX);
    *low = carry << 32 | (lowest & UINT32_MAX);
    return sw_lane_mul_halves(word >> 32, span >> 32) + (middle >> 32) + (carry >> 32);
}

/* From a word, low, high and what to take from that, to a value, the fraction that is left over,
 * the span, and a mask of where further digits could carry into the value. */
LAW_MAP(integer_first, 4, 4)
{
    law_word span = as_word(in[2]) - as_word(in[3]) - as_word(in[1]), fraction;
    out[0] = as_real(word_scale(as_word(in[0]), span, &fraction) + as_word(in[1]));
    out[1] = as_real(fraction);
    out[2] = as_real(span);
    out[3] = as_real(sw_lane_mask64(span > ~fraction));
}

LAW_DRAW(integer_carry, 3, 1)
{
    law_word span = as_word(in[2]), below, unused, added = word_scale(a, span, &below);
    law_word late = word_carry(below, word_scale(b, span, &unused));
    law_word fraction = as_word(in[1]);
    out[0] = as_real(as_word(in[0]) +
                     (word_carry(fraction, added) | word_carry(fraction + added, late)));
    return sw_lane_u64_of(0);
}

LAW(integer_settle)
{
    return LAW_SAMPLE(t, 1, integer_carry, p[0], p[1], p[2]).at[0];
}

/* The greatest value of the output's dtype. */
LAW_FN uint64_t integer_greatest(const law_tile *t)
{
    sw_dtype dtype = t->plan->dtype;
    int spare = 64 - 8 * dtype_bytes(dtype) + dtype_in(dtype, SW_SIGNED_DTYPES);
    return dtype == SW_BOOL ? 1 : UINT64_MAX >> spare;
}

#define integer_constant(t, x) law_constant(t, sw_f64_from_bits(x))

/* Without `high`, the range goes to the dtype's end. */
LAW_FN bool integer_lacks_high(const law_tile *t)
{
    return !t->plan->dtypes[1] && t->plan->reals[1] != t->plan->reals[1];
}

LAW_FN law_column integer_high(law_tile *t, uint64_t open)
{
    return integer_lacks_high(t) ? integer_constant(t, integer_greatest(t) + open)
                                 : law_whole(t, 1);
}

/* `open` is 1 if high is never reached, and otherwise 0. */
LAW_FN law_column integer_between(law_tile *t, uint64_t open)
{
    law_columns c = LAW_APPLY(t, integer_first, law_words(t, 0), law_whole(t, 0),
                              integer_high(t, open), integer_constant(t, open));
    return LAW_WHERE(t, c.at[3], integer_settle, c.at[0], c.at[0], c.at[1], c.at[2]);
}

LAW(randint)
{
    return integer_between(t, 1);
}

LAW(randint_closed)
{
    return integer_between(t, 0);
}

/* A bound has 65 bits, and comes as a rounded real and as its last 64. Where two reals are close
 * the difference of the words is exact, and elsewhere that of the reals has the right sign. */
SW_INLINE law_word integer_is_below(law_real a, law_word a_word, law_real b, law_word b_word)
{
    return count_choose(sw_lane_mask64(law_abs(a - b) < 0x1p32), a_word - b_word, as_word(a - b));
}

/* From low and high in both forms, `open`, and the dtype's greatest value in both forms and least
 * as a real, to the number of a broken rule. */
LAW_MAP(integer_rules, 8, 1)
{
    law_word low = as_word(in[1]), last = as_word(in[3]) - as_word(in[4]);
    law_word too_high = integer_is_below(in[5], as_word(in[6]), in[2], last);
    law_word is_empty = integer_is_below(in[2], last, in[0], low);
    out[0] = law_if(
        in[0] < in[7], law_of(1),
        sw_lane_select64(too_high, law_of(2), sw_lane_select64(is_empty, law_of(3), law_of(0))));
}

LAW_FN law_column integer_check(law_tile *t, const law_column *p, uint64_t open)
{
    uint64_t greatest = integer_greatest(t);
    double least = dtype_in(t->plan->dtype, SW_SIGNED_DTYPES) ? -(double)(greatest + 1) : 0;
    law_column end = law_constant(t, (double)greatest);
    return LAW_APPLY(t, integer_rules, p[0], law_whole(t, 0), integer_lacks_high(t) ? end : p[1],
                     integer_high(t, open), integer_constant(t, open), end,
                     integer_constant(t, greatest), law_constant(t, least))
        .at[0];
}

LAW(randint_check)
{
    return integer_check(t, p, 1);
}

LAW(randint_closed_check)
{
    return integer_check(t, p, 0);
}

#endif
