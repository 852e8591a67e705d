/* Filling the buffers of an sw_rng. */
#ifndef SW_KERNELS_RNG_FILL_H
#define SW_KERNELS_RNG_FILL_H

#include "kernels/cpu/per_isa.h"

#include <seedwell/rng.h>

/* Puts the next values of a sequence at the end of its buffer, and returns the place of the first.
 * The sequence must have some left. It may also make the first fill of the words. */
typedef size_t rng_filler(sw_rng *rng, sw_rng_kind kind);
ISA_DECLARE(rng_filler, rng_fill);

#endif
