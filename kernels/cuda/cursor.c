#include "kernels/cuda/cursor.h"

#include "generator/base/fail.h"
#include "kernels/core/tensor.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    NOTICES = 509,           /* a prime, so that the cursors of an array do not share one */
    POISON_THREADS = 1 << 13 /* few, since nearly always they have nothing to do */
};

/* Each holds the address of the last cursor that refused a draw, among those that share it. A
 * notice is only a reason to look: the cursor may have been given a new grant since. */
static _Alignas(4096) uint64_t notices[NOTICES];

draw_source draw_source_of(const sw_call *call, uint64_t cost)
{
    return (draw_source){call->draw.seed, call->draw.offset, call->draw.cursor, cost};
}

static sw_status check_no_refusal(const cuda_target *target, const sw_device_cursor *cursor,
                                  sw_error *error)
{
    uint64_t refused = 0;
    RETURN_IF_ERROR(
        target->api->copy(target->stream, &refused, &cursor->refused, sizeof refused, error));
    RETURN_IF_ERROR(target->api->stream_finish(target->stream, error));
    if (!refused)
        return SW_OK;
    return sw_fail(error, SW_EXHAUSTED,
                   "the cursor had no room for %" PRIu64 " of its earlier draws, whose outputs "
                   "hold no random numbers: copy a new grant over the cursor",
                   refused);
}

/* The notice is taken down before the look, so that a refusal in between is not lost. */
static sw_status heed_notice(const cuda_target *target, const sw_device_cursor *cursor,
                             uint64_t *notice, sw_error *error)
{
    uint64_t address = (uintptr_t)cursor;
    bool is_capturing;
    if (shared_load(notice) != address)
        return SW_OK;
    RETURN_IF_ERROR(target->api->is_capturing(target->stream, &is_capturing, error));
    if (is_capturing)
        return SW_OK;
    shared_replace(notice, address, 0);
    sw_status status = check_no_refusal(target, cursor, error);
    if (status)
        shared_publish(notice, address);
    return status;
}

sw_status draw_source_claim(const cuda_target *target, draw_source *source, sw_error *error)
{
    if (!source->cursor)
        return SW_OK;
    const device_api *api = target->api;
    size_t place = (uintptr_t)source->cursor % NOTICES;
    void *mapped, *own;
    RETURN_IF_ERROR(heed_notice(target, source->cursor, &notices[place], error));
    RETURN_IF_ERROR(api->host_map(target->stream.device, notices, sizeof notices, &mapped, error));
    RETURN_IF_ERROR(api->scratch_new(target->stream, sizeof *source->cursor, &own, error));
    claim_job job = {*source, own, (uint64_t *)mapped + place};
    sw_status status = cuda_target_launch(target, &cursor_claim, 1, &job, error);
    if (status)
        api->scratch_free(target->stream, own);
    else
        source->cursor = own;
    return status;
}

/* All ones is a NaN in every float. A signed integer gets its least value, since -1 is an index. */
static uint64_t poison_of(sw_dtype dtype)
{
    if (dtype_is_in(dtype, SW_SIGNED_DTYPES))
        return (uint64_t)1 << (8 * dtype_size(dtype) - 1);
    return dtype == SW_BOOL ? 0 : UINT64_MAX;
}

static sw_status poison_if_refused(const cuda_target *target, const sw_device_cursor *own,
                                   const sw_tensor *out, sw_error *error)
{
    uint64_t value = poison_of(out->dtype);
    poison_job job = {.own = own,
                      .element_bytes = (int)dtype_size(out->dtype),
                      .words = {(uint32_t)value, (uint32_t)(value >> 32)}};
    row_map_of_tensor(&job.elements, out);
    return cuda_target_launch(target, &cursor_poison, MIN(job.elements.items, POISON_THREADS), &job,
                              error);
}

sw_status draw_source_release(const cuda_target *target, const draw_source *source,
                              const sw_tensor *out, sw_status status, sw_error *error)
{
    if (!source->cursor)
        return status;
    if (!status && sw_tensor_count(out))
        status = poison_if_refused(target, source->cursor, out, error);
    target->api->scratch_free(target->stream, source->cursor);
    return status;
}

sw_status draw_execute(const kernel *self, const sw_call *call, draw_launcher *launch,
                       sw_error *error)
{
    cuda_target target;
    draw_source source = draw_source_of(call, self->cost);
    RETURN_IF_ERROR(cuda_target_open(call, &target, error));
    RETURN_IF_ERROR(kernel_check_inputs(self, call, error));
    RETURN_IF_ERROR(draw_source_claim(&target, &source, error));
    sw_call claimed = *call;
    claimed.draw.cursor = source.cursor;
    sw_status status = sw_tensor_count(call->out) ? launch(self, &claimed, &target, error) : SW_OK;
    return draw_source_release(&target, &source, call->out, status, error);
}
