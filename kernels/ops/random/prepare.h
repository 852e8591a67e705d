/* Each native op's `prepare`: from parameters to constants and a choice of kernel. */
#ifndef SW_KERNELS_OPS_RANDOM_PREPARE_H
#define SW_KERNELS_OPS_RANDOM_PREPARE_H

#include "generator/base/fail.h"
#include "kernels/core/kernel.h"
#include "kernels/ops/random/cpu.h"

#include <seedwell/maths/catalogue.h>
#include <seedwell/maths/constants.h>

typedef sw_status native_preparer(const sw_call *call, kernel *out, sw_error *error);

native_preparer prepare_uniform, prepare_normal, prepare_truncated_normal, prepare_lognormal,
    prepare_exponential, prepare_gumbel, prepare_gamma;
native_preparer prepare_bits, prepare_randint, prepare_poisson, prepare_randperm;
native_preparer prepare_bernoulli, prepare_bernoulli_packed, prepare_dropout,
    prepare_stochastic_round;
native_preparer prepare_categorical, prepare_categorical_logits;

sw_status infer_bernoulli_packed(const sw_call *call, sw_tensor *result, sw_error *error);
sw_status infer_categorical(const sw_call *call, sw_tensor *result, sw_error *error);

/* The `execute` of native kernels on CUDA. */
sw_status cuda_execute_native(const kernel *self, const sw_call *call, sw_error *error);

_Static_assert(sizeof(sw_native_constants) <= sizeof((kernel *)0)->constants,
               "the constants must fit");

static inline sw_native_constants *native_constants_of(kernel *self)
{
    return (sw_native_constants *)self->constants;
}

/* The last step of each `prepare`. */
static inline sw_status native_choose(const sw_call *call, int variant, kernel *out)
{
    out->variant = variant;
    ISA_CHOOSE(native_bind)(out);
    if (call->out->device.type == SW_CUDA)
        out->execute = cuda_execute_native;
    return SW_OK;
}

/* "normal: std must be `rule`, not -1". */
static inline __attribute__((cold)) sw_status native_refuse(const sw_call *call, int arg,
                                                            const char *rule, sw_error *error)
{
    return sw_fail(error, SW_INVALID, "%s: %s must be %s, not %.15g", call->op->name,
                   call->op->params[arg].name, rule, arg_real(call->args[arg]));
}

/* Refuses a tensor argument that does not hold floats. */
static inline sw_status native_need_floats(const sw_call *call, sw_error *error)
{
    sw_dtype dtype = call->args[0].tensor->dtype;
    if (SW_DTYPE_BIT(dtype) & SW_FLOAT_DTYPES)
        return SW_OK;
    return sw_fail(error, SW_INVALID, "%s: %s must be f16, bf16, f32 or f64, not %s",
                   call->op->name, call->op->params[0].name, sw_dtype_name(dtype));
}

#endif
