/* Gamma variates, from which many laws are made. Include columns.h or single.h first. */
#ifndef SW_KERNELS_OPS_LAWS_GAMMA_H
#define SW_KERNELS_OPS_LAWS_GAMMA_H

#include "kernels/ops/laws/functions.h"

#include <seedwell/maths/continuous.h>

/* Logarithms are kept in units of this, so that they are finite at any alpha above 0. */
#define GAMMA_LOG_UNIT 0x1p128

/* From alpha to d, c, and the factor that brings alpha below 1. */
LAW_MAP(gamma_set_up, 1, 3)
{
    law_word small = sw_lane_mask64(in[0] < 1.0);
    out[0] = sw_lane_select64(small, in[0] + 1.0, in[0]) - 1.0 / 3;
    out[1] = 1.0 / (3.0 * sw_lane_sqrt64(out[0]));
    out[2] = sw_lane_select64(small, (1 / GAMMA_LOG_UNIT) / in[0], law_of(0));
}

/* From d and c to an accepted normal, and minus what its test had to spare. */
LAW_DRAW(gamma_attempt, 2, 2)
{
    law_real z[2];
    law_word rest = sw_lane_normals_and_word(a, b, z), is_near;
    law_real root = sw_lane_gamma_root64(z[0], in[1]);
    out[0] = z[0];
    out[1] = sw_lane_gamma_debt64(root, in[0], rest, &is_near);
    return sw_lane_mask64(out[1] > 0.0);
}

/* From the outputs of gamma_set_up and gamma_attempt to x and l, as in law_gamma_parts. */
LAW_MAP(gamma_parts, 5, 2)
{
    law_real root = sw_lane_gamma_root64(in[3], in[1]);
    out[0] = root * root * root * in[0];
    out[1] = sw_lane_max64(in[4] * in[2], law_of(-DBL_MAX));
}

/* From the same and a scale to the variate. */
LAW_MAP(gamma_value, 6, 1)
{
    const double cube[] = {3, 3, 1};
    law_real root = sw_lane_gamma_root64(in[3], in[1]), y = root - 1.0;
    law_real x = root * root * root * in[0], step = in[3] * in[1], centre = in[0] * in[5];
    law_word small = sw_lane_mask64(in[2] != 0.0);
    if (law_any(small))
        x *= sw_lane_exp64(in[4] * in[2] * GAMMA_LOG_UNIT);
    law_word is_near = sw_lane_mask64(y * y < 0x1p-24) & sw_lane_mask64(centre <= DBL_MAX) & ~small;
    law_real near = sw_lane_fma64(step * sw_lane_horner64(step, cube, 3), centre, law_of(0));
    out[0] = sw_lane_select64(is_near, near + centre, sw_lane_min64(x, law_of(DBL_MAX)) * in[5]);
}

/* A standard gamma variate as x * e^(l * GAMMA_LOG_UNIT), which cannot underflow. The first output
 * is x, above 0, and the second is l: 0 from an alpha of 1 on, and -DBL_MAX at an alpha of 0.
 * `c` is the outputs of gamma_set_up. */
LAW_FN law_columns law_gamma_parts_from(law_tile *t, unsigned stage, law_columns c)
{
    law_columns drawn = LAW_SAMPLE(t, stage, gamma_attempt, c.at[0], c.at[1]);
    return LAW_APPLY(t, gamma_parts, c.at[0], c.at[1], c.at[2], drawn.at[0], drawn.at[1]);
}

LAW_FN law_columns law_gamma_parts(law_tile *t, unsigned stage, law_column alpha)
{
    return law_gamma_parts_from(t, stage, LAW_APPLY(t, gamma_set_up, alpha));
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
    law_columns c = LAW_APPLY(t, gamma_set_up, alpha);
    law_columns drawn = LAW_SAMPLE(t, stage, gamma_attempt, c.at[0], c.at[1]);
    return LAW_APPLY(t, gamma_value, c.at[0], c.at[1], c.at[2], drawn.at[0], drawn.at[1], scale)
        .at[0];
}

#endif
