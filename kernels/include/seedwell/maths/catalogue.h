/* Every sampler, every converter, and the pairs of them that make the native kernels. */
#ifndef SEEDWELL_MATHS_CATALOGUE_H
#define SEEDWELL_MATHS_CATALOGUE_H

/* X(name, then the members of sw_sampler_info from `lanes` on) */
#define SW_NATIVE_SAMPLERS(X)                              \
    X(bits, SW_LANES8, 1, 1, 1, 0, false)                  \
    X(uniform16, SW_LANES32, 2, 1, 4, 0, false)            \
    X(normal16, SW_LANES32, 4, 2, 4, 0, true)              \
    X(lognormal16, SW_LANES32, 4, 2, 4, 0, true)           \
    X(uniform32, SW_LANES32, 4, 1, 4, 0, false)            \
    X(uniform64, SW_LANES64, 8, 1, 8, 0, false)            \
    X(normal32, SW_LANES32, 8, 2, 4, 0, false)             \
    X(normal64, SW_LANES64, 16, 2, 8, 0, false)            \
    X(lognormal32, SW_LANES32, 8, 2, 4, 0, false)          \
    X(lognormal64, SW_LANES64, 16, 2, 8, 0, false)         \
    X(exponential32, SW_LANES32, 4, 1, 4, 0, false)        \
    X(exponential64, SW_LANES64, 8, 1, 8, 0, false)        \
    X(gumbel32, SW_LANES32, 4, 1, 4, 0, false)             \
    X(gumbel64, SW_LANES64, 8, 1, 8, 0, false)             \
    X(truncnorm_normal32, SW_LANES32, 8, 2, 4, 0, true)    \
    X(truncnorm_normal64, SW_LANES64, 16, 2, 8, 0, true)   \
    X(truncnorm_uniform32, SW_LANES32, 8, 1, 4, 0, true)   \
    X(truncnorm_uniform64, SW_LANES64, 16, 1, 8, 0, true)  \
    X(truncnorm_exp32, SW_LANES32, 8, 1, 4, 0, true)       \
    X(truncnorm_exp64, SW_LANES64, 16, 1, 8, 0, true)      \
    X(poisson_series32, SW_LANES32, 8, 2, 4, 0, true)      \
    X(poisson_series64, SW_LANES64, 16, 2, 8, 0, true)     \
    X(gamma32, SW_LANES32, 16, 2, 4, 0, true)              \
    X(gamma64, SW_LANES64, 16, 1, 8, 0, true)              \
    X(gamma_small32, SW_LANES32, 16, 2, 4, 0, true)        \
    X(gamma_small64, SW_LANES64, 16, 1, 8, 0, true)        \
    X(poisson_table, SW_POISSON_LANES, 4, 1, 4, 0, true)   \
    X(randint16, SW_LANES32, 2, 1, 4, 0, true)             \
    X(randint_short, SW_LANES16, 2, 1, 2, 0, true)         \
    X(randint32, SW_LANES32, 4, 1, 4, 0, true)             \
    X(randint_long, SW_LANES32, 8, 1, 4, 0, true)          \
    X(randint64, SW_LANES64, 8, 1, 8, 0, true)             \
    X(bernoulli, SW_BERNOULLI_LANES, 1, 1, 1, 0, true)     \
    X(bernoulli_tensor_f16, SW_LANES32, 1, 1, 1, 2, true)  \
    X(bernoulli_tensor_bf16, SW_LANES32, 1, 1, 1, 2, true) \
    X(bernoulli_tensor_f32, SW_LANES32, 1, 1, 1, 4, true)  \
    X(bernoulli_tensor_f64, SW_BERNOULLI_F64_LANES, 1, 1, 1, 8, true)

/* X(name, values in one step). With none, the sampler's values are the output. */
#define SW_NATIVE_CONVERTERS(X) \
    X(nothing, 0)               \
    X(f16, SW_LANES32)          \
    X(bf16, SW_LANES32)         \
    X(shorten8, 1)              \
    X(shorten16, 1)             \
    X(shorten32, 1)             \
    X(widen, 1)                 \
    X(mask16, 1)                \
    X(mask32, 1)                \
    X(mask64, 1)                \
    X(pack, SW_PACK_LANES)      \
    X(dropout_f16, SW_LANES32)  \
    X(dropout_bf16, SW_LANES32) \
    X(dropout_f32, SW_LANES32)  \
    X(dropout_f64, SW_LANES64)  \
    X(round, 2 * SW_LANES32)

/* X(name, elements in a block, bytes of input and of output for each, sampler, converter).
 * Kernels that differ only in dtype stand together, in the order of sw_dtype or of size. */
#define SW_NATIVE_SAMPLED_KERNELS(X)                                   \
    X(bits8, 16, 0, 1, bits, nothing)                                  \
    X(bits16, 8, 0, 2, bits, nothing)                                  \
    X(bits32, 4, 0, 4, bits, nothing)                                  \
    X(bits64, 2, 0, 8, bits, nothing)                                  \
    X(uniform_f16, 8, 0, 2, uniform16, f16)                            \
    X(uniform_bf16, 8, 0, 2, uniform16, bf16)                          \
    X(uniform_f32, 4, 0, 4, uniform32, nothing)                        \
    X(uniform_f64, 2, 0, 8, uniform64, nothing)                        \
    X(normal_f16, 8, 0, 2, normal16, f16)                              \
    X(normal_bf16, 8, 0, 2, normal16, bf16)                            \
    X(normal_f32, 4, 0, 4, normal32, nothing)                          \
    X(normal_f64, 2, 0, 8, normal64, nothing)                          \
    X(lognormal_f16, 8, 0, 2, lognormal16, f16)                        \
    X(lognormal_bf16, 8, 0, 2, lognormal16, bf16)                      \
    X(lognormal_f32, 4, 0, 4, lognormal32, nothing)                    \
    X(lognormal_f64, 2, 0, 8, lognormal64, nothing)                    \
    X(exponential_f16, 4, 0, 2, exponential32, f16)                    \
    X(exponential_bf16, 4, 0, 2, exponential32, bf16)                  \
    X(exponential_f32, 4, 0, 4, exponential32, nothing)                \
    X(exponential_f64, 2, 0, 8, exponential64, nothing)                \
    X(gumbel_f16, 4, 0, 2, gumbel32, f16)                              \
    X(gumbel_bf16, 4, 0, 2, gumbel32, bf16)                            \
    X(gumbel_f32, 4, 0, 4, gumbel32, nothing)                          \
    X(gumbel_f64, 2, 0, 8, gumbel64, nothing)                          \
    X(truncnorm_normal_f16, 4, 0, 2, truncnorm_normal32, f16)          \
    X(truncnorm_normal_bf16, 4, 0, 2, truncnorm_normal32, bf16)        \
    X(truncnorm_normal_f32, 4, 0, 4, truncnorm_normal32, nothing)      \
    X(truncnorm_normal_f64, 2, 0, 8, truncnorm_normal64, nothing)      \
    X(truncnorm_uniform_f16, 2, 0, 2, truncnorm_uniform32, f16)        \
    X(truncnorm_uniform_bf16, 2, 0, 2, truncnorm_uniform32, bf16)      \
    X(truncnorm_uniform_f32, 2, 0, 4, truncnorm_uniform32, nothing)    \
    X(truncnorm_uniform_f64, 1, 0, 8, truncnorm_uniform64, nothing)    \
    X(truncnorm_exp_f16, 2, 0, 2, truncnorm_exp32, f16)                \
    X(truncnorm_exp_bf16, 2, 0, 2, truncnorm_exp32, bf16)              \
    X(truncnorm_exp_f32, 2, 0, 4, truncnorm_exp32, nothing)            \
    X(truncnorm_exp_f64, 1, 0, 8, truncnorm_exp64, nothing)            \
    X(gamma_f16, 2, 0, 2, gamma32, f16)                                \
    X(gamma_bf16, 2, 0, 2, gamma32, bf16)                              \
    X(gamma_f32, 2, 0, 4, gamma32, nothing)                            \
    X(gamma_f64, 1, 0, 8, gamma64, nothing)                            \
    X(gamma_small_f16, 2, 0, 2, gamma_small32, f16)                    \
    X(gamma_small_bf16, 2, 0, 2, gamma_small32, bf16)                  \
    X(gamma_small_f32, 2, 0, 4, gamma_small32, nothing)                \
    X(gamma_small_f64, 1, 0, 8, gamma_small64, nothing)                \
    X(randint16_i8, 8, 0, 1, randint_short, shorten8)                  \
    X(randint16_i16, 8, 0, 2, randint_short, nothing)                  \
    X(randint16_i32, 8, 0, 4, randint16, nothing)                      \
    X(randint16_i64, 8, 0, 8, randint16, widen)                        \
    X(randint32_i16, 4, 0, 2, randint32, shorten16)                    \
    X(randint32_i32, 4, 0, 4, randint32, nothing)                      \
    X(randint32_i64, 4, 0, 8, randint32, widen)                        \
    X(randint_long_i32, 2, 0, 4, randint_long, nothing)                \
    X(randint_long_i64, 2, 0, 8, randint_long, widen)                  \
    X(randint64_i64, 2, 0, 8, randint64, nothing)                      \
    X(poisson_table_i32, 4, 0, 4, poisson_table, nothing)              \
    X(poisson_table_i64, 4, 0, 8, poisson_table, widen)                \
    X(poisson_series32_i32, 4, 0, 4, poisson_series32, nothing)        \
    X(poisson_series32_i64, 4, 0, 8, poisson_series32, widen)          \
    X(poisson_series64_i32, 2, 0, 4, poisson_series64, shorten32)      \
    X(poisson_series64_i64, 2, 0, 8, poisson_series64, nothing)        \
    X(bernoulli8, 16, 0, 1, bernoulli, nothing)                        \
    X(bernoulli16, 16, 0, 2, bernoulli, mask16)                        \
    X(bernoulli32, 16, 0, 4, bernoulli, mask32)                        \
    X(bernoulli64, 16, 0, 8, bernoulli, mask64)                        \
    X(packed, 2, 0, 1, bernoulli, pack)                                \
    X(bernoulli_tensor_f16, 16, 2, 1, bernoulli_tensor_f16, nothing)   \
    X(bernoulli_tensor_bf16, 16, 2, 1, bernoulli_tensor_bf16, nothing) \
    X(bernoulli_tensor_f32, 16, 4, 1, bernoulli_tensor_f32, nothing)   \
    X(bernoulli_tensor_f64, 16, 8, 1, bernoulli_tensor_f64, nothing)   \
    X(packed_f16, 2, 16, 1, bernoulli_tensor_f16, pack)                \
    X(packed_bf16, 2, 16, 1, bernoulli_tensor_bf16, pack)              \
    X(packed_f32, 2, 32, 1, bernoulli_tensor_f32, pack)                \
    X(packed_f64, 2, 64, 1, bernoulli_tensor_f64, pack)                \
    X(dropout_f16, 16, 2, 2, bernoulli, dropout_f16)                   \
    X(dropout_bf16, 16, 2, 2, bernoulli, dropout_bf16)                 \
    X(dropout_f32, 16, 4, 4, bernoulli, dropout_f32)                   \
    X(dropout_f64, 16, 8, 8, bernoulli, dropout_f64)                   \
    X(round, 8, 4, 2, bits, round)

/* These have no sampler or converter. */
#define SW_NATIVE_PERMUTATIONS(X) \
    X(randperm_i32, 4, 0, 4, , )  \
    X(randperm_i64, 4, 0, 8, , )

#define SW_NATIVE_KERNELS(X) SW_NATIVE_SAMPLED_KERNELS(X) SW_NATIVE_PERMUTATIONS(X)

#define SW_NATIVE_ENUMERATOR(name, ...) SW_NATIVE_##name,
typedef enum sw_native_kernel {
    SW_NATIVE_KERNELS(SW_NATIVE_ENUMERATOR) SW_NATIVE_KERNEL_COUNT
} sw_native_kernel;
#undef SW_NATIVE_ENUMERATOR

#endif
