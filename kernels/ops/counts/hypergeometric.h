/* Hypergeometric counts: inversion for small means, and Stadlober's (1989) ratio of uniforms for
 * the rest. */
#ifndef SW_KERNELS_OPS_COUNTS_HYPERGEOMETRIC_H
#define SW_KERNELS_OPS_COUNTS_HYPERGEOMETRIC_H

#include "kernels/ops/counts/functions.h"

/* By symmetry, each law below counts what two random subsets of an urn have in common. Its reals
 * are the sizes of the smaller, the larger and the urn, and neither is more than half of that. */

LAW_MAP(urn_terms, 3, 4)
{
    law_real all = in[2] + 1.0, others = in[2] - in[1] + 1.0;
    law_real curve = (count_deviance(all, -in[0]) - count_stirling(all)) -
                     (count_deviance(others, -in[0]) - count_stirling(others));
    out[0] = sw_lane_exp64(sw_lane_fma64(in[0], law_log1p(-in[1] / all), curve));
    out[1] = in[0] + 1.0;
    out[2] = in[1] + 1.0;
    out[3] = in[2] - in[1] - in[0];
}

LAW(urn_search)
{
    law_columns c = LAW_APPLY(t, urn_terms, p[0], p[1], p[2]);
    return LAW_APPLY(t, search_urn, law_words(t, 0), c.at[0], c.at[1], c.at[2], c.at[3]).at[0];
}

SW_INLINE law_real urn_mode(const law_real *in)
{
    return law_floor((in[0] + 1.0) * (in[1] + 1.0) / (in[2] + 2.0));
}

/* One more than each cell of the two-by-two table at the mode, as in binomial_peak; then the slope
 * and the constant, and the hat's centre and width. */
LAW_MAP(urn_peak, 3, 8)
{
    law_real mode = urn_mode(in), others = in[2] - in[1], mean = in[0] * in[1] / in[2];
    law_real variance = mean * others * (in[2] - in[0]) / (in[2] * (in[2] - 1.0));
    out[0] = mode + 1.0;
    out[1] = in[0] - mode + 1.0;
    out[2] = in[1] - mode + 1.0;
    out[3] = others - in[0] + out[0];
    out[4] = sw_lane_log64(out[1] * out[2] / (out[0] * out[3]));
    out[5] = (count_stirling(out[0]) + count_stirling(out[1])) +
             (count_stirling(out[2]) + count_stirling(out[3]));
    out[6] = mean - mode + 0.5;
    out[7] = sw_lane_fma64(sw_lane_sqrt64(variance + 0.5), law_of(1.7155277699214135),
                           law_of(0.8989161620588988));
}

LAW_DRAW(urn_attempt, 8, 1)
{
    law_real u = count_open_fraction(a);
    law_real d = count_floor(sw_lane_fma64(in[7], (count_open_fraction(b) - 0.5) / u, in[6]));
    law_real curve = (count_deviance(in[0], d) + count_deviance(in[1], -d)) +
                     (count_deviance(in[2], -d) + count_deviance(in[3], d));
    out[0] = d;
    return sw_lane_mask64(d <= -in[0]) | sw_lane_mask64(d >= in[1]) |
           sw_lane_mask64(2.0 * sw_lane_log64(u) > sw_lane_fma64(d, in[4], in[5]) - curve);
}

LAW_MAP(urn_count, 4, 1)
{
    out[0] = as_real(as_word(law_to_integer(urn_mode(in))) + count_small_integer(in[3]));
}

LAW(urn_rejection)
{
    law_columns c = LAW_APPLY(t, urn_peak, p[0], p[1], p[2]);
    law_column offset = LAW_SAMPLE(t, 1, urn_attempt, c.at[0], c.at[1], c.at[2], c.at[3], c.at[4],
                                   c.at[5], c.at[6], c.at[7])
                            .at[0];
    return LAW_APPLY(t, urn_count, p[0], p[1], p[2], offset).at[0];
}

/* From the integers sample, good and bad to the three sizes, and masks of the small and the large
 * means. The count of good ones is the next output, plus or, under the last, minus the law's. */
LAW_MAP(urn_sort, 3, 7)
{
    law_word sample = as_word(in[0]), good = as_word(in[1]), bad = as_word(in[2]), all = good + bad;
    law_word counts_bad = sw_lane_mask64((sw_lane_i64)good > (sw_lane_i64)bad);
    law_word counts_left = sw_lane_mask64((sw_lane_i64)sample > (sw_lane_i64)(all - sample));
    law_word taken = count_choose(counts_left, all - sample, sample);
    law_real first = sw_lane_from_signed64(taken);
    law_real second = sw_lane_from_signed64(count_choose(counts_bad, bad, good));
    out[0] = sw_lane_min64(first, second);
    out[1] = sw_lane_max64(first, second);
    out[2] = sw_lane_from_signed64(all);
    law_word is_small = sw_lane_mask64(first * second <= COUNT_SEARCH_LIMIT * out[2]);
    out[3] = as_real(is_small);
    out[4] = as_real(~is_small);
    out[5] = as_real(count_negate(taken & counts_bad, counts_left) + (good & counts_left));
    out[6] = as_real(counts_bad ^ counts_left);
}

LAW_MAP(urn_reflect, 3, 1)
{
    out[0] = as_real(count_negate(as_word(in[0]), as_word(in[2])) + as_word(in[1]));
}

/* From the integers sample, good and bad to how many are good. It uses stages 0 and 1. */
LAW(split_urn)
{
    law_columns s = LAW_APPLY(t, urn_sort, p[0], p[1], p[2]);
    law_column counts = LAW_WHERE(t, s.at[3], urn_search, p[0], s.at[0], s.at[1], s.at[2]);
    counts = LAW_WHERE(t, s.at[4], urn_rejection, counts, s.at[0], s.at[1], s.at[2]);
    return LAW_APPLY(t, urn_reflect, counts, s.at[5], s.at[6]).at[0];
}

LAW(hypergeometric)
{
    law_column wholes[] = {law_whole(t, 2), law_whole(t, 0), law_whole(t, 1)};
    return split_urn_law(t, wholes);
}

LAW_MAP(hypergeometric_rules, 3, 1)
{
    law_word good = as_word(in[0]), bad = as_word(in[1]), sample = as_word(in[2]), all = good + bad;
    out[0] = sw_lane_select64(good | bad | all, law_of(1),
                              sw_lane_select64(sample | (all - sample), law_of(2), law_of(0)));
}

LAW(hypergeometric_check)
{
    return LAW_APPLY(t, hypergeometric_rules, law_whole(t, 0), law_whole(t, 1), law_whole(t, 2))
        .at[0];
}

#endif
