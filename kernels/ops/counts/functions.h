/* What the discrete laws share. Include columns.h or single.h first. */
#ifndef SW_KERNELS_OPS_COUNTS_FUNCTIONS_H
#define SW_KERNELS_OPS_COUNTS_FUNCTIONS_H

#include "kernels/ops/laws/functions.h"

#define COUNT_ROUNDER 0x1.8p52

/* Below this mean, a binomial or hypergeometric count is found by inversion. */
#define COUNT_SEARCH_LIMIT 20.0

/* A column holds an integer or a mask as a real's bits. */
#define as_word sw_lane_bits64
#define as_real sw_lane_from_bits64

/* The word's top 52 bits, from 0 and below 1. */
SW_INLINE law_real count_fraction(law_word word)
{
    return as_real(word >> 12 | sw_f64_bits(1)) - 1.0;
}

/* The middle of that step, which is never 0. */
SW_INLINE law_real count_open_fraction(law_word word)
{
    return as_real(word >> 12 | sw_f64_bits(1)) - (1 - 0x1p-53);
}

/* Exact within 2^51 of zero, and close to x beyond. */
SW_INLINE law_real count_floor(law_real x)
{
    law_real nearest = x + COUNT_ROUNDER - COUNT_ROUNDER;
    return nearest - as_real(sw_lane_mask64(nearest > x) & sw_f64_bits(1));
}

/* From a whole real within 2^51 of zero. */
SW_INLINE law_word count_small_integer(law_real x)
{
    return as_word(x + COUNT_ROUNDER) - sw_f64_bits(COUNT_ROUNDER);
}

/* `x` or `-x` modulo 2^64, where the mask is all zeros or all ones. */
SW_INLINE law_word count_negate(law_word x, law_word mask)
{
    return (x ^ mask) - mask;
}

SW_INLINE law_word count_choose(law_word mask, law_word a, law_word b)
{
    return (a & mask) | (b & ~mask);
}

/* ln Gamma(x) less Stirling's formula. It is within 1e-14 at every whole x from 1. */
SW_INLINE law_real count_stirling(law_real x)
{
    const double c[] = {0x1.5555555552beep-4,   -0x1.6c16c0a8531bdp-9, 0x1.a0181e2a5cc92p-11,
                        -0x1.379a2afa071bcp-11, 0x1.aa8ca3a3e055ep-11, -0x1.7ce6578bcad59p-10,
                        0x1.091c164b2aebap-9,   -0x1.1a38011086180p-10};
    law_real inverse = 1.0 / x;
    return inverse * sw_lane_horner64(inverse * inverse, c, SW_TERMS(c));
}

/* ln Gamma(x + d) - ln Gamma(x) - d ln x, plus count_stirling(x), for whole x and x + d from 1.
 *
 * That is (y - 1/2) ln(y / x) - d and a remainder, at y = x + d. The logarithm is a series in
 * s = (y - x) / (y + x), whose first term cancels -d in the algebra and not in the arithmetic.
 * So the result is as precise at x = 2^62 as at 10. */
SW_INLINE law_real count_deviance(law_real x, law_real d)
{
    const double c[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9, 2.0 / 11,
                        2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19};
    law_real y = sw_lane_max64(x + d, law_of(1));
    law_word octaves = (as_word(y) - as_word(x) + sw_f64_bits(1.5)) >> 52; /* biased, and rounded */
    law_real near = x * as_real(octaves << 52), gap = x - near, top = d + gap;
    law_real s = top / (y + near), square = s * s;
    law_real logarithm = sw_lane_fma64(s * square, sw_lane_horner64(square, c, SW_TERMS(c)),
                                       (sw_lane_from_small64(octaves) - 1023.0) * SW_LN2);
    return sw_lane_fma64(y - 0.5, logarithm, sw_lane_fma64(s, top - 1.0, gap)) + count_stirling(y);
}

#endif
