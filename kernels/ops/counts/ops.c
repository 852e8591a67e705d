/* The discrete laws: their rules, their rows of the table, and a plain function for each. */
#include "kernels/core/tensor.h"
#include "kernels/cuda/input_check.h"
#include "kernels/ops/categorical/check.h"
#include "kernels/ops/counts/family.h"
#include "kernels/ops/counts/split.h"
#include "kernels/ops/laws/specs.h"

#include <seedwell/counts.h>

#include <inttypes.h>

LAW_FAMILY(count_laws)

// clang-format off
#define COUNTS(name, ...) .family = &count_laws, .number = LAW_##name, .ranges = {__VA_ARGS__}
#define RATES "from 0 to 2^30 for i32, or to 9.223372006484771e18 for i64"
#define BOUND LAW_WHOLE(-0x1p63, 0x1p64, "a whole number from -2^63 to 2^64")
#define BOUND_RULES(order) \
    {{0, "within the dtype's range"}, {1, "within the dtype's range"}, {1, order}}
#define CHANCE_ABOVE_0 LAW_RANGE(DBL_TRUE_MIN, 1, "above 0 and at most 1")
#define WEIGHT LAW_RANGE(0, 1e290, "from 0 to 1e290")

/* Ranges hold reals. The greatest i64 rounds to 2^63, which other kinds of value must stay below. */
#define COUNT_UP_TO(greatest) LAW_WHOLE(0, greatest, "a whole number from 0 to 2^63 - 1")
#define ANY_I64 COUNT_UP_TO(0x1p63)
#define ANY_COUNT COUNT_UP_TO(0x1.fffffffffffffp62)

const law_spec poisson_i32_spec = {COUNTS(poisson, LAW_RANGE(0, 0x1p30, RATES))};
const law_spec poisson_i64_spec = {COUNTS(poisson, LAW_RANGE(0, POISSON_GREATEST_RATE, RATES))};
const law_spec randint_spec = {COUNTS(randint, BOUND, BOUND),
    .check = LAW_randint_check, .joint = BOUND_RULES("above low")};

static const law_spec randint_closed_spec = {COUNTS(randint_closed, BOUND, BOUND),
    .check = LAW_randint_closed_check, .joint = BOUND_RULES("low or more")};
static const law_spec binomial_specs[] = {
    {COUNTS(binomial, ANY_COUNT, LAW_PROBABILITY)},
    {COUNTS(binomial, ANY_I64, LAW_PROBABILITY)}};
static const law_spec negative_binomial_spec = {
    COUNTS(negative_binomial, LAW_POSITIVE, CHANCE_ABOVE_0),
    .check = LAW_negative_binomial_check,
    .joint = {{1, "large enough, for its n, that no count overflows an i64"}}};
static const law_spec geometric_specs[] = {
    {COUNTS(geometric, LAW_RANGE(0x1p-57, 1, "from 2^-57 to 1, or above 0 with saturate=1"),
            LAW_WHOLE(0, 1, "0 or 1"))},
    {COUNTS(geometric, CHANCE_ABOVE_0, LAW_WHOLE(0, 1, "0 or 1"))}};
static const law_spec hypergeometric_spec = {COUNTS(hypergeometric, ANY_I64, ANY_I64, ANY_I64),
    .check = LAW_hypergeometric_check,
    .joint = {{1, "below 2^63 - good"}, {2, "at most good + bad"}}};
static const law_spec zipf_spec = {COUNTS(zipf, LAW_RANGE(1 + DBL_EPSILON, INFINITY, "above 1"))};
static const law_spec logseries_spec = {
    COUNTS(log_series, LAW_RANGE(0, 1 - DBL_EPSILON / 2, "0 or more and below 1"))};
static const law_spec multinomial_specs[] = {{.ranges = {WEIGHT, ANY_COUNT}},
                                             {.ranges = {WEIGHT, ANY_I64}}};
static const law_spec urn_spec = {.ranges = {ANY_I64, ANY_I64}};
// clang-format on

static bool fits_i64(sw_arg arg)
{
    if (arg.kind == SW_ARG_TENSOR)
        return arg.tensor->dtype == SW_I64;
    return arg.kind == SW_ARG_INT || (arg.kind == SW_ARG_UINT && arg.natural <= INT64_MAX);
}

static sw_status prepare_binomial(const sw_call *call, kernel *out, sw_error *error)
{
    return law_prepare(&binomial_specs[fits_i64(call->args[0])], call, out, error);
}

static sw_status prepare_geometric(const sw_call *call, kernel *out, sw_error *error)
{
    return law_prepare(&geometric_specs[arg_real(call->args[1]) != 0], call, out, error);
}

/* ---- Rows of counts ---- */

static const law_spec *split_spec(const sw_call *call, bool is_urn)
{
    return is_urn ? &urn_spec : &multinomial_specs[fits_i64(call->args[1])];
}

static sw_status check_urns(const split_plan *plan, const sw_call *call, sw_error *error)
{
    sw_tensor first_row = *call->out;
    sw_call narrowed = *call;
    narrowed.out = &first_row;
    narrowed.draw.shard = NULL;
    for (int axis = 0; plan->is_shared && !plan->total_dtype && axis < first_row.ndim - 1; axis++)
        first_row.shape[axis] = 1;
    batch rows;
    batch_of(&narrowed, &rows);
    uint64_t row;
    if (call->out->device.type == SW_CPU)
        row = split_find_bad_urn_cpu(plan, &rows);
    else
        RETURN_IF_ERROR(split_find_bad_urn_cuda(plan, call, &rows, &row, error));
    if (row == INPUT_CHECK_GOOD)
        return SW_OK;
    return sw_fail(error, SW_INVALID,
                   "%s: in row %" PRIu64
                   ", colors must sum to sample or more, and to less than 2^63",
                   call->op->name, row);
}

static sw_status check_split(const kernel *self, const sw_call *call, sw_error *error)
{
    const split_plan *plan = (const split_plan *)self->constants;
    RETURN_IF_ERROR(law_check(split_spec(call, plan->is_urn), call, error));
    return plan->is_urn ? check_urns(plan, call, error) : weights_check(call, false, 1, error);
}

static sw_status prepare_split(const sw_call *call, bool is_urn, kernel *out, sw_error *error)
{
    const sw_tensor *categories = call->args[0].tensor, *result = call->out;
    int64_t length = categories->shape[categories->ndim - 1];
    law_plan numbers;
    if (!is_urn)
        RETURN_IF_ERROR(weights_check_shape(call, error));
    RETURN_IF_ERROR(law_plan_call(split_spec(call, is_urn), call, &numbers, error));
    if (result->shape[result->ndim - 1] != length)
        return sw_fail(error, SW_INVALID,
                       "%s: the output's last axis must have %" PRId64 " elements", call->op->name,
                       length);
    if (!length && numbers.wholes[1])
        return sw_fail(error, SW_INVALID, "%s: with no colors, sample must be 0", call->op->name);

    *(split_plan *)out->constants =
        (split_plan){is_urn, sw_tensor_count(categories) == length, categories->dtype,
                     numbers.dtypes[1], numbers.wholes[1]};
    out->check_inputs = check_split;
    out->execute = result->device.type == SW_CUDA ? split_execute_cuda : split_execute_cpu;
    return SW_OK;
}

static sw_status prepare_multinomial(const sw_call *call, kernel *out, sw_error *error)
{
    return prepare_split(call, false, out, error);
}

static sw_status prepare_urn(const sw_call *call, kernel *out, sw_error *error)
{
    return prepare_split(call, true, out, error);
}

enum {
    BINOMIAL,
    NEGATIVE_BINOMIAL,
    GEOMETRIC,
    HYPERGEOMETRIC,
    ZIPF,
    LOGSERIES,
    RANDINT_CLOSED,
    MULTINOMIAL,
    MULTIVARIATE_HYPERGEOMETRIC,
    OP_COUNT
};

// clang-format off
#define I64 SW_DTYPE_BIT(SW_I64), SW_I64
#define SUCCESS LAW_PARAM("p", "the chance of a success")
#define SAMPLE LAW_PARAM("sample", "how many items are taken")

static const sw_op ops[OP_COUNT] = {
    [BINOMIAL] = {"binomial", "successes in n trials", OP_FILL, I64,
        2, {LAW_PARAM("n", "the number of trials"), SUCCESS},
        OP_METHODS(prepare_binomial)},
    [NEGATIVE_BINOMIAL] = {"negative_binomial", "failures before n successes", OP_FILL, I64,
        2, {LAW_PARAM("n", "the number of successes, which need not be whole"), SUCCESS},
        LAW_METHODS(negative_binomial_spec)},
    [GEOMETRIC] = {"geometric", "trials up to and including the first success", OP_FILL, I64,
        2, {SUCCESS, {"saturate", SW_PARAM_NUMBER, {SW_ARG_INT, {.integer = 0}},
                      "1 to allow any p, and give 2^63 - 1 for a count past that"}},
        OP_METHODS(prepare_geometric)},
    [HYPERGEOMETRIC] = {"hypergeometric", "good items in a sample without replacement",
        OP_FILL, I64,
        3, {LAW_PARAM("good", "how many items are good"),
            LAW_PARAM("bad", "how many items are not"), SAMPLE},
        LAW_METHODS(hypergeometric_spec)},
    [ZIPF] = {"zipf", "k from 1, in proportion to 1 / k^a", OP_FILL, I64,
        1, {LAW_PARAM("a", "the exponent, above 1")},
        LAW_METHODS(zipf_spec)},
    [LOGSERIES] = {"logseries", "k from 1, in proportion to p^k / k", OP_FILL, I64,
        1, {LAW_PARAM("p", "the ratio, below 1")},
        LAW_METHODS(logseries_spec)},
    [RANDINT_CLOSED] = {"randint_closed", "integers in [low, high]", OP_FILL,
        SW_INTEGER_DTYPES | SW_DTYPE_BIT(SW_BOOL), SW_I64,
        2, {{"low", SW_PARAM_NUMBER | SW_PARAM_TENSOR, {SW_ARG_INT, {.integer = 0}},
             "the least value"},
            LAW_PARAM("high", "the greatest value")},
        LAW_METHODS(randint_closed_spec)},
    [MULTINOMIAL] = {"multinomial", "rows of how often each category occurs in n trials",
        OP_ROWS, I64,
        2, {OP_VECTOR("weights", "one for each category, along the last axis"),
            LAW_PARAM("n", "the number of trials")},
        OP_METHODS(prepare_multinomial, .infer = batch_infer)},
    [MULTIVARIATE_HYPERGEOMETRIC] = {"multivariate_hypergeometric",
        "rows of how many of each color a sample without replacement has", OP_ROWS, I64,
        2, {OP_VECTOR("colors", "how many items have each color, along the last axis"), SAMPLE},
        OP_METHODS(prepare_urn, .infer = batch_infer)},
};
// clang-format on

const op_family count_ops = {ops, OP_COUNT};

sw_status sw_binomial(const sw_tensor *out, int64_t n, double p, const sw_draw *draw,
                      const sw_exec *exec, sw_error *error)
{
    return OP_RUN(BINOMIAL, sw_arg_int(n), sw_arg_real(p));
}

sw_status sw_negative_binomial(const sw_tensor *out, double n, double p, const sw_draw *draw,
                               const sw_exec *exec, sw_error *error)
{
    return OP_RUN(NEGATIVE_BINOMIAL, sw_arg_real(n), sw_arg_real(p));
}

sw_status sw_geometric(const sw_tensor *out, double p, const sw_draw *draw, const sw_exec *exec,
                       sw_error *error)
{
    return OP_RUN(GEOMETRIC, sw_arg_real(p), sw_arg_int(0));
}

sw_status sw_hypergeometric(const sw_tensor *out, int64_t good, int64_t bad, int64_t sample,
                            const sw_draw *draw, const sw_exec *exec, sw_error *error)
{
    return OP_RUN(HYPERGEOMETRIC, sw_arg_int(good), sw_arg_int(bad), sw_arg_int(sample));
}

sw_status sw_zipf(const sw_tensor *out, double a, const sw_draw *draw, const sw_exec *exec,
                  sw_error *error)
{
    return OP_RUN(ZIPF, sw_arg_real(a));
}

sw_status sw_logseries(const sw_tensor *out, double p, const sw_draw *draw, const sw_exec *exec,
                       sw_error *error)
{
    return OP_RUN(LOGSERIES, sw_arg_real(p));
}

sw_status sw_randint_closed(const sw_tensor *out, int64_t low, int64_t high, const sw_draw *draw,
                            const sw_exec *exec, sw_error *error)
{
    return OP_RUN(RANDINT_CLOSED, sw_arg_int(low), sw_arg_int(high));
}

sw_status sw_multinomial(const sw_tensor *out, const sw_tensor *weights, int64_t n,
                         const sw_draw *draw, const sw_exec *exec, sw_error *error)
{
    return OP_RUN(MULTINOMIAL, sw_arg_tensor(weights), sw_arg_int(n));
}

sw_status sw_multivariate_hypergeometric(const sw_tensor *out, const sw_tensor *colors,
                                         int64_t sample, const sw_draw *draw, const sw_exec *exec,
                                         sw_error *error)
{
    return OP_RUN(MULTIVARIATE_HYPERGEOMETRIC, sw_arg_tensor(colors), sw_arg_int(sample));
}
