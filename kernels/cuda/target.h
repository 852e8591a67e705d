/* Where a call's kernels go. */
#ifndef SW_KERNELS_CUDA_TARGET_H
#define SW_KERNELS_CUDA_TARGET_H

#include "kernels/cuda/kernel.h"

#include <seedwell/op.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cuda_target {
    const device_api *api;
    device_stream stream;
} cuda_target;

/* Opens the output's device. A kernel that met a host or misaligned address would take the whole
 * CUDA context down with it, so this refuses a tensor or cursor that has one anywhere. */
sw_status cuda_target_open(const sw_call *call, cuda_target *out, sw_error *error);

/* That check for one tensor, which is not empty. The two names are for the message. */
sw_status cuda_target_check(const cuda_target *target, const char *op, const char *name,
                            const sw_tensor *tensor, sw_error *error);

/* Queues a kernel that loops over `items`, if there are any. */
sw_status cuda_target_launch(const cuda_target *target, const device_kernel *kernel, uint64_t items,
                             const void *job, sw_error *error);

/* For tests: gives every later launch this shape, or with zeros its own again. Not thread-safe. */
void cuda_force_shape(device_shape shape);

#ifdef __cplusplus
}
#endif

#endif
