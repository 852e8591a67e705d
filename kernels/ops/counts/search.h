/* Inversion for small means: the least count whose running total of chances is above a uniform.
 * Include columns.h or single.h first.
 *
 * Each device makes its own steps from this, `search_rate`, `search_trials` and `search_urn`,
 * because the CPU needs more registers in flight than a LAW_MAP has. */
#ifndef SW_KERNELS_OPS_COUNTS_SEARCH_H
#define SW_KERNELS_OPS_COUNTS_SEARCH_H

#include "kernels/ops/counts/functions.h"

/* A step's inputs are a word, the chance of 0, and the terms below. Its output is an integer.
 * The chance of k is that of k - 1, times: */
typedef enum search_kind {
    SEARCH_RATE = 1,   /* a / k */
    SEARCH_TRIALS = 2, /* a / k - b */
    SEARCH_URN = 3     /* (a - k) (b - k) / (k (c + k)) */
} search_kind;

enum {
    /* Counts between looks at whether all lanes are done. A long stride is easier to predict. */
    SEARCH_STRIDE = SW_LANES64 > 1 ? 8 : 4,
    SEARCH_END = 256,
    SEARCH_MOST_WAYS = 8
};

/* 1 / k, for k from 1 to SEARCH_END. A CPU loads it in less time than it takes to divide. */
SW_INLINE double search_inverse(int k)
{
#ifdef __CUDACC__
    return 1.0 / k;
#else
#define INVERSES_4(k) 1.0 / (k), 1.0 / ((k) + 1), 1.0 / ((k) + 2), 1.0 / ((k) + 3)
#define INVERSES_16(k) INVERSES_4(k), INVERSES_4((k) + 4), INVERSES_4((k) + 8), INVERSES_4((k) + 12)
#define INVERSES_64(k) \
    INVERSES_16(k), INVERSES_16((k) + 16), INVERSES_16((k) + 32), INVERSES_16((k) + 48)
    static const double inverses[SEARCH_END] = {INVERSES_64(1), INVERSES_64(65), INVERSES_64(129),
                                                INVERSES_64(193)};
    return inverses[k - 1];
#endif
}

/* A rate's powers would overflow before SEARCH_END. */
SW_INLINE int search_end(search_kind kind)
{
    return kind == SEARCH_RATE ? SEARCH_END / 2 : SEARCH_END;
}

/* For a rate, this leaves out the factor 1 / k, whose products all lanes share. */
SW_INLINE law_real search_ratio(search_kind kind, const law_real *terms, int k)
{
    if (kind == SEARCH_RATE)
        return terms[0];
    if (kind == SEARCH_TRIALS)
        return sw_lane_max64(sw_lane_fma64(terms[0], law_of(search_inverse(k)), -terms[1]),
                             law_of(0));
    law_real x = law_of(k);
    return (terms[0] - x) * (terms[1] - x) / (x * (terms[2] + x));
}

/* Searches `ways` registers. Their laws, each the chance of 0 and then the terms, are as many or
 * just one. Returns a mask that is set somewhere if a uniform was above every total. */
SW_INLINE law_word search_once(search_kind kind, int laws, int ways, law_real law[][4],
                               const law_real *uniforms, law_word *counts)
{
    law_real chance[SEARCH_MOST_WAYS] = {0}, total[SEARCH_MOST_WAYS] = {0};
    law_word all_found = sw_lane_u64_of(0);
    SW_UNROLL
    for (int w = 0; w < ways; w++) {
        chance[w] = total[w] = law[w % laws][0];
        counts[w] = sw_lane_u64_of(0);
    }
    law_real shared = law_of(1);
    int k = 0;
    for (; k < search_end(kind) && law_any(~all_found); k += SEARCH_STRIDE) {
        all_found = sw_lane_u64_of(UINT64_MAX);
        SW_UNROLL
        for (int j = 1; j <= SEARCH_STRIDE; j++) {
            SW_UNROLL
            for (int w = 0; w < ways; w++) {
                /* As integers, which leaves the multipliers free. Neither is negative. */
                law_word found = sw_lane_mask64((sw_lane_i64)as_word(total[w % laws]) >
                                                (sw_lane_i64)as_word(uniforms[w]));
                counts[w] += found;
                if (j == SEARCH_STRIDE)
                    all_found &= found;
            }
            shared *= search_inverse(k + j);
            SW_UNROLL
            for (int w = 0; w < laws; w++) {
                chance[w] *= search_ratio(kind, law[w] + 1, k + j);
                if (kind == SEARCH_RATE)
                    total[w] = sw_lane_fma64(chance[w], shared, total[w]);
                else
                    total[w] += chance[w];
            }
        }
    }
    SW_UNROLL
    for (int w = 0; w < ways; w++)
        counts[w] += (uint64_t)k;
    return ~all_found;
}

/* Rounding can leave the last total some ulp short of 1. A uniform past it gives the median. */
SW_INLINE void search(search_kind kind, int laws, int ways, law_real law[][4], law_real *uniforms,
                      law_word *counts)
{
    for (int again = 0; law_any(search_once(kind, laws, ways, law, uniforms, counts)) && !again;
         again++) {
        SW_UNROLL
        for (int w = 0; w < ways; w++)
            uniforms[w] = law_if(counts[w] == (uint64_t)search_end(kind), law_of(0.5), uniforms[w]);
    }
}

#endif
