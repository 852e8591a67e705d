/* Launches the native random kernels. */
#include "cuda/native.h"

#include "cuda/verdict.h"
#include "native/prepare.h"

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
    geometry_keep_rows_consecutive(shape);
    block_size size = block_sizes[self->variant];
    native_job job = {.source = draw_source_of(call, self->cost),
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

/* Makes each row's running totals, in scratch memory that the caller frees even after a failure. */
static sw_status sum_weights(const cuda_target *target, const sw_tensor *weights, void **scratch,
                             sw_error *error)
{
    weights_job job = plan_weights(weights);
    uint64_t runs = job.rows.items, count = (uint64_t)sw_tensor_count(weights), verdict;
    sw_status status = target->api->scratch_new(
        target->stream, (count + 2 * runs) * sizeof(uint64_t), scratch, error);
    if (status)
        return status;
    job.sums = *scratch;
    job.totals = job.sums + count;
    job.greatest = (double *)(job.totals + runs);
    status = verdict_open(target, &job.verdict, error);
    for (; !status && job.pass < PASS_COUNT; job.pass++)
        status = cuda_target_launch(target, &categorical_weights, runs, &job, error);
    status = verdict_close(target, job.verdict, status, &verdict, error);
    return status || verdict == VERDICT_GOOD ? status
                                             : native_refuse_weights((int64_t)verdict, error);
}

static sw_status launch_categorical(const kernel *self, const sw_call *call,
                                    const cuda_target *target, const geometry *shape,
                                    const uint64_t *sums, sw_error *error)
{
    const sw_tensor *weights = call->args[0].tensor;
    int64_t count = weights->shape[weights->ndim - 1], rows = sw_tensor_count(weights) / count;
    categorical_job job = {.source = draw_source_of(call, self->cost),
                           .samples = divisor_of(shape->count / rows),
                           .sums = sums,
                           .count = (uint32_t)count,
                           .out_bytes = (int)sw_dtype_size(call->out->dtype)};
    row_map_init(&job.rows, shape, shape->shape[shape->ndim - 1]);
    follow_output(&job.rows, call, shape);
    return cuda_target_launch(target, &draw_categorical, job.rows.items, &job, error);
}

sw_status cuda_execute_native(const kernel *self, const sw_call *call, sw_error *error)
{
    cuda_target target;
    sw_status status = cuda_target_open(call, &target, error);
    if (status)
        return status;
    geometry shape;
    geometry_of(call, &shape);
    bool weighs =
        self->variant == NATIVE_categorical_i32 || self->variant == NATIVE_categorical_i64;
    void *sums = NULL;
    if (shape.count && weighs)
        status = sum_weights(&target, call->args[0].tensor, &sums, error);
    else if (shape.count && self->check)
        status = cuda_check_probabilities(&target, call, error);

    draw_source source = draw_source_of(call, self->cost);
    if (!status && !(status = draw_source_claim(&target, &source, error)) && shape.count)
        status = weighs ? launch_categorical(self, call, &target, &shape, sums, error)
                        : launch_blocks(self, call, &target, &shape, error);
    target.api->scratch_free(target.stream, sums);
    return status ? status : draw_source_release(&target, &source, error);
}
