/* The continuous laws that never reject. Include columns.h or single.h first. */
#ifndef SW_KERNELS_OPS_LAWS_SIMPLE_H
#define SW_KERNELS_OPS_LAWS_SIMPLE_H

#include "kernels/ops/laws/bounds.h"
#include "kernels/ops/laws/families.h"

/* ---- Shared steps ---- */

LAW_MAP(exponentials, 1, 1)
{
    out[0] = law_exponential(in[0]);
}

LAW_FN law_column law_exponentials(law_tile *t)
{
    return LAW_APPLY(t, exponentials, law_words(t, 0)).at[0];
}

LAW_MAP(placed, 3, 1)
{
    out[0] = sw_lane_fma64(in[0], in[2], in[1]);
}

LAW_MAP(logarithms, 1, 1)
{
    out[0] = sw_lane_log64(in[0]);
}

/* ---- uniform(low, high) ---- */

/* The f64 before high, unless that is low itself. */
LAW_MAP(uniform_top, 2, 1)
{
    law_word bits = sw_lane_bits64(in[1]);
    law_real before = law_if(in[1] > 0.0, sw_lane_from_bits64(bits - 1),
                             sw_lane_from_bits64((bits | LAW_SIGN) + 1));
    out[0] = law_if(in[0] == in[1], in[1], before + 0.0);
}

LAW_FN law_columns uniform_bounds(law_tile *t, const law_column *p)
{
    return law_bounds(t, p[0], LAW_APPLY(t, uniform_top, p[0], p[1]).at[0]);
}

LAW_MAP(uniform_value, 5, 1)
{
    law_real low = in[1], high = in[2], width = high - low;
    law_word too_wide = sw_lane_mask64(width > DBL_MAX);
    law_real u = sw_lane_top_bits64(sw_lane_bits64(in[0])) *
                 sw_lane_select64(too_wide, law_of(0x1p-52), law_of(0x1p-53));
    width = sw_lane_select64(too_wide, high * 0.5 - low * 0.5, width);
    out[0] = law_if(low == high, low, law_hold(sw_lane_fma64(u, width, low), in[3], in[4]));
}

LAW(uniform)
{
    law_columns bounds = uniform_bounds(t, p);
    return LAW_APPLY(t, uniform_value, law_words(t, 0), p[0], p[1], bounds.at[0], bounds.at[1])
        .at[0];
}

LAW_MAP(uniform_rules, 5, 1)
{
    law_word empty = sw_lane_mask64(in[2] > in[3]) & sw_lane_mask64(in[0] != in[1]);
    law_word high_is_bad = sw_lane_mask64(law_abs(in[1]) > in[4]) | empty;
    out[0] = law_if(
        law_abs(in[0]) > in[4], law_of(1),
        law_if(in[1] < in[0], law_of(2), sw_lane_select64(high_is_bad, law_of(3), law_of(0))));
}

LAW(uniform_check)
{
    law_columns bounds = uniform_bounds(t, p);
    return LAW_APPLY(t, uniform_rules, p[0], p[1], bounds.at[0], bounds.at[1],
                     law_constant(t, t->plan->greatest))
        .at[0];
}

/* ---- normal(mean, std) and lognormal(mean, std) ---- */

LAW(normal)
{
    return LAW_APPLY(t, placed, law_normals(t, 0), p[0], p[1]).at[0];
}

LAW_MAP(lognormal_value, 3, 1)
{
    out[0] = sw_lane_exp64(sw_lane_fma64(in[0], in[2], in[1]));
}

LAW(lognormal)
{
    return LAW_APPLY(t, lognormal_value, law_normals(t, 0), p[0], p[1]).at[0];
}

/* ---- Functions of one exponential ---- */

LAW_MAP(exponential_value, 3, 1)
{
    out[0] = in[0] * (law_if(in[2] == in[2], in[2], law_of(1)) / in[1]);
}

/* (rate, scale), and the scale may be absent. */
LAW(exponential)
{
    return LAW_APPLY(t, exponential_value, law_exponentials(t), p[0], p[1]).at[0];
}

LAW_MAP(gumbel_value, 3, 1)
{
    out[0] = sw_lane_fma64(-sw_lane_log64(in[0]), in[2], in[1]);
}

LAW(gumbel)
{
    return LAW_APPLY(t, gumbel_value, law_exponentials(t), p[0], p[1]).at[0];
}

/* An exponential leaves its word's lowest bit unread. */
LAW_MAP(laplace_value, 3, 1)
{
    law_real z = law_flip(law_exponential(in[0]), sw_lane_bits64(in[0]) << 63);
    out[0] = sw_lane_fma64(z, in[2], in[1]);
}

LAW(laplace)
{
    return LAW_APPLY(t, laplace_value, law_words(t, 0), p[0], p[1]).at[0];
}

LAW_MAP(rayleigh_value, 2, 1)
{
    out[0] = sw_lane_sqrt64(2.0 * law_exponential(in[0])) * in[1];
}

LAW(rayleigh)
{
    return LAW_APPLY(t, rayleigh_value, law_words(t, 0), p[0]).at[0];
}

LAW_MAP(weibull_value, 3, 1)
{
    out[0] = law_if(in[1] == 0.0, law_of(0), sw_lane_exp64(in[0] / in[1]) * in[2]);
}

/* (alpha, scale) */
LAW(weibull)
{
    law_column logarithm = LAW_APPLY(t, logarithms, law_exponentials(t)).at[0];
    return LAW_APPLY(t, weibull_value, logarithm, p[0], p[1]).at[0];
}

LAW_MAP(pareto_value, 3, 1)
{
    out[0] = law_expm1(in[0] / in[1]) * in[2];
}

/* (alpha, scale) */
LAW(pareto)
{
    return LAW_APPLY(t, pareto_value, law_exponentials(t), p[0], p[1]).at[0];
}

LAW_MAP(power_value, 2, 1)
{
    out[0] = sw_lane_exp64(-in[0] / in[1]);
}

LAW(power)
{
    return LAW_APPLY(t, power_value, law_exponentials(t), p[0]).at[0];
}

/* ---- logistic(loc, scale) and cauchy(loc, scale) ---- */

/* The size is ln((2 - u) / u). The word's complement gives 1 - u with no cancellation. */
LAW_MAP(logistic_value, 3, 1)
{
    law_word word = sw_lane_bits64(in[0]);
    law_real size = law_log1p(2.0 * law_unit(~word) / law_unit(word));
    out[0] = sw_lane_fma64(law_flip(size, word << 63), in[2], in[1]);
}

LAW(logistic)
{
    return LAW_APPLY(t, logistic_value, law_words(t, 0), p[0], p[1]).at[0];
}

LAW_MAP(cauchy_value, 3, 1)
{
    out[0] = sw_lane_fma64(law_cauchy(sw_lane_bits64(in[0])), in[2], in[1]);
}

LAW(cauchy)
{
    return LAW_APPLY(t, cauchy_value, law_words(t, 0), p[0], p[1]).at[0];
}

/* ---- triangular(low, mode, high) ---- */

/* The shares of the mass below and above the mode. */
LAW_MAP(triangular_shares, 3, 2)
{
    out[0] = (in[1] - in[0]) / (in[2] - in[0]);
    out[1] = (in[2] - in[1]) / (in[2] - in[0]);
}

LAW_MAP(triangular_value, 5, 1)
{
    law_word word = sw_lane_bits64(in[0]), rising = sw_lane_mask64(law_unit(word) <= in[3]);
    law_real low = in[1], high = in[2];
    law_real root =
        sw_lane_sqrt64(law_unit(word ^ ~rising) * sw_lane_select64(rising, in[3], in[4]));
    law_real x =
        sw_lane_fma64(root, law_flip(high - low, ~rising), sw_lane_select64(rising, low, high));
    out[0] = law_hold(x, low, high);
}

LAW(triangular)
{
    law_columns shares = LAW_APPLY(t, triangular_shares, p[0], p[1], p[2]);
    return LAW_APPLY(t, triangular_value, law_words(t, 0), p[0], p[2], shares.at[0], shares.at[1])
        .at[0];
}

LAW_MAP(triangular_rules, 3, 1)
{
    law_word no_width = sw_lane_mask64(in[2] <= in[0]) | sw_lane_mask64(in[2] - in[0] > DBL_MAX);
    law_word outside = sw_lane_mask64(in[1] < in[0]) | sw_lane_mask64(in[1] > in[2]);
    out[0] = sw_lane_select64(no_width, law_of(1), sw_lane_select64(outside, law_of(2), law_of(0)));
}

LAW(triangular_check)
{
    return LAW_APPLY(t, triangular_rules, p[0], p[1], p[2]).at[0];
}

/* ---- wald(mean, scale), after Michael, Schucany and Haas (1976) ---- */

/* The two roots are mean / r and mean * r, which subtracts nothing. */
LAW_MAP(wald_value, 4, 1)
{
    law_real mean = in[2], q = in[0] * in[0] * 0.5 * (mean / in[3]);
    law_real root = law_if(q > 0x1p500, q, sw_lane_sqrt64(q * (q + 2.0)));
    law_real r = q + root + 1.0;
    out[0] = law_if(law_unit(sw_lane_bits64(in[1])) * (r + 1.0) < 1.0, mean * r, mean / r);
}

LAW(wald)
{
    return LAW_APPLY(t, wald_value, law_normals(t, 0), law_words(t, 1), p[0], p[1]).at[0];
}

/* ---- student_t(df), by the polar method of Bailey (1994) in its trigonometric form ---- */

/* Gives an exponential, and the direction of a normal. */
LAW_DRAW(student_t_parts, 0, 2)
{
    law_real z[2];
    sw_lane_polar64(law_of(1), b | 1, b << 63, a << 63, z);
    out[0] = sw_lane_exponential64(a);
    out[1] = z[0];
    return sw_lane_u64_of(0);
}

/* The square of the radius, df * expm1(2 e / df), would overflow long before the radius does. */
LAW_MAP(student_t_value, 3, 1)
{
    law_real df = sw_lane_min64(in[2], law_of(0x1p200)), h = law_expm1(in[0] / df);
    law_real radius =
        law_if(h > 0x1p500, h * sw_lane_sqrt64(df), sw_lane_sqrt64(h * df * (h + 2.0)));
    out[0] = radius * (in[1] * 0x1.6a09e667f3bcdp-1);
}

LAW(student_t)
{
    law_columns parts = LAW_SAMPLE(t, 0, student_t_parts, p[0]);
    return LAW_APPLY(t, student_t_value, parts.at[0], parts.at[1], p[0]).at[0];
}

#endif
