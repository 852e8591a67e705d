#include "kernels/ops/random/prepare.h"

#include <seedwell/sample.h>

sw_status sw_sampler_prepare(const sw_call *call, sw_sampler *out, sw_error *error)
{
#define BLOCK_ELEMENTS(name, elements, ...) elements,
    static const uint8_t block_elements[] = {SW_NATIVE_KERNELS(BLOCK_ELEMENTS)};

    sw_call filled = *call;
    kernel prepared = {0};
    RETURN_IF_ERROR(kernel_prepare(&filled, &prepared, error));
    if (!(call->op->flags & SW_OP_RANDOM) || call->draw.layout != SW_NATIVE || !prepared.run ||
        prepared.variant < 0)
        return sw_fail(error, SW_UNSUPPORTED,
                       "%s has no sampler for these arguments and this layout", call->op->name);
    *out = (sw_sampler){*native_constants_of(&prepared), prepared.variant,
                        block_elements[prepared.variant]};
    return SW_OK;
}
