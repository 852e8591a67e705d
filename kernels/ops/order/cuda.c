/* Launches the kernels of choosing and shuffling. */
#include "kernels/ops/order/kernels.h"
#include "kernels/ops/order/passes.h"

static sw_status launch_in_turn(const cuda_target *target, void *context, void *scratch,
                                sw_error *error)
{
    (void)scratch;
    const order_job *job = context;
    return cuda_target_launch(target, &shuffle_in_turn, job->rows.items, job, error);
}

static sw_status launch_at_once(const cuda_target *target, void *context, void *scratch,
                                sw_error *error)
{
    order_job *job = context;
    job->links = scratch;
    for (job->pass = 0; job->pass < ORDER_PASSES; job->pass++) {
        uint64_t items =
            job->pass == ORDER_WRITE ? job->rows.items * job->length.value : job->link_count;
        RETURN_IF_ERROR(cuda_target_launch(target, &shuffle_at_once, items, job, error));
    }
    return SW_OK;
}

static sw_status launch_merges(const cuda_target *target, void *context, void *scratch,
                               sw_error *error)
{
    weighted_job *job = context;
    uint64_t items = job->rows.items * job->categories.value;
    job->to = scratch;
    job->from = job->to + items;
    for (job->run = 0;; job->run = job->run ? 2 * job->run : 1) {
        RETURN_IF_ERROR(cuda_target_launch(target, &draw_weighted, items, job, error));
        if (job->run >= job->categories.value)
            return SW_OK;
        ranked *written = job->to;
        job->to = job->from;
        job->from = written;
    }
}

static sw_status execute_swaps(const kernel *self, const sw_call *call, bool moves_input,
                               sw_error *error)
{
    const order_plan *plan = order_plan_of(self);
    if (!sw_tensor_count(call->out))
        return draw_execute(self, call, NULL, error);
    batch rows;
    if (moves_input)
        batch_of_lines(call, plan->axis, &rows);
    else
        batch_of(call, &rows);
    order_job job = {.rows = rows.map,
                     .length = divisor_of(rows.length),
                     .plan = *plan,
                     .out_bytes = (int)sw_dtype_size(call->out->dtype),
                     .moves_input = moves_input,
                     .link_count = rows.length * (plan->is_shared ? 1 : rows.map.items)};

    /* A thread for each row needs no scratch memory, and with many rows it is also the faster. */
    bool is_whole = rows.length == plan->items;
    if (is_whole && (rows.map.items >= rows.length || (moves_input && shuffle_is_in_place(call))))
        return passes_execute(self, call, launch_in_turn, &job, &job.source, 0, error);
    return passes_execute(self, call, launch_at_once, &job, &job.source,
                          job.link_count * sizeof(step_link), error);
}

sw_status choose_execute_cuda(const kernel *self, const sw_call *call, sw_error *error)
{
    return execute_swaps(self, call, false, error);
}

sw_status shuffle_execute_cuda(const kernel *self, const sw_call *call, sw_error *error)
{
    return execute_swaps(self, call, true, error);
}

sw_status weighted_execute_cuda(const kernel *self, const sw_call *call, sw_error *error)
{
    const order_plan *plan = order_plan_of(self);
    if (!sw_tensor_count(call->out))
        return draw_execute(self, call, NULL, error);
    batch rows;
    batch_of(call, &rows);
    weighted_job job = {.rows = rows.map,
                        .categories = divisor_of(plan->items),
                        .length = rows.length,
                        .dtype = call->args[0].tensor->dtype,
                        .out_bytes = (int)sw_dtype_size(call->out->dtype)};
    return passes_execute(self, call, launch_merges, &job, &job.source,
                          2 * rows.map.items * plan->items * sizeof(ranked), error);
}
