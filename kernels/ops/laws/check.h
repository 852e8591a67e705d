/* Finds the first parameter that breaks a law's rules, and says so. */
#ifndef SW_KERNELS_OPS_LAWS_CHECK_H
#define SW_KERNELS_OPS_LAWS_CHECK_H

#include "kernels/ops/laws/law.h"

/* The ranges of the numbers, and the joint rules if the call has no tensor. */
sw_status law_check_numbers(const law_plan *plan, const sw_call *call, sw_error *error);

/* The rest. The call's output is not empty. */
sw_status law_check_tensors(const law_plan *plan, const sw_call *call, sw_error *error);

#endif
