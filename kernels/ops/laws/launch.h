/* Queues the laws' CUDA kernels. */
#ifndef SW_KERNELS_OPS_LAWS_LAUNCH_H
#define SW_KERNELS_OPS_LAWS_LAUNCH_H

#include "kernels/ops/laws/cuda.h"

/* The `execute` of a law on CUDA. */
sw_status law_execute_cuda(const kernel *self, const sw_call *call, sw_error *error);

/* Gives the least place that is bad, or INPUT_CHECK_GOOD. `joined` is the call with an output of
 * the shape that its tensors broadcast to, or NULL if there is no joint rule. */
sw_status law_find_bad_cuda(const law_plan *plan, const sw_call *call, const sw_call *joined,
                            uint64_t *place, sw_error *error);

/* Copies an element to the host. */
sw_status law_fetch_cuda(const sw_call *call, const void *from, size_t size_bytes, void *to,
                         sw_error *error);

#endif
