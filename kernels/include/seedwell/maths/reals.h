/* The samplers that have one algorithm for f32 and f64. Each name ends in 32 and in 64. */
#ifndef WORD_BITS
#ifndef SEEDWELL_MATHS_REALS_H
#define SEEDWELL_MATHS_REALS_H

#include <seedwell/maths/functions.h>
#include <seedwell/maths/sampler.h>

#define WORD_BITS 32
#include <seedwell/maths/reals.h>
#undef WORD_BITS
#define WORD_BITS 64
#include <seedwell/maths/reals.h>
#undef WORD_BITS

#endif
#else

LANE_FN lane_real PRECISE(lane_place)(const native_constants *c, lane_real z)
{
    return real_fma(z, real_of(c->scale), real_of(c->shift));
}

LANE_FN lane_real PRECISE(lane_hold)(const native_constants *c, lane_real x)
{
    return real_min(real_max(x, real_of(c->least)), real_of(c->greatest));
}

LANE_FN void PRECISE(sampler_normals)(sampler_step s, lane_real z[2])
{
    lane_word a, b;
    word_split(word_load(s.fields, 0), word_load(s.fields, 1), &a, &b);
    PRECISE(lane_normals)(a, b, z);
}

LANE_FN void PRECISE(sampler_store)(sampler_step s, lane_real x)
{
    word_store(s.values, 0, real_bits(x));
}

LANE_FN void PRECISE(sampler_store_pair)(sampler_step s, const lane_real x[2])
{
    lane_word a, b;
    word_join(real_bits(x[0]), real_bits(x[1]), &a, &b);
    word_store(s.values, 0, a);
    word_store(s.values, 1, b);
}

LANE_FN uint64_t PRECISE(sampler_pending_pair)(const lane_word pending[2])
{
    lane_word a, b;
    word_join(pending[0], pending[1], &a, &b);
    return word_signs(a) | word_signs(b) << REAL_LANES;
}

LANE_FN uint64_t PRECISE(sample_uniform)(sampler_step s)
{
    lane_real z = PRECISE(lane_top_bits)(word_load(s.fields, 0)) * real_of(s.c->uniform.unit);
    PRECISE(sampler_store)(s, real_min(PRECISE(lane_place)(s.c, z), real_of(s.c->greatest)));
    return 0;
}

LANE_FN uint64_t PRECISE(sample_exponential)(sampler_step s)
{
    lane_real z = PRECISE(lane_exponential)(word_load(s.fields, 0));
    PRECISE(sampler_store)(s, z * real_of(s.c->scale));
    return 0;
}

LANE_FN uint64_t PRECISE(sample_gumbel)(sampler_step s)
{
    lane_real z = -PRECISE(lane_log)(PRECISE(lane_exponential)(word_load(s.fields, 0)));
    PRECISE(sampler_store)(s, PRECISE(lane_place)(s.c, z));
    return 0;
}

LANE_FN uint64_t PRECISE(sample_normal)(sampler_step s)
{
    lane_real z[2];
    PRECISE(sampler_normals)(s, z);
    lane_real x[2] = {PRECISE(lane_place)(s.c, z[0]), PRECISE(lane_place)(s.c, z[1])};
    PRECISE(sampler_store_pair)(s, x);
    return 0;
}

LANE_FN uint64_t PRECISE(sample_lognormal)(sampler_step s)
{
    lane_real z[2];
    PRECISE(sampler_normals)(s, z);
    lane_real x[2] = {PRECISE(lane_exp)(PRECISE(lane_place)(s.c, z[0])),
                      PRECISE(lane_exp)(PRECISE(lane_place)(s.c, z[1]))};
    PRECISE(sampler_store_pair)(s, x);
    return 0;
}

/* A truncated normal whose interval holds most of the mass: draw normals until one is inside. */
LANE_FN uint64_t PRECISE(sample_trimmed)(sampler_step s)
{
    lane_real z[2];
    lane_word outside[2];
    PRECISE(sampler_normals)(s, z);
    SW_UNROLL
    for (int k = 0; k < 2; k++) {
        outside[k] = word_mask(z[k] < real_of(s.c->truncated.low)) |
                     word_mask(z[k] > real_of(s.c->truncated.high));
        z[k] = PRECISE(lane_hold)(s.c, PRECISE(lane_place)(s.c, z[k]));
    }
    PRECISE(sampler_store_pair)(s, z);
    return PRECISE(sampler_pending_pair)(outside);
}

/* A truncated normal on a narrow interval or in a tail, after Robert (1995): propose a uniform or
 * exponential distance from the edge that is nearer the mean. */
LANE_FN uint64_t PRECISE(sampler_from_edge)(sampler_step s, bool exponential)
{
    lane_word a, b;
    word_unzip(word_load(s.fields, 0), word_load(s.fields, 1), &a, &b);
    lane_real z = exponential ? PRECISE(lane_exponential)(a)
                              : PRECISE(lane_top_bits)(a) * real_of(0.5 / FRACTION_SCALE);
    lane_real cost = PRECISE(lane_horner)(z, s.c->truncated.cost, 3);
    PRECISE(sampler_store)(s, PRECISE(lane_hold)(s.c, PRECISE(lane_place)(s.c, z)));
    return word_signs(word_mask(PRECISE(lane_exponential)(b) < cost) |
                      word_mask(z > real_of(s.c->truncated.high)));
}

LANE_FN uint64_t PRECISE(sample_narrow)(sampler_step s)
{
    return PRECISE(sampler_from_edge)(s, false);
}

LANE_FN uint64_t PRECISE(sample_tail)(sampler_step s)
{
    return PRECISE(sampler_from_edge)(s, true);
}

/* Marsaglia and Tsang's (2000) gamma from a normal z and a word. Returns a mask of the rejected. */
LANE_FN lane_word PRECISE(lane_gamma)(const native_constants *c, bool boosted, lane_real z,
                                      lane_word word, lane_real *x)
{
    const double cubic[] = {1, -1.0 / 2, 1.0 / 3}, series[] = {1.0 / 4, -1.0 / 5, 1.0 / 6};

    /* A root held at 2^-30 costs more than any exponential, so it needs no test of its own. */
    lane_real root = real_max(real_fma(z, real_of(c->gamma.c), real_of(1)), real_of(0x1p-30));
    lane_real y = root - real_of(1), square = y * y;

    /* What is left of -ln(1 + y) after three terms. Near zero, subtracting them would lose it. */
    lane_real far = real_fma(y, PRECISE(lane_horner)(y, cubic, 3), -PRECISE(lane_log)(root));
    lane_real near = square * square * PRECISE(lane_horner)(y, series, 3);
    lane_word is_near = word_mask(square < real_of(WORD_BITS == 32 ? 0x1p-10 : 0x1p-24));
    lane_real rest = real_select(is_near, near, far) * real_of(c->gamma.d);
    lane_real debt = real_fma(rest, real_of(3), -PRECISE(lane_exponential)(word));

    /* An exponential has no memory, so what an accepted one has left is a fresh one. That serves
     * for the factor u^(1 / alpha) which brings alpha below 1. */
    *x = root * root * root * real_of(c->gamma.d);
    if (boosted)
        *x *= PRECISE(lane_exp)(real_min(debt, real_of(0)) * real_of(c->gamma.boost));
    *x *= real_of(c->scale);

    /* At a large alpha the whole spread is a few of the root's last bits, so leave the 1 out. */
    if (!boosted) {
        const double cube[] = {3, 3, 1};
        lane_real step = z * real_of(c->gamma.c), centre = real_of(c->gamma.centre);
        lane_real growth = step * PRECISE(lane_horner)(step, cube, 3);
        *x = real_select(is_near, real_fma(growth, centre, real_of(c->gamma.centre_low)) + centre,
                         *x);
    }
    *x = real_max(*x, real_of(c->least));
    return word_mask(debt > real_of(0));
}

/* Poisson counts at a high rate: the floor of the quantile, as a series in a normal variate. As in
 * the 16-bit normals, a radius in the last 2^-16 of its mass starts again from there. */
LANE_FN uint64_t PRECISE(sample_poisson_series)(sampler_step s)
{
    lane_word a, b, whole = word_of(s.c->poisson_series.whole);
    word_split(word_load(s.fields, 0), word_load(s.fields, 1), &a, &b);
    lane_real z[2], rounder = real_of(1.5 * FRACTION_SCALE);
    lane_real exponential =
        real_fma(real_of(16 * s.attempt), real_of(LANE_LN2), PRECISE(lane_exponential)(a));
    PRECISE(lane_polar)(exponential, b | 1, b << (WORD_BITS - 1), a << (WORD_BITS - 1), z);
    SW_UNROLL
    for (int k = 0; k < 2; k++) {
        lane_real x = PRECISE(lane_horner)(z[k], s.c->poisson_series.terms, POISSON_TERMS);
        x = real_max(x, real_of(s.c->least));
        lane_real nearest = x + rounder;
        lane_word step_down = word_mask(nearest - rounder > x);
        z[k] = real_from_bits(real_bits(nearest) - real_bits(rounder) + step_down + whole);
    }
    PRECISE(sampler_store_pair)(s, z);
    lane_word far = (a >> (WORD_BITS - 16)) - 1, pending[2] = {far, far};
    return PRECISE(sampler_pending_pair)(pending);
}

#endif
