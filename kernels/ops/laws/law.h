/* How a law (see steps.h) becomes a row of the op table. */
#ifndef SW_KERNELS_OPS_LAWS_LAW_H
#define SW_KERNELS_OPS_LAWS_LAW_H

#include "kernels/core/op_row.h"
#include "kernels/cuda/kernel.h"
#include "kernels/ops/laws/tile.h"

#include <float.h>

/* Laws that are compiled together. */
typedef struct law_family {
    law_function *(*on_cpu)(int number);
    const device_kernel *on_cuda;
} law_family;

/* Defines `family`, given its LAW_TABLE and LAW_KERNEL. */
#define LAW_FAMILY(family)                            \
    ISA_DECLARE(law_table, family##_table);           \
    extern const device_kernel family##_kernel;       \
    static law_function *family##_on_cpu(int number)  \
    {                                                 \
        return (*ISA_CHOOSE(family##_table))[number]; \
    }                                                 \
    const law_family family = {family##_on_cpu, &family##_kernel};

typedef struct law_spec {
    const law_family *family;
    int number;
    law_range ranges[SW_MAX_ARGS];

    /* Rules that join parameters, or depend on the output's dtype. The law numbered `check` gives
     * 0, or the place in `joint`, from 1, of a rule that is broken. */
    int check;
    struct {
        int param;
        const char *rule; /* NULL after the last */
    } joint[3];
} law_spec;

// clang-format off
#define LAW_RANGE(least, greatest, rule) {least, greatest, false, rule}
#define LAW_WHOLE(least, greatest, rule) {least, greatest, true, rule}
#define LAW_FINITE LAW_RANGE(-DBL_MAX, DBL_MAX, "finite")
#define LAW_NOT_NEGATIVE LAW_RANGE(0, DBL_MAX, "finite and 0 or more")
#define LAW_POSITIVE LAW_RANGE(DBL_TRUE_MIN, DBL_MAX, "finite and above 0")
#define LAW_POSITIVE_OR_INFINITE LAW_RANGE(DBL_TRUE_MIN, INFINITY, "above 0")
#define LAW_PROBABILITY LAW_RANGE(0, 1, "from 0 to 1")

/* The parts of a row. */
#define LAW_PARAM(name, help) OP_PARAM(name, SW_PARAM_NUMBER | SW_PARAM_TENSOR, help)
#define LAW_DEFAULT(name, value, help) \
    {name, SW_PARAM_NUMBER | SW_PARAM_TENSOR, {SW_ARG_REAL, {.real = (value)}}, help}
#define LAW_METHODS(spec) OP_METHODS(law_prepare_row, .law = &(spec))
// clang-format on

/* An op's `prepare`, for a law that the caller names or that its row does. */
sw_status law_prepare(const law_spec *spec, const sw_call *call, kernel *out, sw_error *error);
sw_status law_prepare_row(const sw_call *call, kernel *out, sw_error *error);

/* Refuses a call, on either device, if an element of a tensor breaks one of the spec's rules. A
 * spec with no joint rules needs no family, and suits an op of any kind. */
sw_status law_check(const law_spec *spec, const sw_call *call, sw_error *error);

/* Refuses a call whose numbers break the spec's rules, or whose tensors are complex. */
sw_status law_plan_call(const law_spec *spec, const sw_call *call, law_plan *out, sw_error *error);

/* The `check_inputs` of a kernel whose constants begin with such a plan. */
sw_status law_check_inputs(const kernel *self, const sw_call *call, sw_error *error);

static inline bool law_has_tensors(const sw_call *call)
{
    const sw_arg *a = call->args;
    return (a[0].kind == SW_ARG_TENSOR) | (a[1].kind == SW_ARG_TENSOR) |
           (a[2].kind == SW_ARG_TENSOR) | (a[3].kind == SW_ARG_TENSOR);
}

#endif
