#include "kernels/ops/categorical/check.h"

#include "kernels/cuda/input_check.h"
#include "kernels/ops/categorical/kernels.h"
#include "kernels/ops/categorical/weights.h"
#include "kernels/ops/random/prepare.h"

#include <inttypes.h>

sw_status weights_check_shape(const sw_call *call, sw_error *error)
{
    const sw_tensor *weights = call->args[0].tensor;
    RETURN_IF_ERROR(native_need_floats(call, error));
    int64_t count = weights->ndim ? weights->shape[weights->ndim - 1] : 0;
    if (count < 1 || count > INT32_MAX)
        return sw_fail(error, SW_INVALID,
                       "%s: the last axis of the %s must have 1 to 2^31 - 1 of them",
                       call->op->name, call->op->params[0].name);
    return SW_OK;
}

static uint64_t find_fault_on_cpu(const sw_tensor *weights, double zero, uint64_t least)
{
    weights_counter *count_above = ISA_CHOOSE(weights_count);
    uint32_t count = (uint32_t)weights->shape[weights->ndim - 1];
    uint64_t fault = INPUT_CHECK_GOOD;
    row_map rows;
    categorical_map_weights(&rows, weights, 1);
    for (uint64_t row = 0; row < rows.items; row++) {
        row_place place = row_locate(&rows, row);
        int64_t above = count_above(weights->dtype, row_address(&rows, &place, TRACK_IN, 0),
                                    rows.strides[0][TRACK_IN], count, zero);
        for (uint32_t k = 0; above < 0; k++)
            if (count_above(weights->dtype, row_address(&rows, &place, TRACK_IN, k), 0, 1, zero) <
                0)
                return row * count + k;
        if ((uint64_t)above < least && fault == INPUT_CHECK_GOOD)
            fault = FAULT_OF_ROW + row;
    }
    return fault;
}

static sw_status find_fault_on_cuda(const sw_call *call, double zero, uint64_t least,
                                    uint64_t *fault, sw_error *error)
{
    const sw_tensor *weights = call->args[0].tensor;
    cuda_target target;
    RETURN_IF_ERROR(cuda_target_open(call, &target, error));
    weights_check_job job = {.dtype = weights->dtype,
                             .count = (uint32_t)weights->shape[weights->ndim - 1],
                             .zero = zero,
                             .least = least};
    job.run_length = categorical_run_length(job.count);
    job.runs = divisor_of((job.count + job.run_length - 1) / job.run_length);
    categorical_map_weights(&job.rows, weights, job.runs.value);
    void *counts;
    RETURN_IF_ERROR(target.api->scratch_new(target.stream, job.rows.items * sizeof *job.counts,
                                            &counts, error));
    job.counts = counts;
    sw_status status = input_check_open(&target, &job.input_check, error);
    for (; !status && job.pass < 2; job.pass++)
        status = cuda_target_launch(&target, &check_weights, job.rows.items, &job, error);
    target.api->scratch_free(target.stream, counts);
    return input_check_close(&target, job.input_check, status, fault, error);
}

sw_status weights_check(const sw_call *call, bool are_logits, uint64_t least, sw_error *error)
{
    const sw_tensor *weights = call->args[0].tensor;
    const char *op = call->op->name, *name = call->op->params[0].name;
    double zero = are_logits ? -INFINITY : 0;
    uint64_t fault = INPUT_CHECK_GOOD, count = (uint64_t)weights->shape[weights->ndim - 1];
    if (!sw_tensor_count(call->out))
        return SW_OK;
    if (weights->device.type == SW_CPU)
        fault = find_fault_on_cpu(weights, zero, least);
    else
        RETURN_IF_ERROR(find_fault_on_cuda(call, zero, least, &fault, error));

    if (fault == INPUT_CHECK_GOOD)
        return SW_OK;
    if (fault < FAULT_OF_ROW)
        return sw_fail(error, SW_INVALID,
                       "%s: element %" PRIu64 " in row %" PRIu64 " of the %s must be %s", op,
                       fault % count, fault / count, name,
                       are_logits ? "finite or -inf" : "finite and not negative");
    if (least > 1)
        return sw_fail(error, SW_INVALID,
                       "%s: row %" PRIu64 " of the %s has fewer than %" PRIu64 " that are positive",
                       op, fault - FAULT_OF_ROW, name, least);
    return sw_fail(error, SW_INVALID, "%s: row %" PRIu64 " of the %s must be finite%s", op,
                   fault - FAULT_OF_ROW, name,
                   are_logits ? " in at least one place" : ", not negative and not all zero");
}
