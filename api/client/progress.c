#include "api/client/call.h"
#include "generator/base/fail.h"

#include <seedwell/progress.h>

sw_status sw_plan_progress(sw_client *client, const char *name, sw_progress *out, sw_error *error)
{
    call c = {.method = "GET", .subject = SUBJECT_PLAN, .name = name, .tail = "/progress"};
    reply r;
    RETURN_IF_ERROR(call_send(client, &c, NULL, &r, error));
    sw_status status = SW_OK;
    json_int_t done, failed, first, last;
    json_t *ranges = NULL;
    buffer missing = {0};
    bool valid =
        !json_unpack(r.json, "{sIsIso}", "done", &done, "failed", &failed, "missing", &ranges);
    for (size_t i = 0; valid && i < json_array_size(ranges); i++) {
        if (!(valid = !json_unpack(json_array_get(ranges, i), "[II]", &first, &last)))
            break;
        buffer_format(&missing, "%s%lld", i ? "," : "", first);
        if (last > first)
            buffer_format(&missing, "-%lld", last);
    }
    buffer_add(&missing, "", 1);
    if (!valid)
        status = sw_fail(error, SW_CORRUPT, "the daemon's answer is not a plan's progress");
    else if (missing.failed)
        status = sw_fail_no_memory(error);
    if (status)
        buffer_free(&missing);
    else
        *out =
            (sw_progress){r.fields.items, (uint64_t)done, (uint64_t)failed, (char *)missing.data};
    reply_free(&r);
    return status;
}
