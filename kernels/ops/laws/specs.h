/* The laws of the native ops that have faster kernels when every parameter is a number. */
#ifndef SW_KERNELS_OPS_LAWS_SPECS_H
#define SW_KERNELS_OPS_LAWS_SPECS_H

#include "kernels/ops/laws/law.h"

extern const law_spec uniform_spec, normal_spec, truncated_normal_spec, lognormal_spec,
    exponential_spec, gumbel_spec, gamma_spec;

/* Those in ops/counts. */
extern const law_spec poisson_i32_spec, poisson_i64_spec, randint_spec;

#endif
