#include "api/auditor/work_key.h"

#include "api/client/call.h"
#include "generator/base/fail.h"

#include <inttypes.h>

/* Asks for a grant that no state has room for. That writes nothing, and the daemon looks at the key
 * before it looks at the state. */
static sw_status check_used(sw_client *client, const char *generator, const sw_request *request,
                            sw_error *error)
{
    sw_grant none;
    sw_status status = sw_grant_take(client, generator, UINT64_MAX, request, &none, error);
    if (status == SW_EXHAUSTED)
        return sw_fail(error, SW_NOT_FOUND,
                       "key '%s' names no draw of generator '%s': a backward draw needs the key of "
                       "its forward draw",
                       request->key, generator);
    return status == SW_KEY_MISMATCH ? SW_OK : status;
}

sw_status work_key_take(sw_client *client, const work_grant *wanted, const sw_request *request,
                        taken_grant *out, bool *is_checked, sw_error *error)
{
    static const char *const differences[WORK_PARTS] = {"other ops, sizes or parameters",
                                                        "another shape", "other inputs"};
    if (wanted->digest.is_backward)
        RETURN_IF_ERROR(check_used(client, wanted->generator, request, error));
    grant_digest digest = {.sent = wanted->digest.text};
    RETURN_IF_ERROR(wanted->is_engine ? engine_grant_take(client, wanted->generator, wanted->size,
                                                          &digest, request, &out->engine, error)
                                      : grant_take(client, wanted->generator, wanted->size, NULL,
                                                   &digest, request, &out->offsets, error));
    size_t same = 0;
    while (digest.sent[same] && digest.sent[same] == digest.first[same])
        same++;
    if (digest.sent[same] && digest.first[same])
        return sw_fail(error, SW_KEY_MISMATCH,
                       "key '%s' already names a draw with %s (record %" PRIu64
                       "), and this one would correlate with it: repeat that one, or use a new key",
                       request->key, differences[same / WORK_PART_BYTES],
                       wanted->is_engine ? out->engine.record : out->offsets.record);
    *is_checked = *digest.first;
    return SW_OK;
}
