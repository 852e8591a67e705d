/* The random ops as plain functions. Each is one sw_call_run, and `exec` may be NULL.
 *
 *     float data[1000];
 *     sw_tensor out = sw_vector_of(data, SW_F32, 1000);
 *     sw_normal(&out, 0, 1, &(sw_draw){.seed = seed, .offset = offset}, NULL, &error);
 *
 * "Floats" are f16, bf16, f32 and f64. */
#ifndef SEEDWELL_RANDOM_H
#define SEEDWELL_RANDOM_H

#include <seedwell/op.h>

/* Philox's output as it comes, in any integer dtype. */
SW_API sw_status sw_bits(const sw_tensor *out, const sw_draw *draw, const sw_exec *exec,
                         sw_error *error);

/* Floats in [low, high). */
SW_API sw_status sw_uniform(const sw_tensor *out, double low, double high, const sw_draw *draw,
                            const sw_exec *exec, sw_error *error);

SW_API sw_status sw_normal(const sw_tensor *out, double mean, double std, const sw_draw *draw,
                           const sw_exec *exec, sw_error *error);

/* A normal held to [low, high]. The bounds are values, not deviations, and may be infinite. */
SW_API sw_status sw_truncated_normal(const sw_tensor *out, double mean, double std, double low,
                                     double high, const sw_draw *draw, const sw_exec *exec,
                                     sw_error *error);

/* The exponential of a normal with this mean and deviation. */
SW_API sw_status sw_lognormal(const sw_tensor *out, double mean, double std, const sw_draw *draw,
                              const sw_exec *exec, sw_error *error);

SW_API sw_status sw_exponential(const sw_tensor *out, double rate, const sw_draw *draw,
                                const sw_exec *exec, sw_error *error);

SW_API sw_status sw_gumbel(const sw_tensor *out, double loc, double scale, const sw_draw *draw,
                           const sw_exec *exec, sw_error *error);

SW_API sw_status sw_gamma(const sw_tensor *out, double alpha, double scale, const sw_draw *draw,
                          const sw_exec *exec, sw_error *error);

/* Counts as i32 or i64. */
SW_API sw_status sw_poisson(const sw_tensor *out, double rate, const sw_draw *draw,
                            const sw_exec *exec, sw_error *error);

/* Integers in [low, high), without bias. sw_call_run takes the bounds that int64_t cannot hold. */
SW_API sw_status sw_randint(const sw_tensor *out, int64_t low, int64_t high, const sw_draw *draw,
                            const sw_exec *exec, sw_error *error);

/* 1 with probability p and otherwise 0, in any real dtype. */
SW_API sw_status sw_bernoulli(const sw_tensor *out, double p, const sw_draw *draw,
                              const sw_exec *exec, sw_error *error);

/* The same as bool, u8 or i8, with each element's p from a tensor of floats. */
SW_API sw_status sw_bernoulli_tensor(const sw_tensor *out, const sw_tensor *p, const sw_draw *draw,
                                     const sw_exec *exec, sw_error *error);

/* The same mask in u8, eight elements to a byte, the first in the lowest bit. */
SW_API sw_status sw_bernoulli_packed(const sw_tensor *out, double p, const sw_draw *draw,
                                     const sw_exec *exec, sw_error *error);

/* Indices as i32 or i64, in proportion to the last axis of `weights`. Its other axes, if any, are
 * the first axes of `out`. Allocates 24 bytes a category and 16 KiB, at most, for each thread. */
SW_API sw_status sw_categorical(const sw_tensor *out, const sw_tensor *weights, const sw_draw *draw,
                                const sw_exec *exec, sw_error *error);

/* 0 to n - 1 in random order, where n counts the whole tensor. A shard costs only its own size. */
SW_API sw_status sw_randperm(const sw_tensor *out, const sw_draw *draw, const sw_exec *exec,
                             sw_error *error);

/* Zero where sw_bernoulli gives 1 for the same p and draw, and x / (1 - p) elsewhere. */
SW_API sw_status sw_dropout(const sw_tensor *out, const sw_tensor *x, double p, const sw_draw *draw,
                            const sw_exec *exec, sw_error *error);

/* The gradient of sw_dropout. Given the forward call's draw, it regenerates the mask. */
SW_API sw_status sw_dropout_backward(const sw_tensor *out, const sw_tensor *grad, double p,
                                     const sw_draw *draw, const sw_exec *exec, sw_error *error);

/* Rounds f32 to one of its two bf16 neighbours, so that the expected value is the input. */
SW_API sw_status sw_stochastic_round(const sw_tensor *out, const sw_tensor *x, const sw_draw *draw,
                                     const sw_exec *exec, sw_error *error);

#endif
