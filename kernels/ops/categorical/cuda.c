/* Launches categorical's kernels. */
#include "kernels/ops/categorical/kernels.h"

static weights_job plan_weights(const sw_tensor *weights)
{
    weights_job job = {.dtype = weights->dtype,
                       .count = (uint32_t)weights->shape[weights->ndim - 1]};
    job.unit_bits = categorical_unit_bits(job.count);
    job.run_length = categorical_run_length(job.count);
    job.runs = divisor_of((job.count + job.run_length - 1) / job.run_length);
    categorical_map_weights(&job.rows, weights, job.runs.value);
    return job;
}

/* Makes each row's running totals, in scratch memory that the caller frees even after a failure. */
static sw_status sum_weights(const cuda_target *target, const sw_tensor *weights, bool are_logits,
                             void **scratch, sw_error *error)
{
    weights_job job = plan_weights(weights);
    uint64_t runs = job.rows.items, count = (uint64_t)sw_tensor_count(weights);
    RETURN_IF_ERROR(target->api->scratch_new(target->stream, (count + 2 * runs) * sizeof(uint64_t),
                                             scratch, error));
    job.are_logits = are_logits;
    job.sums = *scratch;
    job.totals = job.sums + count;
    job.greatest = (double *)(job.totals + runs);
    for (; job.pass < PASS_COUNT; job.pass++)
        RETURN_IF_ERROR(cuda_target_launch(target, &categorical_weights, runs, &job, error));
    return SW_OK;
}

static sw_status launch_search(const cuda_target *target, const sw_call *call, draw_source source,
                               const uint64_t *sums, sw_error *error)
{
    const sw_tensor *weights = call->args[0].tensor;
    int64_t count = weights->shape[weights->ndim - 1], rows = sw_tensor_count(weights) / count;
    categorical_job job = {.source = source,
                           .samples = divisor_of(sw_tensor_count(call->out) / rows),
                           .sums = sums,
                           .count = (uint32_t)count,
                           .out_bytes = (int)sw_dtype_size(call->out->dtype)};
    categorical_map_output(&job.rows, call);
    return cuda_target_launch(target, &draw_categorical, job.rows.items, &job, error);
}

sw_status categorical_execute_cuda(const kernel *self, const sw_call *call, sw_error *error)
{
    if (!sw_tensor_count(call->out))
        return draw_execute(self, call, NULL, error);
    cuda_target target;
    draw_source source = draw_source_of(call, self->cost);
    RETURN_IF_ERROR(cuda_target_open(call, &target, error));
    RETURN_IF_ERROR(self->check_inputs(self, call, error));
    void *sums = NULL;
    sw_status status = sum_weights(&target, call->args[0].tensor,
                                   self->variant == CATEGORICAL_LOGITS, &sums, error);
    if (!status && !(status = draw_source_claim(&target, &source, error))) {
        status = launch_search(&target, call, source, sums, error);
        status = draw_source_release(&target, &source, call->out, status, error);
    }
    target.api->scratch_free(target.stream, sums);
    return status;
}
