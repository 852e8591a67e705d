/* cuRAND's device header, compiled for the host. */
#include <cuda_runtime.h>
#define QUALIFIERS static inline
#include <curand_kernel.h>

#include <cstdint>
#include <cstring>

extern "C" void curand_block(uint64_t seed, uint64_t subsequence, uint64_t offset, uint32_t *words)
{
    curandStatePhilox4_32_10_t state;
    curand_init(seed, subsequence, offset, &state);
    uint4 block = curand4(&state);
    memcpy(words, &block, sizeof block);
}
