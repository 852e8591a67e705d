#include "api/client/batches.h"
#include "api/client/call.h"
#include "api/client/plans.h"
#include "generator/base/fail.h"
#include "generator/model/plan.h"

#include <seedwell/reopen.h>

static call reopen_call(subject_kind subject, const char *name, const sw_reopening *how)
{
    return call_with_reason(subject, name, "/reopen", how->reason);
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

/* ---- Pools, and the plans that a restore lost ---- */

/* The run from this pool that reaches furthest into it, or NULL. */
static const record *furthest_run(const char *pool, const sw_reopening *how)
{
    const record *furthest = NULL;
    for (size_t i = 0, count; i < how->lost_count; i++) {
        const record *runs = plans_runs(how->lost[i], &count);
        for (const record *run = runs; run < runs + count; run++)
            if (!run->replay_of && !strcmp(run->pool, pool) &&
                (!furthest || run_end(run) > run_end(furthest)))
                furthest = run;
    }
    return furthest;
}

static sw_status reopen_pool(sw_client *client, const char *name, const sw_reopening *how,
                             const sw_request *request, sw_error *error)
{
    call c = reopen_call(SUBJECT_POOL, name, how);
    const record *run = furthest_run(name, how);
    if (run) {
        record_copy_fields(&c.body, run, ORDER_FIELDS);
        RECORD_SET(&c.body, position, run_end(run));
    }
    if (how->accept_risk)
        RECORD_SET(&c.body, accept_risk, 1);
    sw_status status = call_send(client, &c, request, NULL, error);
    if (status == SW_CONFLICT && run)
        error_set(error, status, "plan '%s': %s", run->name, error ? error->message : "");
    return status;
}

/* Makes a lost run's pool again if that was lost too, and reopens it if it is sealed. */
static sw_status prepare_pool(sw_client *client, const char *name, const sw_reopening *how,
                              uint64_t *reopened, sw_error *error)
{
    reply r;
    sw_status status = call_send(
        client, &(call){.method = "GET", .subject = SUBJECT_POOL, .name = name}, NULL, &r, error);
    if (status && status != SW_NOT_FOUND)
        return status;
    bool is_open = !status && !json_is_true(json_object_get(r.json, "sealed"));
    if (!status)
        reply_free(&r);
    if (is_open)
        return SW_OK;
    RETURN_IF_ERROR(reopen_pool(client, name, how, NULL, error));
    ++*reopened;
    return SW_OK;
}

/* Sends the runs of a plan's file that the ledger lacks, and counts the plan if there are any. */
static sw_status take_back(sw_client *client, const sw_plan *file, const sw_reopening *how,
                           sw_reopen_counts *counts, sw_error *error)
{
    const char *name = sw_plan_name(file);
    sw_plan *held = NULL;
    sw_error why;
    size_t count, known = 0;
    const record *runs = plans_runs(file, &count);
    sw_status status = sw_plan_fetch(client, name, &held, &why);
    if (status && status != SW_NOT_FOUND)
        return sw_fail(error, status, "%s", why.message);
    bool agrees = !held || plans_continues(file, held) || plans_continues(held, file);
    if (held)
        plans_runs(held, &known);
    sw_plan_free(held);
    if (!agrees)
        return sw_fail(
            error, SW_CONFLICT,
            "the ledger's plan '%s' has other seeds than its file, which therefore cannot "
            "be taken back",
            name);
    if (known < count && runs->replay_of)
        return sw_fail(error, SW_CONFLICT,
                       "plan '%s' is a replay, so it took no seeds of its own: move its file away, "
                       "and make it again with 'seedwell plan --replay-of'",
                       name);
    status = SW_OK;
    for (size_t i = known; i < count && !status; i++) {
        call c = reopen_call(SUBJECT_PLAN, name, how);
        record_copy_fields(&c.body, &runs[i], RUN_FIELDS | FIELD_BIT(reason));
        if ((status = prepare_pool(client, runs[i].pool, how, &counts->pools, &why)) ||
            (status = call_send(client, &c, NULL, NULL, &why)))
            error_set(error, status, "plan '%s' was not taken back: %s", name, why.message);
    }
    counts->plans += !status && known < count;
    return status;
}

sw_status sw_pool_reopen(sw_client *client, const char *name, const sw_reopening *how,
                         const sw_request *request, sw_error *error)
{
    sw_status status = reopen_pool(client, name, how, request, error);
    for (size_t i = 0; i < how->lost_count && !status; i++)
        if (!strcmp(sw_plan_pool(how->lost[i]), name) ||
            names_equal(plans_runs(how->lost[i], &(size_t){0})->pool, name))
            status = take_back(client, how->lost[i], how, &(sw_reopen_counts){0}, error);
    return status;
}

/* ---- All that is sealed ---- */

typedef struct sweep {
    sw_client *client;
    const sw_reopening *how;
    subject_kind kind; /* of the list that is being read */
    uint64_t *count;   /* one of the next */
    sw_reopen_counts counts;
    batches waiting;
    sw_error first_refusal; /* of a pool or a file, which holds up nothing else */
} sweep;

static void count_reopened(void *count, size_t index, const json_t *result)
{
    (void)index, (void)result;
    ++*(uint64_t *)count;
}

static sw_status send_waiting(sweep *s, sw_error *error)
{
    sw_status status = batches_send(s->client, &s->waiting, 0, batches_count(&s->waiting),
                                    count_reopened, s->count, error);
    batches_truncate(&s->waiting, 0);
    return status;
}

static sw_status put_off(sweep *s, sw_status status, const sw_error *why, sw_error *error)
{
    if (status != SW_REUSE && status != SW_CONFLICT && status != SW_NOT_FOUND)
        return status ? sw_fail(error, status, "%s", why->message) : SW_OK;
    if (!s->first_refusal.status)
        s->first_refusal = *why;
    return SW_OK;
}

static sw_status sweep_pool(sweep *s, const char *name, sw_error *error)
{
    sw_error why;
    sw_status status = prepare_pool(s->client, name, s->how, &s->counts.pools, &why);
    /* A file of another ledger is a slip to mend before anything else is opened. */
    return status == SW_CONFLICT ? sw_fail(error, status, "%s", why.message)
                                 : put_off(s, status, &why, error);
}

static sw_status sweep_pools_of(sweep *s, const sw_plan *file, sw_error *error)
{
    size_t count;
    const record *runs = plans_runs(file, &count);
    for (size_t i = 0; i < count && !runs->replay_of; i++)
        if (!i || strcmp(runs[i].pool, runs[i - 1].pool) != 0)
            RETURN_IF_ERROR(sweep_pool(s, runs[i].pool, error));
    return SW_OK;
}

static sw_status sweep_lost(sweep *s, const sw_plan *file, sw_error *error)
{
    sw_error why;
    return put_off(s, take_back(s->client, file, s->how, &s->counts, &why), &why, error);
}

static sw_status reopen_listed(sweep *s, const char *name, const char *device, sw_error *error)
{
    if (s->kind == SUBJECT_POOL)
        return sweep_pool(s, name, error);
    record request = reopen_call(s->kind, name, s->how).body;
    request.kind = RECORD_REOPEN;
    RECORD_SET(&request, name, name);
    if (device)
        RECORD_SET(&request, device, device);
    sw_status status = batches_add(&s->waiting, &request, error);
    return status || batches_count(&s->waiting) < BATCH_OPERATIONS ? status
                                                                   : send_waiting(s, error);
}

static sw_status reopen_if_sealed(void *user, const char *json, sw_error *error)
{
    const char *name, *device = NULL;
    int sealed = 0, retired = 0;
    json_t *subject = json_loads(json, 0, NULL);
    sw_status status = SW_OK;
    if (json_unpack(subject, "{ss s?s s?b s?b}", "name", &name, "device", &device, "sealed",
                    &sealed, "retired", &retired))
        status = sw_fail(error, SW_CORRUPT, "the daemon's list has an element without a name");
    else if (sealed && !retired)
        status = reopen_listed(user, name, device, error);
    json_decref(subject);
    return status;
}

sw_status sw_reopen_all(sw_client *client, const sw_reopening *how, sw_reopen_counts *out,
                        sw_error *error)
{
    sweep s = {.client = client, .how = how};
    const struct {
        subject_kind kind;
        const char *name;
        uint64_t *count;
    } lists[] = {{SUBJECT_POOL, "pools", &s.counts.pools},
                 {SUBJECT_GENERATOR, "generators", &s.counts.generators},
                 {SUBJECT_PLAN, "plans", &s.counts.plans}};
    sw_status status =
        how->reason ? names_check_short_text("the reason", how->reason, error) : SW_OK;
    for (size_t i = 0; !status && i < how->lost_count; i++)
        status = sweep_pools_of(&s, how->lost[i], error);
    for (size_t i = 0; !status && i < sizeof lists / sizeof *lists; i++) {
        s.kind = lists[i].kind;
        s.count = lists[i].count;
        if (!(status = sw_list(client, lists[i].name, NULL, reopen_if_sealed, &s, error)))
            status = send_waiting(&s, error);
    }
    for (size_t i = 0; !status && i < how->lost_count; i++)
        status = sweep_lost(&s, how->lost[i], error);
    batches_release(&s.waiting);
    if (out)
        *out = s.counts;
    if (!status && s.first_refusal.status)
        return sw_fail(error, s.first_refusal.status, "%s. Everything else is open",
                       s.first_refusal.message);
    return status;
}
