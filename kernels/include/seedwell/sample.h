/* The native draws inside your own C, C++ and CUDA code, with the bits that the ops give.
 *
 * A thread takes one Philox block at a time. Block j of a draw holds its elements
 * [j * N, j * N + N), where N depends on the op and dtype.
 *
 *     __global__ void add_noise(float *x, uint64_t seed, uint64_t offset)
 *     {
 *         uint64_t j = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
 *         float z[4];
 *         sw_normal_f32x4(seed, offset, j, z);
 *         for (int k = 0; k < 4; k++)
 *             x[4 * j + k] += z[k];
 *     }
 *
 * Compile without fast-math, and run in the default floating-point mode. C++ must be C++17. */
#ifndef SEEDWELL_SAMPLE_H
#define SEEDWELL_SAMPLE_H

#include <seedwell/maths/kernels.h>
#include <seedwell/op.h>

/* nvcc defines no macro for --use_fast_math or --ftz=true, which flush small values to zero. Its
 * optimiser knows, though, and then leaves a call here that cannot be linked. */
#if defined(__NVCC__) && defined(__CUDA_ARCH__)
extern "C" __device__ int __nvvm_reflect(const char *setting);
extern "C" __device__ void sw_samplers_need_nvcc_without_fast_math(void);
static __device__ __attribute__((used)) void sw_refuse_fast_math(void)
{
    if (__nvvm_reflect("__CUDA_FTZ"))
        sw_samplers_need_nvcc_without_fast_math();
}
#endif

/* ---- The standard distributions, which need no library: uniform on [0, 1), and so on ---- */

#define SW_STANDARD(name, kernel, type, last_step)                                  \
    SW_INLINE void name(uint64_t seed, uint64_t offset, uint64_t block, type out[]) \
    {                                                                               \
        sw_native_constants c;                                                      \
        c.shift = 0;                                                                \
        c.scale = c.greatest = 1;                                                   \
        c.uniform.unit = last_step;                                                 \
        kernel(&c, seed, offset, block, NULL, out);                                 \
    }
SW_STANDARD(sw_uniform_f32x4, sw_native_uniform_f32, float, 0x1p-24)
SW_STANDARD(sw_uniform_f64x2, sw_native_uniform_f64, double, 0x1p-53)
SW_STANDARD(sw_normal_f32x4, sw_native_normal_f32, float, 0)
SW_STANDARD(sw_normal_f64x2, sw_native_normal_f64, double, 0)
SW_STANDARD(sw_exponential_f32x4, sw_native_exponential_f32, float, 0)
SW_STANDARD(sw_exponential_f64x2, sw_native_exponential_f64, double, 0)
SW_STANDARD(sw_gumbel_f32x4, sw_native_gumbel_f32, float, 0)
SW_STANDARD(sw_gumbel_f64x2, sw_native_gumbel_f64, double, 0)
#undef SW_STANDARD

/* ---- Any native op but categorical, with any parameters ---- */

/* Plain data, made on the host. Pass it to a CUDA kernel by value. */
typedef struct sw_sampler {
    sw_native_constants constants;
    int kernel;         /* an sw_native_kernel */
    int block_elements; /* N, at most 16 */
} sw_sampler;

/* Checks the call as sw_call_cost does. Its seed, offset and data go unread. */
SW_API sw_status sw_sampler_prepare(const sw_call *call, sw_sampler *out, sw_error *error);

/* Writes a block's elements. `in` holds the same elements of the op's tensor argument, or is NULL.
 * This holds every kernel. Where you know which you need, as for a dropout mask, call it directly:
 * sw_native_bernoulli8(&sampler.constants, seed, offset, block, NULL, mask). */
SW_INLINE void sw_sample_block(const sw_sampler *prepared, uint64_t seed, uint64_t offset,
                               uint64_t block, const void *in, void *out)
{
#define SW_SAMPLE_CASE(name, ...)                                             \
    case SW_NATIVE_##name:                                                    \
        sw_native_##name(&prepared->constants, seed, offset, block, in, out); \
        break;
    switch (prepared->kernel) {
        SW_NATIVE_KERNELS(SW_SAMPLE_CASE)
    }
#undef SW_SAMPLE_CASE
}

#endif
