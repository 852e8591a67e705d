/* The native random ops: their rows of the table, and a plain function for each. */
#include "kernels/ops/laws/law.h"
#include "kernels/ops/random/prepare.h"

#include <seedwell/random.h>

enum {
    BITS,
    UNIFORM,
    NORMAL,
    TRUNCATED_NORMAL,
    LOGNORMAL,
    EXPONENTIAL,
    GUMBEL,
    GAMMA,
    POISSON,
    RANDINT,
    BERNOULLI,
    BERNOULLI_PACKED,
    CATEGORICAL,
    RANDPERM,
    DROPOUT,
    DROPOUT_BACKWARD,
    STOCHASTIC_ROUND,
    OP_COUNT
};

enum {
    MAP = SW_OP_RANDOM | SW_OP_ELEMENTWISE
};

// clang-format off
#define REAL(name, value, help) {name, SW_PARAM_NUMBER, {SW_ARG_REAL, {.real = (value)}}, help}
#define TENSOR(name, help) OP_PARAM(name, SW_PARAM_TENSOR, help)
#define PROBABILITY \
    {"p", SW_PARAM_NUMBER | SW_PARAM_TENSOR, {SW_ARG_REAL, {.real = 0.5}}, "the chance of a 1"}

static const sw_op ops[OP_COUNT] = {
    [BITS] = {"bits", "Philox's output as it comes", OP_FILL, SW_INTEGER_DTYPES, SW_U32,
        0, {{0}}, OP_METHODS(prepare_bits)},
    [UNIFORM] = {"uniform", "floats in [low, high)", OP_FILL, SW_FLOAT_DTYPES, SW_F32,
        2, {LAW_DEFAULT("low", 0, "the least value"),
            LAW_DEFAULT("high", 1, "the bound, never reached")},
        OP_METHODS(prepare_uniform, .transform = TRANSFORM_UNIFORM)},
    [NORMAL] = {"normal", "the normal distribution", OP_FILL | SW_OP_GPU_MATHS, SW_FLOAT_DTYPES,
        SW_F32,
        2, {LAW_DEFAULT("mean", 0, "the mean"), LAW_DEFAULT("std", 1, "the standard deviation")},
        OP_METHODS(prepare_normal, .transform = TRANSFORM_NORMAL)},
    [TRUNCATED_NORMAL] = {"truncated_normal", "a normal held to [low, high]", OP_FILL,
        SW_FLOAT_DTYPES, SW_F32,
        4, {LAW_DEFAULT("mean", 0, "the mean before truncation"),
            LAW_DEFAULT("std", 1, "the standard deviation before truncation"),
            LAW_DEFAULT("low", -2, "the least value, or -inf"),
            LAW_DEFAULT("high", 2, "the greatest value, or inf")},
        OP_METHODS(prepare_truncated_normal)},
    [LOGNORMAL] = {"lognormal", "the exponential of a normal", OP_FILL, SW_FLOAT_DTYPES, SW_F32,
        2, {LAW_DEFAULT("mean", 0, "the logarithm's mean"),
            LAW_DEFAULT("std", 1, "the logarithm's standard deviation")},
        OP_METHODS(prepare_lognormal)},
    [EXPONENTIAL] = {"exponential", "waiting times", OP_FILL | SW_OP_GPU_MATHS, SW_FLOAT_DTYPES,
        SW_F32,
        2, {LAW_DEFAULT("rate", 1, "one over the mean"),
            OP_PARAM("scale", SW_PARAM_NUMBER | SW_PARAM_TENSOR | SW_PARAM_OPTIONAL,
                     "the mean at a rate of 1")},
        OP_METHODS(prepare_exponential, .transform = TRANSFORM_EXPONENTIAL)},
    [GUMBEL] = {"gumbel", "the Gumbel distribution of maxima", OP_FILL, SW_FLOAT_DTYPES, SW_F32,
        2, {LAW_DEFAULT("loc", 0, "the mode"), LAW_DEFAULT("scale", 1, "the scale")},
        OP_METHODS(prepare_gumbel)},
    [GAMMA] = {"gamma", "the gamma distribution", OP_FILL, SW_FLOAT_DTYPES, SW_F32,
        2, {LAW_PARAM("alpha", "the shape parameter"),
            LAW_DEFAULT("scale", 1, "the mean over alpha")},
        OP_METHODS(prepare_gamma)},
    [POISSON] = {"poisson", "counts of independent events", OP_FILL, OP_INDEX_DTYPES, SW_I64,
        1, {LAW_DEFAULT("rate", 1, "the mean")},
        OP_METHODS(prepare_poisson)},
    [RANDINT] = {"randint", "integers in [low, high)", OP_FILL, SW_INTEGER_DTYPES, SW_I64,
        2, {{"low", SW_PARAM_NUMBER | SW_PARAM_TENSOR, {SW_ARG_INT, {.integer = 0}},
             "the least value"},
            OP_PARAM("high", SW_PARAM_NUMBER | SW_PARAM_TENSOR | SW_PARAM_OPTIONAL,
                     "the bound, never reached; without it, the dtype's end")},
        OP_METHODS(prepare_randint, .transform = TRANSFORM_RANDINT)},
    [BERNOULLI] = {"bernoulli", "1 with probability p, or else 0", OP_FILL, SW_REAL_DTYPES, SW_BOOL,
        1, {PROBABILITY},
        OP_METHODS(prepare_bernoulli, .transform = TRANSFORM_BERNOULLI)},
    [BERNOULLI_PACKED] = {"bernoulli_packed", "the same mask, eight elements to a byte", OP_SHAPED,
        SW_DTYPE_BIT(SW_U8), SW_U8,
        1, {PROBABILITY},
        OP_METHODS(prepare_bernoulli_packed, .infer = infer_bernoulli_packed)},
    [CATEGORICAL] = {"categorical", "indices in proportion to weights",
        OP_SHAPED | SW_OP_READS_ROWS, OP_INDEX_DTYPES, SW_I64,
        1, {TENSOR("weights", "one for each category, along the last axis")},
        OP_METHODS(prepare_categorical, .infer = infer_categorical)},
    [RANDPERM] = {"randperm", "0 to n - 1 in random order", OP_SHAPED | SW_OP_PERMUTATION,
        OP_INDEX_DTYPES | SW_DTYPE_BIT(SW_U32) | SW_DTYPE_BIT(SW_U64), SW_I64,
        0, {{0}}, OP_METHODS(prepare_randperm, .transform = TRANSFORM_RANDPERM)},
    [DROPOUT] = {"dropout", "0 with probability p, or else x / (1 - p)", MAP, SW_FLOAT_DTYPES,
        SW_NO_DTYPE,
        2, {TENSOR("x", "the input"), REAL("p", 0.5, "the chance of a 0")},
        OP_METHODS(prepare_dropout, .transform = TRANSFORM_DROPOUT, .mask = &ops[BERNOULLI])},
    [DROPOUT_BACKWARD] = {"dropout_backward", "dropout's gradient, at its seed and offset", MAP,
        SW_FLOAT_DTYPES, SW_NO_DTYPE,
        2, {TENSOR("grad", "the output's gradient"), REAL("p", 0.5, "as in the forward call")},
        OP_METHODS(prepare_dropout, .forward = &ops[DROPOUT], .mask = &ops[BERNOULLI])},
    [STOCHASTIC_ROUND] = {"stochastic_round", "f32 to bf16, right on average", MAP,
        SW_DTYPE_BIT(SW_BF16), SW_BF16,
        1, {TENSOR("x", "the input, in f32")},
        OP_METHODS(prepare_stochastic_round)},
};
// clang-format on

const op_family native_ops = {ops, OP_COUNT};

sw_status sw_bits(const sw_tensor *out, const sw_draw *draw, const sw_exec *exec, sw_error *error)
{
    return OP_RUN(BITS, {0});
}

sw_status sw_uniform(const sw_tensor *out, double low, double high, const sw_draw *draw,
                     const sw_exec *exec, sw_error *error)
{
    return OP_RUN(UNIFORM, sw_arg_real(low), sw_arg_real(high));
}

sw_status sw_normal(const sw_tensor *out, double mean, double std, const sw_draw *draw,
                    const sw_exec *exec, sw_error *error)
{
    return OP_RUN(NORMAL, sw_arg_real(mean), sw_arg_real(std));
}

sw_status sw_truncated_normal(const sw_tensor *out, double mean, double std, double low,
                              double high, const sw_draw *draw, const sw_exec *exec,
                              sw_error *error)
{
    return OP_RUN(TRUNCATED_NORMAL, sw_arg_real(mean), sw_arg_real(std), sw_arg_real(low),
                  sw_arg_real(high));
}

sw_status sw_lognormal(const sw_tensor *out, double mean, double std, const sw_draw *draw,
                       const sw_exec *exec, sw_error *error)
{
    return OP_RUN(LOGNORMAL, sw_arg_real(mean), sw_arg_real(std));
}

sw_status sw_exponential(const sw_tensor *out, double rate, const sw_draw *draw,
                         const sw_exec *exec, sw_error *error)
{
    return OP_RUN(EXPONENTIAL, sw_arg_real(rate));
}

sw_status sw_gumbel(const sw_tensor *out, double loc, double scale, const sw_draw *draw,
                    const sw_exec *exec, sw_error *error)
{
    return OP_RUN(GUMBEL, sw_arg_real(loc), sw_arg_real(scale));
}

sw_status sw_gamma(const sw_tensor *out, double alpha, double scale, const sw_draw *draw,
                   const sw_exec *exec, sw_error *error)
{
    return OP_RUN(GAMMA, sw_arg_real(alpha), sw_arg_real(scale));
}

sw_status sw_poisson(const sw_tensor *out, double rate, const sw_draw *draw, const sw_exec *exec,
                     sw_error *error)
{
    return OP_RUN(POISSON, sw_arg_real(rate));
}

sw_status sw_randint(const sw_tensor *out, int64_t low, int64_t high, const sw_draw *draw,
                     const sw_exec *exec, sw_error *error)
{
    return OP_RUN(RANDINT, sw_arg_int(low), sw_arg_int(high));
}

sw_status sw_bernoulli(const sw_tensor *out, double p, const sw_draw *draw, const sw_exec *exec,
                       sw_error *error)
{
    return OP_RUN(BERNOULLI, sw_arg_real(p));
}

sw_status sw_bernoulli_tensor(const sw_tensor *out, const sw_tensor *p, const sw_draw *draw,
                              const sw_exec *exec, sw_error *error)
{
    return OP_RUN(BERNOULLI, sw_arg_tensor(p));
}

sw_status sw_bernoulli_packed(const sw_tensor *out, double p, const sw_draw *draw,
                              const sw_exec *exec, sw_error *error)
{
    return OP_RUN(BERNOULLI_PACKED, sw_arg_real(p));
}

sw_status sw_categorical(const sw_tensor *out, const sw_tensor *weights, const sw_draw *draw,
                         const sw_exec *exec, sw_error *error)
{
    return OP_RUN(CATEGORICAL, sw_arg_tensor(weights));
}

sw_status sw_randperm(const sw_tensor *out, const sw_draw *draw, const sw_exec *exec,
                      sw_error *error)
{
    return OP_RUN(RANDPERM, {0});
}

sw_status sw_dropout(const sw_tensor *out, const sw_tensor *x, double p, const sw_draw *draw,
                     const sw_exec *exec, sw_error *error)
{
    return OP_RUN(DROPOUT, sw_arg_tensor(x), sw_arg_real(p));
}

sw_status sw_dropout_backward(const sw_tensor *out, const sw_tensor *grad, double p,
                              const sw_draw *draw, const sw_exec *exec, sw_error *error)
{
    return OP_RUN(DROPOUT_BACKWARD, sw_arg_tensor(grad), sw_arg_real(p));
}

sw_status sw_stochastic_round(const sw_tensor *out, const sw_tensor *x, const sw_draw *draw,
                              const sw_exec *exec, sw_error *error)
{
    return OP_RUN(STOCHASTIC_ROUND, sw_arg_tensor(x));
}
