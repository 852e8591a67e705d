#include "kernels/ops/laws/launch.h"

#include "kernels/core/tensor.h"
#include "kernels/cuda/input_check.h"
#include "kernels/ops/laws/law.h"

_Static_assert((int)ROW_TRACKS >= (int)SW_MAX_ARGS, "each parameter needs a track");

static sw_status launch_job(const cuda_target *target, const sw_call *call, law_job *job,
                            sw_error *error)
{
    geometry shape;
    geometry_of(call, &shape);
    row_map_init(&job->rows, &shape, (uint64_t)shape.shape[shape.ndim - 1]);
    job->params = job->rows;
    row_map_follow_output(&job->rows, call, &shape);
    for (int i = 0; i < SW_MAX_ARGS; i++)
        if (job->plan.dtypes[i])
            row_map_follow(&job->params, i, &shape, i, (uintptr_t)call->args[i].tensor->data,
                           (int64_t)dtype_size(job->plan.dtypes[i]));
    return cuda_target_launch(target, job->plan.spec->family->on_cuda, job->rows.items, job, error);
}

static sw_status launch_law(const kernel *self, const sw_call *call, const cuda_target *target,
                            sw_error *error)
{
    law_job job = {.source = draw_source_of(call, self->cost),
                   .plan = *(const law_plan *)self->constants};
    return launch_job(target, call, &job, error);
}

sw_status law_execute_cuda(const kernel *self, const sw_call *call, sw_error *error)
{
    return draw_execute(self, call, launch_law, error);
}

sw_status law_find_bad_cuda(const law_plan *plan, const sw_call *call, const sw_call *joined,
                            uint64_t *place, sw_error *error)
{
    cuda_target target;
    RETURN_IF_ERROR(cuda_target_open(call, &target, error));
    uint64_t *word;
    sw_status status = input_check_open(&target, &word, error);
    for (int i = 0; i < plan->param_count && !status; i++) {
        if (!plan->dtypes[i] || !sw_tensor_count(call->args[i].tensor))
            continue;
        law_range_job job = {.dtype = plan->dtypes[i],
                             .range = plan->spec->ranges[i],
                             .param = (uint64_t)i,
                             .input_check = word};
        row_map_of_tensor(&job.rows, call->args[i].tensor);
        status = cuda_target_launch(&target, &law_check_range, job.rows.items, &job, error);
    }
    if (!status && joined) {
        law_job job = {.plan = *plan, .is_check = true, .input_check = word};
        job.plan.number = plan->spec->check;
        status = launch_job(&target, joined, &job, error);
    }
    return input_check_close(&target, word, status, place, error);
}

sw_status law_fetch_cuda(const sw_call *call, const void *from, size_t size_bytes, void *to,
                         sw_error *error)
{
    cuda_target target;
    RETURN_IF_ERROR(cuda_target_open(call, &target, error));
    RETURN_IF_ERROR(target.api->copy(target.stream, to, from, size_bytes, error));
    return target.api->stream_finish(target.stream, error);
}
