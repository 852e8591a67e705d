/* Preparing the ops that toss a coin for each element. */
#include "kernels/core/floats.h"
#include "kernels/core/tensor.h"
#include "kernels/ops/laws/law.h"
#include "kernels/ops/random/prepare.h"

static sw_status read_probability(const sw_call *call, int arg, sw_native_constants *c,
                                  sw_error *error)
{
    double p = arg_real(call->args[arg]);
    if (!(p >= 0 && p <= 1))
        return native_refuse(call, arg, "from 0 to 1", error);
    c->bernoulli.certain = p == 1;
    for (c->bernoulli.zeros = 0; p > 0 && p < 0x1p-8; p *= 256)
        c->bernoulli.zeros++;
    c->bernoulli.digits = p == 1 ? 0 : (uint64_t)(p * 0x1p64);
    return SW_OK;
}

/* `family` is the kernel, of four, whose input is f16. */
static sw_status choose_by_input(const sw_call *call, sw_native_kernel family, kernel *out,
                                 sw_error *error)
{
    sw_status status = native_need_floats(call, error);
    int dtype = call->args[0].tensor->dtype;
    return status ? status : native_choose(call, (int)family + dtype - SW_F16, out);
}

/* On the CPU a faster check goes first, which cannot say what is wrong. */
static sw_status check_probabilities(const kernel *self, const sw_call *call, sw_error *error)
{
    static const law_spec spec = {.ranges = {LAW_PROBABILITY}};
    if (call->out->device.type == SW_CPU && kernel_walk_check(self, call, NULL) == SW_OK)
        return SW_OK;
    return law_check(&spec, call, error);
}

sw_status prepare_bernoulli(const sw_call *call, kernel *out, sw_error *error)
{
    sw_dtype dtype = call->out->dtype;
    if (call->args[0].kind == SW_ARG_TENSOR) {
        out->check_inputs = check_probabilities;
        if (dtype_size(dtype) == 1)
            return choose_by_input(call, SW_NATIVE_bernoulli_tensor_f16, out, error);
        return sw_fail(error, SW_INVALID, "bernoulli with a tensor p gives bool, u8 or i8, not %s",
                       sw_dtype_name(dtype));
    }
    sw_native_constants *c = native_constants_of(out);
    sw_status status = read_probability(call, 0, c, error);
    c->base = dtype_is_in(dtype, SW_FLOAT_DTYPES) ? float_encode(dtype, 1) : 1;
    return status ? status
                  : native_choose(call, SW_NATIVE_bernoulli8 + __builtin_ctzll(dtype_size(dtype)),
                                  out);
}

sw_status infer_bernoulli_packed(const sw_call *call, sw_tensor *result, sw_error *error)
{
    (void)error;
    const sw_tensor *p = call->args[0].kind == SW_ARG_TENSOR ? call->args[0].tensor : NULL;
    if (p && result->ndim == -1) {
        *result = sw_tensor_of(NULL, result->dtype, p->ndim, p->shape);
        if (p->ndim)
            result->shape[p->ndim - 1] /= 8;
    }
    return SW_OK;
}

sw_status prepare_bernoulli_packed(const sw_call *call, kernel *out, sw_error *error)
{
    const sw_shard *shard = call->draw.shard;
    if ((shard ? shape_count(shard->ndim, shard->shape) : sw_tensor_count(call->out)) >
        SW_MAX_ELEMENTS / 8)
        return sw_fail(error, SW_TOO_LARGE, "bernoulli_packed: a mask has at most 2^53 bytes");
    if (call->args[0].kind != SW_ARG_TENSOR) {
        sw_status status = read_probability(call, 0, native_constants_of(out), error);
        return status ? status : native_choose(call, SW_NATIVE_packed, out);
    }
    const sw_tensor *p = call->args[0].tensor;
    if (sw_tensor_count(p) != 8 * sw_tensor_count(call->out) || !sw_tensor_is_contiguous(p))
        return sw_fail(error, SW_INVALID,
                       "bernoulli_packed: p must be contiguous, with 8 elements for each byte");
    out->check_inputs = check_probabilities;
    return choose_by_input(call, SW_NATIVE_packed_f16, out, error);
}

sw_status prepare_dropout(const sw_call *call, kernel *out, sw_error *error)
{
    sw_native_constants *c = native_constants_of(out);
    sw_dtype dtype = call->args[0].tensor->dtype;
    if (dtype != call->out->dtype)
        return sw_fail(error, SW_INVALID, "%s: %s is %s, but the output is %s", call->op->name,
                       call->op->params[0].name, sw_dtype_name(dtype),
                       sw_dtype_name(call->out->dtype));
    RETURN_IF_ERROR(read_probability(call, 1, c, error));
    c->scale = c->bernoulli.certain ? 0 : 1 / (1 - arg_real(call->args[1]));
    return choose_by_input(call, SW_NATIVE_dropout_f16, out, error);
}

sw_status prepare_stochastic_round(const sw_call *call, kernel *out, sw_error *error)
{
    sw_dtype dtype = call->args[0].tensor->dtype;
    if (dtype != SW_F32)
        return sw_fail(error, SW_INVALID, "stochastic_round: x must be f32, not %s",
                       sw_dtype_name(dtype));
    return native_choose(call, SW_NATIVE_round, out);
}
