/* The discrete laws as plain functions, like those of <seedwell/random.h>. Counts are i64.
 * sw_call_run also takes a tensor in place of any of these numbers. */
#ifndef SEEDWELL_COUNTS_H
#define SEEDWELL_COUNTS_H

#include <seedwell/op.h>

/* Successes in n trials. */
SW_API sw_status sw_binomial(const sw_tensor *out, int64_t n, double p, const sw_draw *draw,
                             const sw_exec *exec, sw_error *error);

/* Failures before n successes, each of chance p. */
SW_API sw_status sw_negative_binomial(const sw_tensor *out, double n, double p, const sw_draw *draw,
                                      const sw_exec *exec, sw_error *error);

/* Trials up to and including the first success. p is at least 2^-57, so that they fit. */
SW_API sw_status sw_geometric(const sw_tensor *out, double p, const sw_draw *draw,
                              const sw_exec *exec, sw_error *error);

/* Good items in a sample without replacement. */
SW_API sw_status sw_hypergeometric(const sw_tensor *out, int64_t good, int64_t bad, int64_t sample,
                                   const sw_draw *draw, const sw_exec *exec, sw_error *error);

/* k from 1 and below 2^63, in proportion to 1 / k^a. */
SW_API sw_status sw_zipf(const sw_tensor *out, double a, const sw_draw *draw, const sw_exec *exec,
                         sw_error *error);

/* k from 1, in proportion to p^k / k. */
SW_API sw_status sw_logseries(const sw_tensor *out, double p, const sw_draw *draw,
                              const sw_exec *exec, sw_error *error);

/* Integers from low to high, both included, in any integer dtype or bool. */
SW_API sw_status sw_randint_closed(const sw_tensor *out, int64_t low, int64_t high,
                                   const sw_draw *draw, const sw_exec *exec, sw_error *error);

/* Each row of `out` counts the categories of n trials, in proportion to the last axis of `weights`.
 * The other axes of `weights` broadcast to those of `out`. */
SW_API sw_status sw_multinomial(const sw_tensor *out, const sw_tensor *weights, int64_t n,
                                const sw_draw *draw, const sw_exec *exec, sw_error *error);

/* The same for a sample without replacement, where `colors` says how many items have each. */
SW_API sw_status sw_multivariate_hypergeometric(const sw_tensor *out, const sw_tensor *colors,
                                                int64_t sample, const sw_draw *draw,
                                                const sw_exec *exec, sw_error *error);

#endif
