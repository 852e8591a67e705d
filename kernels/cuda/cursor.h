/* A draw's seed and offset on the device, where a cursor may supply them.
 *
 * A kernel of one thread goes first. It takes the offsets atomically, and leaves them in a private
 * cursor in scratch memory, which the draw's threads read. So any number of streams can share a
 * cursor.
 *
 * By the time that a draw is refused, its call has returned. So a last kernel poisons its output,
 * and the first leaves a notice in host memory, which the next call with that cursor finds. */
#ifndef SW_KERNELS_CUDA_CURSOR_H
#define SW_KERNELS_CUDA_CURSOR_H

#include "kernels/core/cursor.h"
#include "kernels/core/kernel.h"
#include "kernels/cuda/rows.h"
#include "kernels/cuda/target.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct draw_source {
    uint64_t seed, offset;    /* unless there is a cursor */
    sw_device_cursor *cursor; /* in device memory, or NULL */
    uint64_t cost;
} draw_source;

draw_source draw_source_of(const sw_call *call, uint64_t cost);

/* For a source that has been claimed. False if the draw was refused, and must write nothing. */
DEVICE_FN bool draw_source_read(const draw_source *source, uint64_t *seed, uint64_t *offset)
{
    const sw_device_cursor *own = source->cursor;
    *seed = source->seed;
    *offset = source->offset;
    if (!own)
        return true;
    *seed = own->seed;
    *offset = own->offset;
    return !own->refused;
}

/* Comes before a draw's first kernel, and replaces the source's cursor, if any, by a private one.
 * Outside a capture it gives SW_EXHAUSTED if the cursor is known to have refused a draw. */
sw_status draw_source_claim(const cuda_target *target, draw_source *source, sw_error *error);

/* Follows every claim that succeeded. `status` is that of queueing the draw's kernels, and is
 * returned if it is a failure. */
sw_status draw_source_release(const cuda_target *target, const draw_source *source,
                              const sw_tensor *out, sw_status status, sw_error *error);

/* Queues the kernels of a draw whose output is not empty. */
typedef sw_status draw_launcher(const kernel *self, const sw_call *call, const cuda_target *target,
                                sw_error *error);

/* The `execute` of a draw: checks its inputs, and calls `launch` between a claim and its release,
 * with the private cursor in the call. `launch` may be NULL if the output is empty. */
sw_status draw_execute(const kernel *self, const sw_call *call, draw_launcher *launch,
                       sw_error *error);

typedef struct claim_job {
    draw_source source;
    sw_device_cursor *own;
    uint64_t *notice; /* in host memory: it gets the address of a cursor that refuses */
} claim_job;

typedef struct poison_job {
    const sw_device_cursor *own;
    row_map elements;
    int element_bytes;
    uint32_t words[2]; /* of the value; a wider one repeats them */
} poison_job;

extern const device_kernel cursor_claim, cursor_poison;

#ifdef __cplusplus
}
#endif

#endif
