/* sw_rng as a generator of the GNU Scientific Library. Include <gsl/gsl_rng.h> too.
 *
 *     gsl_rng *r = gsl_rng_alloc(SW_RNG_GSL);
 *     if (sw_rng_open_inherited(sw_rng_of_gsl(r), 0, &error) == SW_OK)
 *         x = gsl_ran_beta(r, 2, 3);
 */
#ifndef SEEDWELL_RNG_GSL_H
#define SEEDWELL_RNG_GSL_H

#include <seedwell/rng.h>

/* A `const gsl_rng_type *`. */
#define SW_RNG_GSL ((const gsl_rng_type *)sw_rng_gsl_type())

/* The sw_rng inside a `gsl_rng *`, for any call of <seedwell/rng.h>. NULL for another type. */
#define sw_rng_of_gsl(r) sw_rng_gsl_state((r)->type, (r)->state)

/* These are untyped, so that the library needs nothing of GSL. */
SW_API const void *sw_rng_gsl_type(void);
SW_API sw_rng *sw_rng_gsl_state(const void *type, void *state);

#endif
