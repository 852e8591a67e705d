/* Poisson counts with a rate for each element, and the negative binomial. */
#ifndef SW_KERNELS_OPS_COUNTS_POISSON_H
#define SW_KERNELS_OPS_COUNTS_POISSON_H

#include "kernels/ops/counts/family.h"
#include "kernels/ops/counts/functions.h"
#include "kernels/ops/laws/gamma.h"

#include <seedwell/maths/discrete.h>

/* The searches of rates below this are short, and are kept apart from the rest only for speed. */
#define POISSON_SHORT_SEARCH 8.0

/* The rate where its search is short, and its chance of 0; then masks of the other two regimes. */
LAW_MAP(poisson_sort, 1, 4)
{
    law_word is_short = sw_lane_mask64(in[0] < POISSON_SHORT_SEARCH);
    law_word is_large = sw_lane_mask64(in[0] >= (double)SW_POISSON_SERIES_FROM);
    out[0] = as_real(as_word(in[0]) & is_short);
    out[1] = sw_lane_exp64(-out[0]);
    out[2] = as_real(~(is_short | is_large));
    out[3] = as_real(is_large);
}

LAW_MAP(poisson_chance_of_zero, 1, 1)
{
    out[0] = sw_lane_exp64(-in[0]);
}

/* From a word and a rate. */
LAW(poisson_search)
{
    return LAW_APPLY(t, search_rate, p[0], LAW_APPLY(t, poisson_chance_of_zero, p[1]).at[0], p[1])
        .at[0];
}

/* From a normal and a rate to the floor of the quantile's series. The rate's whole part is added
 * as an integer, so that every count can occur at any rate. */
LAW_MAP(poisson_quantile, 2, 1)
{
    const double series[SW_POISSON_TERMS][5] = SW_POISSON_SERIES;
    const int lengths[SW_POISSON_TERMS] = {5, 4, 4, 3, 3, 2, 2, 1, 1};
    law_real inverse = 1.0 / in[1], x = in[0] * sw_lane_sqrt64(inverse), sum = law_of(0);
    SW_UNROLL
    for (int n = SW_POISSON_TERMS - 1; n >= 0; n--)
        sum = sw_lane_fma64(sum, x, sw_lane_horner64(inverse, series[n], lengths[n]));
    law_real whole = law_floor(in[1]);
    law_real rest = sw_lane_max64(sw_lane_fma64(sum, in[1], in[1] - whole), -whole);
    out[0] = as_real(as_word(law_to_integer(whole)) + count_small_integer(count_floor(rest)));
}

LAW(poisson_series)
{
    return LAW_APPLY(t, poisson_quantile, law_normals(t, 1), p[0]).at[0];
}

/* It uses stages 0 and 1. */
LAW(poisson)
{
    law_column words = law_words(t, 0);
    law_columns sorted = LAW_APPLY(t, poisson_sort, p[0]);
    law_column counts = LAW_APPLY(t, search_rate, words, sorted.at[1], sorted.at[0]).at[0];
    counts = LAW_WHERE(t, sorted.at[2], poisson_search, counts, words, p[0]);
    return LAW_WHERE(t, sorted.at[3], poisson_series, counts, p[0]);
}

/* From n and p to the odds against, and masks of where the mean and the tail are short enough for
 * a search, and where not. */
LAW_MAP(negative_binomial_sort, 2, 3)
{
    out[0] = (1.0 - in[1]) / in[1];
    law_word is_short =
        sw_lane_mask64(in[1] >= 0.2) & sw_lane_mask64(in[0] * out[0] < COUNT_SEARCH_LIMIT);
    out[1] = as_real(is_short);
    out[2] = as_real(~is_short);
}

LAW_MAP(negative_binomial_terms, 2, 3)
{
    out[0] = sw_lane_exp64(in[0] * sw_lane_log64(in[1]));
    out[1] = (in[0] - 1.0) * (1.0 - in[1]);
    out[2] = in[1] - 1.0;
}

LAW(negative_binomial_search)
{
    law_columns c = LAW_APPLY(t, negative_binomial_terms, p[0], p[1]);
    return LAW_APPLY(t, search_trials, law_words(t, 0), c.at[0], c.at[1], c.at[2]).at[0];
}

/* From n and the odds against. */
LAW(negative_binomial_mixture)
{
    law_column rate = law_gamma(t, 2, p[0], p[1]);
    return poisson_law(t, &rate);
}

LAW(negative_binomial)
{
    law_columns s = LAW_APPLY(t, negative_binomial_sort, p[0], p[1]);
    law_column counts = LAW_WHERE(t, s.at[1], negative_binomial_search, p[0], p[0], p[1]);
    return LAW_WHERE(t, s.at[2], negative_binomial_mixture, counts, p[0], s.at[0]);
}

/* No gamma variate passes n + 10 sqrt(n) + 100, since no normal one passes 10. */
LAW_MAP(negative_binomial_rule, 2, 1)
{
    law_real reach = sw_lane_fma64(sw_lane_sqrt64(in[0]), law_of(10), in[0] + 100.0);
    out[0] = law_if(reach * (1.0 - in[1]) <= in[1] * POISSON_GREATEST_RATE, law_of(0), law_of(1));
}

LAW(negative_binomial_check)
{
    return LAW_APPLY(t, negative_binomial_rule, p[0], p[1]).at[0];
}

#endif
