/* More distributions of floats, as plain functions like those of <seedwell/random.h>.
 *
 * Each is computed in f64 and rounded to the output's dtype. To give each element parameters of its
 * own, pass tensors to sw_call_run. */
#ifndef SEEDWELL_LAWS_H
#define SEEDWELL_LAWS_H

#include <seedwell/op.h>

/* Right for parameters down to the least subnormal. */
SW_API sw_status sw_beta(const sw_tensor *out, double alpha, double beta, const sw_draw *draw,
                         const sw_exec *exec, sw_error *error);

SW_API sw_status sw_cauchy(const sw_tensor *out, double loc, double scale, const sw_draw *draw,
                           const sw_exec *exec, sw_error *error);

SW_API sw_status sw_chi_square(const sw_tensor *out, double df, double scale, const sw_draw *draw,
                               const sw_exec *exec, sw_error *error);

SW_API sw_status sw_noncentral_chi_square(const sw_tensor *out, double df, double noncentrality,
                                          const sw_draw *draw, const sw_exec *exec,
                                          sw_error *error);

/* Either number of degrees may be infinite. */
SW_API sw_status sw_f(const sw_tensor *out, double df1, double df2, const sw_draw *draw,
                      const sw_exec *exec, sw_error *error);

SW_API sw_status sw_noncentral_f(const sw_tensor *out, double df1, double df2, double noncentrality,
                                 const sw_draw *draw, const sw_exec *exec, sw_error *error);

SW_API sw_status sw_laplace(const sw_tensor *out, double loc, double scale, const sw_draw *draw,
                            const sw_exec *exec, sw_error *error);

SW_API sw_status sw_logistic(const sw_tensor *out, double loc, double scale, const sw_draw *draw,
                             const sw_exec *exec, sw_error *error);

/* From 0, as in NumPy. Add the scale for the classical Pareto distribution. */
SW_API sw_status sw_pareto(const sw_tensor *out, double alpha, double scale, const sw_draw *draw,
                           const sw_exec *exec, sw_error *error);

/* From 0 to 1, with the distribution function x^alpha. */
SW_API sw_status sw_power(const sw_tensor *out, double alpha, const sw_draw *draw,
                          const sw_exec *exec, sw_error *error);

SW_API sw_status sw_rayleigh(const sw_tensor *out, double scale, const sw_draw *draw,
                             const sw_exec *exec, sw_error *error);

/* The number of degrees may be infinite. */
SW_API sw_status sw_student_t(const sw_tensor *out, double df, const sw_draw *draw,
                              const sw_exec *exec, sw_error *error);

SW_API sw_status sw_triangular(const sw_tensor *out, double low, double mode, double high,
                               const sw_draw *draw, const sw_exec *exec, sw_error *error);

/* Angles from -pi to pi. `kappa` may be 0 or infinite. */
SW_API sw_status sw_von_mises(const sw_tensor *out, double loc, double kappa, const sw_draw *draw,
                              const sw_exec *exec, sw_error *error);

/* The inverse Gaussian distribution, whose variance is mean^3 / scale. */
SW_API sw_status sw_wald(const sw_tensor *out, double mean, double scale, const sw_draw *draw,
                         const sw_exec *exec, sw_error *error);

SW_API sw_status sw_weibull(const sw_tensor *out, double alpha, double scale, const sw_draw *draw,
                            const sw_exec *exec, sw_error *error);

/* ---- Vectors. The last axis of `out` is one draw of K elements, which no shard may cut. The other
 * axes of each parameter broadcast to the other axes of `out`. ---- */

/* `alpha` is [..., K]. A share whose alpha is 0 is 0. On the CPU it allocates 32 bytes a share and
 * some kilobytes, for each thread. */
SW_API sw_status sw_dirichlet(const sw_tensor *out, const sw_tensor *alpha, const sw_draw *draw,
                              const sw_exec *exec, sw_error *error);

/* mean + factor z, for M standard normals z. `mean` is [..., K] and `factor` is [..., K, M]. On the
 * CPU it allocates about one factor in f64, for each thread. */
SW_API sw_status sw_multivariate_normal(const sw_tensor *out, const sw_tensor *mean,
                                        const sw_tensor *factor, const sw_draw *draw,
                                        const sw_exec *exec, sw_error *error);

/* `out` is [..., K, K], and each matrix A is lower triangular. A A' is Wishart with the identity as
 * its scale matrix. `df` is above K - 1. */
SW_API sw_status sw_wishart_factor(const sw_tensor *out, double df, const sw_draw *draw,
                                   const sw_exec *exec, sw_error *error);

/* Likewise, and A A' is a correlation matrix with the density det^(concentration - 1). */
SW_API sw_status sw_lkj_cholesky(const sw_tensor *out, double concentration, const sw_draw *draw,
                                 const sw_exec *exec, sw_error *error);

/* A factor F of a K x K covariance, with the same bits on every machine. Both are on the CPU, and
 * `factor` is contiguous f64. The covariance may be singular, and F need not be triangular.
 *
 * `*residual` is the greatest difference between F F' and the covariance, which is more than
 * rounding error if that is not symmetric and positive semi-definite. If `residual` is NULL, such a
 * covariance is refused. */
SW_API sw_status sw_covariance_factor(const sw_tensor *factor, const sw_tensor *covariance,
                                      double *residual, sw_error *error);

#endif
