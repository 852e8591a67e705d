/* One call of any size in bounded memory: each piece of its result is a one-line program. */
#include "core/tensor.h"
#include "cuda/device.h"
#include "fail.h"
#include "program/heap.h"
#include "program/program.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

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
            shape[axis] = least(most / stride, whole->shape[axis] - p.start[axis]);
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

/* An elementwise input shares the result's last axes, and categorical's weights its first. Any
 * other has a fixed number of elements for each of the result's. */
static sw_tensor view_for(const sw_call *call, const sw_tensor *input, const piece *p)
{
    sw_tensor view = sw_tensor_of(input->data, input->dtype, input->ndim, input->shape);
    int64_t size = (int64_t)dtype_size(input->dtype);
    bool is_elementwise = call->op->flags & SW_OP_ELEMENTWISE;
    if (!is_elementwise && call->op != sw_op_find("categorical")) {
        int64_t each = sw_tensor_count(input) / sw_tensor_count(call->out);
        return sw_vector_of((char *)input->data + p->first * each * size, input->dtype,
                            sw_tensor_count(&p->tensor) * each);
    }
    int shift = is_elementwise ? call->out->ndim - input->ndim : 0;
    for (int axis = 0; axis < input->ndim - !is_elementwise; axis++) {
        if (input->shape[axis] != 1) {
            view.data = (char *)view.data + p->start[axis + shift] * view.strides[axis] * size;
            view.shape[axis] = p->tensor.shape[axis + shift];
        }
    }
    return view;
}

static sw_status compile_piece(const sw_call *call, const piece *p, const sw_shard *shard,
                               sw_program *program, sw_error *error)
{
    const label where = {.name = "piece", .name_bytes = strlen("piece")};
    wiring wires = NO_WIRING;
    sw_status status = SW_OK;
    for (int a = 0; a < SW_MAX_ARGS && status == SW_OK; a++) {
        if (call->args[a].kind == SW_ARG_TENSOR) {
            sw_tensor view = view_for(call, call->args[a].tensor, p);
            wires.operands[a] = program->count;
            status = program_add_stored(program, where, OPCODE_INPUT, &view, false, error);
        }
    }
    sw_call part = *call;
    part.out = &p->tensor;
    part.draw.shard = call->op->flags & SW_OP_RANDOM ? shard : NULL;
    if (status || (status = program_add_call(program, where, &part, wires, error)))
        return status;
    return program_add_output(program, where, program->count - 1, error);
}

static sw_status run_piece(const sw_call *call, const piece *p, const sw_shard *shard,
                           sw_error *error)
{
    const sw_executor_options options = {.kind = SW_INTERPRETER,
                                         .device = call->out->device,
                                         .threads = call->exec.threads,
                                         .outputs = &(sw_binding){"piece", p->tensor},
                                         .output_count = 1};
    const sw_run run = {.seed = call->draw.seed,
                        .offset = call->draw.offset,
                        .engine = call->draw.engine,
                        .engine_draws_left = call->draw.engine_draws_left};
    sw_program *program = NULL;
    sw_executor *executor = NULL;
    sw_status status;
    if (!(status = program_new(NULL, NULL, 0, &program, error)) &&
        !(status = compile_piece(call, p, shard, program, error)) &&
        !(status = sw_executor_new(program, &options, &executor, error)))
        status = sw_executor_run(executor, &run, NULL, error);
    sw_executor_free(executor);
    sw_program_free(program);
    return status;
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
        inputs[a].device = call->out->device;
        moved.args[a].tensor = &inputs[a];
    }
    uint64_t cost;
    sw_status status = sw_call_cost(&moved, &cost, error);
    if (status != SW_OK)
        return status;
    if (call->draw.shard || call->draw.cursor)
        return sw_fail(error, SW_INVALID, "a streamed call takes no shard or cursor");
    if (start < 0 || start > stop || stop > sw_tensor_count(call->out))
        return sw_fail(error, SW_INVALID,
                       "the slice %" PRId64 ":%" PRId64 " is not within the %" PRId64 " elements",
                       start, stop, sw_tensor_count(call->out));
    const device_api *api;
    return call->out->device.type == SW_CUDA ? device_open(call->out->device.index, &api, error)
                                             : SW_OK;
}

static int64_t piece_capacity(const sw_call *call)
{
    int64_t threads = call->exec.threads ? call->exec.threads : 1;
    int64_t size_bytes = call->out->device.type == SW_CPU
                             ? least(threads * PIECE_BYTES, MAX_PIECE_BYTES)
                             : MAX_PIECE_BYTES;
    /* Each piece of a categorical builds its tables anew, which should not be most of its work. */
    const sw_tensor *weights = call->op == sw_op_find("categorical") ? call->args[0].tensor : NULL;
    int64_t capacity = size_bytes / (int64_t)dtype_size(call->out->dtype);
    while (weights && capacity < weights->shape[weights->ndim - 1])
        capacity *= 2;
    return capacity;
}

sw_status sw_call_stream(const sw_call *call, int64_t start, int64_t stop, sw_piece_sink *sink,
                         void *user, sw_error *error)
{
    sw_status status = check_stream(call, start, stop, error);
    if (status != SW_OK || start == stop)
        return status;
    int64_t count = sw_tensor_count(call->out), capacity = piece_capacity(call);
    sw_tensor whole = has_tensors(call)
                          ? sw_tensor_of(NULL, call->out->dtype, call->out->ndim, call->out->shape)
                          : sw_vector_of(NULL, call->out->dtype, count);

    /* An engine goes on from piece to piece, each a draw of its own that ends at an even index,
     * since normals come in pairs. Its shuffle cannot be cut at all. */
    bool goes_on = call->draw.layout == SW_PADDLE_CPU;
    bool is_shuffle = goes_on && call->op == sw_op_find("randperm");
    void *data = heap_new((is_shuffle ? stop - start : least(capacity, stop - start)) *
                          dtype_size(whole.dtype));
    if (!data)
        return sw_fail_no_memory(error);
    for (int64_t at = start, drawn = 0; status == SW_OK && at < stop;) {
        int64_t most = is_shuffle ? stop - at : least(capacity - at % 2, stop - at);
        piece p = piece_at(&whole, at, most, data);
        at += sw_tensor_count(&p.tensor);
        sw_shard shard = {1, {count}, {p.first}};
        if (goes_on && !is_shuffle) {
            shard = (sw_shard){1, {at - drawn}, {p.first - drawn}};
            drawn = at;
        }
        if (!(status = run_piece(call, &p, &shard, error)))
            status = sink(user, &p.tensor, error);
    }
    free(data);
    return status;
}
