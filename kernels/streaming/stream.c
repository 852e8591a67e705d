/* One call of any size in bounded memory: its kernel runs on one piece of the result at a time. */
#include "generator/base/fail.h"
#include "kernels/core/heap.h"
#include "kernels/core/kernel.h"
#include "kernels/core/tensor.h"
#include "kernels/cuda/device.h"

#include <seedwell/program.h>

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* For each thread: little enough to be still in the cache when the sink reads it. */
    PIECE_BYTES = 1 << 20,
    MAX_PIECE_BYTES = 1 << 25 /* and a GPU's */
};

/* Consecutive elements of the result that also form a box, so that each input has a view of it. */
typedef struct piece {
    int64_t first;
    int64_t start[SW_MAX_DIMS];
    sw_tensor tensor;
} piece;

/* The largest box that begins at `first` and has at most `most` elements. */
static piece piece_at(const sw_tensor *whole, int64_t first, int64_t most, void *data)
{
    piece p = {.first = first};
    int64_t shape[SW_MAX_DIMS];
    bool is_cut = false;
    for (int axis = 0; axis < whole->ndim; axis++) {
        int64_t stride = whole->strides[axis];
        p.start[axis] = first / stride % whole->shape[axis];
        shape[axis] = is_cut ? whole->shape[axis] : 1;
        if (!is_cut && first % stride == 0 && stride <= most) {
            shape[axis] = MIN(most / stride, whole->shape[axis] - p.start[axis]);
            is_cut = true;
        }
    }
    p.tensor = sw_tensor_of(data, whole->dtype, whole->ndim, shape);
    return p;
}

static bool has_tensors(const sw_call *call)
{
    for (int a = 0; a < SW_MAX_ARGS; a++)
        if (call->args[a].kind == SW_ARG_TENSOR)
            return true;
    return false;
}

/* An input shares the result's last axes if the op is elementwise, those before its last if the op
 * fills rows, and its first if the op reads rows. One that is reordered is not cut at all. Any
 * other has a fixed number of elements for each of the result's. */
static sw_tensor view_for(const sw_call *call, int arg, const piece *p)
{
    const sw_tensor *input = call->args[arg].tensor;
    sw_tensor view = sw_tensor_of(input->data, input->dtype, input->ndim, input->shape);
    int64_t size = (int64_t)dtype_size(input->dtype);
    int axes = input->ndim, shift = 0;
    if (call->op->flags & SW_OP_ELEMENTWISE) {
        shift = call->out->ndim - axes;
    } else if (call->op->flags & SW_OP_FILLS_ROWS) {
        axes -= param_own_axes(&call->op->params[arg]);
        shift = call->out->ndim - 1 - axes;
    } else if (call->op->flags & SW_OP_READS_ROWS) {
        axes--;
    } else if (call->op->flags & SW_OP_REORDERS) {
        axes = 0;
    } else {
        int64_t each = sw_tensor_count(input) / sw_tensor_count(call->out);
        return sw_vector_of((char *)input->data + p->first * each * size, input->dtype,
                            sw_tensor_count(&p->tensor) * each);
    }
    for (int axis = 0; axis < axes; axis++) {
        if (input->shape[axis] != 1) {
            view.data = (char *)view.data + p->start[axis + shift] * view.strides[axis] * size;
            view.shape[axis] = p->tensor.shape[axis + shift];
        }
    }
    return view;
}

/* Where pieces are computed. `api` is NULL for the CPU. */
typedef struct staging {
    const device_api *api;
    device_stream stream;
} staging;

static sw_status staging_open(sw_device device, staging *out, sw_error *error)
{
    if (device.type == SW_CPU)
        return SW_OK;
    RETURN_IF_ERROR(device_open(device.index, &out->api, error));
    return out->api->stream_new(device.index, &out->stream, error);
}

static sw_status launch(sw_call *part, uint32_t number, sw_error *error)
{
    kernel prepared;
    RETURN_IF_ERROR(kernel_prepare(part, &prepared, error));
    return kernel_launch(&prepared, part, number, error);
}

/* Copies the inputs of a call on CPU tensors to the device, runs it there and copies it back. */
static sw_status launch_staged(const staging *s, const sw_call *part, uint32_t number,
                               sw_error *error)
{
    const sw_tensor *result = part->out;
    sw_tensor copies[SW_MAX_ARGS + 1] = {0}, *out = &copies[SW_MAX_ARGS];
    sw_call staged = *part;
    staged.out = out;
    staged.exec = (sw_exec){.stream = s->stream.handle};
    sw_status status = SW_OK;
    for (int a = 0; a <= SW_MAX_ARGS && !status; a++) {
        bool is_input = a < SW_MAX_ARGS;
        if (is_input && part->args[a].kind != SW_ARG_TENSOR)
            continue;
        const sw_tensor *host = is_input ? part->args[a].tensor : result;
        copies[a] = sw_tensor_of(NULL, host->dtype, host->ndim, host->shape);
        copies[a].device = (sw_device){SW_CUDA, s->stream.device};
        status =
            s->api->memory_new(s->stream.device, tensor_size_bytes(host), &copies[a].data, error);
        if (!status && is_input) {
            staged.args[a].tensor = &copies[a];
            status =
                s->api->copy(s->stream, copies[a].data, host->data, tensor_size_bytes(host), error);
        }
    }
    if (!status && !(status = launch(&staged, number, error)))
        status = s->api->copy(s->stream, result->data, out->data, tensor_size_bytes(out), error);

    /* Even after a failure, queued work may still use the memory. */
    sw_status finished = s->api->stream_finish(s->stream, status ? NULL : error);
    for (int a = 0; a <= SW_MAX_ARGS; a++)
        s->api->memory_free(s->stream.device, copies[a].data);
    return status ? status : finished;
}

static sw_status run_piece(const staging *s, const sw_call *call, const piece *p, uint32_t number,
                           const sw_shard *shard, sw_error *error)
{
    sw_tensor views[SW_MAX_ARGS];
    sw_call part = *call;
    part.out = &p->tensor;
    part.draw.shard = call->op->flags & SW_OP_RANDOM ? shard : NULL;
    for (int a = 0; a < SW_MAX_ARGS; a++) {
        if (call->args[a].kind == SW_ARG_TENSOR) {
            views[a] = view_for(call, a, p);
            part.args[a].tensor = &views[a];
        }
    }
    return s->api ? launch_staged(s, &part, number, error) : launch(&part, number, error);
}

/* The inputs are checked whole, so that a bad element is named by its own place, before any piece
 * has gone to the sink. */
static sw_status check_contents(const sw_call *call, sw_error *error)
{
    if (!has_tensors(call))
        return SW_OK;
    for (int a = 0; a < SW_MAX_ARGS; a++)
        if (call->args[a].kind == SW_ARG_TENSOR && !call->args[a].tensor->data)
            return SW_OK;
    sw_tensor out = sw_tensor_of(NULL, call->out->dtype, call->out->ndim, call->out->shape);
    sw_call on_cpu = *call;
    on_cpu.out = &out;
    kernel prepared;
    RETURN_IF_ERROR(kernel_prepare(&on_cpu, &prepared, error));
    return kernel_check_inputs(&prepared, &on_cpu, error);
}

static sw_status check_stream(const sw_call *call, int64_t start, int64_t stop, sw_error *error)
{
    sw_call moved = *call;
    sw_tensor inputs[SW_MAX_ARGS];
    for (int a = 0; a < SW_MAX_ARGS; a++) {
        if (call->args[a].kind != SW_ARG_TENSOR || !call->args[a].tensor || !call->out)
            continue;
        inputs[a] = *call->args[a].tensor;
        if (inputs[a].device.type != SW_CPU || !sw_tensor_is_contiguous(&inputs[a]))
            return sw_fail(error, SW_INVALID, "a streamed call takes contiguous CPU tensors");
        if (!inputs[a].data && start < stop)
            return sw_fail(error, SW_INVALID, "a streamed call's inputs need data");
        inputs[a].device = call->out->device;
        moved.args[a].tensor = &inputs[a];
    }
    uint64_t cost;
    RETURN_IF_ERROR(sw_call_cost(&moved, &cost, error));
    if (call->draw.shard || call->draw.cursor)
        return sw_fail(error, SW_INVALID, "a streamed call takes no shard or cursor");
    if (start < 0 || start > stop || stop > sw_tensor_count(call->out))
        return sw_fail(error, SW_INVALID,
                       "the slice %" PRId64 ":%" PRId64 " is not within the %" PRId64 " elements",
                       start, stop, sw_tensor_count(call->out));
    RETURN_IF_ERROR(check_contents(call, error));
    const device_api *api;
    return call->out->device.type == SW_CUDA ? device_open(call->out->device.index, &api, error)
                                             : SW_OK;
}

static int64_t piece_capacity(const sw_call *call)
{
    int64_t threads = call->exec.threads ? call->exec.threads : 1;
    int64_t size_bytes = call->out->device.type == SW_CPU
                             ? MIN(threads * PIECE_BYTES, MAX_PIECE_BYTES)
                             : MAX_PIECE_BYTES;
    /* Each piece reads its rows anew, which should not be most of its work. */
    const sw_tensor *rows = call->op->flags & SW_OP_READS_ROWS ? call->args[0].tensor : NULL;
    int64_t capacity = size_bytes / (int64_t)dtype_size(call->out->dtype);
    while (rows && capacity < rows->shape[rows->ndim - 1])
        capacity *= 2;
    return capacity;
}

/* Pieces of whole rows may reach past the slice that was asked for. */
static sw_status deliver(const piece *p, int64_t start, int64_t stop, sw_piece_sink *sink,
                         void *user, sw_error *error)
{
    int64_t end = p->first + sw_tensor_count(&p->tensor), skip = MAX(start - p->first, 0);
    if (!skip && end <= stop)
        return sink(user, &p->tensor, error);
    sw_tensor part = sw_vector_of((char *)p->tensor.data + skip * dtype_size(p->tensor.dtype),
                                  p->tensor.dtype, MIN(end, stop) - p->first - skip);
    return sink(user, &part, error);
}

sw_status sw_call_stream(const sw_call *call, int64_t start, int64_t stop, sw_piece_sink *sink,
                         void *user, sw_error *error)
{
    sw_status status = check_stream(call, start, stop, error);
    if (status != SW_OK || start == stop)
        return status;
    int64_t count = sw_tensor_count(call->out), capacity = piece_capacity(call);
    bool fills_rows = call->op->flags & SW_OP_FILLS_ROWS;
    int64_t row = fills_rows ? call->out->shape[call->out->ndim - 1] : 1;
    row = call->op->flags & SW_OP_REORDERS ? count : row;
    int64_t begin = start - start % row, end = roundup(stop, row);
    capacity = MAX(capacity, row + row % 2);
    sw_tensor whole = has_tensors(call) || fills_rows
                          ? sw_tensor_of(NULL, call->out->dtype, call->out->ndim, call->out->shape)
                          : sw_vector_of(NULL, call->out->dtype, count);

    /* An engine goes on from piece to piece, each a draw of its own that ends at an even index,
     * since normals come in pairs. Its shuffle cannot be cut at all. */
    bool goes_on = call->draw.layout == SW_PADDLE_CPU;
    bool is_shuffle = goes_on && call->op->flags & SW_OP_PERMUTATION;
    void *data = heap_new((is_shuffle ? stop - start : MIN(capacity, end - begin)) *
                          dtype_size(whole.dtype));
    if (!data)
        return sw_fail_no_memory(error);
    staging s = {0};
    uint32_t number = 0;
    status = staging_open(call->out->device, &s, error);
    for (int64_t at = begin, drawn = 0; status == SW_OK && at < end;) {
        int64_t most = is_shuffle ? stop - at : MIN(capacity - at % 2, end - at);
        piece p = piece_at(&whole, at, most, data);
        at += sw_tensor_count(&p.tensor);
        sw_shard shard = {1, {count}, {p.first}};
        if (goes_on && !is_shuffle) {
            shard = (sw_shard){1, {at - drawn}, {p.first - drawn}};
            drawn = at;
        }
        if (!(status = run_piece(&s, call, &p, ++number, &shard, error)))
            status = deliver(&p, start, stop, sink, user, error);
    }
    if (s.stream.handle)
        s.api->stream_free(s.stream);
    free(data);
    return status;
}
