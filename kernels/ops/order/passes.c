#include "kernels/ops/order/passes.h"

sw_status passes_execute(const kernel *self, const sw_call *call, passes_launcher *launch,
                         void *job, draw_source *source, uint64_t scratch_bytes, sw_error *error)
{
    cuda_target target;
    RETURN_IF_ERROR(cuda_target_open(call, &target, error));
    if (self->check_inputs)
        RETURN_IF_ERROR(self->check_inputs(self, call, error));

    void *scratch = NULL;
    if (scratch_bytes)
        RETURN_IF_ERROR(target.api->scratch_new(target.stream, scratch_bytes, &scratch, error));
    *source = draw_source_of(call, self->cost);
    sw_status status = draw_source_claim(&target, source, error);
    if (!status) {
        status = launch(&target, job, scratch, error);
        status = draw_source_release(&target, source, call->out, status, error);
    }
    target.api->scratch_free(target.stream, scratch);
    return status;
}
