/* Excluding the seeds of earlier work from a pool. */
#include "api/client/call.h"
#include "generator/base/fail.h"
#include "generator/proofs/sha256.h"
#include "generator/rules/request_schema.h"

#include <seedwell/exclusions.h>
#include <seedwell/plan.h>

#include <stdlib.h>

static int compare_seeds(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* Each seed once, mod 2^32 and ascending. So no request repeats another's, and the daemon writes
 * each request's seeds to a few neighbouring pages. */
static bool list_seeds(const uint64_t *seeds, size_t count, buffer *list)
{
    uint32_t *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = (uint32_t)seeds[i];
    qsort(sorted, count, sizeof *sorted, compare_seeds);
    for (size_t i = 0; i < count; i++)
        if (!i || sorted[i] != sorted[i - 1])
            list_add(list, sorted[i]);
    free(sorted);
    return !list->failed;
}

/* `rest` is what comes after this part, which the daemon keeps plans from until it has come. */
static sw_status exclude_part(sw_client *client, call c, span part, span rest, const char *key,
                              sw_exclusions *total, sw_error *error)
{
    RECORD_SET(&c.body, seeds, part);
    if (rest.size) {
        RECORD_SET(&c.body, low, list_get(rest, 0));
        RECORD_SET(&c.body, high, list_get(rest, list_size(rest) - 1) + UINT64_C(1));
    }
    c.needs = FIELD_BIT(excluded) | FIELD_BIT(clashes);
    record got;
    RETURN_IF_ERROR(call_for_numbers(client, &c, &(sw_request){.key = key}, &got, error));
    total->excluded += got.excluded;
    total->clashes += got.clashes;
    return SW_OK;
}

static sw_status exclude_list(sw_client *client, call c, span list, const char *key, sw_meter meter,
                              sw_exclusions *total, sw_error *error)
{
    const size_t most = EXCLUSIONS_LIMIT * sizeof(uint32_t);
    hash256 hash = sha256_of(NULL, 0, list.data, list.size);
    if (list.size > most)
        RECORD_SET(&c.body, sha256, ((span){hash.bytes, sizeof hash.bytes}));
    for (size_t at = 0; at < list.size; at += most) {
        span part = {list.data + at, list.size - at < most ? list.size - at : most};
        span rest = {part.data + part.size, list.size - at - part.size};
        numbered_key numbered = key_numbered(key ? key : "", at / most);
        sw_error why = {SW_INVALID, "the meter ended it"};
        if ((!meter.show || meter.show(meter.user, at, list.size, &why) == SW_OK) &&
            exclude_part(client, c, part, rest, key ? numbered.text : NULL, total, &why) == SW_OK)
            continue;
        if (!at)
            return sw_fail(error, why.status, "%s", why.message);
        return sw_fail(error, why.status,
                       "only %zu of the %zu seeds are known to be excluded, so repeat the whole "
                       "exclusion. The next part failed: %s",
                       at / sizeof(uint32_t), list_size(list), why.message);
    }
    return SW_OK;
}

sw_status sw_pool_exclude_with_meter(sw_client *client, const char *name, const uint64_t *seeds,
                                     size_t count, const char *reason, const char *key,
                                     sw_meter meter, sw_exclusions *out, sw_error *error)
{
    sw_exclusions total = {0};
    buffer list = {0};
    sw_status status = key ? key_check_stem(key, error) : SW_OK;
    if (!status && !list_seeds(seeds, count, &list))
        status = sw_fail_no_memory(error);
    if (!status)
        status = exclude_list(client, call_with_reason(SUBJECT_POOL, name, "/exclusions", reason),
                              buffer_span(&list), key, meter, &total, error);
    buffer_free(&list);
    if (!status && out)
        *out = total;
    return status;
}

sw_status sw_pool_exclude(sw_client *client, const char *name, const uint64_t *seeds, size_t count,
                          const char *reason, const char *key, sw_exclusions *out, sw_error *error)
{
    return sw_pool_exclude_with_meter(client, name, seeds, count, reason, key, (sw_meter){0}, out,
                                      error);
}

sw_status sw_pool_abandon_exclusions(sw_client *client, const char *name, const char *reason,
                                     const sw_request *request, sw_error *error)
{
    call c = call_with_reason(SUBJECT_POOL, name, "/exclusions", reason);
    RECORD_SET(&c.body, accept_risk, 1);
    return call_send(client, &c, request, NULL, error);
}
