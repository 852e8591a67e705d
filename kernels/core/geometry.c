#include "kernels/core/geometry.h"

#include "kernels/core/kernel.h"
#include "kernels/core/tensor.h"

static const sw_shard *shard_of(const sw_call *call)
{
    return call->op->flags & SW_OP_RANDOM ? call->draw.shard : NULL;
}

int64_t geometry_whole_count(const sw_call *call)
{
    const sw_shard *shard = shard_of(call);
    return shard ? shape_count(shard->ndim, shard->shape) : sw_tensor_count(call->out);
}

static int64_t broadcast_stride(const sw_tensor *input, int axes_from_end)
{
    int axis = input->ndim - axes_from_end;
    return axis >= 0 && input->shape[axis] != 1 ? input->strides[axis] : 0;
}

static bool continues(const geometry *g, int axis, int64_t length, const int64_t *strides)
{
    for (int row = 0; row < GEOMETRY_ROWS; row++)
        if ((uint64_t)g->strides[row][axis] != (uint64_t)strides[row] * length)
            return false;
    return true;
}

/* Adds an axis after the others, or lengthens the last if the two step as one. */
static void append_axis(geometry *out, int64_t length, const int64_t strides[GEOMETRY_ROWS])
{
    int last = out->ndim - 1;
    if (last >= 0 && continues(out, last, length, strides))
        out->shape[last] *= length;
    else
        out->shape[last = out->ndim++] = length;
    for (int row = 0; row < GEOMETRY_ROWS; row++)
        out->strides[row][last] = strides[row];
}

void geometry_of(const sw_call *call, geometry *out)
{
    const sw_tensor *tensor = call->out;
    const sw_shard *shard = shard_of(call);
    bool is_box = shard && shard->ndim != 1;
    int64_t strides[SW_MAX_DIMS][GEOMETRY_ROWS], whole_stride = 1;

    out->count = 1;
    out->first = shard && !is_box ? shard->start[0] : 0;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        for (int i = 0; i < SW_MAX_ARGS; i++) {
            if (call->args[i].kind != SW_ARG_TENSOR)
                strides[axis][i] = 0;
            else if (call->op->flags & SW_OP_ELEMENTWISE)
                strides[axis][i] = broadcast_stride(call->args[i].tensor, tensor->ndim - axis);
            else
                strides[axis][i] = out->count;
        }
        strides[axis][GEOMETRY_OUT] = tensor->strides[axis];
        strides[axis][GEOMETRY_INDEX] = whole_stride;
        if (is_box)
            out->first += shard->start[axis] * whole_stride;
        whole_stride *= is_box ? shard->shape[axis] : tensor->shape[axis];
        out->count *= tensor->shape[axis];
    }

    out->ndim = 0;
    for (int axis = 0; out->count > 1 && axis < tensor->ndim; axis++)
        if (tensor->shape[axis] != 1)
            append_axis(out, tensor->shape[axis], strides[axis]);
    if (out->ndim == 0) {
        int64_t unit[GEOMETRY_ROWS];
        for (int row = 0; row < GEOMETRY_ROWS; row++)
            unit[row] = row >= SW_MAX_ARGS || call->args[row].kind == SW_ARG_TENSOR;
        append_axis(out, out->count, unit);
    }
}

void geometry_of_tensor(const sw_tensor *tensor, geometry *out)
{
    geometry_of(&(sw_call){.op = &(sw_op){0}, .out = tensor}, out);
}

void geometry_of_rows(const sw_call *call, geometry *out)
{
    sw_tensor rows = *call->out, inputs[SW_MAX_ARGS];
    int64_t length = rows.shape[--rows.ndim];
    sw_call outer = {.op = &(sw_op){.flags = SW_OP_RANDOM | SW_OP_ELEMENTWISE}, .out = &rows};
    for (int i = 0; i < call->op->param_count; i++) {
        if (call->args[i].kind == SW_ARG_TENSOR) {
            inputs[i] = *call->args[i].tensor;
            inputs[i].ndim -= param_own_axes(&call->op->params[i]);
            outer.args[i] = sw_arg_tensor(&inputs[i]);
        }
    }
    sw_shard shard;
    if (call->draw.shard) {
        shard = *call->draw.shard;
        if (shard.ndim == 1)
            shard.start[0] /= length;
        else
            shard.ndim--;
        outer.draw.shard = &shard;
    }
    geometry_of(&outer, out);
}

void geometry_keep_rows_consecutive(geometry *shape)
{
    if (shape->strides[GEOMETRY_INDEX][shape->ndim - 1] == 1)
        return;
    for (int row = 0; row < GEOMETRY_ROWS; row++)
        shape->strides[row][shape->ndim] = 1;
    shape->shape[shape->ndim++] = 1;
}
