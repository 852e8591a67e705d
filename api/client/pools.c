/* Pools, their exclusions, and claims on them. */
#include "call.h"
#include "fail.h"
#include "shape.h"

#include <seedwell/plan.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static call pool_call(const char *method, const char *name, const char *tail, uint64_t needs)
{
    return (call){
        .method = method, .subject = SUBJECT_POOL, .name = name, .tail = tail, .needs = needs};
}

sw_status sw_pool_create(sw_client *client, const char *name, uint64_t low, uint64_t high,
                         const sw_request *request, sw_error *error)
{
    call c = pool_call("PUT", name, NULL, 0);
    RECORD_SET(&c.body, low, low);
    RECORD_SET(&c.body, high, high);
    return call_send(client, &c, request, NULL, error);
}

sw_status sw_pool_get(sw_client *client, const char *name, const sw_request *request,
                      sw_pool_info *out, sw_error *error)
{
    call c = pool_call("GET", name, NULL, FIELD_BIT(low) | FIELD_BIT(high) | FIELD_BIT(position));
    record got;
    sw_status status = call_for_numbers(client, &c, request, &got, error);
    if (!status && out)
        *out = (sw_pool_info){got.low, got.high, got.position};
    return status;
}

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

static sw_status exclude_some(sw_client *client, call c, span seeds, const char *key,
                              sw_exclusions *total, sw_error *error)
{
    RECORD_SET(&c.body, seeds, seeds);
    record got;
    sw_status status = call_for_numbers(client, &c, &(sw_request){.key = key}, &got, error);
    if (!status) {
        total->excluded += got.excluded;
        total->clashes += got.clashes;
    }
    return status;
}

sw_status sw_pool_exclude(sw_client *client, const char *name, const uint64_t *seeds, size_t count,
                          const char *reason, const char *key, sw_exclusions *out, sw_error *error)
{
    call c = pool_call("POST", name, "/exclusions", FIELD_BIT(excluded) | FIELD_BIT(clashes));
    if (reason)
        RECORD_SET(&c.body, reason, reason);
    sw_exclusions total = {0};
    buffer list = {0};
    sw_status status = key ? key_check_stem(key, error) : SW_OK;
    if (!status && !list_seeds(seeds, count, &list))
        status = sw_fail_no_memory(error);
    const size_t most = EXCLUSIONS_LIMIT * sizeof(uint32_t);
    for (size_t at = 0; at < list.size && !status; at += most) {
        span some = {list.data + at, list.size - at < most ? list.size - at : most};
        numbered_key part = key_numbered(key ? key : "", at / most);
        status = exclude_some(client, c, some, key ? part.text : NULL, &total, error);
    }
    buffer_free(&list);
    if (!status && out)
        *out = total;
    return status;
}

/* A key may hold any text, so the bytes that a name cannot hold become + and two hex digits. */
static sw_status name_claim(const char *key, const uint64_t *number, char name[SW_NAME_BYTES],
                            sw_error *error)
{
    sw_status status = names_check_line("the key", key, error);
    if (status)
        return status;
    char text[3 * LINE_BYTES + 32], *end = text;
    for (; *key; key++)
        if (names_check_name("", (char[]){'a', *key, 0}, NULL) == SW_OK)
            *end++ = *key;
        else
            end += snprintf(end, 4, "+%02X", (unsigned char)*key);
    *end = 0;
    if (number)
        snprintf(end, 32, ":item=%" PRIu64, *number);
    status = names_check_name("the claim's key", text, error);
    if (!status)
        memcpy(name, text, strlen(text) + 1);
    return status;
}

sw_status sw_claim(sw_client *client, const char *key, const uint64_t *number, const char *pool,
                   sw_item *out, sw_error *error)
{
    sw_item item = {0};
    call claim = pool_call("POST", pool ? pool : DEFAULT_NAME, "/claims", FIELD_BIT(seed));
    record got;
    sw_status status = name_claim(key, number, item.plan, error);
    if (!status)
        status = call_for_numbers(client, &claim, &(sw_request){.key = item.plan}, &got, error);
    if (status)
        return status;
    item.seed = got.seed;
    item.seed32 = (uint32_t)item.seed;
    item.restore = (uint32_t)got.restore;
    *out = item;
    return SW_OK;
}
