/* Refusing a call for the values in a device tensor, as the CPU does.
 *
 * A kernel looks at the values and the host waits for its input check. A stream that is capturing
 * cannot be waited for, so there a bad value fails an assertion on the device when the graph runs.
 */
#ifndef SW_KERNELS_CUDA_INPUT_CHECK_H
#define SW_KERNELS_CUDA_INPUT_CHECK_H

#include "kernels/cuda/rows.h"
#include "kernels/cuda/target.h"

#ifdef __cplusplus
extern "C" {
#endif

#define INPUT_CHECK_GOOD UINT64_MAX /* any other input check is the least place that is bad */

/* Gives a word of device memory for kernels to record the input check in, or NULL in a capture. */
sw_status input_check_open(const cuda_target *target, uint64_t **word, sw_error *error);

/* Waits for the input check, unless `status` says that queueing its kernels failed. Frees the word.
 */
sw_status input_check_close(const cuda_target *target, uint64_t *word, sw_status status,
                            uint64_t *input_check, sw_error *error);

DEVICE_FN void input_check_record(uint64_t *word, uint64_t place)
{
#if defined(__CUDACC__)
    atomicMin((unsigned long long *)word, place);
#else
    *word = place < *word ? place : *word;
#endif
}

#ifdef __cplusplus
}
#endif

#endif
