/* The functions that laws share, beyond those of <seedwell/maths/functions.h>. */
#ifndef SW_KERNELS_OPS_LAWS_FUNCTIONS_H
#define SW_KERNELS_OPS_LAWS_FUNCTIONS_H

#include "kernels/ops/laws/steps.h"

#include <float.h>

#define LAW_PI 0x1.921fb54442d18p+1
#define LAW_SIGN ((uint64_t)1 << 63)

#define law_of sw_lane_f64_of
#define law_if(comparison, a, b) sw_lane_select64(sw_lane_mask64(comparison), a, b)
#define law_any(mask) (sw_lane_signs64(mask) != 0)

SW_INLINE law_real law_abs(law_real x)
{
    return sw_lane_from_bits64(sw_lane_bits64(x) & ~LAW_SIGN);
}

/* Changes the sign where the top bit of `flip` is set. */
SW_INLINE law_real law_flip(law_real x, law_word flip)
{
    return sw_lane_from_bits64(sw_lane_bits64(x) ^ (flip & LAW_SIGN));
}

SW_INLINE law_real law_hold(law_real x, law_real least, law_real greatest)
{
    return sw_lane_min64(sw_lane_max64(x, least), greatest);
}

/* The nearest integer, with ties to even. */
SW_INLINE law_real law_round(law_real x)
{
    law_real size = law_abs(x);
    return law_if(size < 0x1p52, law_flip(size + 0x1p52 - 0x1p52, sw_lane_bits64(x)), x);
}

SW_INLINE law_real law_floor(law_real x)
{
    law_real nearest = law_round(x);
    return law_if(nearest > x, nearest - 1.0, nearest);
}

/* From a whole real, at least -2^63 and below 2^64, to a real with that integer's bits. */
SW_INLINE law_real law_to_integer(law_real x)
{
    law_real rounder = law_of(0x1.8p52), high = sw_lane_fma64(x, law_of(0x1p-32), rounder);
    law_real low = sw_lane_fma64(high - rounder, law_of(-0x1p32), x) + rounder;
    return sw_lane_from_bits64((sw_lane_bits64(high) << 32) + sw_lane_bits64(low) -
                               sw_lane_bits64(rounder));
}

/* (word | 1) / 2^64: above 0 and at most 1, and as fine near 0 as the word allows. */
SW_INLINE law_real law_unit(law_word word)
{
    return (sw_lane_from_signed64(word >> 1) + 0.5) * 0x1p-63;
}

/* For x from 0 to infinity. */
SW_INLINE law_real law_log(law_real x)
{
    law_word tiny = sw_lane_mask64(x < DBL_MIN);
    law_real result = sw_lane_log64(sw_lane_select64(tiny, x * 0x1p64, x)) -
                      sw_lane_select64(tiny, law_of(64 * SW_LN2), law_of(0));
    return law_if(x == 0.0, law_of(-INFINITY), law_if(x > DBL_MAX, x, result));
}

/* ln(1 + t), for t from -1 to 2^1000. */
SW_INLINE law_real law_log1p(law_real t)
{
    law_word octave = sw_lane_octave64(t + 1.0);
    law_real power = sw_lane_from_bits64((2 * 1023 - octave) << 52);
    law_real result = sw_lane_fma64(sw_lane_from_small64(octave) - 1023.0, law_of(SW_LN2),
                                    sw_lane_log1p64(sw_lane_fma64(t, power, power - 1.0)));
    return law_if(t == -1.0, law_of(-INFINITY), result);
}

/* e^x - 1, for x from minus infinity to infinity. */
SW_INLINE law_real law_expm1(law_real x)
{
    const double series[] = {1,
                             1.0 / 2,
                             1.0 / 6,
                             1.0 / 24,
                             1.0 / 120,
                             1.0 / 720,
                             1.0 / 5040,
                             1.0 / 40320,
                             1.0 / 362880,
                             1.0 / 3628800,
                             1.0 / 39916800,
                             1.0 / 479001600,
                             1.0 / 6227020800};
    law_real rounder = law_of(0x1.8p52);
    x = law_hold(x, law_of(-64), law_of(1023));
    law_real shifted = sw_lane_fma64(x, law_of(0x1.71547652b82fep+0), rounder);
    law_real n = shifted - rounder;
    law_real rest =
        sw_lane_fma64(n, law_of(-0x1.abc9e3b39803fp-56), sw_lane_fma64(n, law_of(-SW_LN2), x));

    /* 2^n may be out of range, but its two halves are not. */
    law_word exponents = sw_lane_bits64(shifted) - sw_lane_bits64(rounder) + 2 * 1023;
    law_word half = exponents >> 1, other = exponents - half;
    law_real first = sw_lane_from_bits64(half << 52);
    return sw_lane_fma64(rest * sw_lane_horner64(rest, series, SW_TERMS(series)), first,
                         first - sw_lane_from_bits64((2 * 1023 - other) << 52)) *
           sw_lane_from_bits64(other << 52);
}

/* For a finite x. */
SW_INLINE law_real law_atan(law_real x)
{
    const double even[] = {1,        1.0 / 5,  1.0 / 9,  1.0 / 13, 1.0 / 17,
                           1.0 / 21, 1.0 / 25, 1.0 / 29, 1.0 / 33, 1.0 / 37};
    const double odd[] = {1.0 / 3,  1.0 / 7,  1.0 / 11, 1.0 / 15, 1.0 / 19,
                          1.0 / 23, 1.0 / 27, 1.0 / 31, 1.0 / 35, 1.0 / 39};
    law_real size = law_abs(x);
    law_word small = sw_lane_mask64(size < 0.4142), large = sw_lane_mask64(size > 2.4142);
    law_real t = sw_lane_select64(small, size, sw_lane_select64(large, law_of(-1), size - 1.0)) /
                 sw_lane_select64(small, law_of(1), sw_lane_select64(large, size, size + 1.0));
    law_real base = sw_lane_select64(
        small, law_of(0), sw_lane_select64(large, law_of(LAW_PI / 2), law_of(LAW_PI / 4)));
    law_real square = t * t, fourth = square * square;
    law_real sum = sw_lane_fma64(-square, sw_lane_horner64(fourth, odd, SW_TERMS(odd)),
                                 sw_lane_horner64(fourth, even, SW_TERMS(even)));
    return law_flip(sw_lane_fma64(t, sum, base), sw_lane_bits64(x));
}

/* A standard Cauchy variate: the tangent or the cotangent of an angle within an eighth of a turn,
 * which keeps its precision near the pole. */
SW_INLINE law_real law_cauchy(law_word word)
{
    law_real sine, cosine;
    sw_lane_sincos64(sw_lane_from_signed64(word | 1) * 0x1p-63, &sine, &cosine);
    return sw_lane_select64(word << 63, cosine, sine) / sw_lane_select64(word << 63, sine, cosine);
}

/* A standard exponential from a column of words. */
SW_INLINE law_real law_exponential(law_real word)
{
    return sw_lane_exponential64(sw_lane_bits64(word));
}

#endif
