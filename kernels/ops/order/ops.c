/* The ops that choose and order: their checks, their rows of the table, and plain functions. */
#include "kernels/core/op_row.h"
#include "kernels/core/tensor.h"
#include "kernels/ops/categorical/check.h"
#include "kernels/ops/order/order.h"
#include "kernels/ops/random/prepare.h"

#include <seedwell/order.h>

#include <inttypes.h>

static sw_status bind(const sw_call *call, order_plan plan, order_executor *on_cpu,
                      order_executor *on_cuda, kernel *out)
{
    memcpy(out->constants, &plan, sizeof plan);
    out->execute = call->out->device.type == SW_CUDA ? on_cuda : on_cpu;
    return SW_OK;
}

/* False unless the argument is a whole number that an i64 holds. */
static bool read_integer(sw_arg arg, int64_t *out)
{
    if (arg.kind != SW_ARG_REAL) {
        *out = arg.integer;
        return arg.kind == SW_ARG_INT || arg.natural <= INT64_MAX;
    }
    *out = fabs(arg.real) < 0x1p63 ? (int64_t)arg.real : 0;
    return (double)*out == arg.real;
}

static sw_status read_items(const sw_call *call, int64_t *items, sw_error *error)
{
    if (!read_integer(call->args[0], items) || *items < 0)
        return native_refuse(call, 0, "a whole number from 0 to 2^63 - 1", error);
    return SW_OK;
}

static sw_status infer_choose(const sw_call *call, sw_tensor *result, sw_error *error)
{
    if (result->ndim != -1)
        return SW_OK;
    result->ndim = 1;
    return read_items(call, &result->shape[0], error);
}

/* The plan of an op whose rows are so many of `items`. */
static sw_status plan_choice(const sw_call *call, int64_t items, order_plan *plan, sw_error *error)
{
    const sw_tensor *out = call->out;
    int64_t length = out->shape[out->ndim - 1];
    if (length > items)
        return sw_fail(error, SW_INVALID,
                       "%s cannot take %" PRId64 " of %" PRId64 " items without replacement",
                       call->op->name, length, items);
    if (length < items && length > INT32_MAX)
        return sw_fail(error, SW_INVALID, "%s takes all of its items, or at most 2^31 - 1 of them",
                       call->op->name);
    if (out->dtype == SW_I32 && items > (int64_t)INT32_MAX + 1)
        return sw_fail(error, SW_INVALID, "%s: i32 cannot number %" PRId64 " items: use i64",
                       call->op->name, items);
    *plan = (order_plan){(uint64_t)items, out->ndim - 1, false};
    return SW_OK;
}

static sw_status prepare_choose(const sw_call *call, kernel *out, sw_error *error)
{
    int64_t items;
    order_plan plan;
    RETURN_IF_ERROR(read_items(call, &items, error));
    RETURN_IF_ERROR(plan_choice(call, items, &plan, error));
    return bind(call, plan, choose_execute_cpu, choose_execute_cuda, out);
}

static sw_status check_weights(const kernel *self, const sw_call *call, sw_error *error)
{
    return weights_check(call, false, (uint64_t)call->out->shape[order_plan_of(self)->axis], error);
}

static sw_status prepare_weighted(const sw_call *call, kernel *out, sw_error *error)
{
    const sw_tensor *weights = call->args[0].tensor;
    order_plan plan;
    RETURN_IF_ERROR(weights_check_shape(call, error));
    RETURN_IF_ERROR(plan_choice(call, weights->shape[weights->ndim - 1], &plan, error));
    int64_t length = call->out->shape[plan.axis];
    if (length && geometry_whole_count(call) / length > SW_MAX_ELEMENTS / (int64_t)plan.items)
        return sw_fail(error, SW_INVALID, "%s: all rows together may have at most 2^56 categories",
                       call->op->name);
    out->check_inputs = check_weights;
    return bind(call, plan, weighted_execute_cpu, weighted_execute_cuda, out);
}

/* A flat shard does not say where the other axes of the whole tensor end. */
static bool keeps_axis_whole(const sw_shard *shard, const sw_tensor *out, int axis)
{
    return !shard || (shard->ndim == 1 ? shard->shape[0] == sw_tensor_count(out)
                                       : shard->shape[axis] == out->shape[axis]);
}

static sw_status plan_shuffle(const sw_call *call, bool is_shared, kernel *out, sw_error *error)
{
    const sw_tensor *x = call->args[0].tensor, *result = call->out;
    const char *name = call->op->name;
    int64_t axis;
    if (x->dtype != result->dtype || x->ndim != result->ndim ||
        memcmp(x->shape, result->shape, x->ndim * sizeof *x->shape) != 0)
        return sw_fail(error, SW_INVALID, "%s: the output must be %s %s, as x is", name,
                       sw_dtype_name(x->dtype), shape_phrase(x->ndim, x->shape).text);
    if (!read_integer(call->args[1], &axis) || axis < -x->ndim || axis >= x->ndim)
        return sw_fail(error, SW_INVALID, "%s: x has %d axes, so there is no axis %.15g", name,
                       x->ndim, arg_real(call->args[1]));
    axis += axis < 0 ? x->ndim : 0;
    if (!keeps_axis_whole(call->draw.shard, result, (int)axis))
        return sw_fail(error, SW_INVALID,
                       "%s: a shard must name every axis and keep axis %" PRId64 " whole; for part "
                       "of an order, take a shard of randperm",
                       name, axis);
    order_plan plan = {(uint64_t)x->shape[axis], (int)axis, is_shared};
    return bind(call, plan, shuffle_execute_cpu, shuffle_execute_cuda, out);
}

static sw_status prepare_shuffle(const sw_call *call, kernel *out, sw_error *error)
{
    return plan_shuffle(call, true, out, error);
}

static sw_status prepare_shuffle_each(const sw_call *call, kernel *out, sw_error *error)
{
    return plan_shuffle(call, false, out, error);
}

enum {
    CATEGORICAL_LOGITS,
    CHOOSE,
    CHOOSE_WEIGHTED,
    SHUFFLE,
    SHUFFLE_EACH,
    OP_COUNT
};

// clang-format off
#define INPUT OP_VECTOR("x", "the input")
#define AXIS(value) {"axis", SW_PARAM_NUMBER, {SW_ARG_INT, {.integer = (value)}}, \
    "along which elements move; -1 is the last"}

static const sw_op ops[OP_COUNT] = {
    [CATEGORICAL_LOGITS] = {"categorical_logits", "indices in proportion to exp(logits)",
        OP_SHAPED | SW_OP_READS_ROWS, OP_INDEX_DTYPES, SW_I64,
        1, {OP_PARAM("logits", SW_PARAM_TENSOR, "one for each category, along the last axis")},
        OP_METHODS(prepare_categorical_logits, .infer = infer_categorical)},
    [CHOOSE] = {"choose", "rows of distinct integers below n, in random order",
        OP_ROWS, OP_INDEX_DTYPES, SW_I64,
        1, {OP_PARAM("n", SW_PARAM_NUMBER, "how many items there are to choose from")},
        OP_METHODS(prepare_choose, .infer = infer_choose)},
    [CHOOSE_WEIGHTED] = {"choose_weighted", "rows of distinct indices, drawn in turn by weight",
        OP_ROWS, OP_INDEX_DTYPES, SW_I64,
        1, {OP_VECTOR("weights", "one for each category, along the last axis")},
        OP_METHODS(prepare_weighted, .infer = batch_infer)},
    [SHUFFLE] = {"shuffle", "x with one axis in random order", SW_OP_RANDOM | SW_OP_REORDERS,
        SW_ALL_DTYPES, SW_NO_DTYPE,
        2, {INPUT, AXIS(0)},
        OP_METHODS(prepare_shuffle)},
    [SHUFFLE_EACH] = {"shuffle_each", "x with each line along an axis in an order of its own",
        SW_OP_RANDOM | SW_OP_REORDERS, SW_ALL_DTYPES, SW_NO_DTYPE,
        2, {INPUT, AXIS(-1)},
        OP_METHODS(prepare_shuffle_each)},
};
// clang-format on

const op_family order_ops = {ops, OP_COUNT};

sw_status sw_categorical_logits(const sw_tensor *out, const sw_tensor *logits, const sw_draw *draw,
                                const sw_exec *exec, sw_error *error)
{
    return OP_RUN(CATEGORICAL_LOGITS, sw_arg_tensor(logits));
}

sw_status sw_choose(const sw_tensor *out, int64_t n, const sw_draw *draw, const sw_exec *exec,
                    sw_error *error)
{
    return OP_RUN(CHOOSE, sw_arg_int(n));
}

sw_status sw_choose_weighted(const sw_tensor *out, const sw_tensor *weights, const sw_draw *draw,
                             const sw_exec *exec, sw_error *error)
{
    return OP_RUN(CHOOSE_WEIGHTED, sw_arg_tensor(weights));
}

sw_status sw_shuffle(const sw_tensor *out, const sw_tensor *x, int axis, const sw_draw *draw,
                     const sw_exec *exec, sw_error *error)
{
    return OP_RUN(SHUFFLE, sw_arg_tensor(x), sw_arg_int(axis));
}

sw_status sw_shuffle_each(const sw_tensor *out, const sw_tensor *x, int axis, const sw_draw *draw,
                          const sw_exec *exec, sw_error *error)
{
    return OP_RUN(SHUFFLE_EACH, sw_arg_tensor(x), sw_arg_int(axis));
}
