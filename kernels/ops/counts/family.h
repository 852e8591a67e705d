/* The discrete laws, by number. */
#ifndef SW_KERNELS_OPS_COUNTS_FAMILY_H
#define SW_KERNELS_OPS_COUNTS_FAMILY_H

#include "kernels/ops/laws/plan.h"

#define COUNT_LAWS(X)          \
    X(poisson)                 \
    X(negative_binomial)       \
    X(negative_binomial_check) \
    X(binomial)                \
    X(hypergeometric)          \
    X(hypergeometric_check)    \
    X(geometric)               \
    X(log_series)              \
    X(zipf)                    \
    X(randint)                 \
    X(randint_check)           \
    X(randint_closed)          \
    X(randint_closed_check)

enum {
    COUNT_LAWS(LAW_NUMBER)
};

/* Ten deviations below 2^63, which no normal variate reaches. */
#define POISSON_GREATEST_RATE 9.223372006484771e18

#endif
