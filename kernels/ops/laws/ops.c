/* The continuous laws: their rules, their rows of the table, and a plain function for each. */
#include "kernels/ops/laws/families.h"
#include "kernels/ops/laws/specs.h"
#include "kernels/ops/laws/vectors.h"

#include <seedwell/laws.h>

LAW_FAMILY(simple_laws)
LAW_FAMILY(rejection_laws)

// clang-format off
#define ZERO_TO_INFINITY LAW_RANGE(0, INFINITY, "0 or more")
#define ANY_NUMBER LAW_RANGE(-INFINITY, INFINITY, "a number")
#define F_DEGREES LAW_RANGE(1e-150, INFINITY, "at least 1e-150")
#define SIMPLE(name, ...) .family = &simple_laws, .number = LAW_##name, .ranges = {__VA_ARGS__}
#define REJECTION(name, ...) \
    .family = &rejection_laws, .number = LAW_##name, .ranges = {__VA_ARGS__}

const law_spec uniform_spec = {SIMPLE(uniform, LAW_FINITE, LAW_FINITE),
    .check = LAW_uniform_check,
    .joint = {{0, "within the dtype's range"}, {1, "low or more"},
              {1, "within the dtype's range, and above a value of it that is low or more"}}};
const law_spec truncated_normal_spec = {
    REJECTION(truncated_normal, LAW_FINITE, LAW_POSITIVE, ANY_NUMBER, ANY_NUMBER),
    .check = LAW_truncated_normal_check,
    .joint = {{3, "above low"}, {3, "such that the dtype has a value from low to it"}}};
const law_spec normal_spec = {SIMPLE(normal, LAW_FINITE, LAW_NOT_NEGATIVE)};
const law_spec lognormal_spec = {SIMPLE(lognormal, LAW_FINITE, LAW_NOT_NEGATIVE)};
const law_spec exponential_spec = {SIMPLE(exponential, LAW_POSITIVE, LAW_NOT_NEGATIVE)};
const law_spec gumbel_spec = {SIMPLE(gumbel, LAW_FINITE, LAW_NOT_NEGATIVE)};
const law_spec gamma_spec = {REJECTION(gamma, LAW_NOT_NEGATIVE, LAW_NOT_NEGATIVE)};

static const law_spec beta_spec = {REJECTION(beta, LAW_POSITIVE, LAW_POSITIVE)};
static const law_spec cauchy_spec = {SIMPLE(cauchy, LAW_FINITE, LAW_NOT_NEGATIVE)};
static const law_spec chi_square_spec = {
    REJECTION(chi_square, LAW_POSITIVE, LAW_RANGE(0, DBL_MAX / 2, "from 0 to 8.98e307"))};
static const law_spec noncentral_chi_square_spec = {
    REJECTION(noncentral_chi_square, LAW_POSITIVE, LAW_NOT_NEGATIVE)};
static const law_spec f_spec = {REJECTION(f, F_DEGREES, F_DEGREES)};
static const law_spec noncentral_f_spec = {
    REJECTION(noncentral_f, F_DEGREES, F_DEGREES, LAW_NOT_NEGATIVE)};
static const law_spec laplace_spec = {SIMPLE(laplace, LAW_FINITE, LAW_NOT_NEGATIVE)};
static const law_spec logistic_spec = {SIMPLE(logistic, LAW_FINITE, LAW_NOT_NEGATIVE)};
static const law_spec pareto_spec = {SIMPLE(pareto, LAW_POSITIVE_OR_INFINITE, LAW_POSITIVE)};
static const law_spec power_spec = {SIMPLE(power, LAW_POSITIVE_OR_INFINITE)};
static const law_spec rayleigh_spec = {SIMPLE(rayleigh, LAW_NOT_NEGATIVE)};
static const law_spec student_t_spec = {SIMPLE(student_t, LAW_POSITIVE_OR_INFINITE)};
static const law_spec triangular_spec = {SIMPLE(triangular, LAW_FINITE, LAW_FINITE, LAW_FINITE),
    .check = LAW_triangular_check,
    .joint = {{2, "above low by a finite amount"}, {1, "from low to high"}}};
static const law_spec von_mises_spec = {
    REJECTION(von_mises, LAW_RANGE(-1e15, 1e15, "from -1e15 to 1e15"), ZERO_TO_INFINITY)};
static const law_spec wald_spec = {SIMPLE(wald, LAW_POSITIVE, LAW_POSITIVE_OR_INFINITE)};
static const law_spec weibull_spec = {SIMPLE(weibull, ZERO_TO_INFINITY, LAW_POSITIVE)};

enum {
    BETA,
    CAUCHY,
    CHI_SQUARE,
    NONCENTRAL_CHI_SQUARE,
    F,
    NONCENTRAL_F,
    LAPLACE,
    LOGISTIC,
    PARETO,
    POWER,
    RAYLEIGH,
    STUDENT_T,
    TRIANGULAR,
    VON_MISES,
    WALD,
    WEIBULL,
    DIRICHLET,
    MULTIVARIATE_NORMAL,
    WISHART_FACTOR,
    LKJ_CHOLESKY,
    OP_COUNT
};

#define ROW(name, help, count, ...) \
    {#name, help, OP_FILL, SW_FLOAT_DTYPES, SW_F32, count, {__VA_ARGS__}, \
     LAW_METHODS(name##_spec)}
#define LOC LAW_DEFAULT("loc", 0, "the centre")
#define SCALE LAW_DEFAULT("scale", 1, "the scale")
#define ALPHA LAW_PARAM("alpha", "the shape parameter")
#define DF LAW_PARAM("df", "the degrees of freedom")
#define DF1 LAW_PARAM("df1", "the numerator's degrees of freedom")
#define DF2 LAW_PARAM("df2", "the denominator's degrees of freedom")
#define NONCENTRALITY LAW_PARAM("noncentrality", "the sum of the squared means")

static const sw_op ops[OP_COUNT] = {
    [BETA] = ROW(beta, "the beta distribution, from 0 to 1", 2, ALPHA,
        LAW_PARAM("beta", "the second shape parameter")),
    [CAUCHY] = ROW(cauchy, "the Cauchy distribution", 2, LOC, SCALE),
    [CHI_SQUARE] = ROW(chi_square, "the chi-square distribution", 2, DF, SCALE),
    [NONCENTRAL_CHI_SQUARE] = ROW(noncentral_chi_square, "the noncentral chi-square distribution",
        2, DF, NONCENTRALITY),
    [F] = ROW(f, "Fisher's F distribution", 2, DF1, DF2),
    [NONCENTRAL_F] = ROW(noncentral_f, "the noncentral F distribution", 3, DF1, DF2,
        NONCENTRALITY),
    [LAPLACE] = ROW(laplace, "the two-sided exponential distribution", 2, LOC, SCALE),
    [LOGISTIC] = ROW(logistic, "the logistic distribution", 2, LOC, SCALE),
    [PARETO] = ROW(pareto, "the Pareto distribution from 0 (Lomax)", 2, ALPHA, SCALE),
    [POWER] = ROW(power, "from 0 to 1, with a density like x^(alpha - 1)", 1, ALPHA),
    [RAYLEIGH] = ROW(rayleigh, "the Rayleigh distribution", 1, SCALE),
    [STUDENT_T] = ROW(student_t, "Student's t distribution", 1, DF),
    [TRIANGULAR] = ROW(triangular, "the triangular distribution",
        3, LAW_PARAM("low", "the least value"), LAW_PARAM("mode", "the likeliest value"),
        LAW_PARAM("high", "the greatest value")),
    [VON_MISES] = ROW(von_mises, "angles from -pi to pi", 2, LOC,
        LAW_PARAM("kappa", "the concentration")),
    [WALD] = ROW(wald, "the inverse Gaussian distribution", 2, LAW_PARAM("mean", "the mean"),
        LAW_DEFAULT("scale", 1, "the shape parameter, lambda")),
    [WEIBULL] = ROW(weibull, "the Weibull distribution", 2, ALPHA, SCALE),
    [DIRICHLET] = {"dirichlet", "shares that add up to 1 along the last axis",
        OP_ROWS, SW_FLOAT_DTYPES, SW_F32,
        1, {OP_VECTOR("alpha", "a concentration for each share")},
        OP_METHODS(prepare_dirichlet, .infer = infer_vectors)},
    [MULTIVARIATE_NORMAL] = {"multivariate_normal", "correlated normals along the last axis",
        OP_ROWS, SW_FLOAT_DTYPES, SW_F32,
        2, {OP_VECTOR("mean", "the mean vector"),
            OP_PARAM("factor", SW_PARAM_TENSOR | SW_PARAM_MATRIX,
                     "a matrix F, for the covariance F F'")},
        OP_METHODS(prepare_multivariate_normal, .infer = infer_vectors)},
    [WISHART_FACTOR] = {"wishart_factor", "triangular factors of standard Wishart matrices",
        OP_ROWS, SW_FLOAT_DTYPES, SW_F32,
        1, {DF},
        OP_METHODS(prepare_wishart_factor, .infer = infer_matrices)},
    [LKJ_CHOLESKY] = {"lkj_cholesky", "Cholesky factors of correlation matrices",
        OP_ROWS, SW_FLOAT_DTYPES, SW_F32,
        1, {LAW_DEFAULT("concentration", 1, "how near the identity they are")},
        OP_METHODS(prepare_lkj_cholesky, .infer = infer_matrices)},
};
// clang-format on

const op_family continuous_ops = {ops, OP_COUNT};

sw_status sw_beta(const sw_tensor *out, double alpha, double beta, const sw_draw *draw,
                  const sw_exec *exec, sw_error *error)
{
    return OP_RUN(BETA, sw_arg_real(alpha), sw_arg_real(beta));
}

sw_status sw_cauchy(const sw_tensor *out, double loc, double scale, const sw_draw *draw,
                    const sw_exec *exec, sw_error *error)
{
    return OP_RUN(CAUCHY, sw_arg_real(loc), sw_arg_real(scale));
}

sw_status sw_chi_square(const sw_tensor *out, double df, double scale, const sw_draw *draw,
                        const sw_exec *exec, sw_error *error)
{
    return OP_RUN(CHI_SQUARE, sw_arg_real(df), sw_arg_real(scale));
}

sw_status sw_noncentral_chi_square(const sw_tensor *out, double df, double noncentrality,
                                   const sw_draw *draw, const sw_exec *exec, sw_error *error)
{
    return OP_RUN(NONCENTRAL_CHI_SQUARE, sw_arg_real(df), sw_arg_real(noncentrality));
}

sw_status sw_f(const sw_tensor *out, double df1, double df2, const sw_draw *draw,
               const sw_exec *exec, sw_error *error)
{
    return OP_RUN(F, sw_arg_real(df1), sw_arg_real(df2));
}

sw_status sw_noncentral_f(const sw_tensor *out, double df1, double df2, double noncentrality,
                          const sw_draw *draw, const sw_exec *exec, sw_error *error)
{
    return OP_RUN(NONCENTRAL_F, sw_arg_real(df1), sw_arg_real(df2), sw_arg_real(noncentrality));
}

sw_status sw_laplace(const sw_tensor *out, double loc, double scale, const sw_draw *draw,
                     const sw_exec *exec, sw_error *error)
{
    return OP_RUN(LAPLACE, sw_arg_real(loc), sw_arg_real(scale));
}

sw_status sw_logistic(const sw_tensor *out, double loc, double scale, const sw_draw *draw,
                      const sw_exec *exec, sw_error *error)
{
    return OP_RUN(LOGISTIC, sw_arg_real(loc), sw_arg_real(scale));
}

sw_status sw_pareto(const sw_tensor *out, double alpha, double scale, const sw_draw *draw,
                    const sw_exec *exec, sw_error *error)
{
    return OP_RUN(PARETO, sw_arg_real(alpha), sw_arg_real(scale));
}

sw_status sw_power(const sw_tensor *out, double alpha, const sw_draw *draw, const sw_exec *exec,
                   sw_error *error)
{
    return OP_RUN(POWER, sw_arg_real(alpha));
}

sw_status sw_rayleigh(const sw_tensor *out, double scale, const sw_draw *draw, const sw_exec *exec,
                      sw_error *error)
{
    return OP_RUN(RAYLEIGH, sw_arg_real(scale));
}

sw_status sw_student_t(const sw_tensor *out, double df, const sw_draw *draw, const sw_exec *exec,
                       sw_error *error)
{
    return OP_RUN(STUDENT_T, sw_arg_real(df));
}

sw_status sw_triangular(const sw_tensor *out, double low, double mode, double high,
                        const sw_draw *draw, const sw_exec *exec, sw_error *error)
{
    return OP_RUN(TRIANGULAR, sw_arg_real(low), sw_arg_real(mode), sw_arg_real(high));
}

sw_status sw_von_mises(const sw_tensor *out, double loc, double kappa, const sw_draw *draw,
                       const sw_exec *exec, sw_error *error)
{
    return OP_RUN(VON_MISES, sw_arg_real(loc), sw_arg_real(kappa));
}

sw_status sw_wald(const sw_tensor *out, double mean, double scale, const sw_draw *draw,
                  const sw_exec *exec, sw_error *error)
{
    return OP_RUN(WALD, sw_arg_real(mean), sw_arg_real(scale));
}

sw_status sw_weibull(const sw_tensor *out, double alpha, double scale, const sw_draw *draw,
                     const sw_exec *exec, sw_error *error)
{
    return OP_RUN(WEIBULL, sw_arg_real(alpha), sw_arg_real(scale));
}

sw_status sw_dirichlet(const sw_tensor *out, const sw_tensor *alpha, const sw_draw *draw,
                       const sw_exec *exec, sw_error *error)
{
    return OP_RUN(DIRICHLET, sw_arg_tensor(alpha));
}

sw_status sw_multivariate_normal(const sw_tensor *out, const sw_tensor *mean,
                                 const sw_tensor *factor, const sw_draw *draw, const sw_exec *exec,
                                 sw_error *error)
{
    return OP_RUN(MULTIVARIATE_NORMAL, sw_arg_tensor(mean), sw_arg_tensor(factor));
}

sw_status sw_wishart_factor(const sw_tensor *out, double df, const sw_draw *draw,
                            const sw_exec *exec, sw_error *error)
{
    return OP_RUN(WISHART_FACTOR, sw_arg_real(df));
}

sw_status sw_lkj_cholesky(const sw_tensor *out, double concentration, const sw_draw *draw,
                          const sw_exec *exec, sw_error *error)
{
    return OP_RUN(LKJ_CHOLESKY, sw_arg_real(concentration));
}
