/* The runtime's scratch memory: see scratch_new in device.h.
 *
 * It comes from a pool of our own on each device, because the default pool gives its memory back at
 * every synchronisation, and its settings belong to the program. A capture gets ordinary memory
 * from that pool, which the graph then owns. An allocation node would keep the graph from being
 * cloned, nested or instantiated twice.
 *
 * For both calls, the stream's device must be current and the thread's capture mode relaxed. */
#ifndef SW_KERNELS_CUDA_SCRATCH_H
#define SW_KERNELS_CUDA_SCRATCH_H

#include "kernels/cuda/device.h"

#include <cuda_runtime_api.h>

cudaError_t scratch_allocate(device_stream stream, size_t size_bytes, void **out);
cudaError_t scratch_release(device_stream stream, void *memory);

#endif
