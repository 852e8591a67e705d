/* The part of the driver that differs between devices. */
#ifndef SW_CONFORMANCE_DRIVER_H
#define SW_CONFORMANCE_DRIVER_H

#include <seedwell/op.h>

/* Runs a call whose tensors are contiguous and in host memory. */
sw_status driver_run(const sw_call *call, sw_error *error);

static inline size_t tensor_bytes(const sw_tensor *tensor)
{
    return (size_t)sw_tensor_count(tensor) * sw_dtype_size(tensor->dtype);
}

#endif
