#include "kernels/ops/batches/shares.h"

#include "kernels/cpu/parallel.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_SHARES = 128,
    STACK_BYTES = 4096, /* of working memory, so that small calls allocate nothing */
    LINE_BYTES = 64
};

typedef struct sharing {
    share whole;
    share_task task;
    uint64_t count;
} sharing;

static void run_shares(void *context, uint64_t begin, uint64_t end)
{
    const sharing *s = context;
    for (uint64_t k = begin; k < end; k++) {
        share part = s->whole;
        part.begin = s->whole.end * k / s->count;
        part.end = s->whole.end * (k + 1) / s->count;
        part.memory = (char *)s->whole.memory + k * s->task.memory_bytes;
        s->task.run(&part);
    }
}

sw_status shares_run(const kernel *self, const sw_call *call, const batch *rows, share_task task,
                     sw_error *error)
{
    _Alignas(LINE_BYTES) char small[STACK_BYTES];
    uint64_t count = MIN(rows->map.items, (uint64_t)MIN(MAX(call->exec.threads, 1), MOST_SHARES));
    double grains = (double)rows->map.items * (double)task.row_work / KERNEL_GRAIN;
    count = grains + 1 < (double)count ? (uint64_t)grains + 1 : count;
    task.memory_bytes = (task.memory_bytes + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES;
    void *large = NULL;
    if (count * task.memory_bytes > sizeof small && !(large = malloc(count * task.memory_bytes)))
        return sw_fail_no_memory(error);

    sharing s = {
        {rows, task.context, 0, 0, 0, rows->map.items, large ? large : small}, task, count};
    sw_status status = kernel_take_offset(self, call, &s.whole.seed, &s.whole.offset, error);
    if (!status && count == 1)
        task.run(&s.whole);
    else if (!status)
        parallel_for(call->exec.threads, count, 1, run_shares, &s);
    free(large);
    return status;
}

sw_status shares_run_none(const kernel *self, const sw_call *call, sw_error *error)
{
    uint64_t seed, offset;
    return kernel_take_offset(self, call, &seed, &offset, error);
}
