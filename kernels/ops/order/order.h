/* Choosing without replacement, and shuffling. What both devices share.
 *
 * `choose` and the shuffles are all Fisher and Yates's method: step i of a row swaps place i with
 * a target from i to n - 1. A target depends only on the draw, so all can be found at once. */
#ifndef SW_KERNELS_OPS_ORDER_ORDER_H
#define SW_KERNELS_OPS_ORDER_ORDER_H

#include "kernels/core/kernel.h"
#include "kernels/ops/batches/batch.h"

#include <seedwell/maths/sampler.h>
#include <seedwell/philox.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    ORDER_NARROW_LIMIT = 1 << 24 /* up to this many items, a field has 32 bits */
};

/* The constants of these ops' kernels. */
typedef struct __attribute__((may_alias)) order_plan {
    uint64_t items; /* to choose from */
    int axis;       /* of the output, along which rows run */
    bool is_shared; /* all rows take the order of row 0 */
} order_plan;

static inline const order_plan *order_plan_of(const kernel *self)
{
    return (const order_plan *)self->constants;
}

typedef sw_status order_executor(const kernel *self, const sw_call *call, sw_error *error);
order_executor choose_execute_cpu, weighted_execute_cpu, shuffle_execute_cpu;
order_executor choose_execute_cuda, weighted_execute_cuda, shuffle_execute_cuda;

/* Whether a shuffle's input is its output. */
static inline bool shuffle_is_in_place(const sw_call *call)
{
    return call->args[0].tensor->data == call->out->data;
}

/* Field `place` of a block. Choices, unlike an index, keep a GPU's block in registers. */
DEVICE_FN uint64_t order_field(sw_block block, unsigned place, bool is_narrow)
{
    bool is_back = is_narrow ? place & 2 : place & 1;
    uint64_t low = is_back ? block.words[2] : block.words[0];
    uint64_t high = is_back ? block.words[3] : block.words[1];
    return !is_narrow ? high << 32 | low : place & 1 ? high : low;
}

/* floor(range * U), where U's digits are `field` and then the fields of element `index`'s later
 * attempts. They are read only while they could still carry, so it is exact without a division. */
DEVICE_FN uint64_t order_scale(uint64_t seed, uint64_t offset, uint64_t index, uint64_t field,
                               uint64_t range, bool is_narrow)
{
    uint64_t most = is_narrow ? UINT32_MAX : UINT64_MAX;
    uint64_t whole = is_narrow ? field * range >> 32 : multiply_high(field, range);
    uint64_t room = most - (field * range & most); /* in the last digit, before it carries */
    DEVICE_ROLLED
    for (uint64_t t = 1; room < range - 1 && t <= SW_LAST_ATTEMPT; t++) {
        field =
            order_field(sw_philox_block(seed, offset, t << SW_ATTEMPT_SHIFT | index), 0, is_narrow);
        uint64_t added = is_narrow ? field * range >> 32 : multiply_high(field, range);
        if (added != room)
            return whole + (added > room);
        room = most - (field * range & most);
    }
    return whole;
}

#ifdef __cplusplus
}
#endif

#endif
