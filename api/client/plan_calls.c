/* Making, fetching and changing the daemon's plans. */
#include "api/client/call.h"
#include "api/client/plans.h"
#include "api/wire/record_json.h"
#include "generator/base/fail.h"
#include "generator/base/hash_table.h"
#include "generator/model/plan.h"

#include <stdlib.h>

enum {
    /* Of the names in one request. Quoted, they fit a body. */
    PART_BYTES = 256 << 10
};

#define LOST_ADVICE                                                                                \
    "the copy is another ledger's, or a restore lost it. After a restore, an admin takes it back " \
    "with 'seedwell reopen --all --reason TEXT FILE.plan'"

sw_status sw_plan_fetch(sw_client *client, const char *name, sw_plan **out, sw_error *error)
{
    call c = {.method = "GET", .subject = SUBJECT_PLAN, .name = name};
    reply r;
    RETURN_IF_ERROR(call_send(client, &c, NULL, &r, error));
    const json_t *named = json_object_get(r.json, "named_runs");
    const json_t *listed = named ? named : json_object_get(r.json, "runs");
    size_t count = json_array_size(listed);
    record *runs = calloc(count + 1, sizeof *runs);
    sw_status status = runs ? SW_OK : sw_fail_no_memory(error);
    for (size_t i = 0; !status && i < count; i++)
        status = wire_read_record(json_array_get(listed, i), r.keep, &runs[i], error);
    if (!status)
        status = plans_from_runs(runs, count, "the daemon's answer", out, error);
    free(runs);
    reply_free(&r);
    return status;
}

/* The daemon sees one part at a time, so it would take a name that comes twice for a repeat. */
static sw_status check_names(const char *const *names, size_t count, sw_error *error)
{
    if (!count || count > PLAN_NAMES_LIMIT)
        return sw_fail(error, count ? SW_TOO_LARGE : SW_INVALID, "a plan takes from 1 to %d names",
                       PLAN_NAMES_LIMIT);
    table seen = NULL;
    size_t size_bytes = 0;
    sw_status status = SW_OK;
    for (size_t i = 0; i < count && !status; i++) {
        bool *is_seen = table_get(&seen, text_span(names[i]), sizeof *is_seen);
        if (!is_seen)
            status = sw_fail_no_memory(error);
        else if (*is_seen)
            status = sw_fail(error, SW_INVALID, "the name '%s' is given twice", names[i]);
        else if ((size_bytes += strlen(names[i]) + 1) > PLAN_NAMES_BYTES)
            status = sw_fail(error, SW_TOO_LARGE, "a plan's names are limited to %d MiB in all",
                             PLAN_NAMES_BYTES >> 20);
        else if (!(status = names_check_short_text("an item's name", names[i], error)))
            *is_seen = true;
    }
    table_free(&seen, NULL);
    return status;
}

/* Sends the call with each part of the names in turn. The names make a part safe to repeat, so only
 * the first bears the request's key. */
static sw_status send_names(sw_client *client, call c, const char *const *names, size_t count,
                            const sw_request *request, sw_error *error)
{
    sw_status status = check_names(names, count, error);
    sw_request later = {.reuse = request ? request->reuse : NULL};
    buffer part = {0};
    for (size_t sent = 0, end = 0; !status && sent < count; sent = end) {
        for (part.size = 0; end < count && part.size < PART_BYTES; end++)
            texts_add(&part, names[end]);
        RECORD_SET(&c.body, names, buffer_span(&part));
        status = part.failed ? sw_fail_no_memory(error)
                             : call_send(client, &c, sent ? &later : request, NULL, error);
        if (status && sent)
            error_set(error, status, "%s. The plan has the first %zu of the %zu names",
                      error ? error->message : "", sent, count);
    }
    buffer_free(&part);
    return status;
}

static sw_status describe_plan(const sw_plan_spec *spec, buffer *seed_names, record *out,
                               sw_error *error)
{
    if (spec->pool) {
        RETURN_IF_ERROR(names_check_name("the pool", spec->pool, error));
        RECORD_SET(out, pool, spec->pool);
    }
    if (spec->replay_of) {
        RETURN_IF_ERROR(names_check_name("the plan to replay", spec->replay_of, error));
        RECORD_SET(out, replay_of, spec->replay_of);
    }
    if (!spec->names && (spec->items || !spec->replay_of))
        RECORD_SET(out, items, spec->items);
    if (spec->first)
        RECORD_SET(out, first, spec->first);
    if (spec->max_seed)
        RECORD_SET(out, max_seed, spec->max_seed);
    for (size_t i = 0; i < spec->seed_count; i++) {
        RETURN_IF_ERROR(names_check_short_text("a seed's name", spec->seed_names[i], error));
        texts_add(seed_names, spec->seed_names[i]);
        RECORD_SET(out, seed_names, buffer_span(seed_names));
    }
    return seed_names->failed ? sw_fail_no_memory(error) : SW_OK;
}

sw_status sw_plan_make(sw_client *client, const char *name, const sw_plan_spec *spec,
                       const sw_request *request, sw_plan **out, sw_error *error)
{
    call c = {.method = "PUT", .subject = SUBJECT_PLAN, .name = name};
    buffer seed_names = {0};
    sw_status status = describe_plan(spec, &seed_names, &c.body, error);
    if (!status)
        status = spec->names ? send_names(client, c, spec->names, spec->items, request, error)
                             : call_send(client, &c, request, NULL, error);
    buffer_free(&seed_names);
    return status ? status : sw_plan_fetch(client, name, out, error);
}

sw_status sw_plan_create(sw_client *client, const char *name, uint64_t items, const char *pool,
                         const sw_request *request, sw_plan **out, sw_error *error)
{
    return sw_plan_make(client, name, &(sw_plan_spec){.items = items, .pool = pool}, request, out,
                        error);
}

/* After a success `*old` holds what `plan` held, and is the caller's to free. */
static sw_status refresh(sw_client *client, sw_plan *plan, sw_plan **old, sw_error *error)
{
    sw_plan *fresh;
    sw_status status = sw_plan_fetch(client, sw_plan_name(plan), &fresh, error);
    if (status == SW_NOT_FOUND)
        return sw_fail(error, status, "this daemon has no plan '%s': " LOST_ADVICE,
                       sw_plan_name(plan));
    if (status)
        return status;
    if (plans_continues(fresh, plan)) {
        plans_swap(plan, fresh);
        *old = fresh;
        return SW_OK;
    }
    if (plans_continues(plan, fresh)) {
        status = sw_fail(error, SW_CONFLICT,
                         "this daemon's plan '%s' lacks an extension or a reroll: " LOST_ADVICE,
                         sw_plan_name(plan));
    } else {
        status = sw_fail(error, SW_CONFLICT,
                         "this daemon's plan '%s' has other seeds: the copy comes from another "
                         "daemon, or from before a restore",
                         sw_plan_name(plan));
    }
    sw_plan_free(fresh);
    return status;
}

sw_status sw_plan_refresh(sw_client *client, sw_plan *plan, sw_error *error)
{
    sw_plan *old = NULL;
    sw_status status = refresh(client, plan, &old, error);
    sw_plan_free(old);
    return status;
}

/* `names` is NULL for a call that is sent as it is. Any of the texts may be the plan's own, so its
 * old contents stay until they have been sent. */
static sw_status change(sw_client *client, sw_plan *plan, call c, const char *const *names,
                        size_t count, const sw_request *request, sw_error *error)
{
    sw_plan *old = NULL;
    RETURN_IF_ERROR(refresh(client, plan, &old, error));
    c.name = sw_plan_name(plan);
    sw_status status = names ? send_names(client, c, names, count, request, error)
                             : call_send(client, &c, request, NULL, error);
    sw_plan_free(old);
    RETURN_IF_ERROR(status);
    status = sw_plan_refresh(client, plan, error);
    if (status)
        error_set(error, status, "the plan was changed, but this copy is out of date: %s",
                  error ? error->message : "");
    return status;
}

static const call extend_call = {.method = "POST", .subject = SUBJECT_PLAN, .tail = "/extend"};

sw_status sw_plan_extend(sw_client *client, sw_plan *plan, uint64_t items,
                         const sw_request *request, sw_error *error)
{
    call c = extend_call;
    RECORD_SET(&c.body, items, items);
    return change(client, plan, c, NULL, 0, request, error);
}

sw_status sw_plan_add_names(sw_client *client, sw_plan *plan, const char *const *names,
                            size_t count, const sw_request *request, sw_error *error)
{
    return change(client, plan, extend_call, names, count, request, error);
}

sw_status sw_plan_reroll_seed(sw_client *client, sw_plan *plan, uint64_t item,
                              const char *seed_name, const char *reason, const sw_request *request,
                              sw_error *error)
{
    call c = call_with_reason(SUBJECT_PLAN, NULL, "/rerolls", reason);
    RECORD_SET(&c.body, item, item);
    if (seed_name) {
        RETURN_IF_ERROR(names_check_short_text("the seed's name", seed_name, error));
        RECORD_SET(&c.body, seed_name, seed_name);
    }
    return change(client, plan, c, NULL, 0, request, error);
}

sw_status sw_plan_reroll(sw_client *client, sw_plan *plan, uint64_t item, const char *reason,
                         const sw_request *request, sw_error *error)
{
    return sw_plan_reroll_seed(client, plan, item, NULL, reason, request, error);
}
