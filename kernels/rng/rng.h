/* What the other ways of opening an sw_rng need. */
#ifndef SW_KERNELS_RNG_RNG_H
#define SW_KERNELS_RNG_RNG_H

#include <seedwell/rng.h>

#include <stdbool.h>

bool rng_is_open(const sw_rng *rng);

/* Closes the generator, which may be NULL or uninitialised, and returns `status`. */
sw_status rng_close(sw_rng *rng, sw_status status);

#endif
