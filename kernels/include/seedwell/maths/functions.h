/* Logarithms, exponentials and the standard variates. Each name ends in 32 and in 64. */
#ifndef SW_WORD_BITS
#ifndef SEEDWELL_MATHS_FUNCTIONS_H
#define SEEDWELL_MATHS_FUNCTIONS_H

#include <seedwell/maths/polynomials.h>
#include <seedwell/maths/precision.h>

#define SW_SQRT_HALF 0x1.6a09e667f3bcdp-1

#define SW_WORD_BITS 32
#include <seedwell/maths/functions.h>
#undef SW_WORD_BITS
#define SW_WORD_BITS 64
#include <seedwell/maths/functions.h>
#undef SW_WORD_BITS

#endif
#else

/* The biased exponent of x / sqrt(1/2), for a positive normal x. */
SW_INLINE sw_word SW_PRECISE(lane_octave)(sw_real x)
{
    sw_word step = sw_real_bits(sw_real_of(1)) - sw_real_bits(sw_real_of(SW_SQRT_HALF));
    return (sw_real_bits(x) + step) >> SW_FRACTION_BITS;
}

/* For a positive normal x. */
SW_INLINE sw_real SW_PRECISE(lane_log)(sw_real x)
{
    sw_word octave = SW_PRECISE(lane_octave)(x), least = sw_real_bits(sw_real_of(SW_SQRT_HALF));
    sw_word above = sw_real_bits(x) + (sw_real_bits(sw_real_of(1)) - least);
    sw_real near_one = sw_real_from_bits((above & sw_word_of(SW_FRACTION_SCALE - 1)) + least);
    return sw_real_fma(sw_real_from_small(octave) - sw_real_of(SW_EXPONENT_BIAS),
                       sw_real_of(SW_LN2), SW_PRECISE(lane_log1p)(near_one - sw_real_of(1)));
}

/* Overflows to infinity and underflows gradually. NaN gives 0. */
SW_INLINE sw_real SW_PRECISE(lane_exp)(sw_real x)
{
    sw_real rounder = sw_real_of(1.5 * SW_FRACTION_SCALE);
    x = sw_real_min(sw_real_max(x, sw_real_of(-SW_EXPONENT_BIAS)), sw_real_of(SW_EXPONENT_BIAS));
    sw_real shifted = sw_real_fma(x, sw_real_of(0x1.71547652b82fep+0), rounder);
    sw_real rest = SW_PRECISE(lane_exp_rest)(x, shifted - rounder);

#ifdef SW_LANES_SCALE
    return SW_PRECISE(lane_scale)(rest, shifted - rounder);
#else
    /* 2^n may be out of range, but its two halves are not. */
    sw_word exponents = sw_real_bits(shifted) - sw_real_bits(rounder) + 2 * SW_EXPONENT_BIAS;
    sw_word half = exponents >> 1;
    return rest * sw_real_from_bits(half << SW_FRACTION_BITS) *
           sw_real_from_bits((exponents - half) << SW_FRACTION_BITS);
#endif
}

/* The word's top 24 or 53 bits, as a float. */
SW_INLINE sw_real SW_PRECISE(lane_top_bits)(sw_word word)
{
    return sw_real_from_signed(word >> (SW_WORD_BITS - SW_FRACTION_BITS - 1));
}

/* -ln u, for u = (word | 1) / 2^SW_WORD_BITS. It is above 0, and at most 22.2 or 44.4.
 * The word is doubled towards 1 while still an integer, so results near 0 lose no precision. */
SW_INLINE sw_real SW_PRECISE(lane_exponential)(sw_word word)
{
    /* The octave of 2^(SW_WORD_BITS - 1) less that of half the word, in one subtraction. */
    sw_word top = sw_real_bits(sw_real_of(SW_WORD_SCALE * SW_SQRT_HALF)) - 1;
    sw_word doublings =
        (top - sw_real_bits(sw_real_from_signed(word >> 1) + sw_real_of(0.5))) >> SW_FRACTION_BITS;
    sw_word fraction = SW_PRECISE(lane_shift_left)(word | 1, doublings);
    sw_real t = sw_real_from_signed(fraction) * sw_real_of(1 / SW_WORD_SCALE);
    return sw_real_fma(sw_real_from_small(doublings), sw_real_of(SW_LN2),
                       -SW_PRECISE(lane_log1p)(t));
}

/* Box and Muller's two normals. `angle` is signed and spans a quarter turn; the top bits of `swap`
 * and `negate` reflect that quarter into the other three. */
SW_INLINE void SW_PRECISE(lane_polar)(sw_real exponential, sw_word angle, sw_word swap,
                                      sw_word negate, sw_real z[2])
{
    sw_real x = sw_real_from_signed(angle) * sw_real_of(2 / SW_WORD_SCALE), sine, cosine;
    SW_PRECISE(lane_sincos)(x, &sine, &cosine);
    sw_real radius = sw_real_from_bits(sw_real_bits(sw_real_sqrt(exponential)) ^ negate);
    z[0] = radius * sw_real_select(swap, sine, cosine);
    z[1] = radius * sw_real_select(swap, cosine, sine);
}

/* Two normals from two words, given the exponential of the first. */
SW_INLINE void SW_PRECISE(lane_normals_from)(sw_real exponential, sw_word a, sw_word b,
                                             sw_real z[2])
{
    SW_PRECISE(lane_polar)(exponential, b | 1, b << (SW_WORD_BITS - 1), a << (SW_WORD_BITS - 1), z);
}

/* Two normals from two words, within 6.66 or 9.41 of zero. */
SW_INLINE void SW_PRECISE(lane_normals)(sw_word a, sw_word b, sw_real z[2])
{
    SW_PRECISE(lane_normals_from)(SW_PRECISE(lane_exponential)(a), a, b, z);
}

#endif
