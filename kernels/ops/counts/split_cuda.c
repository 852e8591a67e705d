/* Launches the kernels that split rows. */
#include "kernels/cuda/input_check.h"
#include "kernels/ops/counts/split.h"
#include "kernels/ops/order/passes.h"

static split_job job_of(const split_plan *plan, const batch *rows)
{
    return (split_job){.rows = rows->map,
                       .length = divisor_of(rows->length),
                       .plan = *plan,
                       .table_count = rows->length * (plan->is_shared ? 1 : rows->map.items)};
}

sw_status split_find_bad_urn_cuda(const split_plan *plan, const sw_call *call, const batch *rows,
                                  uint64_t *row, sw_error *error)
{
    cuda_target target;
    RETURN_IF_ERROR(cuda_target_open(call, &target, error));
    split_job job = job_of(plan, rows);
    sw_status status = input_check_open(&target, &job.input_check, error);
    if (!status)
        status = cuda_target_launch(&target, &split_check_urns, job.rows.items, &job, error);
    return input_check_close(&target, job.input_check, status, row, error);
}

static sw_status launch_splits(const cuda_target *target, void *context, void *scratch,
                               sw_error *error)
{
    split_job *job = context;
    job->tables = (split_table){scratch, (uint64_t *)scratch + job->table_count};
    for (job->half = 0; job->half < job->length.value; job->half = job->half ? 2 * job->half : 1)
        RETURN_IF_ERROR(cuda_target_launch(target, &split_sum, job->table_count, job, error));
    return cuda_target_launch(target, &draw_split, job->rows.items * job->length.value, job, error);
}

sw_status split_execute_cuda(const kernel *self, const sw_call *call, sw_error *error)
{
    if (!sw_tensor_count(call->out))
        return draw_execute(self, call, NULL, error);
    batch rows;
    batch_of(call, &rows);
    split_job job = job_of((const split_plan *)self->constants, &rows);
    return passes_execute(self, call, launch_splits, &job, &job.source,
                          2 * job.table_count * sizeof(uint64_t), error);
}
