/* The language in which laws are written.
 *
 * A law is a distribution whose parameters may differ from element to element. It is a function of
 * columns, and chains steps that are written over f64 lanes:
 *
 *     LAW_MAP(root, 2, 1)
 *     {
 *         out[0] = sw_lane_sqrt64(2.0 * sw_lane_exponential64(sw_lane_bits64(in[0]))) * in[1];
 *     }
 *
 *     LAW(rayleigh)
 *     {
 *         return LAW_APPLY(t, root, law_words(t, 0), p[0]).at[0];
 *     }
 *
 * Include one of two headers before any law. With columns.h a column is a tile of elements on the
 * CPU, and each step is a pass over it. With single.h it is one value in a CUDA thread. Both give:
 *
 *     LAW_MAP(name, inputs, outputs)   a step that fills `out` from `in`
 *     LAW_DRAW(name, inputs, outputs)  one that also has `attempt` and a block's words `a` and `b`,
 *                                      and returns a mask of the lanes that are pending
 *     LAW_APPLY(t, map, ...)           the map's outputs
 *     LAW_SAMPLE(t, stage, draw, ...)  the draw's outputs, once each element is settled
 *     LAW_WHERE(t, mask, law, otherwise, ...)  the law where the mask's top bit is set
 *     law_words(t, stage)              a random word for each element, as a real's bits
 *     law_normals(t, stage)            a standard normal for each element
 *     law_pairs(t, stage, attempt, with_normals)  those normals, if wanted, and then those words,
 *                                      from the blocks of an attempt that LAW_SAMPLE cannot reach
 *     law_anywhere(t, mask)            false only if no element has its top bit set
 *     law_constant(t, x)
 *     law_first(constant)              its x
 *     law_whole(t, k)                  parameter k modulo 2^64, as a real's bits
 *
 * No element may use a stage twice, and no stage may serve both LAW_SAMPLE and the words or
 * normals, which number their blocks differently. A law never gives NaN, whose bits depend on the
 * machine. */
#ifndef SW_KERNELS_OPS_LAWS_STEPS_H
#define SW_KERNELS_OPS_LAWS_STEPS_H

#include "kernels/ops/laws/plan.h"

#include <seedwell/maths/functions.h>

typedef sw_lane_f64 law_real;
typedef sw_lane_u64 law_word;

#define LAW_UNUSED __attribute__((unused))

#define LAW_MAP_PARAMETERS const law_real *in, law_real *out
#define LAW_DRAW_PARAMETERS                                                    \
    law_word a LAW_UNUSED, law_word b LAW_UNUSED, unsigned attempt LAW_UNUSED, \
        const law_real *in LAW_UNUSED, law_real *out
#define LAW_PARAMETERS law_tile *t LAW_UNUSED, const law_column *p LAW_UNUSED

#ifdef __cplusplus
#define LAW_LIST(...) (law_columns{{__VA_ARGS__}})
#else
#define LAW_LIST(...) ((law_columns){{__VA_ARGS__}})
#endif

#endif
