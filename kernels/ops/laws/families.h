/* The continuous laws, by number. */
#ifndef SW_KERNELS_OPS_LAWS_FAMILIES_H
#define SW_KERNELS_OPS_LAWS_FAMILIES_H

#include "kernels/ops/laws/plan.h"

/* Those of simple.h */
#define SIMPLE_LAWS(X)  \
    X(uniform)          \
    X(uniform_check)    \
    X(normal)           \
    X(lognormal)        \
    X(exponential)      \
    X(gumbel)           \
    X(laplace)          \
    X(logistic)         \
    X(cauchy)           \
    X(rayleigh)         \
    X(weibull)          \
    X(pareto)           \
    X(power)            \
    X(triangular)       \
    X(triangular_check) \
    X(wald)             \
    X(student_t)

/* Those of rejection.h */
#define REJECTION_LAWS(X)     \
    X(truncated_normal)       \
    X(truncated_normal_check) \
    X(von_mises)              \
    X(gamma)                  \
    X(beta)                   \
    X(chi_square)             \
    X(noncentral_chi_square)  \
    X(f)                      \
    X(noncentral_f)

enum {
    SIMPLE_LAWS(LAW_NUMBER)
};

enum {
    REJECTION_LAWS(LAW_NUMBER)
};

#endif
