#include "api/python/native/cuda_streams.h"

#include "generator/base/fail.h"

DEFINE(has_cuda)
{
    return PyArg_ParseTuple(args, "") ? PyBool_FromLong(device_linked != NULL) : NULL;
}

sw_status cuda_streams_open(cuda_streams *s, device_stream own, sw_error *error)
{
    *s = (cuda_streams){.own = own};
    return device_open(own.device, &s->api, error);
}

void cuda_streams_add(cuda_streams *s, void *handle)
{
    if (handle != s->own.handle)
        s->others[s->other_count++] = handle;
}

static device_stream other(const cuda_streams *s, int index)
{
    return (device_stream){s->own.device, s->others[index]};
}

sw_status cuda_streams_capture(const cuda_streams *s, bool *out, sw_error *error)
{
    RETURN_IF_ERROR(s->api->is_capturing(s->own, out, error));
    for (int i = 0; i < s->other_count && !*out; i++)
        RETURN_IF_ERROR(s->api->is_capturing(other(s, i), out, error));
    return SW_OK;
}

static sw_status order(const device_api *api, device_stream earlier, device_stream later,
                       sw_error *error)
{
    device_event *event;
    RETURN_IF_ERROR(api->event_new(earlier.device, &event, error));
    sw_status status = api->event_record(earlier, event, error);
    if (!status)
        status = api->stream_await(later, event, error);
    api->event_free(event);
    return status;
}

sw_status cuda_streams_run(const cuda_streams *s, const sw_call *call, sw_error *error)
{
    /* An event may not cross the edge of a capture, and a replay has only the graph's stream. */
    bool is_captured = false;
    if (s->other_count)
        RETURN_IF_ERROR(cuda_streams_capture(s, &is_captured, error));
    int count = is_captured ? 0 : s->other_count;
    for (int i = 0; i < count; i++)
        RETURN_IF_ERROR(order(s->api, other(s, i), s->own, error));
    RETURN_IF_ERROR(sw_call_run(call, error));
    for (int i = 0; i < count; i++)
        RETURN_IF_ERROR(order(s->api, s->own, other(s, i), error));
    return SW_OK;
}
