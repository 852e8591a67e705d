/* `choose` on the CPU. A whole permutation is shuffled where it lies. For fewer items, only the
 * places that some step has touched are kept: the first in an array, and the rest by hashing. */
#include "kernels/core/tensor.h"
#include "kernels/ops/batches/shares.h"
#include "kernels/ops/order/targets.h"

#include <string.h>

typedef struct choosing {
    uint64_t items;
    size_t out_bytes;
    uint64_t near; /* places that have an entry in the array */
    int slot_bits; /* of the hash table, or 0 if there is none */
} choosing;

/* Only items from the row's first places are ever moved, so 32 bits hold them. */
typedef struct places {
    uint64_t *targets; /* of the steps so far */
    uint32_t *slots;   /* one more than the last step that had some far place as its target */
    uint32_t *items;   /* at each near place; at a step's own place, the one that it sent away */
} places;

SW_INLINE void count_up(char *row, int64_t stride, uint64_t count, size_t size)
{
    for (uint64_t k = 0; k < count; k++)
        share_store(row + (int64_t)k * stride, k, size);
}

static void permute_rows(const share *part)
{
    const choosing *how = part->context;
    int64_t stride = part->rows->map.strides[0][TRACK_OUT];
    target_source targets;
    targets_open(&targets, part->seed, part->offset, how->items, how->items);
    targets_swapper *swap = targets_swapper_for(how->items, how->out_bytes);
    target_run run;
    for (uint64_t row = part->begin; row < part->end; row++) {
        row_place place = row_locate(&part->rows->map, row);
        char *out = row_address(&part->rows->map, &place, TRACK_OUT, 0);
        if (how->out_bytes == 8 && stride == 8)
            count_up(out, 8, how->items, 8);
        else
            count_up(out, stride, how->items, how->out_bytes);
        for (uint64_t step = 0; step < how->items; step += run.count) {
            run = targets_next(&targets, place.at[TRACK_INDEX], step, share_later_rows(part, row));
            swap(run, step, out, stride, how->out_bytes);
        }
    }
}

/* Makes one swap, and returns the item that comes to the step's place. Targets are random, so
 * their own last bits are a good hash. */
SW_INLINE uint64_t take(choosing how, places p, uint64_t step, uint64_t target)
{
    if (target < how.near) {
        uint32_t item = p.items[target];
        p.items[target] = p.items[step];
        return item;
    }
    uint64_t mask = ((uint64_t)1 << how.slot_bits) - 1, slot = target & mask, item = target;
    for (; p.slots[slot]; slot = (slot + 1) & mask) {
        if (p.targets[p.slots[slot] - 1] == target) {
            item = p.items[p.slots[slot] - 1];
            break;
        }
    }
    p.slots[slot] = (uint32_t)step + 1;
    p.targets[step] = target;
    return item;
}

static void choose_rows(const share *part)
{
    const choosing how = *(const choosing *)part->context;
    uint64_t length = part->rows->length, slots = how.slot_bits ? (uint64_t)1 << how.slot_bits : 0;
    int64_t stride = part->rows->map.strides[0][TRACK_OUT];
    places p = {.targets = part->memory};
    p.slots = (uint32_t *)(p.targets + (slots ? length : 0));
    p.items = p.slots + slots;
    target_source targets;
    targets_open(&targets, part->seed, part->offset, how.items, length);
    for (uint64_t row = part->begin; row < part->end; row++) {
        row_place place = row_locate(&part->rows->map, row);
        char *out = row_address(&part->rows->map, &place, TRACK_OUT, 0);
        memset(p.slots, 0, slots * sizeof *p.slots);
        count_up((char *)p.items, 4, how.near, 4);
        for (uint64_t step = 0; step < length;) {
            target_run run =
                targets_next(&targets, place.at[TRACK_INDEX], step, share_later_rows(part, row));
            for (size_t k = 0; k < run.count; k++, step++) {
                uint64_t soon = run.at[k + TARGETS_AHEAD];
                __builtin_prefetch(slots ? p.slots + (soon & (slots - 1)) : p.items + soon, 1);
                share_store(out + (int64_t)step * stride, take(how, p, step, run.at[k]),
                            how.out_bytes);
            }
        }
    }
}

sw_status choose_execute_cpu(const kernel *self, const sw_call *call, sw_error *error)
{
    const order_plan *plan = order_plan_of(self);
    if (!sw_tensor_count(call->out))
        return shares_run_none(self, call, error);
    batch rows;
    batch_of(call, &rows);
    choosing how = {plan->items, dtype_size(call->out->dtype), plan->items, 0};
    share_task task = {permute_rows, &how, rows.length, 0};
    if (rows.length < how.items) {
        /* The table is at most a quarter full. The array alone is better while it is no larger. */
        if (how.items > 10 * rows.length || how.items > UINT32_MAX) {
            how.near = rows.length;
            how.slot_bits = 64 - __builtin_clzll(4 * rows.length - 1);
            task.memory_bytes = 8 * rows.length + ((uint64_t)4 << how.slot_bits);
        }
        task.run = choose_rows;
        task.memory_bytes += 4 * how.near;
    }
    return shares_run(self, call, &rows, task, error);
}
