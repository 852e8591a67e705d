/* Bounds that hold in the output's dtype. Include columns.h or single.h first. */
#ifndef SW_KERNELS_OPS_LAWS_BOUNDS_H
#define SW_KERNELS_OPS_LAWS_BOUNDS_H

#include "kernels/ops/laws/functions.h"

/* The greatest value that is at most x, in a dtype narrower than f64 whose range holds x. Adding
 * 1.5 * 2^52 gaps rounds to a whole number of them. */
SW_INLINE law_real law_round_down(law_real x, law_real epsilon, law_real least)
{
    law_real binade = sw_lane_from_bits64(sw_lane_bits64(x) & sw_f64_bits(INFINITY));
    law_real gap = sw_lane_max64(binade * epsilon, least), rounder = gap * 0x1.8p52;
    law_real nearest = x + rounder - rounder;
    return law_if(nearest > x, nearest - gap, nearest);
}

LAW_MAP(bounds_held, 3, 2)
{
    out[0] = sw_lane_max64(in[0], -in[2]);
    out[1] = sw_lane_min64(in[1], in[2]);
}

LAW_MAP(bounds_rounded, 4, 2)
{
    out[0] = 0.0 - law_round_down(-in[0], in[2], in[3]);
    out[1] = law_round_down(in[1], in[2], in[3]);
}

/* The least and the greatest finite value of the output's dtype from low to high. */
LAW_FN law_columns law_bounds(law_tile *t, law_column low, law_column high)
{
    law_columns held = LAW_APPLY(t, bounds_held, low, high, law_constant(t, t->plan->greatest));
    if (t->plan->dtype == SW_F64)
        return held;
    return LAW_APPLY(t, bounds_rounded, held.at[0], held.at[1], law_constant(t, t->plan->epsilon),
                     law_constant(t, t->plan->least));
}

#endif
