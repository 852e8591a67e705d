#include "kernels/ops/laws/check.h"

#include "kernels/core/tensor.h"
#include "kernels/cuda/input_check.h"
#include "kernels/ops/laws/launch.h"

/* ---- Searching on the CPU. A place is as in cuda.h. ---- */

typedef struct search {
    kernel walker; /* first, so that `check` can find the rest */
    const law_plan *plan;
    int param;      /* whose range is in question, unless the joint rules are */
    uint64_t *seen; /* elements so far */
    uint64_t *place;
} search;

static sw_status search_range(const kernel *self, const element_range *range, sw_error *error)
{
    (void)error;
    const search *s = (const search *)self;
    size_t at = ISA_CHOOSE(law_driver)
                    ->find_outside(&s->plan->spec->ranges[s->param], s->plan->dtypes[s->param],
                                   range->inputs[s->param], range->count);
    *s->seen += at;
    if (at == range->count)
        return SW_OK;
    *s->place = (uint64_t)s->param << LAW_RULE_SHIFT | *s->seen;
    return SW_INVALID;
}

static bool note_broken_rule(void *user, law_tile *t, law_column rules, size_t done)
{
    const search *s = user;
    uint64_t any = 0;
    for (size_t k = 0; k < (rules.mask ? t->count : 1); k++)
        any |= sw_f64_bits(rules.values[k]);
    for (size_t k = 0; any; k++) {
        if (rules.values[k] != 0) {
            uint64_t rule = SW_MAX_ARGS - 1 + (uint64_t)rules.values[k];
            *s->place = rule << LAW_RULE_SHIFT | (*s->seen + done + k);
            return false;
        }
    }
    return true;
}

static sw_status search_joint(const kernel *self, const element_range *range, sw_error *error)
{
    (void)error;
    const search *s = (const search *)self;
    const law_spec *spec = s->plan->spec;
    ISA_CHOOSE(law_driver)
        ->visit(s->plan, spec->family->on_cpu(spec->check), range, NULL, 0, note_broken_rule,
                (void *)s);
    *s->seen += range->count;
    return *s->place == INPUT_CHECK_GOOD ? SW_OK : SW_INVALID;
}

/* Searches one parameter or, if that is -1, all together, in the row-major order of `call->out`. */
static uint64_t search_call(const law_plan *plan, int param, const sw_call *call)
{
    uint64_t seen = 0, place = INPUT_CHECK_GOOD;
    search s;
    s.walker.check = param < 0 ? search_joint : search_range;
    s.walker.runs_in_order = true;
    s.plan = plan;
    s.param = param;
    s.seen = &seen;
    s.place = &place;
    kernel_walk_check(&s.walker, call, NULL);
    return place;
}

static const sw_op any_elementwise_op = {.flags = SW_OP_ELEMENTWISE};

static uint64_t find_bad_cpu(const law_plan *plan, const sw_call *call, const sw_call *joined)
{
    uint64_t place = INPUT_CHECK_GOOD;
    for (int i = 0; i < plan->param_count && place == INPUT_CHECK_GOOD; i++) {
        if (!plan->dtypes[i])
            continue;
        sw_call alone = {.op = &any_elementwise_op, .out = call->args[i].tensor};
        alone.args[i] = call->args[i];
        place = search_call(plan, i, &alone);
    }
    return joined && place == INPUT_CHECK_GOOD ? search_call(plan, -1, joined) : place;
}

/* ---- Saying what is wrong ---- */

static sw_status refuse_number(const law_plan *plan, const sw_call *call, int param,
                               const char *rule, sw_error *error)
{
    return sw_fail(error, SW_INVALID, "%s: %s must be %s, not %.15g", call->op->name,
                   call->op->params[param].name, rule, plan->reals[param]);
}

/* `place` counts the elements of `over`, to which the parameter broadcasts. */
static sw_status refuse_element(const law_plan *plan, const sw_call *call, int param,
                                const char *rule, const sw_tensor *over, int64_t place,
                                sw_error *error)
{
    const char *op = call->op->name, *name = call->op->params[param].name;
    int64_t at[SW_MAX_DIMS];
    for (int axis = over->ndim - 1; axis >= 0; place /= over->shape[axis--])
        at[axis] = place % over->shape[axis];
    if (!plan->dtypes[param])
        return sw_fail(error, SW_INVALID, "%s: %s must be %s, but at element %s it is %.15g", op,
                       name, rule, shape_phrase(over->ndim, at).text, plan->reals[param]);

    const sw_tensor *tensor = call->args[param].tensor;
    int64_t *own = at + over->ndim - tensor->ndim, size = (int64_t)dtype_size(tensor->dtype);
    const char *address = tensor->data;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        own[axis] %= tensor->shape[axis];
        address += own[axis] * tensor->strides[axis] * size;
    }
    uint64_t bits = 0;
    if (tensor->device.type == SW_CPU)
        memcpy(&bits, address, size);
    else
        RETURN_IF_ERROR(law_fetch_cuda(call, address, size, &bits, error));
    double value = law_real_of(tensor->dtype, bits);
    return sw_fail(error, SW_INVALID, "%s: %s must be %s, but %s%s is %.15g", op, name, rule, name,
                   tensor->ndim ? shape_phrase(tensor->ndim, own).text : "",
                   isnan(value) ? NAN : value);
}

sw_status law_check_numbers(const law_plan *plan, const sw_call *call, sw_error *error)
{
    const law_spec *spec = plan->spec;
    for (int i = 0; i < plan->param_count; i++)
        if (!plan->dtypes[i] && call->args[i].kind != SW_ARG_ABSENT &&
            !law_range_holds(&spec->ranges[i], plan->reals[i]))
            return refuse_number(plan, call, i, spec->ranges[i].rule, error);
    if (!spec->joint[0].rule || law_has_tensors(call))
        return SW_OK;

    uint64_t seen = 0, place = INPUT_CHECK_GOOD;
    search s;
    s.plan = plan;
    s.seen = &seen;
    s.place = &place;
    if (search_joint(&s.walker, &(element_range){.count = 1}, NULL) == SW_OK)
        return SW_OK;
    int rule = (int)(place >> LAW_RULE_SHIFT) - SW_MAX_ARGS;
    return refuse_number(plan, call, spec->joint[rule].param, spec->joint[rule].rule, error);
}

sw_status law_check_tensors(const law_plan *plan, const sw_call *call, sw_error *error)
{
    const law_spec *spec = plan->spec;
    sw_tensor all = {.dtype = SW_F64};
    sw_call together = {.op = &any_elementwise_op, .out = &all}, *joined = NULL;
    for (int i = 0; spec->joint[0].rule && i < plan->param_count; i++) {
        together.args[i] = call->args[i];
        if (plan->dtypes[i]) {
            shape_broadcast_into(&all, call->args[i].tensor);
            all = sw_tensor_of(NULL, all.dtype, all.ndim, all.shape);
            joined = &together;
        }
    }
    uint64_t place;
    if (call->out->device.type == SW_CPU)
        place = find_bad_cpu(plan, call, joined);
    else
        RETURN_IF_ERROR(law_find_bad_cuda(plan, call, joined, &place, error));
    if (place == INPUT_CHECK_GOOD)
        return SW_OK;

    int rule = (int)(place >> LAW_RULE_SHIFT);
    int64_t index = (int64_t)(place & (((uint64_t)1 << LAW_RULE_SHIFT) - 1));
    if (rule < SW_MAX_ARGS)
        return refuse_element(plan, call, rule, spec->ranges[rule].rule, call->args[rule].tensor,
                              index, error);
    rule -= SW_MAX_ARGS;
    return refuse_element(plan, call, spec->joint[rule].param, spec->joint[rule].rule, &all, index,
                          error);
}
