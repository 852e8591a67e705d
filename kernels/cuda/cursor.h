/* A draw's seed and offset on the device, where a cursor may supply them.
 *
 * The draw's kernels only read the cursor. A kernel of one thread follows them and moves it. */
#ifndef SW_CUDA_CURSOR_H
#define SW_CUDA_CURSOR_H

#include "cuda/target.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct draw_source {
    uint64_t seed, offset;    /* unless there is a cursor */
    sw_device_cursor *cursor; /* in device memory, or NULL */
    uint64_t cost;
} draw_source;

static inline draw_source draw_source_of(const sw_draw *draw, uint64_t cost)
{
    draw_source source = {draw->seed, draw->offset, draw->cursor, cost};
    return source;
}

/* False if the cursor has no room for the draw, which must then write nothing. */
DEVICE_FN bool draw_source_read(const draw_source *source, uint64_t *seed, uint64_t *offset)
{
    const sw_device_cursor *cursor = source->cursor;
    *seed = cursor ? cursor->seed : source->seed;
    *offset = cursor ? cursor->offset : source->offset;
    return !cursor || (*offset % SW_DRAW_COST == 0 && *offset <= cursor->end &&
                       cursor->end - *offset >= source->cost);
}

/* Queues the move of the cursor, if there is one. Call it after queueing the draw's last kernel. */
sw_status draw_source_advance(const cuda_target *target, const draw_source *source,
                              sw_error *error);

extern const device_kernel cursor_advance;

#ifdef __cplusplus
}
#endif

#endif
