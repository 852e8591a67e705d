/* The daemon's own counts of a plan. */
#include "api/client/call.h"
#include "api/progress/summary.h"
#include "api/wire/item_json.h"
#include "generator/base/fail.h"

#include <seedwell/progress.h>

sw_status sw_plan_progress(sw_client *client, const char *name, sw_progress *out, sw_error *error)
{
    call c = {.method = "GET", .subject = SUBJECT_PLAN, .name = name, .tail = "/progress"};
    reply r;
    RETURN_IF_ERROR(call_send(client, &c, NULL, &r, error));
    mark_counts counts = wire_read_counts(r.json);
    const json_t *ranges = json_object_get(r.json, "missing");
    bool is_valid = json_is_array(ranges);
    buffer missing = {0};
    for (size_t i = 0; is_valid && i < json_array_size(ranges); i++) {
        json_int_t first, last;
        if ((is_valid = !json_unpack(json_array_get(ranges, i), "[II]", &first, &last)))
            summary_add_range(&missing, (uint64_t)first, (uint64_t)last);
    }
    buffer_add(&missing, "", 1);
    reply_free(&r);
    if (is_valid && !missing.failed) {
        *out = (sw_progress){counts.items, counts.with[MARK_DONE], counts.with[MARK_FAILED],
                             (char *)missing.data};
        return SW_OK;
    }
    buffer_free(&missing);
    return is_valid ? sw_fail_no_memory(error)
                    : sw_fail(error, SW_CORRUPT, "the daemon's answer is not a plan's progress");
}
