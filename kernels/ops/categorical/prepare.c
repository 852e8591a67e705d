/* categorical's checks, and where its rows lie. */
#include "kernels/ops/random/prepare.h"

#include "kernels/core/tensor.h"
#include "kernels/ops/categorical/categorical.h"
#include "kernels/ops/categorical/check.h"

sw_status infer_categorical(const sw_call *call, sw_tensor *result, sw_error *error)
{
    (void)error;
    const sw_tensor *weights = call->args[0].tensor;
    if (result->ndim == -1)
        *result =
            sw_tensor_of(NULL, result->dtype, weights->ndim - (weights->ndim > 0), weights->shape);
    return SW_OK;
}

static sw_status check_inputs(const kernel *self, const sw_call *call, sw_error *error)
{
    return weights_check(call, self->variant == CATEGORICAL_LOGITS, 1, error);
}

sw_status prepare_categorical(const sw_call *call, kernel *out, sw_error *error)
{
    const sw_tensor *weights = call->args[0].tensor;
    int batch_axes = weights->ndim - 1;
    RETURN_IF_ERROR(weights_check_shape(call, error));
    if (batch_axes > call->out->ndim ||
        memcmp(weights->shape, call->out->shape, batch_axes * sizeof *weights->shape) != 0)
        return sw_fail(error, SW_INVALID, "%s: the output's shape must begin with %s",
                       call->op->name, shape_phrase(batch_axes, weights->shape).text);

    out->variant = CATEGORICAL_WEIGHTS;
    out->check_inputs = check_inputs;
    out->execute =
        call->out->device.type == SW_CUDA ? categorical_execute_cuda : categorical_execute_cpu;
    return SW_OK;
}

sw_status prepare_categorical_logits(const sw_call *call, kernel *out, sw_error *error)
{
    RETURN_IF_ERROR(prepare_categorical(call, out, error));
    out->variant = CATEGORICAL_LOGITS;
    return SW_OK;
}

void categorical_map_weights(row_map *map, const sw_tensor *weights, uint64_t items_per_row)
{
    geometry shape;
    shape.ndim = weights->ndim;
    memcpy(shape.shape, weights->shape, sizeof shape.shape);
    memcpy(shape.strides[0], weights->strides, sizeof shape.strides[0]);
    row_map_init(map, &shape, items_per_row);
    row_map_follow(map, TRACK_IN, &shape, 0, (uintptr_t)weights->data,
                   (int64_t)dtype_size(weights->dtype));
}

uint64_t categorical_map_output(row_map *map, const sw_call *call)
{
    geometry shape;
    geometry_of(call, &shape);
    geometry_keep_rows_consecutive(&shape);
    row_map_init(map, &shape, (uint64_t)shape.shape[shape.ndim - 1]);
    row_map_follow_output(map, call, &shape);
    return (uint64_t)shape.shape[shape.ndim - 1];
}
