/* The samplers that have one algorithm for f32 and f64. Each name ends in 32 and in 64. */
#ifndef SW_WORD_BITS
#ifndef SEEDWELL_MATHS_REALS_H
#define SEEDWELL_MATHS_REALS_H

#include <seedwell/maths/functions.h>
#include <seedwell/maths/sampler.h>

#define SW_WORD_BITS 32
#include <seedwell/maths/reals.h>
#undef SW_WORD_BITS
#define SW_WORD_BITS 64
#include <seedwell/maths/reals.h>
#undef SW_WORD_BITS

#endif
#else

SW_INLINE sw_real SW_PRECISE(lane_place)(const sw_native_constants *c, sw_real z)
{
    return sw_real_fma(z, sw_real_of(c->scale), sw_real_of(c->shift));
}

SW_INLINE sw_real SW_PRECISE(lane_hold)(const sw_native_constants *c, sw_real x)
{
    return sw_real_min(sw_real_max(x, sw_real_of(c->least)), sw_real_of(c->greatest));
}

/* Gives `x`, which is value 0 or 1 of a cut. If an earlier pass has stored it, the compiler drops
 * the work that leads to it. */
SW_INLINE sw_real SW_PRECISE(sampler_carry)(sw_sampler_step s, sw_sampler_cut cut, int k, sw_real x)
{
#if SW_LANES32 > 1
    if (s.loads >> cut & 1)
        return sw_real_from_bits(sw_word_load(s.carried, 2 * cut + k));
    if (s.stores >> cut & 1)
        sw_word_store(s.carried, 2 * cut + k, sw_real_bits(x));
#else
    (void)s, (void)cut, (void)k;
#endif
    return x;
}

/* As sw_lane_normals, from the exponential of `a`. */
SW_INLINE void SW_PRECISE(sampler_polar)(sw_sampler_step s, sw_real exponential, sw_word a,
                                         sw_word b, sw_real z[2])
{
    exponential = SW_PRECISE(sampler_carry)(s, SW_CUT_EXPONENTIAL, 0, exponential);
    SW_PRECISE(lane_normals_from)(exponential, a, b, z);
    z[0] = SW_PRECISE(sampler_carry)(s, SW_CUT_NORMAL, 0, z[0]);
    z[1] = SW_PRECISE(sampler_carry)(s, SW_CUT_NORMAL, 1, z[1]);
}

SW_INLINE void SW_PRECISE(sampler_normals)(sw_sampler_step s, sw_real z[2])
{
    sw_word a, b;
    sw_word_split(sw_word_load(s.fields, 0), sw_word_load(s.fields, 1), &a, &b);
    SW_PRECISE(sampler_polar)(s, SW_PRECISE(lane_exponential)(a), a, b, z);
}

SW_INLINE void SW_PRECISE(sampler_store)(sw_sampler_step s, sw_real x)
{
    sw_word_store(s.values, 0, sw_real_bits(x));
}

SW_INLINE void SW_PRECISE(sampler_store_pair)(sw_sampler_step s, const sw_real x[2])
{
    sw_word a, b;
    sw_word_join(sw_real_bits(x[0]), sw_real_bits(x[1]), &a, &b);
    sw_word_store(s.values, 0, a);
    sw_word_store(s.values, 1, b);
}

SW_INLINE uint64_t SW_PRECISE(sampler_pending_pair)(const sw_word pending[2])
{
    sw_word a, b;
    sw_word_join(pending[0], pending[1], &a, &b);
    return sw_word_signs(a) | sw_word_signs(b) << SW_REAL_LANES;
}

SW_INLINE uint64_t SW_PRECISE(sample_uniform)(sw_sampler_step s)
{
    sw_real z =
        SW_PRECISE(lane_top_bits)(sw_word_load(s.fields, 0)) * sw_real_of(s.c->uniform.unit);
    sw_real x = sw_real_min(SW_PRECISE(lane_place)(s.c, z), sw_real_of(s.c->greatest));
    SW_PRECISE(sampler_store)(s, x);
    return 0;
}

SW_INLINE uint64_t SW_PRECISE(sample_exponential)(sw_sampler_step s)
{
    sw_real z = SW_PRECISE(lane_exponential)(sw_word_load(s.fields, 0));
    SW_PRECISE(sampler_store)(s, z * sw_real_of(s.c->scale));
    return 0;
}

SW_INLINE uint64_t SW_PRECISE(sample_gumbel)(sw_sampler_step s)
{
    sw_real exponential = SW_PRECISE(lane_exponential)(sw_word_load(s.fields, 0));
    exponential = SW_PRECISE(sampler_carry)(s, SW_CUT_EXPONENTIAL, 0, exponential);
    sw_real z = -SW_PRECISE(lane_log)(exponential);
    SW_PRECISE(sampler_store)(s, SW_PRECISE(lane_place)(s.c, z));
    return 0;
}

SW_INLINE uint64_t SW_PRECISE(sample_normal)(sw_sampler_step s)
{
    sw_real z[2];
    SW_PRECISE(sampler_normals)(s, z);
    sw_real x[2] = {SW_PRECISE(lane_place)(s.c, z[0]), SW_PRECISE(lane_place)(s.c, z[1])};
    SW_PRECISE(sampler_store_pair)(s, x);
    return 0;
}

SW_INLINE uint64_t SW_PRECISE(sample_lognormal)(sw_sampler_step s)
{
    sw_real z[2];
    SW_PRECISE(sampler_normals)(s, z);
    sw_real x[2] = {SW_PRECISE(lane_exp)(SW_PRECISE(lane_place)(s.c, z[0])),
                    SW_PRECISE(lane_exp)(SW_PRECISE(lane_place)(s.c, z[1]))};
    SW_PRECISE(sampler_store_pair)(s, x);
    return 0;
}

/* A truncated normal whose interval holds most of the mass: draw normals until one is inside. */
SW_INLINE uint64_t SW_PRECISE(sample_truncnorm_normal)(sw_sampler_step s)
{
    sw_real z[2];
    sw_word outside[2];
    SW_PRECISE(sampler_normals)(s, z);
    SW_UNROLL
    for (int k = 0; k < 2; k++) {
        outside[k] = sw_word_mask(z[k] < sw_real_of(s.c->truncated.low)) |
                     sw_word_mask(z[k] > sw_real_of(s.c->truncated.high));
        z[k] = SW_PRECISE(lane_hold)(s.c, SW_PRECISE(lane_place)(s.c, z[k]));
    }
    SW_PRECISE(sampler_store_pair)(s, z);
    return SW_PRECISE(sampler_pending_pair)(outside);
}

/* A truncated normal on a narrow interval or in a tail, after Robert (1995): propose a uniform or
 * exponential distance from the edge that is nearer the mean. */
SW_INLINE uint64_t SW_PRECISE(sampler_from_edge)(sw_sampler_step s, bool exponential)
{
    sw_word a, b;
    sw_word_unzip(sw_word_load(s.fields, 0), sw_word_load(s.fields, 1), &a, &b);
    sw_real z = exponential ? SW_PRECISE(lane_exponential)(a)
                            : SW_PRECISE(lane_top_bits)(a) * sw_real_of(0.5 / SW_FRACTION_SCALE);
    sw_real cost = SW_PRECISE(lane_horner)(z, s.c->truncated.cost, 3);
    SW_PRECISE(sampler_store)(s, SW_PRECISE(lane_hold)(s.c, SW_PRECISE(lane_place)(s.c, z)));
    sw_real budget =
        SW_PRECISE(sampler_carry)(s, SW_CUT_BUDGET, 0, SW_PRECISE(lane_exponential)(b));
    return sw_word_signs(sw_word_mask(budget < cost) |
                         sw_word_mask(z > sw_real_of(s.c->truncated.high)));
}

SW_INLINE uint64_t SW_PRECISE(sample_truncnorm_uniform)(sw_sampler_step s)
{
    return SW_PRECISE(sampler_from_edge)(s, false);
}

SW_INLINE uint64_t SW_PRECISE(sample_truncnorm_exp)(sw_sampler_step s)
{
    return SW_PRECISE(sampler_from_edge)(s, true);
}

/* The cube root of Marsaglia and Tsang's (2000) proposal for a gamma variate, from a normal z.
 * A root held at 2^-30 costs more than any exponential, so it needs no test of its own. */
SW_INLINE sw_real SW_PRECISE(lane_gamma_root)(sw_real z, sw_real c)
{
    return sw_real_max(sw_real_fma(z, c, sw_real_of(1)), sw_real_of(0x1p-30));
}

/* What accepting that root costs, less an exponential. Above 0, it is rejected. */
SW_INLINE sw_real SW_PRECISE(lane_gamma_debt)(sw_real root, sw_real d, sw_real budget,
                                              sw_word *is_near)
{
    const double cubic[] = {1, -1.0 / 2, 1.0 / 3}, series[] = {1.0 / 4, -1.0 / 5, 1.0 / 6};
    sw_real y = root - sw_real_of(1), square = y * y;

    /* What is left of -ln(1 + y) after three terms. Near zero, subtracting them would lose it. */
    sw_real far = sw_real_fma(y, SW_PRECISE(lane_horner)(y, cubic, 3), -SW_PRECISE(lane_log)(root));
    sw_real near = square * square * SW_PRECISE(lane_horner)(y, series, 3);
    *is_near = sw_word_mask(square < sw_real_of(SW_WORD_BITS == 32 ? 0x1p-10 : 0x1p-24));
    sw_real rest = sw_real_select(*is_near, near, far) * d;
    return sw_real_fma(rest, sw_real_of(3), -budget);
}

/* Value k of a field: a gamma variate from a normal z and a word. Returns a mask of the rejected.
 */
SW_INLINE sw_word SW_PRECISE(lane_gamma)(sw_sampler_step s, int k, bool small_alpha, sw_real z,
                                         sw_word word, sw_real *x)
{
    const sw_native_constants *c = s.c;
    sw_word is_near;
    sw_real root = SW_PRECISE(lane_gamma_root)(z, sw_real_of(c->gamma.c));
    sw_real budget =
        SW_PRECISE(sampler_carry)(s, SW_CUT_BUDGET, k, SW_PRECISE(lane_exponential)(word));
    sw_real debt = SW_PRECISE(lane_gamma_debt)(root, sw_real_of(c->gamma.d), budget, &is_near);
    debt = SW_PRECISE(sampler_carry)(s, SW_CUT_DEBT, k, debt);

    /* An exponential has no memory, so what an accepted one has left is a fresh one. That serves
     * for the factor u^(1 / alpha) which brings alpha below 1. */
    *x = root * root * root * sw_real_of(c->gamma.d);
    if (small_alpha)
        *x *= SW_PRECISE(lane_exp)(sw_real_min(debt, sw_real_of(0)) * sw_real_of(c->gamma.boost));
    *x *= sw_real_of(c->scale);

    /* At a large alpha the whole spread is a few of the root's last bits, so leave the 1 out. */
    if (!small_alpha) {
        const double cube[] = {3, 3, 1};
        sw_real step = z * sw_real_of(c->gamma.c), centre = sw_real_of(c->gamma.centre);
        sw_real growth = step * SW_PRECISE(lane_horner)(step, cube, 3);
        *x = sw_real_select(
            is_near, sw_real_fma(growth, centre, sw_real_of(c->gamma.centre_low)) + centre, *x);
    }
    *x = sw_real_max(*x, sw_real_of(c->least));
    return sw_word_mask(debt > sw_real_of(0));
}

/* Poisson counts at a high rate: the floor of the quantile, as a series in a normal variate. As in
 * the 16-bit normals, a radius in the last 2^-16 of its mass starts again from there. */
SW_INLINE uint64_t SW_PRECISE(sample_poisson_series)(sw_sampler_step s)
{
    sw_word a, b, whole = sw_word_of(s.c->poisson_series.whole);
    sw_word_split(sw_word_load(s.fields, 0), sw_word_load(s.fields, 1), &a, &b);
    sw_real z[2];
    sw_real exponential = sw_real_fma(sw_real_of(16 * s.attempt), sw_real_of(SW_LN2),
                                      SW_PRECISE(lane_exponential)(a));
    SW_PRECISE(sampler_polar)(s, exponential, a, b, z);
    SW_UNROLL
    for (int k = 0; k < 2; k++) {
        sw_real x = SW_PRECISE(lane_horner)(z[k], s.c->poisson_series.terms, SW_POISSON_TERMS);
        x = sw_real_max(x, sw_real_of(s.c->least));
        z[k] = sw_real_from_bits(SW_PRECISE(lane_floor)(x) + whole);
    }
    SW_PRECISE(sampler_store_pair)(s, z);
    sw_word far = (a >> (SW_WORD_BITS - 16)) - 1, pending[2] = {far, far};
    return SW_PRECISE(sampler_pending_pair)(pending);
}

#endif
