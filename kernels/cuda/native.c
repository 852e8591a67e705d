/* Launches the native random kernels. */
#include "cuda/native.h"

#include "core/kernel.h"

#include <math.h>
#include <string.h>

typedef struct block_size {
    int elements, in_bytes, out_bytes;
} block_size;

#define BLOCK_SIZE(name, elements, in_bytes, out_bytes, ...) {elements, in_bytes, out_bytes},
static const block_size block_sizes[] = {NATIVE_KERNELS(BLOCK_SIZE)};

static void follow_output(row_map *rows, const sw_call *call, const geometry *shape)
{
    row_map_follow(rows, TRACK_OUT, shape, GEOMETRY_OUT, (uintptr_t)call->out->data,
                   (int64_t)sw_dtype_size(call->out->dtype));
    row_map_follow(rows, TRACK_INDEX, shape, GEOMETRY_INDEX, shape->first, 1);
}

/* The most blocks that any row reaches into. */
static uint64_t blocks_per_row(const geometry *shape, uint64_t elements)
{
    uint64_t lead = shape->first % elements;
    for (int axis = 0; axis < shape->ndim - 1; axis++)
        if (shape->strides[GEOMETRY_INDEX][axis] % elements)
            lead = elements - 1;
    return (lead + shape->shape[shape->ndim - 1] + elements - 1) / elements;
}

static sw_status launch_blocks(const kernel *self, const sw_call *call, const cuda_target *target,
                               geometry *shape, sw_error *error)
{
    if (shape->strides[GEOMETRY_INDEX][shape->ndim - 1] != 1) {
        /* A shard one element wide lost its last axis, and rows need consecutive indices. */
        for (int which = 0; which < GEOMETRY_ROWS; which++)
            shape->strides[which][shape->ndim] = 1;
        shape->shape[shape->ndim++] = 1;
    }
    block_size size = block_sizes[self->variant];
    native_job job = {.source = draw_source_of(&call->draw, self->cost),
                      .length = shape->shape[shape->ndim - 1]};
    memcpy(&job.constants, self->constants, sizeof job.constants);
    row_map_init(&job.rows, shape, blocks_per_row(shape, size.elements));
    follow_output(&job.rows, call, shape);
    if (size.in_bytes)
        row_map_follow(&job.rows, TRACK_IN, shape, 0, (uintptr_t)call->args[0].tensor->data,
                       size.in_bytes);

    const device_kernel *chosen = native_device_kernels[self->variant];
    if ((self->variant == NATIVE_randperm_i32 || self->variant == NATIVE_randperm_i64) &&
        job.constants.permutation.count <= SHUFFLE_LIMIT)
        chosen = size.out_bytes == 4 ? &draw_shuffle_i32 : &draw_shuffle_i64;
    return cuda_target_launch(target, chosen, job.rows.items, &job, error);
}

/* A thread goes through its own run and then through all runs of its row, so both are about the
 * square root of the row. */
static weights_job plan_weights(const sw_tensor *weights)
{
    geometry shape = {.ndim = weights->ndim};
    memcpy(shape.shape, weights->shape, sizeof shape.shape);
    memcpy(shape.strides[0], weights->strides, sizeof shape.strides[0]);

    weights_job job = {.dtype = weights->dtype, .count = (uint32_t)shape.shape[shape.ndim - 1]};
    job.run_length = (uint32_t)ceil(sqrt(job.count));
    job.runs = divisor_of((job.count + job.run_length - 1) / job.run_length);
    row_map_init(&job.rows, &shape, job.runs.value);
    row_map_follow(&job.rows, TRACK_IN, &shape, 0, (uintptr_t)weights->data,
                   (int64_t)sw_dtype_size(weights->dtype));
    return job;
}

static sw_status launch_categorical(const kernel *self, const sw_call *call,
                                    const cuda_target *target, const geometry *shape,
                                    sw_error *error)
{
    weights_job table = plan_weights(call->args[0].tensor);
    uint64_t runs = table.rows.items, rows = runs / table.runs.value;
    void *scratch;
    sw_status status = target->api->scratch_new(
        target->stream, (2 * runs + rows * table.count) * sizeof(uint64_t), &scratch, error);
    if (status)
        return status;
    table.greatest = scratch;
    table.totals = (uint64_t *)scratch + runs;
    table.sums = table.totals + runs;
    for (; !status && table.pass < PASS_COUNT; table.pass++)
        status = cuda_target_launch(target, &categorical_weights, runs, &table, error);

    categorical_job job = {.source = draw_source_of(&call->draw, self->cost),
                           .samples = divisor_of(shape->count / rows),
                           .sums = table.sums,
                           .count = table.count,
                           .out_bytes = (int)sw_dtype_size(call->out->dtype)};
    row_map_init(&job.rows, shape, shape->shape[shape->ndim - 1]);
    follow_output(&job.rows, call, shape);
    if (!status)
        status = cuda_target_launch(target, &draw_categorical, job.rows.items, &job, error);
    target->api->scratch_free(target->stream, scratch);
    return status;
}

sw_status cuda_execute_native(const kernel *self, const sw_call *call, sw_error *error)
{
    cuda_target target;
    geometry shape;
    geometry_of(call, &shape);
    sw_status status = cuda_target_open(call, &target, error);
    if (!status && shape.count) {
        if (self->variant == NATIVE_categorical_i32 || self->variant == NATIVE_categorical_i64)
            status = launch_categorical(self, call, &target, &shape, error);
        else
            status = launch_blocks(self, call, &target, &shape, error);
    }
    draw_source source = draw_source_of(&call->draw, self->cost);
    return status ? status : draw_source_advance(&target, &source, error);
}
