/* Sharing a batch's rows among the CPU's threads, each with working memory of its own. */
#ifndef SW_KERNELS_OPS_BATCHES_SHARES_H
#define SW_KERNELS_OPS_BATCHES_SHARES_H

#include "kernels/core/kernel.h"
#include "kernels/ops/batches/batch.h"

/* Consecutive rows of a batch, for one thread. */
typedef struct share {
    const batch *rows;
    const void *context;
    uint64_t seed, offset;
    uint64_t begin, end;
    void *memory; /* not cleared */
} share;

typedef struct share_task {
    void (*run)(const share *part);
    const void *context;
    uint64_t row_work;     /* in elements */
    uint64_t memory_bytes; /* for each thread */
} share_task;

/* Finds the memory, takes the draw's offset, and then runs the task on all rows. */
sw_status shares_run(const kernel *self, const sw_call *call, const batch *rows, share_task task,
                     sw_error *error);

/* For an empty output, which costs its offsets all the same. */
sw_status shares_run_none(const kernel *self, const sw_call *call, sw_error *error);

/* How many rows of the share are numbered straight on from `row`. */
static inline uint64_t share_later_rows(const share *part, uint64_t row)
{
    return part->rows->is_unbroken ? part->end - row - 1 : 0;
}

/* Stores an index or a count as an i32 or i64. */
static inline void share_store(char *to, uint64_t value, size_t size)
{
    if (size == 8)
        __builtin_memcpy(to, &value, 8);
    else
        __builtin_memcpy(to, &value, 4);
}

#endif
