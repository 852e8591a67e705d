/* Names for code that serves both f32 and f64. Such a header is read twice, with WORD_BITS defined
 * as 32 and then 64, and PRECISE(name) appends that number to each function that it defines. */
#ifndef SEEDWELL_MATHS_PRECISION_H
#define SEEDWELL_MATHS_PRECISION_H

#include <seedwell/maths/lanes.h>

#define PRECISE_JOIN_(name, bits, rest) name##bits##rest
#define PRECISE_JOIN(name, bits, rest) PRECISE_JOIN_(name, bits, rest)
#define PRECISE(name) PRECISE_JOIN(name, WORD_BITS, )

#define lane_word PRECISE(lane_u)
#define lane_real PRECISE(lane_f)
#define word_of PRECISE_JOIN(lane_u, WORD_BITS, _of)
#define real_of PRECISE_JOIN(lane_f, WORD_BITS, _of)

#define REAL_LANES PRECISE(LANES)
#define FRACTION_BITS (WORD_BITS == 32 ? 23 : 52)
#define EXPONENT_BIAS (WORD_BITS == 32 ? 127 : 1023)
#define FRACTION_SCALE (WORD_BITS == 32 ? 0x1p23 : 0x1p52)
#define WORD_SCALE (WORD_BITS == 32 ? 0x1p32 : 0x1p64)

#define word_load PRECISE(lane_load)
#define word_store PRECISE(lane_store)
#define word_mask PRECISE(lane_mask)
#define word_signs PRECISE(lane_signs)
#define word_unzip PRECISE(lane_unzip)
#define word_split PRECISE(lane_split)
#define word_join PRECISE(lane_join)

#define real_bits PRECISE(lane_bits)
#define real_from_bits PRECISE(lane_from_bits)
#define real_from_signed PRECISE(lane_from_signed)
#define real_from_small PRECISE(lane_from_small)
#define real_select PRECISE(lane_select)
#define real_fma PRECISE(lane_fma)
#define real_sqrt PRECISE(lane_sqrt)
#define real_min PRECISE(lane_min)
#define real_max PRECISE(lane_max)

#endif
