/* Gamma variates, from which many laws are made. Include columns.h or single.h first. */
#ifndef SW_KERNELS_OPS_LAWS_GAMMA_H
#define SW_KERNELS_OPS_LAWS_GAMMA_H

#include "kernels/ops/laws/functions.h"

#include <seedwell/maths/continuous.h>

/* Logarithms are kept in units of this, so that they are finite at any alpha above 0. */
#define GAMMA_LOG_UNIT 0x1p128

/* From alpha to Marsaglia and Tsang's (2000) d and c, and a mask of the alphas below 1. */
LAW_MAP(gamma_set_up, 1, 3)
{
    law_word small = sw_lane_mask64(in[0] < 1.0);
    out[0] = sw_lane_select64(small, in[0] + 1.0, in[0]) - 1.0 / 3;
    out[1] = 1.0 / (3.0 * sw_lane_sqrt64(out[0]));
    out[2] = sw_lane_from_bits64(small);
}

/* The first proposal is tested by 20 bits of a normal's own word, too low to move that normal. */
SW_INLINE law_word gamma_first_bits(law_real word)
{
    return sw_lane_bits64(word) >> 1 & 0xFFFFF;
}

/* From d, c, a normal and its word to the proposal, and a mask of the doubtful. The test takes no
 * logarithm: it sets a bound on the cost against a bound on the exponential. */
LAW_MAP(gamma_propose, 4, 2)
{
    law_real z = in[2], root = sw_lane_gamma_root64(z, in[1]), product = z * z * in[1];
    law_real budget = sw_lane_from_small64(gamma_first_bits(in[3]) ^ 0xFFFFF) * (12 * 0x1p-20);
    out[0] = root * root * root * in[0];
    out[1] = sw_lane_from_bits64(
        sw_lane_mask64(budget * sw_lane_min64(root, law_of(1)) <= product * product));
}

/* From the same to a variate. The first attempt also gives that proposal its full test. */
LAW_DRAW(gamma_attempt, 4, 1)
{
    law_real z[2];
    law_word is_near, word = sw_lane_normals_and_word(a, b, z);
    law_real root = sw_lane_gamma_root64(z[0], in[1]);
    law_word pending = sw_lane_mask64(
        sw_lane_gamma_debt64(root, in[0], sw_lane_exponential64(word), &is_near) > 0.0);
    law_real first = sw_lane_gamma_root64(in[2], in[1]);
    word = gamma_first_bits(in[3]) << 44 | word << 20 >> 20;
    law_word stands = sw_lane_mask64(sw_lane_gamma_debt64(first, in[0], sw_lane_exponential64(word),
                                                          &is_near) <= 0.0) &
                      sw_lane_u64_of(attempt ? 0 : UINT64_MAX);
    root = sw_lane_select64(stands, first, root);
    out[0] = root * root * root * in[0];
    return pending & ~stands;
}

/* The last argument is the stage. */
LAW(gamma_settle)
{
    return LAW_SAMPLE(t, (unsigned)law_first(p[4]), gamma_attempt, p[0], p[1], p[2], p[3]).at[0];
}

/* From alpha and a word to the logarithm of the factor u^(1 / alpha) that brings alpha below 1. */
LAW_MAP(gamma_boost, 2, 1)
{
    law_real l = law_exponential(in[1]) * (-1 / GAMMA_LOG_UNIT) / in[0];
    out[0] = law_if(in[0] < 1.0, sw_lane_max64(l, law_of(-DBL_MAX)), law_of(0));
}

/* A standard gamma variate as x * e^(l * GAMMA_LOG_UNIT), which cannot underflow. The first output
 * is x, above 0, and the second is l: 0 from an alpha of 1 on, and -DBL_MAX at an alpha of 0.
 * `c` is the outputs of gamma_set_up. */
LAW_FN law_columns law_gamma_parts_from(law_tile *t, unsigned stage, law_column alpha,
                                        law_columns c)
{
    law_columns z = law_pairs(t, stage, LAW_ATTEMPTS - 1, true);
    law_columns x = LAW_APPLY(t, gamma_propose, c.at[0], c.at[1], z.at[0], z.at[1]);
    x.at[0] = LAW_WHERE(t, x.at[1], gamma_settle, x.at[0], c.at[0], c.at[1], z.at[0], z.at[1],
                        law_constant(t, stage));
    if (law_anywhere(t, c.at[2]))
        x.at[1] =
            LAW_APPLY(t, gamma_boost, alpha, law_pairs(t, stage, LAW_ATTEMPTS - 2, false).at[1])
                .at[0];
    else
        x.at[1] = law_constant(t, 0);
    return x;
}

LAW_FN law_columns law_gamma_parts(law_tile *t, unsigned stage, law_column alpha)
{
    return law_gamma_parts_from(t, stage, alpha, LAW_APPLY(t, gamma_set_up, alpha));
}

/* From x, l and a scale to the variate. */
LAW_MAP(gamma_value, 3, 1)
{
    out[0] = in[0] * sw_lane_exp64(in[1] * GAMMA_LOG_UNIT) * in[2];
}

LAW_MAP(gamma_scaled, 2, 1)
{
    out[0] = in[0] * in[1];
}

/* The variate x * e^(l * GAMMA_LOG_UNIT), in units of e^(top * GAMMA_LOG_UNIT). */
SW_INLINE law_real law_gamma_beside(law_real x, law_real l, law_real top)
{
    if (law_any(sw_lane_mask64(l != top)))
        x *= sw_lane_exp64((l - top) * GAMMA_LOG_UNIT);
    return law_if(l == -DBL_MAX, law_of(0), x);
}

/* Both parameters are finite, and 0 or more. The variate may underflow to 0. */
LAW_FN law_column law_gamma(law_tile *t, unsigned stage, law_column alpha, law_column scale)
{
    law_columns x = law_gamma_parts(t, stage, alpha);
    if (law_anywhere(t, x.at[1])) /* whose top bit is set unless it is 0 */
        return LAW_APPLY(t, gamma_value, x.at[0], x.at[1], scale).at[0];
    return LAW_APPLY(t, gamma_scaled, x.at[0], scale).at[0];
}

#endif
