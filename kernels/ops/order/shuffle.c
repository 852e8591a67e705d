/* The shuffles on the CPU: each row is copied to the output and shuffled there. */
#include "kernels/core/tensor.h"
#include "kernels/ops/batches/shares.h"
#include "kernels/ops/order/targets.h"

#include <string.h>

typedef struct shuffling {
    size_t item_bytes;
    bool is_in_place;
} shuffling;

SW_INLINE void copy_items(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                          uint64_t count, size_t size)
{
    for (int64_t k = 0; k < (int64_t)count; k++)
        memcpy(to + k * to_stride, from + k * from_stride, size);
}

SW_INLINE void copy_row(const batch *rows, const row_place *place, size_t size)
{
    char *to = row_address(&rows->map, place, TRACK_OUT, 0);
    const char *from = row_address(&rows->map, place, TRACK_IN, 0);
    int64_t to_stride = rows->map.strides[0][TRACK_OUT];
    int64_t from_stride = rows->map.strides[0][TRACK_IN];
    if (to_stride == (int64_t)size && from_stride == to_stride)
        memcpy(to, from, rows->length * size);
    else if (size == 8)
        copy_items(to, to_stride, from, from_stride, rows->length, 8);
    else if (size == 4)
        copy_items(to, to_stride, from, from_stride, rows->length, 4);
    else
        copy_items(to, to_stride, from, from_stride, rows->length, size);
}

static void shuffle_each(const share *part)
{
    const shuffling *how = part->context;
    const row_map *map = &part->rows->map;
    uint64_t length = part->rows->length;
    target_source targets;
    targets_open(&targets, part->seed, part->offset, length, length);
    targets_swapper *swap = targets_swapper_for(length, how->item_bytes);
    target_run run;
    for (uint64_t row = part->begin; row < part->end; row++) {
        row_place place = row_locate(map, row);
        if (!how->is_in_place)
            copy_row(part->rows, &place, how->item_bytes);
        for (uint64_t step = 0; step < length; step += run.count) {
            run = targets_next(&targets, place.at[TRACK_INDEX], step, share_later_rows(part, row));
            swap(run, step, row_address(map, &place, TRACK_OUT, 0), map->strides[0][TRACK_OUT],
                 how->item_bytes);
        }
    }
}

static void shuffle_alike(const share *part)
{
    const shuffling *how = part->context;
    const row_map *map = &part->rows->map;
    uint64_t length = part->rows->length;
    target_source targets;
    targets_open(&targets, part->seed, part->offset, length, length);
    targets_swapper *swap = targets_swapper_for(length, how->item_bytes);
    target_run run;
    for (uint64_t step = 0; step < length; step += run.count) {
        run = targets_next(&targets, 0, step, 0);
        for (uint64_t row = part->begin; row < part->end; row++) {
            row_place place = row_locate(map, row);
            if (step == 0 && !how->is_in_place)
                copy_row(part->rows, &place, how->item_bytes);
            swap(run, step, row_address(map, &place, TRACK_OUT, 0), map->strides[0][TRACK_OUT],
                 how->item_bytes);
        }
    }
}

/* Under one order, the last axes move as one item for as long as they are contiguous. This drops
 * them from both tensors, and returns how many elements an item has. */
static int64_t merge_last_axes(sw_tensor *x, sw_tensor *out, int axis)
{
    int64_t elements = 1;
    for (int last = out->ndim - 1; last > axis; elements *= out->shape[last--]) {
        if (out->shape[last] != 1 &&
            (x->strides[last] != elements || out->strides[last] != elements))
            break;
        x->ndim = out->ndim = last;
    }
    return elements;
}

sw_status shuffle_execute_cpu(const kernel *self, const sw_call *call, sw_error *error)
{
    const order_plan *plan = order_plan_of(self);
    if (!sw_tensor_count(call->out))
        return shares_run_none(self, call, error);
    sw_tensor x = *call->args[0].tensor, out = *call->out;
    sw_call merged = {call->op, &out, {sw_arg_tensor(&x)}, {0}, {0}};
    int64_t elements = plan->is_shared ? merge_last_axes(&x, &out, plan->axis) : 1;
    batch rows;
    batch_of_lines(plan->is_shared ? &merged : call, plan->axis, &rows);
    shuffling how = {elements * dtype_size(out.dtype), shuffle_is_in_place(call)};
    share_task task = {plan->is_shared ? shuffle_alike : shuffle_each, &how, rows.length * elements,
                       0};
    return shares_run(self, call, &rows, task, error);
}
