/* Refusing weights or logits, which are a call's first argument and lie along its last axis. */
#ifndef SW_KERNELS_OPS_CATEGORICAL_CHECK_H
#define SW_KERNELS_OPS_CATEGORICAL_CHECK_H

#include <seedwell/op.h>

/* They must be floats, and a row must have 1 to 2^31 - 1 of them. */
sw_status weights_check_shape(const sw_call *call, sw_error *error);

/* On either device: each must be finite and not negative, and each row must have `least` that are
 * positive. For logits, -inf takes the place of zero. */
sw_status weights_check(const sw_call *call, bool are_logits, uint64_t least, sw_error *error);

#endif
