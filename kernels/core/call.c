/* The checks that all ops share, and the way from a call to its kernel. */
#include "generator/base/fail.h"
#include "generator/base/isa.h"
#include "kernels/core/contiguous.h"
#include "kernels/core/float_mode.h"
#include "kernels/core/kernel.h"
#include "kernels/observers/observers.h"

#include <seedwell/inline.h>

#include <inttypes.h>

#define fail_without_op(error) sw_fail(error, SW_INVALID, "the call names no op")

static sw_status check_tensor(const sw_op *op, const char *name, const sw_tensor *tensor,
                              sw_error *error)
{
    if (!tensor)
        return sw_fail(error, SW_INVALID, "%s: %s is NULL", op->name, name);
    if (!dtype_is_valid(tensor->dtype))
        return sw_fail(error, SW_INVALID, "%s: %s has no dtype", op->name, name);
    if (shape_count(tensor->ndim, tensor->shape) < 0)
        return sw_fail(error, SW_INVALID,
                       "%s: %s must have at most %d axes and 2^56 elements, and no negative length",
                       op->name, name, SW_MAX_DIMS);
    return SW_OK;
}

static sw_status check_arg(const sw_op *op, const sw_param *param, const sw_arg *arg,
                           sw_error *error)
{
    switch (arg->kind) {
    case SW_ARG_ABSENT:
        if (param->flags & SW_PARAM_OPTIONAL)
            return SW_OK;
        return sw_fail(error, SW_INVALID, "%s needs %s", op->name, param->name);
    case SW_ARG_TENSOR:
        if (!(param->flags & SW_PARAM_TENSOR))
            return sw_fail(error, SW_INVALID, "%s: %s must be a number", op->name, param->name);
        RETURN_IF_ERROR(check_tensor(op, param->name, arg->tensor, error));
        if (arg->tensor->ndim >= param_own_axes(param))
            return SW_OK;
        return sw_fail(error, SW_INVALID, "%s: %s must have at least %s", op->name, param->name,
                       param->flags & SW_PARAM_MATRIX ? "two axes" : "one axis");
    default:
        if (param->flags & SW_PARAM_NUMBER && (unsigned)arg->kind < SW_ARG_TENSOR)
            return SW_OK;
        return sw_fail(error, SW_INVALID, "%s: %s must be a %s", op->name, param->name,
                       param->flags & SW_PARAM_TENSOR ? "tensor" : "number");
    }
}

static void fill_defaults(sw_call *call)
{
    for (int i = 0; call->op && i < call->op->param_count; i++)
        if (call->args[i].kind == SW_ARG_ABSENT)
            call->args[i] = call->op->params[i].fallback;
}

static sw_status check_args(const sw_call *call, sw_error *error)
{
    const sw_op *op = call->op;
    SW_UNROLL
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        sw_status status = SW_OK;
        if (i < op->param_count)
            status = check_arg(op, &op->params[i], &call->args[i], error);
        else if (call->args[i].kind != SW_ARG_ABSENT)
            status = sw_fail(error, SW_INVALID, "%s takes %d arguments", op->name, op->param_count);
        if (status)
            return status;
    }
    return SW_OK;
}

static sw_status check_result(const sw_op *op, const sw_tensor *result, sw_error *error)
{
    sw_status status = check_tensor(op, "the output", result, error);
    if (!status && !(op->dtypes & SW_DTYPE_BIT(result->dtype)))
        return sw_fail(error, SW_INVALID, "%s gives %s, not %s", op->name,
                       dtypes_phrase(op->dtypes).text, sw_dtype_name(result->dtype));
    return status;
}

static bool broadcasts_to(const sw_tensor *input, const sw_tensor *out)
{
    int extra = out->ndim - input->ndim;
    for (int axis = 0; extra >= 0 && axis < input->ndim; axis++)
        if (input->shape[axis] != 1 && input->shape[axis] != out->shape[axis + extra])
            return false;
    return extra >= 0;
}

static sw_status check_input(const sw_call *call, int index, sw_error *error)
{
    const sw_op *op = call->op;
    const sw_tensor *input = call->args[index].tensor, *out = call->out;
    if (input->device.type != out->device.type || input->device.index != out->device.index)
        return sw_fail(error, SW_INVALID, "%s: %s and the output are on different devices",
                       op->name, op->params[index].name);
    if (op->flags & SW_OP_ELEMENTWISE && !broadcasts_to(input, out))
        return sw_fail(error, SW_INVALID, "%s: the shape %s of %s does not broadcast to %s",
                       op->name, shape_phrase(input->ndim, input->shape).text,
                       op->params[index].name, shape_phrase(out->ndim, out->shape).text);
    return SW_OK;
}

static sw_status check_shard(const sw_shard *shard, const sw_tensor *out, sw_error *error)
{
    if (shape_count(shard->ndim, shard->shape) < 0)
        return sw_fail(error, SW_INVALID,
                       "a shard's whole tensor must have at most %d axes and 2^56 elements, and no "
                       "negative length",
                       SW_MAX_DIMS);
    if (shard->ndim != 1 && shard->ndim != out->ndim)
        return sw_fail(error, SW_INVALID, "the shard has %d axes, but the output has %d",
                       shard->ndim, out->ndim);
    for (int axis = 0; axis < shard->ndim; axis++) {
        int64_t length = shard->ndim == 1 ? sw_tensor_count(out) : out->shape[axis];
        if (shard->start[axis] < 0 || shard->start[axis] > shard->shape[axis] - length)
            return sw_fail(
                error, SW_INVALID,
                "the shard's %" PRId64 " elements from %" PRId64 " do not fit in axis %d "
                "of the whole shape %s",
                length, shard->start[axis], axis, shape_phrase(shard->ndim, shard->shape).text);
    }
    return SW_OK;
}

__attribute__((noinline)) static sw_status check_rows(const sw_call *call, sw_error *error)
{
    const sw_op *op = call->op;
    sw_tensor rows = *call->out;
    if (rows.ndim-- == 0)
        return sw_fail(error, SW_INVALID, "%s: the output must have at least one axis", op->name);
    for (int i = 0; i < op->param_count; i++) {
        if (call->args[i].kind != SW_ARG_TENSOR)
            continue;
        sw_tensor input = *call->args[i].tensor;
        input.ndim -= param_own_axes(&op->params[i]);
        if (!broadcasts_to(&input, &rows))
            return sw_fail(error, SW_INVALID,
                           "%s: the leading axes %s of %s do not broadcast to the output's, %s",
                           op->name, shape_phrase(input.ndim, input.shape).text, op->params[i].name,
                           shape_phrase(rows.ndim, rows.shape).text);
    }
    const sw_shard *shard = call->draw.shard;
    int64_t length = rows.shape[rows.ndim];
    if (shard && length &&
        (shard->ndim == 1 ? shard->start[0] % length || shard->shape[0] % length
                          : shard->shape[rows.ndim] != length))
        return sw_fail(error, SW_INVALID, "%s: a shard must hold whole rows of the last axis",
                       op->name);
    return SW_OK;
}

static sw_status check_draw(const sw_call *call, sw_error *error)
{
    const sw_draw *draw = &call->draw;
    if ((unsigned)draw->layout >= SW_LAYOUT_COUNT)
        return sw_fail(error, SW_INVALID, "there is no layout number %d", (int)draw->layout);
    if (draw->layout == SW_NATIVE && !draw->cursor && draw->offset % SW_DRAW_COST)
        return sw_fail(error, SW_INVALID, "the offset %" PRIu64 " is not a multiple of 4",
                       draw->offset);
    if (draw->layout == SW_NATIVE && (draw->grid_cap || draw->engine))
        return sw_fail(error, SW_INVALID,
                       "a native draw takes no grid cap or engine: name the layout that needs it");
    if (draw->shard)
        RETURN_IF_ERROR(check_shard(draw->shard, call->out, error));
    return call->op->flags & SW_OP_FILLS_ROWS ? check_rows(call, error) : SW_OK;
}

static sw_status check_call(const sw_call *call, sw_error *error)
{
    sw_status status = check_args(call, error);
    if (status || (status = check_result(call->op, call->out, error)))
        return status;
    for (int i = 0; i < call->op->param_count; i++)
        if (call->args[i].kind == SW_ARG_TENSOR && (status = check_input(call, i, error)))
            return status;
    if ((unsigned)call->out->device.type > SW_CUDA || call->out->device.index < 0)
        return sw_fail(error, SW_INVALID, "the output is on neither the CPU nor a CUDA device");
    if (call->exec.threads < 0)
        return sw_fail(error, SW_INVALID, "the number of threads is negative");
    return call->op->flags & SW_OP_RANDOM ? check_draw(call, error) : SW_OK;
}

/* The caller has entered the floating-point mode. */
static sw_status prepare(const sw_call *call, kernel *out, sw_error *error)
{
    if (!call->op)
        return fail_without_op(error);
    sw_status status = check_call(call, error);
    if (status || (status = isa_check_environment(error)))
        return status;

    bool random = call->op->flags & SW_OP_RANDOM;
    out->run = NULL;
    out->run_rows = NULL;
    out->check_inputs = NULL;
    out->execute = call->out->device.type == SW_CPU ? kernel_walk : NULL;
    out->cost = random ? SW_DRAW_COST : 0;
    out->grain = KERNEL_GRAIN;
    out->variant = -1;
    out->runs_in_order = false;
    if (random && call->draw.layout != SW_NATIVE)
        status = layouts_prepare(call, out, error);
    else
        status = call->op->methods->prepare(call, out, error);
    if (!status && !out->execute)
        return sw_fail(error, SW_UNSUPPORTED, "%s cannot run on CUDA", call->op->name);
    return status;
}

sw_status kernel_prepare(sw_call *call, kernel *out, sw_error *error)
{
    fill_defaults(call);
    float_mode saved = float_mode_enter();
    sw_status status = prepare(call, out, error);
    float_mode_leave(saved);
    return status;
}

sw_status kernel_execute(const kernel *self, const sw_call *call, sw_error *error)
{
    float_mode saved = float_mode_enter();
    sw_status status = self->execute(self, call, error);
    float_mode_leave(saved);
    return status;
}

__attribute__((noinline)) static sw_status execute_observed(const kernel *self, const sw_call *call,
                                                            uint32_t piece, sw_error *error)
{
    sw_tensor inputs[SW_MAX_ARGS];
    sw_event event = {.scope = SW_SCOPE_KERNEL,
                      .name = call->op->name,
                      .call = call,
                      .index = piece,
                      .inputs = inputs,
                      .output = call->out};
    for (int i = 0; i < SW_MAX_ARGS; i++)
        if (call->args[i].kind == SW_ARG_TENSOR)
            inputs[event.input_count++] = *call->args[i].tensor;
    sw_span range;
    observers_begin(&range, &event);
    sw_status status = kernel_execute(self, call, error);
    sw_span_end(&range, status);
    return status;
}

sw_status kernel_launch(const kernel *self, const sw_call *call, uint32_t piece, sw_error *error)
{
    return observers_due(SW_SCOPE_KERNEL) ? execute_observed(self, call, piece, error)
                                          : kernel_execute(self, call, error);
}

/* Runs a call that needs nothing but its kernel. False if it needs more. */
static bool run_directly(const kernel *self, const sw_call *call)
{
    element_range range;
    if (self->execute != kernel_walk || self->check_inputs || call->draw.cursor ||
        observers_listen(SW_SCOPE_KERNEL) || !range_of_call(self, call, &range))
        return false;
    range.seed = call->draw.seed;
    range.offset = call->draw.offset;
    self->run(self, &range);
    return true;
}

__attribute__((flatten)) sw_status call_run(const sw_call *call, sw_error *error)
{
    kernel prepared;
    float_mode saved = float_mode_enter();
    sw_status status = prepare(call, &prepared, error);
    bool done = status || run_directly(&prepared, call);
    float_mode_leave(saved);
    if (done || (status = kernel_check_memory(call, error)))
        return status;
    return kernel_launch(&prepared, call, 0, error);
}

sw_status sw_call_run(const sw_call *call, sw_error *error)
{
    for (int i = 0; call->op && i < call->op->param_count; i++) {
        if (call->args[i].kind == SW_ARG_ABSENT) {
            const sw_arg *a = call->args;
            sw_call filled = {
                call->op, call->out, {a[0], a[1], a[2], a[3]}, draw_copy(&call->draw), call->exec};
            fill_defaults(&filled);
            return call_run(&filled, error);
        }
    }
    return call_run(call, error);
}

sw_status sw_call_cost(const sw_call *call, uint64_t *increment, sw_error *error)
{
    sw_call filled = *call;
    kernel prepared;
    sw_status status = kernel_prepare(&filled, &prepared, error);
    if (!status)
        *increment = prepared.cost;
    return status;
}

sw_status kernel_check_inputs(const kernel *self, const sw_call *call, sw_error *error)
{
    if (!self->check_inputs || !sw_tensor_count(call->out))
        return SW_OK;
    float_mode saved = float_mode_enter();
    sw_status status = self->check_inputs(self, call, error);
    float_mode_leave(saved);
    return status;
}

sw_status sw_call_check(const sw_call *call, uint64_t *increment, sw_error *error)
{
    sw_call filled = *call;
    kernel prepared;
    RETURN_IF_ERROR(kernel_prepare(&filled, &prepared, error));
    RETURN_IF_ERROR(kernel_check_memory(&filled, error));
    RETURN_IF_ERROR(kernel_check_inputs(&prepared, &filled, error));
    *increment = prepared.cost;
    return SW_OK;
}

sw_status infer_rows(const sw_call *call, int64_t length, sw_tensor *result, sw_error *error)
{
    if (result->ndim != -1)
        return SW_OK;
    result->ndim = 0;
    for (int i = 0; i < call->op->param_count; i++) {
        if (call->args[i].kind != SW_ARG_TENSOR)
            continue;
        sw_tensor input = *call->args[i].tensor;
        input.ndim -= param_own_axes(&call->op->params[i]);
        shape_broadcast_into(result, &input);
    }
    if (result->ndim == SW_MAX_DIMS)
        return sw_fail(error, SW_INVALID, "%s: the output would have more than %d axes",
                       call->op->name, SW_MAX_DIMS);
    result->shape[result->ndim++] = length;
    return SW_OK;
}

static sw_status infer_from_inputs(const sw_call *call, sw_tensor *result, sw_error *error)
{
    bool shape_is_open = result->ndim == -1;
    if (result->dtype == SW_NO_DTYPE)
        result->dtype = call->op->default_dtype;
    for (int i = 0; i < call->op->param_count; i++) {
        if (call->args[i].kind != SW_ARG_TENSOR)
            continue;
        if (result->dtype == SW_NO_DTYPE)
            result->dtype = call->args[i].tensor->dtype;
        if (shape_is_open) {
            result->ndim = result->ndim == -1 ? 0 : result->ndim;
            shape_broadcast_into(result, call->args[i].tensor);
        }
    }
    if (result->ndim == -1)
        return sw_fail(error, SW_INVALID, "%s needs a shape", call->op->name);
    return check_result(call->op, result, error);
}

sw_status sw_call_infer(const sw_call *call, sw_tensor *result, sw_error *error)
{
    if (!call->op)
        return fail_without_op(error);
    sw_call filled = *call;
    sw_tensor found = *result;
    fill_defaults(&filled);
    sw_status status = check_args(&filled, error);
    if (!status && call->op->methods->infer)
        status = call->op->methods->infer(&filled, &found, error);
    if (status || (status = infer_from_inputs(&filled, &found, error)))
        return status;
    sw_device device = result->device;
    *result = sw_tensor_of(result->data, found.dtype, found.ndim, found.shape);
    result->device = device;
    return SW_OK;
}
