/* Preparing the ops that give floats. */
#include "kernels/core/floats.h"
#include "kernels/ops/laws/specs.h"
#include "kernels/ops/random/prepare.h"

#include <math.h>

typedef enum sign_rule {
    ANY_SIGN,
    NOT_NEGATIVE,
    POSITIVE
} sign_rule;

/* Reads a parameter, which the output's dtype must be able to hold. */
static inline sw_status read_finite(const sw_call *call, int arg, sign_rule rule, double *out,
                                    sw_error *error)
{
    double value = *out = arg_real(call->args[arg]), greatest = float_greatest(call->out->dtype);
    if (!(fabs(value) <= greatest))
        return sw_fail(error, SW_INVALID,
                       "%s: %s is %.15g, but must be a number that %s can hold, up to %g",
                       call->op->name, call->op->params[arg].name, value,
                       sw_dtype_name(call->out->dtype), greatest);
    if (rule == NOT_NEGATIVE && value < 0)
        return native_refuse(call, arg, "0 or more", error);
    if (rule == POSITIVE && value <= 0)
        return native_refuse(call, arg, "above 0", error);
    return SW_OK;
}

static sw_dtype working_dtype(sw_dtype dtype)
{
    return dtype == SW_F64 ? SW_F64 : SW_F32;
}

/* `family` is the f16 kernel of four. */
static sw_status choose(const sw_call *call, sw_native_kernel family, kernel *out)
{
    return native_choose(call, (int)family + (int)call->out->dtype - SW_F16, out);
}

static inline sw_status check_interval(const sw_call *call, double low, double high,
                                       const sw_native_constants *c, sw_error *error)
{
    if (!(low < high))
        return sw_fail(error, SW_INVALID, "%s: low (%.15g) must be below high (%.15g)",
                       call->op->name, low, high);
    if (c->least > c->greatest)
        return sw_fail(error, SW_INVALID,
                       "%s: %s has no value between %.17g and %.17g: use a wider dtype",
                       call->op->name, sw_dtype_name(call->out->dtype), low, high);
    return SW_OK;
}

SW_INLINE sw_status prepare_uniform_as(sw_dtype dtype, const sw_call *call, kernel *out,
                                       sw_error *error)
{
    sw_native_constants *c = native_constants_of(out);
    sw_dtype working = working_dtype(dtype);
    double low, high;
    sw_status status = read_finite(call, 0, ANY_SIGN, &low, error);
    if (status || (status = read_finite(call, 1, ANY_SIGN, &high, error)))
        return status;
    c->least = float_at_least(dtype, low);
    c->greatest = float_below(dtype, high, false);
    if ((status = check_interval(call, low, high, c, error)))
        return status;

    double end = float_at_least(working, high);
    c->shift = float_at_least(working, low);
    c->scale = end - c->shift;
    c->uniform.unit = dtype == SW_F64 ? 0x1p-53 : dtype == SW_F32 ? 0x1p-24 : 0x1p-16;
    if (c->scale > float_greatest(working)) {
        c->scale = end / 2 - c->shift / 2;
        c->uniform.unit *= 2;
    }
    return choose(call, SW_NATIVE_uniform_f16, out);
}

sw_status prepare_uniform(const sw_call *call, kernel *out, sw_error *error)
{
    if (law_has_tensors(call) ||
        (arg_real(call->args[0]) == arg_real(call->args[1]) && call->draw.layout == SW_NATIVE))
        return law_prepare(&uniform_spec, call, out, error);
    /* The commonest small call gets a copy with its dtype known. */
    return call->out->dtype == SW_F32 ? prepare_uniform_as(SW_F32, call, out, error)
                                      : prepare_uniform_as(call->out->dtype, call, out, error);
}

static inline sw_status prepare_placed(const sw_call *call, sw_native_kernel family, sign_rule rule,
                                       kernel *out, sw_error *error)
{
    sw_native_constants *c = native_constants_of(out);
    double shift, scale;
    sw_status status = read_finite(call, 0, ANY_SIGN, &shift, error);
    if (status || (status = read_finite(call, 1, rule, &scale, error)))
        return status;
    c->shift = shift;
    c->scale = scale;
    return choose(call, family, out);
}

sw_status prepare_normal(const sw_call *call, kernel *out, sw_error *error)
{
    if (law_has_tensors(call))
        return law_prepare(&normal_spec, call, out, error);
    return prepare_placed(call, SW_NATIVE_normal_f16, NOT_NEGATIVE, out, error);
}

sw_status prepare_lognormal(const sw_call *call, kernel *out, sw_error *error)
{
    if (law_has_tensors(call))
        return law_prepare(&lognormal_spec, call, out, error);
    return prepare_placed(call, SW_NATIVE_lognormal_f16, NOT_NEGATIVE, out, error);
}

sw_status prepare_gumbel(const sw_call *call, kernel *out, sw_error *error)
{
    if (law_has_tensors(call))
        return law_prepare(&gumbel_spec, call, out, error);
    return prepare_placed(call, SW_NATIVE_gumbel_f16, NOT_NEGATIVE, out, error);
}

sw_status prepare_exponential(const sw_call *call, kernel *out, sw_error *error)
{
    if (law_has_tensors(call))
        return law_prepare(&exponential_spec, call, out, error);
    double rate = arg_real(call->args[0]), scale = 1;
    if (call->args[1].kind != SW_ARG_ABSENT) {
        if (call->draw.layout != SW_NATIVE)
            return sw_fail(error, SW_UNSUPPORTED, "exponential takes no scale in the layout %s",
                           sw_layout_name(call->draw.layout));
        RETURN_IF_ERROR(read_finite(call, 1, NOT_NEGATIVE, &scale, error));
    }
    if (!(rate > 0 && rate < INFINITY))
        return native_refuse(call, 0, "finite and above 0", error);
    if ((native_constants_of(out)->scale = (scale + 0.0) / rate) > float_greatest(call->out->dtype))
        return native_refuse(call, 0, "large enough for the dtype to hold the mean", error);
    return choose(call, SW_NATIVE_exponential_f16, out);
}

sw_status prepare_gamma(const sw_call *call, kernel *out, sw_error *error)
{
    if (law_has_tensors(call) || arg_real(call->args[0]) == 0 || arg_real(call->args[1]) == 0)
        return law_prepare(&gamma_spec, call, out, error);
    sw_native_constants *c = native_constants_of(out);
    sw_dtype dtype = call->out->dtype;
    double alpha = arg_real(call->args[0]), scale = arg_real(call->args[1]);
    for (int arg = 0; arg < 2; arg++) {
        double value = arg ? scale : alpha;
        if (!(value > 0 && value <= float_greatest(working_dtype(dtype))))
            return native_refuse(
                call, arg, dtype == SW_F64 ? "finite and above 0" : "above 0, and finite as f32",
                error);
    }
    if (alpha * scale > float_greatest(dtype))
        return native_refuse(call, 1, "small enough for the dtype to hold the mean", error);
    c->scale = scale;
    c->least = float_decode(dtype, 1);
    c->gamma.d = (alpha < 1 ? alpha + 1 : alpha) - 1.0 / 3;
    c->gamma.c = 1 / (3 * sqrt(c->gamma.d));
    c->gamma.boost = 1 / alpha;
    if (alpha >= 1) {
        c->gamma.centre = c->gamma.d * scale;
        c->gamma.centre_low = dtype == SW_F64 ? 0 : c->gamma.centre - (float)c->gamma.centre;
    }
    return choose(call, alpha < 1 ? SW_NATIVE_gamma_small_f16 : SW_NATIVE_gamma_f16, out);
}

/* Picks a proposal that is accepted more than half the time, and fills in its constants. */
static sw_native_kernel choose_proposal(double mean, double std, double low, double high,
                                        sw_native_constants *c)
{
    double a = (low - mean) / std, b = (high - mean) / std, width = (high - low) / std;
    bool mirrored = -a > b;
    double near = mirrored ? -b : a, far = mirrored ? -a : b;

    /* How far the log of the density falls across the interval. */
    double fall = near < 0 ? far * far / 2 : width * (near + width / 2);
    if (fall > 1.25 && near < -0.375) {
        c->shift = mean;
        c->scale = std;
        c->truncated.low = a;
        c->truncated.high = b;
        return SW_NATIVE_truncnorm_normal_f16;
    }

    /* z lies z * stride deviations from the near edge. */
    double stride, *cost = c->truncated.cost;
    bool narrow = fall <= 1.25;
    if (!narrow) {
        stride = 2 / (near + sqrt(near * near + 4));
        cost[0] = stride * stride / 2;
        cost[1] = -(stride * stride);
        c->truncated.high = width / stride;
    } else {
        stride = width;
        cost[0] = near < 0 ? near * near / 2 : 0;
        cost[1] = near * stride;
        c->truncated.high = 1;
    }
    cost[2] = stride * stride / 2;
    c->shift = mirrored ? high : low;
    c->scale = (mirrored ? -stride : stride) * std;
    return narrow ? SW_NATIVE_truncnorm_uniform_f16 : SW_NATIVE_truncnorm_exp_f16;
}

sw_status prepare_truncated_normal(const sw_call *call, kernel *out, sw_error *error)
{
    if (law_has_tensors(call))
        return law_prepare(&truncated_normal_spec, call, out, error);
    sw_native_constants *c = native_constants_of(out);
    sw_dtype dtype = call->out->dtype;
    double mean, std, low = arg_real(call->args[2]), high = arg_real(call->args[3]);
    sw_status status = read_finite(call, 0, ANY_SIGN, &mean, error);
    if (status || (status = read_finite(call, 1, POSITIVE, &std, error)))
        return status;
    double greatest = float_greatest(dtype);
    c->least = low > -greatest ? float_at_least(dtype, low) : -greatest;
    c->greatest = high < greatest ? float_below(dtype, high, true) : greatest;
    if ((status = check_interval(call, low, high, c, error)))
        return status;
    return choose(call, choose_proposal(mean, std, low, high, c), out);
}
