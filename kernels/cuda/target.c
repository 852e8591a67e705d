#include "kernels/cuda/target.h"

#include "generator/base/fail.h"
#include "kernels/core/extent.h"
#include "kernels/core/tensor.h"

enum {
    FULL_GRID_BLOCKS = 4096, /* some waves on the largest card */
    MOST_ITEMS_PER_THREAD = 8
};

static device_shape forced_shape;

static sw_status check_alignment(const char *op, const char *name, const void *address,
                                 size_t alignment, sw_error *error)
{
    if ((uintptr_t)address % alignment)
        return sw_fail(error, SW_INVALID, "%s: on CUDA, %s must be aligned to %zu bytes", op, name,
                       alignment);
    return SW_OK;
}

sw_status cuda_target_check(const cuda_target *target, const char *op, const char *name,
                            const sw_tensor *tensor, sw_error *error)
{
    int device = target->stream.device;
    device_memory found = DEVICE_UNREACHABLE;
    extent all;
    RETURN_IF_ERROR(check_alignment(op, name, tensor->data, dtype_size(tensor->dtype), error));
    if (extent_of(tensor, &all)) {
        const char *first = (const char *)tensor->data - ((uintptr_t)tensor->data - all.begin);
        RETURN_IF_ERROR(target->api->locate(device, first, all.end - all.begin, &found, error));
    }
    if (found != DEVICE_UNREACHABLE)
        return SW_OK;
    RETURN_IF_ERROR(target->api->locate(device, tensor->data, 1, &found, error));
    if (found == DEVICE_UNREACHABLE)
        return sw_fail(error, SW_INVALID, "%s: %s is not in the memory of cuda:%d", op, name,
                       device);
    return sw_fail(error, SW_INVALID,
                   "%s: part of %s lies outside the memory of cuda:%d: check its shape and strides",
                   op, name, device);
}

static sw_status check_cursor(const cuda_target *target, const char *op,
                              const sw_device_cursor *cursor, sw_error *error)
{
    int device = target->stream.device;
    device_memory found;
    RETURN_IF_ERROR(check_alignment(op, "the cursor", cursor, _Alignof(sw_device_cursor), error));
    RETURN_IF_ERROR(target->api->locate(device, cursor, sizeof *cursor, &found, error));
    if (found != DEVICE_OWN)
        return sw_fail(error, SW_INVALID,
                       "%s: the cursor is not in the memory of cuda:%d: allocate it there with "
                       "cudaMalloc, since two users of managed or pinned memory could take the "
                       "same offset",
                       op, device);
    return SW_OK;
}

sw_status cuda_target_open(const sw_call *call, cuda_target *out, sw_error *error)
{
    const sw_op *op = call->op;
    cuda_target target = {.stream = {call->out->device.index, call->exec.stream}};
    RETURN_IF_ERROR(device_open(target.stream.device, &target.api, error));
    if (op->flags & SW_OP_RANDOM && call->draw.cursor)
        RETURN_IF_ERROR(check_cursor(&target, op->name, call->draw.cursor, error));
    if (sw_tensor_count(call->out)) {
        RETURN_IF_ERROR(cuda_target_check(&target, op->name, "the output", call->out, error));
        for (int i = 0; i < op->param_count; i++)
            if (call->args[i].kind == SW_ARG_TENSOR)
                RETURN_IF_ERROR(cuda_target_check(&target, op->name, op->params[i].name,
                                                  call->args[i].tensor, error));
    }
    *out = target;
    return SW_OK;
}

void cuda_force_shape(device_shape shape)
{
    forced_shape = shape;
}

/* Threads take several items, and so share the cost of starting, once the card is full anyway. */
static device_shape shape_for(uint64_t items)
{
    if (forced_shape.blocks)
        return forced_shape;
    uint64_t blocks = (items + DEVICE_BLOCK_THREADS - 1) / DEVICE_BLOCK_THREADS;
    uint64_t share = (blocks + FULL_GRID_BLOCKS - 1) / FULL_GRID_BLOCKS;
    share = share < MOST_ITEMS_PER_THREAD ? share : MOST_ITEMS_PER_THREAD;
    blocks = (blocks + share - 1) / share;
    return (device_shape){blocks < INT32_MAX ? (uint32_t)blocks : INT32_MAX, DEVICE_BLOCK_THREADS};
}

sw_status cuda_target_launch(const cuda_target *target, const device_kernel *kernel, uint64_t items,
                             const void *job, sw_error *error)
{
    if (!items)
        return SW_OK;
    return target->api->launch(target->stream, kernel, shape_for(items), job, error);
}
