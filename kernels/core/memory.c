/* Whether a call's tensors can be written and read without one element spoiling another. */
#include "generator/base/fail.h"
#include "kernels/core/extent.h"
#include "kernels/core/kernel.h"
#include "kernels/core/tensor.h"

#include <stdlib.h>

bool extent_of(const sw_tensor *tensor, extent *out)
{
    int64_t size = (int64_t)dtype_size(tensor->dtype);
    *out = (extent){(uintptr_t)tensor->data, (uintptr_t)tensor->data + size};
    for (int axis = 0; axis < tensor->ndim; axis++) {
        int64_t reach;
        if (__builtin_mul_overflow((tensor->shape[axis] - 1) * size, tensor->strides[axis], &reach))
            return false;
        uintptr_t *edge = reach < 0 ? &out->begin : &out->end;
        if (__builtin_add_overflow(*edge, reach, edge))
            return false;
    }
    return tensor->data;
}

/* True of every slice and transpose of a contiguous tensor: each axis steps over all finer ones. */
static bool axes_nest(const sw_tensor *tensor)
{
    for (int axis = 0; axis < tensor->ndim; axis++) {
        if (tensor->shape[axis] == 1)
            continue;
        uint64_t step = llabs(tensor->strides[axis]), finer = 0;
        for (int other = 0; other < tensor->ndim; other++)
            if (other != axis && tensor->shape[other] > 1 &&
                (uint64_t)llabs(tensor->strides[other]) <= step)
                finer += (uint64_t)(tensor->shape[other] - 1) * llabs(tensor->strides[other]);
        if (step <= finer)
            return false;
    }
    return true;
}

/* For an input that broadcasts to the output. */
static bool is_same_view(const sw_tensor *input, const sw_tensor *out)
{
    if (input->data != out->data || dtype_size(input->dtype) != dtype_size(out->dtype) ||
        sw_tensor_count(input) != sw_tensor_count(out))
        return false;
    const int64_t *out_strides = out->strides + out->ndim - input->ndim;
    for (int axis = 0; axis < input->ndim; axis++)
        if (input->shape[axis] != 1 && input->strides[axis] != out_strides[axis])
            return false;
    return true;
}

static sw_status no_memory_at(const sw_op *op, const char *name, sw_error *error)
{
    return sw_fail(error, SW_INVALID, "%s: %s has NULL data, or strides that leave memory",
                   op->name, name);
}

sw_status kernel_check_memory(const sw_call *call, sw_error *error)
{
    const sw_op *op = call->op;
    const sw_tensor *out = call->out;
    extent written, read;
    if (shape_count(out->ndim, out->shape) == 0)
        return SW_OK;
    if (!extent_of(out, &written))
        return no_memory_at(op, "the output", error);
    if (!tensor_is_row_major(out) && !axes_nest(out))
        return sw_fail(error, SW_INVALID, "%s: the output's strides make it overlap itself",
                       op->name);

    for (int i = 0; i < op->param_count; i++) {
        if (call->args[i].kind != SW_ARG_TENSOR)
            continue;
        const sw_tensor *input = call->args[i].tensor;
        if (!extent_of(input, &read))
            return no_memory_at(op, op->params[i].name, error);
        bool apart = read.end <= written.begin || written.end <= read.begin;
        if (!apart &&
            !(op->flags & (SW_OP_ELEMENTWISE | SW_OP_REORDERS) && is_same_view(input, out)))
            return sw_fail(error, SW_INVALID,
                           "%s: the output overlaps part of %s: copy one of them", op->name,
                           op->params[i].name);
    }
    return SW_OK;
}
