/* A draw on CUDA that takes several kernels, with scratch memory between them. */
#ifndef SW_KERNELS_OPS_ORDER_PASSES_H
#define SW_KERNELS_OPS_ORDER_PASSES_H

#include "kernels/cuda/cursor.h"

/* Queues the kernels. `scratch` has the size that was asked for. */
typedef sw_status passes_launcher(const cuda_target *target, void *job, void *scratch,
                                  sw_error *error);

/* Checks the inputs and finds the memory, and only then takes the draw's offset and calls `launch`.
 * It fills in `source`, which is a part of the job. The output is not empty. */
sw_status passes_execute(const kernel *self, const sw_call *call, passes_launcher *launch,
                         void *job, draw_source *source, uint64_t scratch_bytes, sw_error *error);

#endif
