#include "kernels/ops/batches/batch.h"

#include "kernels/core/kernel.h"
#include "kernels/core/tensor.h"

#include <string.h>

static void follow_input(row_map *map, int track, geometry *g, const sw_call *call, int arg)
{
    if (call->args[arg].kind != SW_ARG_TENSOR)
        return;
    const sw_tensor *input = call->args[arg].tensor;
    bool is_vector = param_own_axes(&call->op->params[arg]);
    g->strides[arg][g->ndim - 1] = is_vector ? input->strides[input->ndim - 1] : 0;
    row_map_follow(map, track, g, arg, (uintptr_t)input->data, (int64_t)dtype_size(input->dtype));
}

void batch_of(const sw_call *call, batch *out)
{
    geometry g;
    geometry_of_rows(call, &g);
    out->is_unbroken = g.ndim == 1 && g.strides[GEOMETRY_INDEX][0] == 1;
    out->length = (uint64_t)call->out->shape[call->out->ndim - 1];

    int last = g.count > 1 ? g.ndim : 0;
    g.ndim = last + 1;
    g.strides[GEOMETRY_OUT][last] = call->out->strides[call->out->ndim - 1];
    g.strides[GEOMETRY_INDEX][last] = 0;
    row_map_init(&out->map, &g, 1);
    row_map_follow_output(&out->map, call, &g);
    follow_input(&out->map, TRACK_IN, &g, call, 0);
    follow_input(&out->map, TRACK_SECOND, &g, call, 1);
}

static void move_last(int64_t *values, int count, int at)
{
    int64_t moved = values[at];
    memmove(values + at, values + at + 1, (count - at - 1) * sizeof *values);
    values[count - 1] = moved;
}

void batch_of_lines(const sw_call *call, int axis, batch *out)
{
    sw_tensor tensors[] = {*call->out, *call->args[0].tensor};
    sw_call turned = {.op = call->op, .out = tensors, .args = {sw_arg_tensor(tensors + 1)}};
    for (int i = 0; i < 2; i++) {
        move_last(tensors[i].shape, tensors[i].ndim, axis);
        move_last(tensors[i].strides, tensors[i].ndim, axis);
    }
    sw_shard shard;
    if (call->draw.shard && call->draw.shard->ndim > 1) {
        shard = *call->draw.shard;
        move_last(shard.shape, shard.ndim, axis);
        move_last(shard.start, shard.ndim, axis);
        turned.draw.shard = &shard;
    }
    batch_of(&turned, out);
}

sw_status batch_infer(const sw_call *call, sw_tensor *result, sw_error *error)
{
    const sw_tensor *first = call->args[0].tensor;
    return infer_rows(call, first->shape[first->ndim - 1], result, error);
}
