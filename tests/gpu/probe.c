/* Uses cuda:0 with none of Seedwell, to tell the machine's faults from ours. */
#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void)
{
    void *memory;
    cudaError_t result;
    if ((result = cudaMalloc(&memory, 1)) || (result = cudaMemset(memory, 0, 1)) ||
        (result = cudaDeviceSynchronize()) || (result = cudaFree(memory)))
        fprintf(stderr, "gpu_probe: %s\n", cudaGetErrorString(result));
    return result != cudaSuccess;
}
