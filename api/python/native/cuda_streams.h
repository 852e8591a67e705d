/* Placing a call on a CUDA stream, when its tensors may come from frameworks that use others. */
#ifndef SW_API_PYTHON_NATIVE_CUDA_STREAMS_H
#define SW_API_PYTHON_NATIVE_CUDA_STREAMS_H

#include "api/python/native/native.h"

#include "kernels/cuda/device.h"

typedef struct cuda_streams {
    const device_api *api;
    device_stream own;             /* on which the call runs */
    void *others[SW_MAX_ARGS + 1]; /* on which its tensors' frameworks work */
    int other_count;
} cuda_streams;

sw_status cuda_streams_open(cuda_streams *s, device_stream own, sw_error *error);

/* Notes the stream of one of the call's tensors. */
void cuda_streams_add(cuda_streams *s, void *handle);

/* Whether any of the streams is being captured into a graph. */
sw_status cuda_streams_capture(const cuda_streams *s, bool *out, sw_error *error);

/* Runs the call behind the work that the other streams have queued, and ahead of what they queue
 * later. The host waits for none of it. */
sw_status cuda_streams_run(const cuda_streams *s, const sw_call *call, sw_error *error);

#endif
