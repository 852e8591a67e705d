#include "kernels/cuda/device.h"

#include "generator/base/fail.h"

sw_status device_open(int device, const device_api **out, sw_error *error)
{
    if (!device_linked)
        return sw_fail(error, SW_UNSUPPORTED,
                       "cuda:%d is not available: this Seedwell was built without CUDA. Use the "
                       "CPU, or build it with -DSEEDWELL_CUDA=ON",
                       device);
    RETURN_IF_ERROR(device_linked->probe(device, error));
    *out = device_linked;
    return SW_OK;
}
