#include "kernels/cuda/cursor.h"

draw_source draw_source_of(const sw_call *call, uint64_t cost)
{
    uint64_t owner = sw_tensor_count(call->out) ? (uintptr_t)call->out->data : 0;
    return (draw_source){call->draw.seed, call->draw.offset, call->draw.cursor, cost, owner};
}

sw_status draw_source_claim(const cuda_target *target, const draw_source *source, sw_error *error)
{
    return cuda_target_launch(target, &cursor_claim, source->cursor != NULL, source, error);
}

sw_status draw_source_release(const cuda_target *target, const draw_source *source, sw_error *error)
{
    return cuda_target_launch(target, &cursor_release, source->cursor && source->owner, source,
                              error);
}

sw_status draw_execute(const kernel *self, const sw_call *call, draw_launcher *launch,
                       sw_error *error)
{
    cuda_target target;
    draw_source source = draw_source_of(call, self->cost);
    bool is_empty = !sw_tensor_count(call->out);
    sw_status status = cuda_target_open(call, &target, error);
    if (!status)
        status = kernel_check_inputs(self, call, error);
    if (status || (status = draw_source_claim(&target, &source, error)) || is_empty)
        return status;
    status = launch(self, call, &target, error);
    return status ? status : draw_source_release(&target, &source, error);
}
