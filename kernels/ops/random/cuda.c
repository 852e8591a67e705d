/* Launches the native random kernels. */
#include "kernels/ops/random/cuda.h"

#include "kernels/ops/random/prepare.h"

#include <string.h>

enum {
    /* A dense kernel leaves a partial block at the end to a second launch. Below this many items,
     * that would cost more than the dense kernel saves. */
    ITEMS_WORTH_TWO_LAUNCHES = 1 << 20
};

typedef struct block_size {
    int elements, in_bytes, out_bytes;
} block_size;

#define BLOCK_SIZE(name, elements, in_bytes, out_bytes, ...) {elements, in_bytes, out_bytes},
static const block_size block_sizes[] = {SW_NATIVE_KERNELS(BLOCK_SIZE)};

/* The most blocks that any row reaches into. */
static uint64_t blocks_per_row(const geometry *shape, uint64_t elements)
{
    uint64_t lead = shape->first % elements;
    for (int axis = 0; axis < shape->ndim - 1; axis++)
        if (shape->strides[GEOMETRY_INDEX][axis] % elements)
            lead = elements - 1;
    return (lead + shape->shape[shape->ndim - 1] + elements - 1) / elements;
}

static bool is_dense(const row_map *rows, int track, int size)
{
    return rows->strides[0][track] == size && row_map_is_aligned(rows, track, PACKET_BYTES);
}

/* Gives the job's whole blocks to a dense kernel if one suits them, and leaves the rest in `job`.
 */
static sw_status launch_dense(const cuda_target *target, int variant, native_job *job,
                              sw_error *error)
{
    block_size size = block_sizes[variant];
    row_map *rows = &job->rows;
    uint64_t first = rows->origin[TRACK_INDEX], blocks = job->length / size.elements;
    uint64_t parts = DENSE_PARTS(size.elements * size.out_bytes);
    if (!dense_device_kernels[variant] || rows->outer_axes || first % size.elements ||
        !is_dense(rows, TRACK_OUT, size.out_bytes) || !is_dense(rows, TRACK_IN, size.in_bytes) ||
        (blocks < rows->items && blocks * parts < ITEMS_WORTH_TWO_LAUNCHES))
        return SW_OK;

    dense_job dense = {.source = job->source,
                       .begin = first / size.elements * parts,
                       .end = (first / size.elements + blocks) * parts,
                       .in = rows->origin[TRACK_IN] - first * size.in_bytes,
                       .out = rows->origin[TRACK_OUT] - first * size.out_bytes,
                       .constants = job->constants};
    int64_t taken = (int64_t)blocks * size.elements;
    for (int track = 0; track < ROW_TRACKS; track++)
        rows->origin[track] += taken * rows->strides[0][track];
    rows->items -= blocks;
    job->length -= taken;
    return cuda_target_launch(target, dense_device_kernels[variant], blocks * parts, &dense, error);
}

static sw_status launch_blocks(const kernel *self, const sw_call *call, const cuda_target *target,
                               sw_error *error)
{
    geometry shape;
    geometry_of(call, &shape);
    geometry_keep_rows_consecutive(&shape);
    block_size size = block_sizes[self->variant];
    native_job job = {.source = draw_source_of(call, self->cost),
                      .length = shape.shape[shape.ndim - 1]};
    memcpy(&job.constants, self->constants, sizeof job.constants);
    row_map_init(&job.rows, &shape, blocks_per_row(&shape, size.elements));
    row_map_follow_output(&job.rows, call, &shape);
    if (size.in_bytes)
        row_map_follow(&job.rows, TRACK_IN, &shape, 0, (uintptr_t)call->args[0].tensor->data,
                       size.in_bytes);
    RETURN_IF_ERROR(launch_dense(target, self->variant, &job, error));

    const device_kernel *chosen = native_device_kernels[self->variant];
    if ((self->variant == SW_NATIVE_randperm_i32 || self->variant == SW_NATIVE_randperm_i64) &&
        job.constants.permutation.count <= SW_SHUFFLE_LIMIT)
        chosen = size.out_bytes == 4 ? &draw_shuffle_i32 : &draw_shuffle_i64;
    return cuda_target_launch(target, chosen, job.rows.items, &job, error);
}

sw_status cuda_execute_native(const kernel *self, const sw_call *call, sw_error *error)
{
    return draw_execute(self, call, launch_blocks, error);
}
