#include "cuda/cursor.h"

DEVICE_KERNEL(cursor_advance, draw_source)
{
    uint64_t seed, offset;
    if (thread.index > 0)
        return;
    if (draw_source_read(job, &seed, &offset))
        job->cursor->offset = offset + job->cost;
    else
        job->cursor->refused++;
}
