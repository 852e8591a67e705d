#include "call.h"
#include "fail.h"
#include "plan.h"
#include "plans.h"

#include <seedwell/reopen.h>

#include <stdio.h>

static call reopen_call(subject_kind subject, const char *name, const sw_reopening *how)
{
    call c = {.method = "POST", .subject = subject, .name = name, .tail = "/reopen"};
    if (how->reason)
        RECORD_SET(&c.body, reason, how->reason);
    return c;
}

sw_status sw_generator_reopen(sw_client *client, const char *generator, const sw_reopening *how,
                              const sw_request *request, sw_error *error)
{
    call c = reopen_call(SUBJECT_GENERATOR, generator, how);
    return call_send(client, &c, request, NULL, error);
}

sw_status sw_plan_reopen(sw_client *client, const char *name, const sw_reopening *how,
                         const sw_request *request, sw_error *error)
{
    call c = reopen_call(SUBJECT_PLAN, name, how);
    return call_send(client, &c, request, NULL, error);
}

/* The run from this pool that reaches furthest into it, or NULL. */
static const record *furthest_run(const char *pool, const sw_reopening *how)
{
    const record *furthest = NULL;
    for (size_t i = 0, count; i < how->lost_count; i++) {
        const record *runs = plans_runs(how->lost[i], &count);
        for (const record *run = runs; run < runs + count; run++)
            if (!strcmp(run->pool, pool) && (!furthest || run_end(run) > run_end(furthest)))
                furthest = run;
    }
    return furthest;
}

static sw_status read_pool_key(void *key, const char *json, sw_error *error)
{
    reply r;
    sw_status status = reply_read(json_loads(json, 0, NULL), FIELD_BIT(pool_key), &r, error);
    if (!status) {
        *(uint64_t *)key = r.fields.pool_key;
        reply_free(&r);
    }
    return status;
}

/* A position in another daemon's pool of the same name would prove nothing. */
static sw_status check_same_pool(sw_client *client, const record *run, sw_error *error)
{
    uint64_t key = ~run->pool_key;
    sw_record_query first = {.pool = run->pool, .limit = 1};
    sw_status status = sw_records(client, &first, read_pool_key, &key, NULL, error);
    if (!status && key != run->pool_key)
        return sw_fail(error, SW_CONFLICT,
                       "plan '%s' did not come from this daemon's pool '%s': leave its file out",
                       run->name, run->pool);
    return status;
}

sw_status sw_pool_reopen(sw_client *client, const char *name, const sw_reopening *how,
                         const sw_request *request, sw_error *error)
{
    call c = reopen_call(SUBJECT_POOL, name, how);
    const record *run = furthest_run(name, how);
    if (run)
        RECORD_SET(&c.body, position, run_end(run));
    if (how->accept_risk)
        RECORD_SET(&c.body, accept_risk, 1);
    sw_status status = run ? check_same_pool(client, run, error) : SW_OK;
    if (!status)
        status = call_send(client, &c, request, NULL, error);
    if (status == SW_REUSE)
        return sw_fail(error, SW_REUSE,
                       "pool '%s' stays sealed: give the files of the plans that took seeds from "
                       "it after the backup, or accept that it may repeat them (--accept-risk)",
                       name);
    return status;
}

typedef struct sweep {
    sw_client *client;
    const sw_reopening *how;
    sw_status (*reopen)(sw_client *, const char *, const sw_reopening *, const sw_request *,
                        sw_error *);
    uint64_t *count;
    sw_error left_sealed;
} sweep;

static sw_status reopen_if_sealed(void *user, const char *json, sw_error *error)
{
    sweep *s = user;
    const char *name, *device = NULL;
    int sealed = 0, retired = 0;
    json_t *subject = json_loads(json, 0, NULL);
    sw_error why = {SW_CORRUPT, "the daemon's list has an element without a name"};
    sw_status status = why.status;
    if (!json_unpack(subject, "{ss s?s s?b s?b}", "name", &name, "device", &device, "sealed",
                     &sealed, "retired", &retired)) {
        char full[SW_GENERATOR_BYTES];
        snprintf(full, sizeof full, "%s%s%s", name, device ? "/" : "", device ? device : "");
        bool is_due = sealed && !retired;
        status = is_due ? s->reopen(s->client, full, s->how, NULL, &why) : SW_OK;
        *s->count += is_due && !status;
    }
    json_decref(subject);
    if (status == SW_REUSE)
        s->left_sealed = why;
    return status && status != SW_REUSE ? sw_fail(error, status, "%s", why.message) : SW_OK;
}

sw_status sw_reopen_all(sw_client *client, const sw_reopening *how, sw_reopen_counts *out,
                        sw_error *error)
{
    sw_reopen_counts counts = {0};
    sweep s = {.client = client, .how = how, .reopen = sw_pool_reopen, .count = &counts.pools};
    sw_status status = sw_list(client, "pools", NULL, reopen_if_sealed, &s, error);
    s.reopen = sw_generator_reopen;
    s.count = &counts.generators;
    if (!status)
        status = sw_list(client, "generators", NULL, reopen_if_sealed, &s, error);
    s.reopen = sw_plan_reopen;
    s.count = &counts.plans;
    if (!status)
        status = sw_list(client, "plans", NULL, reopen_if_sealed, &s, error);
    if (out)
        *out = counts;
    if (!status && s.left_sealed.status)
        return sw_fail(error, SW_REUSE, "%s", s.left_sealed.message);
    return status;
}
