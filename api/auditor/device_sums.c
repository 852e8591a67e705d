#include "api/auditor/device_sums.h"

#include "generator/base/fail.h"

#define SLOT_BYTES (DIGEST_CHUNKS * sizeof(uint64_t))

static sw_status finish(device_sums *d, sw_error *error)
{
    RETURN_IF_ERROR(d->api->stream_finish(d->stream, error));
    d->busy_slots = 0;
    return SW_OK;
}

static sw_status open_device(device_sums *d, int device, sw_error *error)
{
    void *slots;
    sw_status status;
    if ((status = device_open(device, &d->api, error)) ||
        (status = d->api->stream_new(device, &d->stream, error)) ||
        (status = d->api->event_new(device, &d->last, error)) ||
        (status = d->api->memory_new(device, DEVICE_SLOTS * SLOT_BYTES, &slots, error)))
        device_sums_release(d);
    else
        d->slots = slots;
    return status;
}

static sw_status queue_digest(const device_api *api, device_stream stream, const sw_tensor *tensor,
                              const sw_call *fill, uint64_t *sums, sw_error *error)
{
    if (!fill)
        return digest_queue(tensor, api, stream, sums, error);
    sw_tensor made = *tensor;
    sw_call call = *fill;
    call.out = &made;
    call.exec.stream = stream.handle;
    RETURN_IF_ERROR(api->scratch_new(stream, digest_size_of(tensor), &made.data, error));
    sw_status status = sw_call_run(&call, error);
    if (!status)
        status = digest_queue(&made, api, stream, sums, error);
    api->scratch_free(stream, made.data);
    return status;
}

sw_status device_sums_queue(device_sums *d, const sw_tensor *tensor, const sw_call *fill,
                            void *stream, size_t slot, sw_error *error)
{
    device_stream theirs = {tensor->device.index, stream};
    if (!d->slots)
        RETURN_IF_ERROR(open_device(d, theirs.device, error));
    if (slot < d->busy_slots) /* their collection failed */
        RETURN_IF_ERROR(finish(d, error));
    uint64_t *sums = d->slots + slot * DIGEST_CHUNKS;
    sw_status status;
    /* After a failure the slot is used again, so whatever was queued on it must end first. */
    if ((status = queue_digest(d->api, theirs, tensor, fill, sums, error)) ||
        (status = d->api->event_record(theirs, d->last, error)) ||
        (status = d->api->stream_await(d->stream, d->last, error)))
        d->api->stream_finish(theirs, NULL);
    else
        d->busy_slots = slot + 1;
    return status;
}

sw_status device_sums_collect(device_sums *d, size_t first, size_t count,
                              uint64_t (*out)[DIGEST_CHUNKS], sw_error *error)
{
    RETURN_IF_ERROR(
        d->api->copy(d->stream, out, d->slots + first * DIGEST_CHUNKS, count * SLOT_BYTES, error));
    return finish(d, error);
}

void device_sums_release(device_sums *d)
{
    if (!d->api)
        return;
    if (d->slots)
        finish(d, NULL);
    d->api->memory_free(d->stream.device, d->slots);
    d->api->event_free(d->last);
    d->api->stream_free(d->stream);
    *d = (device_sums){0};
}
