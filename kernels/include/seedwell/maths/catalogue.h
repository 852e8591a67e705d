/* Every sampler, every finisher, and the pairs of them that make the native kernels. */
#ifndef SEEDWELL_MATHS_CATALOGUE_H
#define SEEDWELL_MATHS_CATALOGUE_H

/* X(name, then the members of `sampler` from `lanes` on) */
#define NATIVE_SAMPLERS(X)                            \
    X(bits, LANES8, 1, 1, 1, 0, false)                \
    X(uniform16, LANES32, 2, 1, 4, 0, false)          \
    X(normal16, LANES32, 4, 2, 4, 0, true)            \
    X(lognormal16, LANES32, 4, 2, 4, 0, true)         \
    X(uniform32, LANES32, 4, 1, 4, 0, false)          \
    X(uniform64, LANES64, 8, 1, 8, 0, false)          \
    X(normal32, LANES32, 8, 2, 4, 0, false)           \
    X(normal64, LANES64, 16, 2, 8, 0, false)          \
    X(lognormal32, LANES32, 8, 2, 4, 0, false)        \
    X(lognormal64, LANES64, 16, 2, 8, 0, false)       \
    X(exponential32, LANES32, 4, 1, 4, 0, false)      \
    X(exponential64, LANES64, 8, 1, 8, 0, false)      \
    X(gumbel32, LANES32, 4, 1, 4, 0, false)           \
    X(gumbel64, LANES64, 8, 1, 8, 0, false)           \
    X(trimmed32, LANES32, 8, 2, 4, 0, true)           \
    X(trimmed64, LANES64, 16, 2, 8, 0, true)          \
    X(narrow32, LANES32, 8, 1, 4, 0, true)            \
    X(narrow64, LANES64, 16, 1, 8, 0, true)           \
    X(tail32, LANES32, 8, 1, 4, 0, true)              \
    X(tail64, LANES64, 16, 1, 8, 0, true)             \
    X(poisson_series32, LANES32, 8, 2, 4, 0, true)    \
    X(poisson_series64, LANES64, 16, 2, 8, 0, true)   \
    X(gamma32, LANES32, 16, 2, 4, 0, true)            \
    X(gamma64, LANES64, 16, 1, 8, 0, true)            \
    X(boosted32, LANES32, 16, 2, 4, 0, true)          \
    X(boosted64, LANES64, 16, 1, 8, 0, true)          \
    X(poisson_table, POISSON_LANES, 4, 1, 4, 0, true) \
    X(randint16, LANES32, 2, 1, 4, 0, true)           \
    X(randint32, LANES32, 4, 1, 4, 0, true)           \
    X(randint_long, LANES32, 8, 1, 4, 0, true)        \
    X(randint64, LANES64, 8, 1, 8, 0, true)           \
    X(bernoulli, BERNOULLI_LANES, 1, 1, 1, 0, true)   \
    X(below_f16, LANES32, 1, 1, 1, 2, true)           \
    X(below_bf16, LANES32, 1, 1, 1, 2, true)          \
    X(below_f32, LANES32, 1, 1, 1, 4, true)           \
    X(below_f64, BELOW_F64_LANES, 1, 1, 1, 8, true)

/* X(name, values in one step). With none, the sampler's values are the output. */
#define NATIVE_FINISHERS(X)  \
    X(nothing, 0)            \
    X(f16, LANES32)          \
    X(bf16, LANES32)         \
    X(shorten8, 1)           \
    X(shorten16, 1)          \
    X(shorten32, 1)          \
    X(widen, 1)              \
    X(mask16, 1)             \
    X(mask32, 1)             \
    X(mask64, 1)             \
    X(pack, PACK_LANES)      \
    X(dropout_f16, LANES32)  \
    X(dropout_bf16, LANES32) \
    X(dropout_f32, LANES32)  \
    X(dropout_f64, LANES64)  \
    X(round, 2 * LANES32)

/* X(name, elements in a block, bytes of input and of output for each, sampler, finisher).
 * Kernels that differ only in dtype stand together, in the order of sw_dtype or of size. */
#define NATIVE_SAMPLED_KERNELS(X)                                 \
    X(bits8, 16, 0, 1, bits, nothing)                             \
    X(bits16, 8, 0, 2, bits, nothing)                             \
    X(bits32, 4, 0, 4, bits, nothing)                             \
    X(bits64, 2, 0, 8, bits, nothing)                             \
    X(uniform_f16, 8, 0, 2, uniform16, f16)                       \
    X(uniform_bf16, 8, 0, 2, uniform16, bf16)                     \
    X(uniform_f32, 4, 0, 4, uniform32, nothing)                   \
    X(uniform_f64, 2, 0, 8, uniform64, nothing)                   \
    X(normal_f16, 8, 0, 2, normal16, f16)                         \
    X(normal_bf16, 8, 0, 2, normal16, bf16)                       \
    X(normal_f32, 4, 0, 4, normal32, nothing)                     \
    X(normal_f64, 2, 0, 8, normal64, nothing)                     \
    X(lognormal_f16, 8, 0, 2, lognormal16, f16)                   \
    X(lognormal_bf16, 8, 0, 2, lognormal16, bf16)                 \
    X(lognormal_f32, 4, 0, 4, lognormal32, nothing)               \
    X(lognormal_f64, 2, 0, 8, lognormal64, nothing)               \
    X(exponential_f16, 4, 0, 2, exponential32, f16)               \
    X(exponential_bf16, 4, 0, 2, exponential32, bf16)             \
    X(exponential_f32, 4, 0, 4, exponential32, nothing)           \
    X(exponential_f64, 2, 0, 8, exponential64, nothing)           \
    X(gumbel_f16, 4, 0, 2, gumbel32, f16)                         \
    X(gumbel_bf16, 4, 0, 2, gumbel32, bf16)                       \
    X(gumbel_f32, 4, 0, 4, gumbel32, nothing)                     \
    X(gumbel_f64, 2, 0, 8, gumbel64, nothing)                     \
    X(trimmed_f16, 4, 0, 2, trimmed32, f16)                       \
    X(trimmed_bf16, 4, 0, 2, trimmed32, bf16)                     \
    X(trimmed_f32, 4, 0, 4, trimmed32, nothing)                   \
    X(trimmed_f64, 2, 0, 8, trimmed64, nothing)                   \
    X(narrow_f16, 2, 0, 2, narrow32, f16)                         \
    X(narrow_bf16, 2, 0, 2, narrow32, bf16)                       \
    X(narrow_f32, 2, 0, 4, narrow32, nothing)                     \
    X(narrow_f64, 1, 0, 8, narrow64, nothing)                     \
    X(tail_f16, 2, 0, 2, tail32, f16)                             \
    X(tail_bf16, 2, 0, 2, tail32, bf16)                           \
    X(tail_f32, 2, 0, 4, tail32, nothing)                         \
    X(tail_f64, 1, 0, 8, tail64, nothing)                         \
    X(gamma_f16, 2, 0, 2, gamma32, f16)                           \
    X(gamma_bf16, 2, 0, 2, gamma32, bf16)                         \
    X(gamma_f32, 2, 0, 4, gamma32, nothing)                       \
    X(gamma_f64, 1, 0, 8, gamma64, nothing)                       \
    X(boosted_f16, 2, 0, 2, boosted32, f16)                       \
    X(boosted_bf16, 2, 0, 2, boosted32, bf16)                     \
    X(boosted_f32, 2, 0, 4, boosted32, nothing)                   \
    X(boosted_f64, 1, 0, 8, boosted64, nothing)                   \
    X(randint16_i8, 8, 0, 1, randint16, shorten8)                 \
    X(randint16_i16, 8, 0, 2, randint16, shorten16)               \
    X(randint16_i32, 8, 0, 4, randint16, nothing)                 \
    X(randint16_i64, 8, 0, 8, randint16, widen)                   \
    X(randint32_i16, 4, 0, 2, randint32, shorten16)               \
    X(randint32_i32, 4, 0, 4, randint32, nothing)                 \
    X(randint32_i64, 4, 0, 8, randint32, widen)                   \
    X(randint_long_i32, 2, 0, 4, randint_long, nothing)           \
    X(randint_long_i64, 2, 0, 8, randint_long, widen)             \
    X(randint64_i64, 2, 0, 8, randint64, nothing)                 \
    X(poisson_table_i32, 4, 0, 4, poisson_table, nothing)         \
    X(poisson_table_i64, 4, 0, 8, poisson_table, widen)           \
    X(poisson_series32_i32, 4, 0, 4, poisson_series32, nothing)   \
    X(poisson_series32_i64, 4, 0, 8, poisson_series32, widen)     \
    X(poisson_series64_i32, 2, 0, 4, poisson_series64, shorten32) \
    X(poisson_series64_i64, 2, 0, 8, poisson_series64, nothing)   \
    X(bernoulli8, 16, 0, 1, bernoulli, nothing)                   \
    X(bernoulli16, 16, 0, 2, bernoulli, mask16)                   \
    X(bernoulli32, 16, 0, 4, bernoulli, mask32)                   \
    X(bernoulli64, 16, 0, 8, bernoulli, mask64)                   \
    X(packed, 2, 0, 1, bernoulli, pack)                           \
    X(below_f16, 16, 2, 1, below_f16, nothing)                    \
    X(below_bf16, 16, 2, 1, below_bf16, nothing)                  \
    X(below_f32, 16, 4, 1, below_f32, nothing)                    \
    X(below_f64, 16, 8, 1, below_f64, nothing)                    \
    X(packed_f16, 2, 16, 1, below_f16, pack)                      \
    X(packed_bf16, 2, 16, 1, below_bf16, pack)                    \
    X(packed_f32, 2, 32, 1, below_f32, pack)                      \
    X(packed_f64, 2, 64, 1, below_f64, pack)                      \
    X(dropout_f16, 16, 2, 2, bernoulli, dropout_f16)              \
    X(dropout_bf16, 16, 2, 2, bernoulli, dropout_bf16)            \
    X(dropout_f32, 16, 4, 4, bernoulli, dropout_f32)              \
    X(dropout_f64, 16, 8, 8, bernoulli, dropout_f64)              \
    X(round, 8, 4, 2, bits, round)

/* These have no sampler or finisher. */
#define NATIVE_PERMUTATIONS(X)   \
    X(randperm_i32, 4, 0, 4, , ) \
    X(randperm_i64, 4, 0, 8, , )

#define NATIVE_KERNELS(X) NATIVE_SAMPLED_KERNELS(X) NATIVE_PERMUTATIONS(X)

#define NATIVE_ENUMERATOR(name, ...) NATIVE_##name,
typedef enum native_kernel {
    NATIVE_KERNELS(NATIVE_ENUMERATOR) NATIVE_KERNEL_COUNT
} native_kernel;
#undef NATIVE_ENUMERATOR

#endif
