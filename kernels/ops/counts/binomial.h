/* Binomial counts: inversion for small means, and Hörmann's (1993) BTRS for the rest. */
#ifndef SW_KERNELS_OPS_COUNTS_BINOMIAL_H
#define SW_KERNELS_OPS_COUNTS_BINOMIAL_H

#include "kernels/ops/counts/functions.h"

/* In the laws and steps below, n is rounded to a real and p is at most 1/2. */

LAW_MAP(binomial_terms, 2, 3)
{
    law_real odds = in[1] / (1.0 - in[1]);
    out[0] = sw_lane_exp64(in[0] * law_log1p(-in[1]));
    out[1] = (in[0] + 1.0) * odds;
    out[2] = odds;
}

LAW(binomial_search)
{
    law_columns c = LAW_APPLY(t, binomial_terms, p[0], p[1]);
    return LAW_APPLY(t, search_trials, law_words(t, 0), c.at[0], c.at[1], c.at[2]).at[0];
}

/* A proposal is an offset from the mode, so that it stays small and exact at any n. */
typedef struct binomial_hat {
    law_real mode, centre, deviation, a, b;
} binomial_hat;

SW_INLINE binomial_hat binomial_hat_of(law_real n, law_real p)
{
    binomial_hat hat;
    hat.mode = law_floor(sw_lane_fma64(n, p, p));
    hat.centre = sw_lane_fma64(n, p, -hat.mode) + 0.5;
    hat.deviation = sw_lane_sqrt64(n * p * (1.0 - p));
    hat.b = sw_lane_fma64(hat.deviation, law_of(2.53), law_of(1.15));
    hat.a = sw_lane_fma64(hat.b, law_of(0.0248), sw_lane_fma64(p, law_of(0.01), law_of(-0.0873)));
    return hat;
}

typedef struct binomial_point {
    law_real offset;
    law_real height; /* times b, so as to save a division */
    law_real slope;  /* of the offset against its uniform */
    law_word is_sure;
} binomial_point;

SW_INLINE binomial_point binomial_propose(binomial_hat hat, law_word a, law_word b)
{
    law_real u = count_open_fraction(a) - 0.5, edge = 0.5 - law_abs(u), inverse = 1.0 / edge;
    law_real pull = hat.a * inverse;
    binomial_point point;
    point.offset = count_floor(sw_lane_fma64(sw_lane_fma64(pull, law_of(2), hat.b), u, hat.centre));
    point.height = count_open_fraction(b) * hat.b;
    point.slope = sw_lane_fma64(pull, inverse, hat.b);
    point.is_sure =
        sw_lane_mask64(edge >= 0.07) &
        sw_lane_mask64(point.height <= sw_lane_fma64(hat.b, law_of(0.92), law_of(-4.2)));
    return point;
}

/* The point's height, where the mode's chance is 1. */
SW_INLINE law_real binomial_level(binomial_hat hat, binomial_point point)
{
    return point.height * sw_lane_fma64(hat.b, law_of(2.83), law_of(5.1)) * hat.deviation /
           (hat.b * hat.b * point.slope);
}

/* From n and p to one more than the successes and the failures at the mode, the slope of the log
 * of the chances there, and a constant of the deviances. */
LAW_MAP(binomial_peak, 2, 4)
{
    law_real n = in[0], p = in[1], mode = law_floor(sw_lane_fma64(n, p, p));
    law_real excess = sw_lane_fma64(n, p, -mode) + sw_lane_fma64(p, law_of(2), law_of(-1));
    out[0] = mode + 1.0;
    out[1] = n - mode + 1.0;
    out[2] = law_log1p(excess / ((1.0 - p) * out[0]));
    out[3] = count_stirling(out[0]) + count_stirling(out[1]);
}

SW_INLINE law_word binomial_rejects(const law_real *peak, law_real offset, law_real level)
{
    law_real log_chance = sw_lane_fma64(offset, peak[2], peak[3]) -
                          (count_deviance(peak[0], offset) + count_deviance(peak[1], -offset));
    return sw_lane_mask64(offset <= -peak[0]) | sw_lane_mask64(offset >= peak[1]) |
           sw_lane_mask64(sw_lane_log64(level) > log_chance);
}

/* From a peak, n and p to an offset. */
LAW_DRAW(binomial_retry, 6, 1)
{
    binomial_hat hat = binomial_hat_of(in[4], in[5]);
    binomial_point point = binomial_propose(hat, a, b);
    out[0] = point.offset;
    return binomial_rejects(in, point.offset, binomial_level(hat, point)) & ~point.is_sure;
}

LAW(binomial_again)
{
    return LAW_SAMPLE(t, 2, binomial_retry, p[0], p[1], p[2], p[3], p[4], p[5]).at[0];
}

LAW_MAP(binomial_verdict, 6, 1)
{
    out[0] = as_real(binomial_rejects(in, in[4], in[5]));
}

/* From n, p, and the offset and level of a proposal that is in doubt, to an offset. */
LAW(binomial_settle)
{
    law_columns c = LAW_APPLY(t, binomial_peak, p[0], p[1]);
    law_column rejected =
        LAW_APPLY(t, binomial_verdict, c.at[0], c.at[1], c.at[2], c.at[3], p[2], p[3]).at[0];
    return LAW_WHERE(t, rejected, binomial_again, p[2], c.at[0], c.at[1], c.at[2], c.at[3], p[0],
                     p[1]);
}

/* Most first proposals need no test, so they have a stage of their own. This gives the offset, its
 * level, whether it is in doubt, and the mode. A lane with a small mean is never in doubt. */
LAW_DRAW(binomial_first, 2, 4)
{
    binomial_hat hat = binomial_hat_of(in[0], in[1]);
    binomial_point point = binomial_propose(hat, a, b);
    out[0] = point.offset;
    out[1] = binomial_level(hat, point);
    out[2] = as_real(~point.is_sure & sw_lane_mask64(in[0] * in[1] >= COUNT_SEARCH_LIMIT));
    out[3] = hat.mode;
    return sw_lane_u64_of(0);
}

LAW_MAP(offset_from_mode, 2, 1)
{
    out[0] = as_real(as_word(law_to_integer(in[1])) + count_small_integer(in[0]));
}

LAW(binomial_rejection)
{
    law_columns first = LAW_SAMPLE(t, 1, binomial_first, p[0], p[1]);
    law_column offset = LAW_WHERE(t, first.at[2], binomial_settle, first.at[0], p[0], p[1],
                                  first.at[0], first.at[1]);
    return LAW_APPLY(t, offset_from_mode, offset, first.at[3]).at[0];
}

/* From a count of the rarer outcome, n as an integer, and a mask of where that is failure. A search
 * can pass n only by rounding. */
LAW_MAP(binomial_reflect, 3, 1)
{
    law_word n = as_word(in[1]), flip = as_word(in[2]);
    law_word count = count_choose(sw_lane_mask64((sw_lane_i64)as_word(in[0]) > (sw_lane_i64)n), n,
                                  as_word(in[0]));
    out[0] = as_real(count_negate(count, flip) + (n & flip));
}

/* What a binomial's first step gives: n and the rarer chance, where the outcomes are swapped, and
 * where the mean is small and where large. */
SW_INLINE void binomial_sorted(law_real n, law_real rarer, law_word flip, law_real *out)
{
    law_word is_small = sw_lane_mask64(n * rarer < COUNT_SEARCH_LIMIT);
    out[0] = n;
    out[1] = rarer;
    out[2] = as_real(flip);
    out[3] = as_real(is_small);
    out[4] = as_real(~is_small);
}

/* It uses stages 0 to 2. */
LAW_FN law_column binomial_counts(law_tile *t, law_column n, law_columns s)
{
    law_column counts =
        LAW_WHERE(t, count_widen(t, s.at[4]), binomial_rejection, n, s.at[0], s.at[1]);
    counts = LAW_WHERE(t, s.at[3], binomial_search, counts, s.at[0], s.at[1]);
    return LAW_APPLY(t, binomial_reflect, counts, n, s.at[2]).at[0];
}

LAW_MAP(binomial_sort, 2, 5)
{
    binomial_sorted(in[0], sw_lane_min64(in[1], 1.0 - in[1]), sw_lane_mask64(in[1] > 0.5), out);
}

LAW(binomial)
{
    return binomial_counts(t, law_whole(t, 0), LAW_APPLY(t, binomial_sort, p[0], p[1]));
}

LAW_MAP(binomial_sort_weights, 3, 5)
{
    law_real sum = sw_lane_max64(in[1] + in[2], law_of(DBL_TRUE_MIN));
    binomial_sorted(sw_lane_from_signed64(as_word(in[0])), sw_lane_min64(in[1], in[2]) / sum,
                    sw_lane_mask64(in[1] > in[2]), out);
}

/* From an integer n and two weights to how many fall to the first. */
LAW(split_trials)
{
    return binomial_counts(t, p[0], LAW_APPLY(t, binomial_sort_weights, p[0], p[1], p[2]));
}

#endif
