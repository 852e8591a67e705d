/* Queues the GPU layouts' kernels. */
#include "generator/base/fail.h"
#include "kernels/ops/layouts/grid_kernel.h"
#include "kernels/ops/layouts/layouts.h"

#if SW_HAVE_CUDA

static void map_rows(grid_job *job, const sw_call *call, const geometry *shape)
{
    const transform *how = &job->plan.how;
    row_map_init(&job->rows, shape, shape->shape[shape->ndim - 1]);
    row_map_follow_output(&job->rows, call, shape);
    if (how->in_bytes)
        row_map_follow(&job->rows, TRACK_IN, shape, 0, (uintptr_t)call->args[0].tensor->data,
                       how->in_bytes);
}

static const device_kernel *kernel_for_blocks(const grid_job *job)
{
    static const struct {
        const device_kernel *kernel;
        variate_kind variate;
        bool wide;
        transform_step step;
        sw_dtype dtype;
    } recipes[] = {
#define LIST(name, ...) {&grid_##name, __VA_ARGS__},
        GRID_RECIPES(LIST)};
    const transform *how = &job->plan.how;
    if (job->plan.shape.packed || job->source.offset % 4 ||
        job->rows.strides[0][TRACK_OUT] != how->out_bytes)
        return &grid_blocks;
    for (size_t k = 0; k < sizeof recipes / sizeof *recipes; k++)
        if (recipes[k].variate == how->variate && recipes[k].wide == how->wide &&
            recipes[k].step == how->step && recipes[k].dtype == how->dtype)
            return recipes[k].kernel;
    return &grid_blocks;
}

/* Launches wherever the framework would, but only the blocks that hold the wanted elements. */
static sw_status launch_blocks(const cuda_target *target, grid_job *job, grid_range wanted,
                               sw_error *error)
{
    const device_kernel *chosen = kernel_for_blocks(job);
    row_place row = row_locate(&job->rows, 0);
    for (job->first = wanted.begin; job->first < wanted.end; job->first += job->count) {
        job->launch = grid_launch_of(&job->plan.shape, job->first);
        grid_range elements = grid_overlap(job->launch.elements, wanted);
        job->count = elements.end - elements.begin;
        job->in = row_address(&job->rows, &row, TRACK_IN, job->first - wanted.begin);
        job->out = row_address(&job->rows, &row, TRACK_OUT, job->first - wanted.begin);
        job->blocks = grid_blocks_of(&job->plan.shape, &job->launch, elements);
        job->threads = divisor_of(job->launch.threads);
        RETURN_IF_ERROR(
            cuda_target_launch(target, chosen, job->blocks.end - job->blocks.begin, job, error));
    }
    return SW_OK;
}

static sw_status launch(const kernel *self, const sw_call *call, const cuda_target *target,
                        sw_error *error)
{
    geometry shape;
    geometry_of(call, &shape);
    grid_job job = {.source = draw_source_of(call, self->cost)};
    memcpy(&job.plan, self->constants, sizeof job.plan);
    map_rows(&job, call, &shape);
    grid_range run = {shape.first, shape.first + shape.count};
    return shape.ndim == 1 && shape.strides[GEOMETRY_INDEX][0] == 1
               ? launch_blocks(target, &job, run, error)
               : cuda_target_launch(target, &grid_elements, shape.count, &job, error);
}

sw_status grid_execute_cuda(const kernel *self, const sw_call *call, sw_error *error)
{
    return draw_execute(self, call, launch, error);
}

#else

sw_status grid_execute_cuda(const kernel *self, const sw_call *call, sw_error *error)
{
    (void)self, (void)call;
    return sw_fail(error, SW_UNSUPPORTED, "this build has no CUDA: rebuild with the toolkit");
}

#endif
