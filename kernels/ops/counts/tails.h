/* Counts that are the floor of a real with a long tail: geometric, log-series and Zipf. */
#ifndef SW_KERNELS_OPS_COUNTS_TAILS_H
#define SW_KERNELS_OPS_COUNTS_TAILS_H

#include "kernels/ops/counts/functions.h"

/* The reals below this have floors that, with one added, an i64 holds. */
#define TAIL_END 0x1.fffffffep62

/* The floor of x, from 0 to TAIL_END. Its bits after the first 36 come from the end of the word:
 * rounding has spoilt them in x, and the chances are flat over so short a span. */
SW_INLINE law_word tail_floor(law_real x, law_word word)
{
    law_word spoilt = (as_word(sw_lane_max64(x, law_of(0x1p35))) >> 52) - (1023 + 35);
    return count_choose((sw_lane_u64_of(1) << spoilt) - 1, word,
                        as_word(law_to_integer(law_floor(x))));
}

/* The scale, and a mask of where a count could have more than 36 bits. */
LAW_MAP(geometric_scale, 1, 2)
{
    out[0] = 1.0 / law_abs(law_log1p(-in[0]));
    out[1] = 0x1p30 - out[0];
}

/* Both are from a word and a scale. */
LAW_MAP(geometric_short, 2, 1)
{
    law_real x = law_exponential(in[0]) * sw_lane_min64(in[1], law_of(0x1p30));
    out[0] = as_real(count_small_integer(count_floor(x)) + 1);
}

LAW_MAP(geometric_long, 2, 1)
{
    law_real x = law_exponential(in[0]) * in[1];
    law_word count = tail_floor(sw_lane_min64(x, law_of(TAIL_END)), as_word(in[0])) + 1;
    out[0] = as_real(count_choose(sw_lane_mask64(x >= TAIL_END), sw_lane_u64_of(INT64_MAX), count));
}

LAW(geometric_wide)
{
    return LAW_APPLY(t, geometric_long, p[0], p[1]).at[0];
}

LAW(geometric)
{
    law_columns c = LAW_APPLY(t, geometric_scale, p[0]);
    law_column words = law_words(t, 0),
               counts = LAW_APPLY(t, geometric_short, words, c.at[0]).at[0];
    return LAW_WHERE(t, c.at[1], geometric_wide, counts, words, c.at[0]);
}

LAW_MAP(log_series_span, 1, 1)
{
    out[0] = law_log1p(-in[0]);
}

LAW_MAP(log_series_chance, 2, 1)
{
    out[0] = sw_lane_exp64(count_open_fraction(as_word(in[0])) * in[1]);
}

/* Kemp's (1981) mixture: a geometric count whose chance is (1 - p) to a uniform power. */
LAW(log_series)
{
    law_column span = LAW_APPLY(t, log_series_span, p[0]).at[0];
    law_column chance = LAW_APPLY(t, log_series_chance, law_words(t, 1), span).at[0];
    return geometric_law(t, &chance);
}

/* From a to 1 - a and its inverse, minus the hat's share below 2^63, and minus its share below 2.
 */
LAW_MAP(zipf_hat, 1, 4)
{
    out[0] = sw_lane_max64(1.0 - in[0], law_of(-1024));
    out[1] = 1.0 / out[0];
    out[2] = law_expm1(out[0] * (63 * SW_LN2));
    out[3] = law_expm1(out[0] * SW_LN2);
}

/* Devroye's (1986) rejection from the floor of a Pareto variate, which here ends at 2^63. */
LAW_DRAW(zipf_attempt, 4, 1)
{
    law_real x = sw_lane_exp64(law_log1p(count_open_fraction(a) * in[2]) * in[1]);
    law_real held = sw_lane_min64(x, law_of(TAIL_END)), k = law_floor(held);
    law_real share = law_expm1(law_log1p(1.0 / k) * in[0]);
    out[0] = as_real(tail_floor(held, b));
    return sw_lane_mask64(x >= TAIL_END) | sw_lane_mask64(count_fraction(b) * k * share < in[3]);
}

LAW(zipf)
{
    law_columns c = LAW_APPLY(t, zipf_hat, p[0]);
    return LAW_SAMPLE(t, 0, zipf_attempt, c.at[0], c.at[1], c.at[2], c.at[3]).at[0];
}

#endif
