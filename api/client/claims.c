/* A claim is a plan of one item, named after its key.
 *
 * Two keys can give one name: "a,b" and "a+2Cb" do, and so do "k" with item 3 and "k:item=3". So
 * the record of such a claim holds the key that made it, and any other key is refused. A claim
 * whose record holds none, such as one made by its name over HTTP, answers to each key with that
 * name. */
#include "api/client/call.h"
#include "api/client/plans.h"
#include "generator/base/fail.h"
#include "generator/model/plan.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    NUMBER_BYTES = 32
};

/* A key may hold any text, so the bytes that a name cannot hold become + and two hex digits. */
static sw_status name_claim(const char *key, const uint64_t *number, char name[SW_NAME_BYTES],
                            sw_error *error)
{
    RETURN_IF_ERROR(names_check_short_text("the key", key, error));
    char text[3 * SHORT_TEXT_BYTES + NUMBER_BYTES], *end = text;
    for (; *key; key++)
        if (names_check_name("", (char[]){'a', *key, 0}, NULL) == SW_OK)
            *end++ = *key;
        else
            end += snprintf(end, 4, "+%02X", (unsigned char)*key);
    *end = 0;
    if (number)
        snprintf(end, NUMBER_BYTES, CLAIM_ITEM_MARK "%" PRIu64, *number);
    RETURN_IF_ERROR(names_check_name("the claim's key", text, error));
    memcpy(name, text, strlen(text) + 1);
    return SW_OK;
}

/* For a name that only one key gives. */
static sw_status claim_by_name(sw_client *client, const sw_plan_spec *spec, sw_item *item,
                               sw_error *error)
{
    call c = {.method = "POST",
              .subject = SUBJECT_POOL,
              .name = spec->pool,
              .tail = "/claims",
              .needs = FIELD_BIT(seed)};
    if (spec->max_seed)
        RECORD_SET(&c.body, max_seed, spec->max_seed);
    record got;
    RETURN_IF_ERROR(call_for_numbers(client, &c, &(sw_request){.key = item->plan}, &got, error));
    item->seed = got.seed;
    item->seed32 = (uint32_t)got.seed;
    item->restore = (uint32_t)got.restore;
    return SW_OK;
}

/* The request's key is kept in the record that makes the plan, so the daemon settles any race. */
static sw_status claim_as(sw_client *client, const char *owner, const sw_plan_spec *spec,
                          sw_item *item, sw_error *error)
{
    sw_plan *plan;
    sw_status status =
        sw_plan_make(client, item->plan, spec, &(sw_request){.key = owner}, &plan, error);
    if (status == SW_KEY_MISMATCH)
        return sw_fail(
            error, SW_CONFLICT,
            "claim '%s' exists with another pool or largest seed: give the same options, "
            "or use another key",
            item->plan);
    if (status)
        return status;
    size_t count;
    const char *first = plans_runs(plan, &count)->key;
    if (first && names_has_prefix(first, CLAIM_KEY_PREFIX) && strcmp(first, owner) != 0)
        status = sw_fail(error, SW_CONFLICT,
                         "this key has the same name, '%s', as the %s, and would get its seed: use "
                         "that key if it is the same work, and else choose another",
                         item->plan, first);
    else
        status = sw_plan_item(plan, 0, item, error);
    sw_plan_free(plan);
    return status;
}

static sw_status claim(sw_client *client, const char *key, const uint64_t *number, const char *pool,
                       uint64_t max_seed, sw_item *out, sw_error *error)
{
    sw_item item = {0};
    RETURN_IF_ERROR(name_claim(key, number, item.plan, error));
    /* This text is stored, so it never changes. The key is no longer than its name, so it fits. */
    char owner[SHORT_TEXT_BYTES + 1], numbered[NUMBER_BYTES] = "";
    if (number)
        snprintf(numbered, sizeof numbered, "item %" PRIu64 " of ", *number);
    snprintf(owner, sizeof owner, CLAIM_KEY_PREFIX "%skey '%s'", numbered, key);
    sw_plan_spec spec = {.items = 1, .pool = pool ? pool : DEFAULT_NAME, .max_seed = max_seed};
    RETURN_IF_ERROR(strchr(item.plan, '+') || strstr(item.plan, CLAIM_ITEM_MARK)
                        ? claim_as(client, owner, &spec, &item, error)
                        : claim_by_name(client, &spec, &item, error));
    *out = item;
    return SW_OK;
}

sw_status sw_claim(sw_client *client, const char *key, const uint64_t *number, const char *pool,
                   sw_item *out, sw_error *error)
{
    return claim(client, key, number, pool, 0, out, error);
}

sw_status sw_claim_up_to(sw_client *client, const char *key, const uint64_t *number,
                         uint64_t max_seed, sw_item *out, sw_error *error)
{
    if (!max_seed)
        return sw_fail(error, SW_INVALID, "the largest seed must be at least 1");
    return claim(client, key, number, NULL, max_seed, out, error);
}
