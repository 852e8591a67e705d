/* lane_log, lane_exp, and the standard variates from random words, each ending in 32 and in 64. */
#ifndef WORD_BITS
#ifndef SEEDWELL_MATHS_FUNCTIONS_H
#define SEEDWELL_MATHS_FUNCTIONS_H

#include <seedwell/maths/polynomials.h>
#include <seedwell/maths/precision.h>

#define WORD_BITS 32
#include <seedwell/maths/functions.h>
#undef WORD_BITS
#define WORD_BITS 64
#include <seedwell/maths/functions.h>
#undef WORD_BITS

#endif
#else

/* The biased exponent of x / sqrt(1/2), for a positive normal x. */
LANE_FN lane_word PRECISE(lane_octave)(lane_real x)
{
    lane_word step = real_bits(real_of(1)) - real_bits(real_of(0x1.6a09e667f3bcdp-1));
    return (real_bits(x) + step) >> FRACTION_BITS;
}

/* For a positive normal x. */
LANE_FN lane_real PRECISE(lane_log)(lane_real x)
{
    lane_word octave = PRECISE(lane_octave)(x);
    lane_real near_one = real_from_bits(real_bits(x) - ((octave - EXPONENT_BIAS) << FRACTION_BITS));
    return real_fma(real_from_small(octave) - real_of(EXPONENT_BIAS), real_of(LANE_LN2),
                    PRECISE(lane_log1p)(near_one - real_of(1)));
}

/* Overflows to infinity and underflows gradually. NaN gives 0. */
LANE_FN lane_real PRECISE(lane_exp)(lane_real x)
{
    lane_real rounder = real_of(1.5 * FRACTION_SCALE);
    x = real_min(real_max(x, real_of(-EXPONENT_BIAS)), real_of(EXPONENT_BIAS));
    lane_real shifted = real_fma(x, real_of(0x1.71547652b82fep+0), rounder);
    lane_real rest = PRECISE(lane_exp_rest)(x, shifted - rounder);

    /* 2^n may be out of range, but its two halves are not. */
    lane_word exponents = real_bits(shifted) - real_bits(rounder) + 2 * EXPONENT_BIAS;
    lane_word half = exponents >> 1;
    return rest * real_from_bits(half << FRACTION_BITS) *
           real_from_bits((exponents - half) << FRACTION_BITS);
}

/* The word's top 24 or 53 bits, as a float. */
LANE_FN lane_real PRECISE(lane_top_bits)(lane_word word)
{
    return real_from_signed(word >> (WORD_BITS - FRACTION_BITS - 1));
}

/* -ln u, for u = (word | 1) / 2^WORD_BITS. It is above 0, and at most 22.2 or 44.4.
 * The word is doubled towards 1 while still an integer, so results near 0 lose no precision. */
LANE_FN lane_real PRECISE(lane_exponential)(lane_word word)
{
    lane_word octave = PRECISE(lane_octave)(real_from_signed(word >> 1) + real_of(0.5));
    lane_word doublings = (EXPONENT_BIAS + WORD_BITS - 1) - octave;
    lane_word fraction = (word | 1) << (doublings & (WORD_BITS - 1));
    lane_real t = real_from_signed(fraction) * real_of(1 / WORD_SCALE);
    return real_fma(real_from_small(doublings), real_of(LANE_LN2), -PRECISE(lane_log1p)(t));
}

/* Box and Muller's two normals. `angle` is signed and spans a quarter turn; the top bits of `swap`
 * and `negate` reflect that quarter into the other three. */
LANE_FN void PRECISE(lane_polar)(lane_real exponential, lane_word angle, lane_word swap,
                                 lane_word negate, lane_real z[2])
{
    lane_real sine, cosine;
    PRECISE(lane_sincos)(real_from_signed(angle) * real_of(2 / WORD_SCALE), &sine, &cosine);
    lane_real radius = real_from_bits(real_bits(real_sqrt(exponential)) ^ negate);
    z[0] = radius * real_select(swap, sine, cosine);
    z[1] = radius * real_select(swap, cosine, sine);
}

/* Two normals from two words, within 6.66 or 9.41 of zero. */
LANE_FN void PRECISE(lane_normals)(lane_word a, lane_word b, lane_real z[2])
{
    lane_real exponential = PRECISE(lane_exponential)(a);
    PRECISE(lane_polar)(exponential, b | 1, b << (WORD_BITS - 1), a << (WORD_BITS - 1), z);
}

#endif
