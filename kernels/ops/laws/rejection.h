/* The continuous laws that may reject an attempt. Include columns.h or single.h first. */
#ifndef SW_KERNELS_OPS_LAWS_REJECTION_H
#define SW_KERNELS_OPS_LAWS_REJECTION_H

#include "kernels/ops/laws/bounds.h"
#include "kernels/ops/laws/families.h"
#include "kernels/ops/laws/gamma.h"

/* ---- truncated_normal(mean, std, low, high), with the proposals of the scalar call ---- */

/* Gives where the proposal is normal, where it is not, and the bounds in deviations. */
LAW_MAP(truncated_regimes, 4, 8)
{
    law_real a = (in[2] - in[0]) / in[1], z = (in[3] - in[0]) / in[1];
    law_real width = (in[3] - in[2]) / in[1];
    law_word mirrored = sw_lane_mask64(-a > z);
    law_real near = sw_lane_select64(mirrored, -z, a), far = sw_lane_select64(mirrored, -a, z);
    near = sw_lane_min64(near, law_of(0x1p500));
    law_real fall = law_if(near < 0.0, far * far * 0.5, width * (near + width * 0.5));
    law_word steep = sw_lane_mask64(fall > 1.25), normal = steep & sw_lane_mask64(near < -0.375);
    out[0] = sw_lane_from_bits64(normal);
    out[1] = sw_lane_from_bits64(~normal);
    out[2] = a;
    out[3] = z;
    out[4] = near;
    out[5] = width;
    out[6] = sw_lane_from_bits64(steep);
    out[7] = sw_lane_from_bits64(mirrored);
}

/* From the mean, the deviation and the bounds in deviations. */
LAW_DRAW(truncated_from_normal, 4, 1)
{
    law_real z[2];
    sw_lane_normals64(a, b, z);
    out[0] = sw_lane_fma64(z[0], in[1], in[0]);
    return sw_lane_mask64(z[0] < in[2]) | sw_lane_mask64(z[0] > in[3]);
}

LAW(truncated_middle)
{
    return LAW_SAMPLE(t, 0, truncated_from_normal, p[0], p[1], p[2], p[3]).at[0];
}

/* From std, low and high, and the last four outputs of truncated_regimes. */
LAW_MAP(truncated_edge_set_up, 7, 6)
{
    law_real near = in[3], width = in[4];
    law_word steep = sw_lane_bits64(in[5]), mirrored = sw_lane_bits64(in[6]);
    law_real stride =
        sw_lane_select64(steep, 2.0 / (near + sw_lane_sqrt64(near * near + 4.0)), width);
    law_real flat = law_if(near < 0.0, near * near * 0.5, law_of(0));
    out[2] = stride * stride * 0.5;
    out[0] = sw_lane_select64(steep, out[2], flat);
    out[1] = sw_lane_select64(steep, -(stride * stride), near * stride);
    out[3] = sw_lane_select64(steep, width / stride, law_of(1));
    out[4] = sw_lane_select64(mirrored, in[2], in[1]);
    out[5] = law_flip(sw_lane_min64(stride * in[0], law_of(DBL_MAX)), mirrored);
}

/* From those outputs, and where the proposal is exponential. */
LAW_DRAW(truncated_from_edge, 7, 1)
{
    law_real z = sw_lane_select64(sw_lane_bits64(in[6]), sw_lane_exponential64(a),
                                  sw_lane_top_bits64(a) * 0x1p-53);
    law_real cost = sw_lane_fma64(sw_lane_fma64(in[2], z, in[1]), z, in[0]);
    out[0] = sw_lane_fma64(z, in[5], in[4]);
    return sw_lane_mask64(sw_lane_exponential64(b) < cost) | sw_lane_mask64(z > in[3]);
}

LAW(truncated_edge)
{
    law_columns c = LAW_APPLY(t, truncated_edge_set_up, p[0], p[1], p[2], p[3], p[4], p[5], p[6]);
    return LAW_SAMPLE(t, 0, truncated_from_edge, c.at[0], c.at[1], c.at[2], c.at[3], c.at[4],
                      c.at[5], p[5])
        .at[0];
}

LAW_MAP(held, 3, 1)
{
    out[0] = law_hold(in[0], in[1], in[2]);
}

LAW(truncated_normal)
{
    law_columns r = LAW_APPLY(t, truncated_regimes, p[0], p[1], p[2], p[3]);
    law_column x = LAW_WHERE(t, r.at[0], truncated_middle, p[0], p[0], p[1], r.at[2], r.at[3]);
    x = LAW_WHERE(t, r.at[1], truncated_edge, x, p[1], p[2], p[3], r.at[4], r.at[5], r.at[6],
                  r.at[7]);
    law_columns bounds = law_bounds(t, p[2], p[3]);
    return LAW_APPLY(t, held, x, bounds.at[0], bounds.at[1]).at[0];
}

LAW_MAP(truncated_rules, 5, 1)
{
    law_word empty = sw_lane_mask64(in[2] > in[3]) | sw_lane_mask64(in[0] > in[4]) |
                     sw_lane_mask64(in[1] < -in[4]);
    out[0] = law_if(in[1] <= in[0], law_of(1), sw_lane_select64(empty, law_of(2), law_of(0)));
}

LAW(truncated_normal_check)
{
    law_columns bounds = law_bounds(t, p[2], p[3]);
    return LAW_APPLY(t, truncated_rules, p[2], p[3], bounds.at[0], bounds.at[1],
                     law_constant(t, t->plan->greatest))
        .at[0];
}

/* ---- von_mises(loc, kappa): Best and Fisher's (1979) test, on the tangent of half the angle.
 * In that form nothing cancels, from a kappa of 0 to one of infinity. ---- */

LAW_MAP(von_mises_set_up, 1, 3)
{
    law_real kappa = sw_lane_min64(in[0], law_of(0x1p1000));
    out[0] = 0.5 + 0.25 / (kappa + sw_lane_sqrt64(kappa * kappa + 0.25));
    out[1] = sw_lane_sqrt64(out[0] * 0.5) / sw_lane_sqrt64(out[0] * 0.5 + in[0]);
    out[2] = 2.0 * kappa;
}

LAW_DRAW(von_mises_tangent, 3, 1)
{
    law_real w = in[1] * law_cauchy(a), c = in[0] + in[2] * (w * w / (w * w + 1.0));
    out[0] = w;
    return sw_lane_mask64(law_unit(b) > c * sw_lane_exp64(1.0 - c));
}

LAW_MAP(von_mises_value, 2, 1)
{
    law_real turns = law_round(in[1] / (2 * LAW_PI));
    law_real loc = sw_lane_fma64(turns, law_of(-0x1.1a62633145c07p-52),
                                 sw_lane_fma64(turns, law_of(-2 * LAW_PI), in[1]));
    law_real x = sw_lane_fma64(law_atan(in[0]), law_of(2), loc);
    out[0] = law_if(x > LAW_PI, x - 2 * LAW_PI, law_if(x < -LAW_PI, x + 2 * LAW_PI, x));
}

LAW(von_mises)
{
    law_columns c = LAW_APPLY(t, von_mises_set_up, p[1]);
    law_column tangent = LAW_SAMPLE(t, 0, von_mises_tangent, c.at[0], c.at[1], c.at[2]).at[0];
    return LAW_APPLY(t, von_mises_value, tangent, p[0]).at[0];
}

/* ---- gamma(alpha, scale) and beta(alpha, beta) ---- */

LAW_MAP(gamma_held, 4, 1)
{
    out[0] = law_if(sw_lane_min64(in[1], in[2]) == 0.0, law_of(0), sw_lane_max64(in[0], in[3]));
}

LAW(gamma)
{
    law_column x = law_gamma(t, 0, p[0], p[1]);
    return LAW_APPLY(t, gamma_held, x, p[0], p[1], law_constant(t, t->plan->least)).at[0];
}

SW_INLINE law_real beta_share(law_real x, law_real y)
{
    law_real share = sw_lane_min64(x, y) / (x + y);
    return law_if(x < y, share, 1.0 - share);
}

LAW_MAP(beta_plain, 2, 1)
{
    out[0] = beta_share(in[0] * 0.5, in[1] * 0.5);
}

/* The greater logarithm is taken out of both parts, so that at most one can underflow. */
LAW_MAP(beta_value, 4, 1)
{
    law_real x = in[0] * 0.5, y = in[2] * 0.5, lead = (in[1] - in[3]) * GAMMA_LOG_UNIT;
    law_real factor = sw_lane_exp64(-law_abs(lead));
    out[0] = beta_share(law_if(lead < 0.0, x * factor, x), law_if(lead > 0.0, y * factor, y));
}

LAW(beta)
{
    law_columns x = law_gamma_parts(t, 0, p[0]), y = law_gamma_parts(t, 1, p[1]);
    if (law_anywhere(t, x.at[1]) || law_anywhere(t, y.at[1]))
        return LAW_APPLY(t, beta_value, x.at[0], x.at[1], y.at[0], y.at[1]).at[0];
    return LAW_APPLY(t, beta_plain, x.at[0], y.at[0]).at[0];
}

/* ---- chi_square(df, scale) and noncentral_chi_square(df, noncentrality) ---- */

LAW_MAP(chi_square_set_up, 2, 2)
{
    out[0] = in[0] * 0.5;
    out[1] = in[1] * 2.0;
}

LAW(chi_square)
{
    law_columns c = LAW_APPLY(t, chi_square_set_up, p[0], p[1]);
    return law_gamma(t, 0, c.at[0], c.at[1]);
}

/* Above one degree, a single shifted normal carries the noncentrality. This gives the alpha of the
 * other degrees, the shift, and a mask of the elements with too few. */
LAW_MAP(noncentral_set_up, 2, 3)
{
    law_word few = sw_lane_mask64(in[0] <= 1.0);
    out[0] = sw_lane_select64(few, in[0], in[0] - 1.0) * 0.5;
    out[1] = sw_lane_sqrt64(in[1]);
    out[2] = sw_lane_from_bits64(few);
}

LAW_MAP(shifted_square, 2, 1)
{
    out[0] = (in[0] + in[1]) * (in[0] + in[1]);
}

/* For any degrees, noncentrality adds two for each event of a Poisson process in half that time.
 * The events from the first on make a noncentral chi-square of two degrees, which is two normals.
 */
LAW_DRAW(noncentral_events, 1, 1)
{
    law_real z[2];
    law_real left = in[0] - 2.0 * sw_lane_exponential64(sw_lane_normals_and_word(a, b, z));
    law_real shifted = z[0] + sw_lane_sqrt64(sw_lane_max64(left, law_of(0)));
    out[0] = law_if(left > 0.0, sw_lane_fma64(shifted, shifted, z[1] * z[1]), law_of(0));
    return sw_lane_u64_of(0);
}

LAW(noncentral_few)
{
    return LAW_SAMPLE(t, 3, noncentral_events, p[0]).at[0];
}

/* The alpha of a noncentral chi-square's central part, and the rest of its value. */
LAW_FN law_columns noncentral_parts(law_tile *t, law_column df, law_column noncentrality)
{
    law_columns c = LAW_APPLY(t, noncentral_set_up, df, noncentrality);
    law_column square = LAW_APPLY(t, shifted_square, law_normals(t, 2), c.at[1]).at[0];
    c.at[1] = LAW_WHERE(t, c.at[2], noncentral_few, square, noncentrality);
    return c;
}

LAW_MAP(added, 2, 1)
{
    out[0] = in[0] + in[1];
}

LAW(noncentral_chi_square)
{
    law_columns parts = noncentral_parts(t, p[0], p[1]);
    law_column central = law_gamma(t, 0, parts.at[0], law_constant(t, 2));
    return LAW_APPLY(t, added, central, parts.at[1]).at[0];
}

/* ---- f(df1, df2) and noncentral_f(df1, df2, noncentrality) ---- */

/* The two alphas, the inverse of their ratio, and a finite df1. */
LAW_MAP(f_set_up, 2, 4)
{
    out[3] = sw_lane_min64(in[0], law_of(0x1p200));
    out[0] = out[3] * 0.5;
    out[1] = sw_lane_min64(in[1], law_of(0x1p200)) * 0.5;
    out[2] = out[1] / out[0];
}

LAW_MAP(f_value, 5, 1)
{
    law_real lead = (in[1] - in[3]) * GAMMA_LOG_UNIT;
    out[0] = sw_lane_min64(in[0] / in[2] * in[4], law_of(DBL_MAX));
    if (law_any(sw_lane_mask64(lead != 0.0)))
        out[0] *= sw_lane_exp64(lead);
}

/* Adds half of a noncentral part to a gamma variate's parts. */
LAW_MAP(f_shifted, 3, 2)
{
    law_real sum = law_gamma_beside(in[0], in[1], law_of(0)) + in[2] * 0.5;
    out[0] = law_if(in[2] > 0.0, sum, in[0]);
    out[1] = law_if(in[2] > 0.0, law_of(0), in[1]);
}

/* `c` is the outputs of f_set_up, and `x` the numerator's parts. */
LAW_FN law_column f_ratio(law_tile *t, law_columns c, law_columns x)
{
    law_columns y = law_gamma_parts(t, 1, c.at[1]);
    return LAW_APPLY(t, f_value, x.at[0], x.at[1], y.at[0], y.at[1], c.at[2]).at[0];
}

LAW(f)
{
    law_columns c = LAW_APPLY(t, f_set_up, p[0], p[1]);
    return f_ratio(t, c, law_gamma_parts(t, 0, c.at[0]));
}

LAW(noncentral_f)
{
    law_columns c = LAW_APPLY(t, f_set_up, p[0], p[1]), parts = noncentral_parts(t, c.at[3], p[2]);
    law_columns x = law_gamma_parts(t, 0, parts.at[0]);
    return f_ratio(t, c, LAW_APPLY(t, f_shifted, x.at[0], x.at[1], parts.at[1]));
}

#endif
