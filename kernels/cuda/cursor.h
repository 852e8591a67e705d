/* A draw's seed and offset on the device, where a cursor may supply them.
 *
 * A kernel of one thread goes first: it takes the offsets atomically, and leaves them in one of the
 * cursor's claims for the draw's threads to read. Another frees the claim afterwards. So streams
 * can share a cursor, and nothing is allocated, which would restrict what a graph can be used for.
 * A claim goes by its output's address, which no two draws in flight can share. */
#ifndef SW_KERNELS_CUDA_CURSOR_H
#define SW_KERNELS_CUDA_CURSOR_H

#include "kernels/core/cursor.h"
#include "kernels/core/kernel.h"
#include "kernels/cuda/target.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct draw_source {
    uint64_t seed, offset;    /* unless there is a cursor */
    sw_device_cursor *cursor; /* in device memory, or NULL */
    uint64_t cost;
    uint64_t owner; /* the output's address, or 0 if it is empty and needs no claim */
} draw_source;

draw_source draw_source_of(const sw_call *call, uint64_t cost);

/* The first of the cursor's claims that `owner` holds, or SW_CURSOR_CLAIMS. */
DEVICE_FN int cursor_find_claim(const sw_device_cursor *cursor, uint64_t owner)
{
    int claim = 0;
    DEVICE_ROLLED
    while (claim < SW_CURSOR_CLAIMS && shared_load(&cursor->claims[claim].owner) != owner)
        claim++;
    return claim;
}

/* False if the cursor refused the draw, which must then write nothing. */
DEVICE_FN bool draw_source_read(const draw_source *source, uint64_t *seed, uint64_t *offset)
{
    *seed = source->seed;
    *offset = source->offset;
    if (!source->cursor)
        return true;
    int claim = cursor_find_claim(source->cursor, source->owner);
    if (claim == SW_CURSOR_CLAIMS)
        return false;
    *seed = source->cursor->seed;
    *offset = source->cursor->claims[claim].offset;
    return true;
}

/* Queue these before a draw's first kernel and after its last. Without a cursor they do nothing. */
sw_status draw_source_claim(const cuda_target *target, const draw_source *source, sw_error *error);
sw_status draw_source_release(const cuda_target *target, const draw_source *source,
                              sw_error *error);

/* Queues the kernels of a draw whose output is not empty. */
typedef sw_status draw_launcher(const kernel *self, const sw_call *call, const cuda_target *target,
                                sw_error *error);

/* The `execute` of a draw: checks its inputs, and calls `launch` between a claim and its release.
 */
sw_status draw_execute(const kernel *self, const sw_call *call, draw_launcher *launch,
                       sw_error *error);

extern const device_kernel cursor_claim, cursor_release;

#ifdef __cplusplus
}
#endif

#endif
