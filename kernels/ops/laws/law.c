/* From a call to a law's kernel. */
#include "kernels/ops/laws/law.h"

#include "kernels/core/floats.h"
#include "kernels/core/tensor.h"
#include "kernels/ops/laws/check.h"
#include "kernels/ops/laws/launch.h"

enum {
    LAW_GRAIN = 4096 /* some microseconds of work for any law */
};

_Static_assert(sizeof(law_plan) <= sizeof((kernel *)0)->constants, "the plan must fit");

static void describe_output(sw_dtype dtype, law_plan *plan)
{
    static const double epsilons[] = {0x1p-10, 0x1p-7, FLT_EPSILON, DBL_EPSILON};
    static const double leasts[] = {0x1p-24, 0x1p-133, FLT_TRUE_MIN, DBL_TRUE_MIN};
    plan->dtype = dtype;
    if (dtype_in(dtype, SW_FLOAT_DTYPES)) {
        plan->greatest = float_greatest(dtype);
        plan->least = leasts[dtype - SW_F16];
        plan->epsilon = epsilons[dtype - SW_F16];
        return;
    }
    uint64_t most = UINT64_MAX >> (64 - 8 * dtype_size(dtype) + dtype_in(dtype, SW_SIGNED_DTYPES));
    plan->greatest = (double)(most & ~(most >> DBL_MANT_DIG));
    plan->least = plan->epsilon = 1;
}

static void fill_plan(const law_spec *spec, const sw_call *call, law_plan *plan)
{
    plan->spec = spec;
    plan->number = spec->number;
    plan->param_count = call->op->param_count;
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        sw_arg arg = call->args[i];
        bool is_number = arg.kind != SW_ARG_TENSOR && arg.kind != SW_ARG_ABSENT;
        plan->dtypes[i] = arg.kind == SW_ARG_TENSOR ? arg.tensor->dtype : SW_NO_DTYPE;
        plan->reals[i] = is_number ? arg_real(arg) + 0.0 : NAN;
        plan->wholes[i] = !is_number                ? 0
                          : arg.kind == SW_ARG_REAL ? law_whole_of(SW_F64, sw_f64_bits(arg.real))
                                                    : arg.natural;
    }
    describe_output(call->out->dtype, plan);
}

sw_status law_plan_call(const law_spec *spec, const sw_call *call, law_plan *out, sw_error *error)
{
    fill_plan(spec, call, out);
    for (int i = 0; i < out->param_count; i++)
        if (dtype_in(out->dtypes[i], SW_COMPLEX_DTYPES))
            return sw_fail(error, SW_INVALID, "%s: %s must be real, not %s", call->op->name,
                           call->op->params[i].name, sw_dtype_name(out->dtypes[i]));
    return law_check_numbers(out, call, error);
}

sw_status law_check(const law_spec *spec, const sw_call *call, sw_error *error)
{
    law_plan plan;
    fill_plan(spec, call, &plan);
    return law_check_tensors(&plan, call, error);
}

sw_status law_check_inputs(const kernel *self, const sw_call *call, sw_error *error)
{
    return law_check_tensors((const law_plan *)self->constants, call, error);
}

static void run_rows(const kernel *self, const element_range *range, const int64_t *firsts,
                     size_t length)
{
    const law_plan *plan = (const law_plan *)self->constants;
    const law_driver *driver = ISA_CHOOSE(law_driver);
    driver->visit(plan, plan->spec->family->on_cpu(plan->number), range, firsts, length,
                  driver->store, range->out);
}

static void run(const kernel *self, const element_range *range)
{
    run_rows(self, range, NULL, 0);
}

sw_status law_prepare(const law_spec *spec, const sw_call *call, kernel *out, sw_error *error)
{
    bool has_tensors = law_has_tensors(call);
    if (call->draw.layout != SW_NATIVE)
        return sw_fail(error, SW_UNSUPPORTED, "%s%s has only the native layout, not %s",
                       call->op->name, has_tensors ? " with a tensor parameter" : "",
                       sw_layout_name(call->draw.layout));
    RETURN_IF_ERROR(law_plan_call(spec, call, (law_plan *)out->constants, error));
    out->run = run;
    out->run_rows = run_rows;
    out->check_inputs = has_tensors ? law_check_inputs : NULL;
    out->grain = LAW_GRAIN;
    if (call->out->device.type == SW_CUDA)
        out->execute = law_execute_cuda;
    return SW_OK;
}

sw_status law_prepare_row(const sw_call *call, kernel *out, sw_error *error)
{
    return law_prepare(call->op->methods->law, call, out, error);
}
