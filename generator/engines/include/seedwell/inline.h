/* The qualifier of functions that headers define for C, C++ and CUDA alike. */
#ifndef SEEDWELL_INLINE_H
#define SEEDWELL_INLINE_H

#if defined(__CUDACC__)
#define SW_INLINE static __host__ __device__ __forceinline__
#elif defined(__OPTIMIZE__)
#define SW_INLINE static inline __attribute__((always_inline, unused))
#else
#define SW_INLINE static inline __attribute__((unused))
#endif

/* Goes before a short loop of fixed length, so that the arrays it indexes stay in registers. */
#if defined(__CUDA_ARCH__)
#define SW_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__)
#define SW_UNROLL
#else
#define SW_UNROLL _Pragma("GCC unroll 16")
#endif

#endif
