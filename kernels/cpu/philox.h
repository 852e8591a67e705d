/* Philox in bulk. Each block is four words of `out`, in order, at any alignment. */
#ifndef SW_KERNELS_CPU_PHILOX_H
#define SW_KERNELS_CPU_PHILOX_H

#include "kernels/cpu/per_isa.h"

#include <stddef.h>
#include <stdint.h>

enum {
    PHILOX_PADDING = 16 /* blocks in the widest register */
};

/* sw_philox(key, low, first + k) for each k below `count`. */
typedef void philox_filler(uint64_t key, uint64_t low, uint64_t first, size_t count, void *out);
ISA_DECLARE(philox_filler, philox_fill);

/* The same, but it may spoil the next PHILOX_PADDING blocks of `out`. */
ISA_DECLARE(philox_filler, philox_fill_padded);

typedef struct philox_run {
    uint64_t first;
    void *out;
} philox_run;

/* Two calls of philox_fill. If each is of half a register, they take little longer than one. */
typedef void philox_pair_filler(uint64_t key, uint64_t low, philox_run a, philox_run b,
                                size_t count);
ISA_DECLARE(philox_pair_filler, philox_fill_pair);

/* sw_philox(key, low, highs[k]). It may read and spoil up to the next multiple of PHILOX_PADDING.
 */
typedef void philox_picker(uint64_t key, uint64_t low, const uint64_t *highs, size_t count,
                           void *out);
ISA_DECLARE(philox_picker, philox_pick);

/* On the current instruction set. */
static inline void philox_fill(uint64_t key, uint64_t low, uint64_t first, size_t count, void *out)
{
    ISA_CHOOSE(philox_fill)(key, low, first, count, out);
}

#endif
