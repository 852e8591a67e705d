#include "batches.h"
#include "call.h"
#include "fail.h"
#include "plan.h"
#include "plans.h"

#include <seedwell/reopen.h>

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

/* ---- All that is sealed ---- */

typedef struct sweep {
    sw_client *client;
    const sw_reopening *how;
    subject_kind kind; /* of the list that is being read */
    uint64_t *count;
    batches waiting;
    sw_error left_sealed;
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

/* Each pool needs its own evidence, and one that has none holds up nothing else. */
static sw_status reopen_pool(sweep *s, const char *name, sw_error *error)
{
    sw_error why;
    sw_status status = sw_pool_reopen(s->client, name, s->how, NULL, &why);
    *s->count += !status;
    if (status == SW_REUSE)
        s->left_sealed = why;
    return status && status != SW_REUSE ? sw_fail(error, status, "%s", why.message) : SW_OK;
}

static sw_status reopen_listed(sweep *s, const char *name, const char *device, sw_error *error)
{
    if (s->kind == SUBJECT_POOL)
        return reopen_pool(s, name, error);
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
    sw_reopen_counts counts = {0};
    const struct {
        subject_kind kind;
        const char *name;
        uint64_t *count;
    } lists[] = {{SUBJECT_POOL, "pools", &counts.pools},
                 {SUBJECT_GENERATOR, "generators", &counts.generators},
                 {SUBJECT_PLAN, "plans", &counts.plans}};
    sweep s = {.client = client, .how = how};
    sw_status status = how->reason ? names_check_line("the reason", how->reason, error) : SW_OK;
    for (size_t i = 0; !status && i < sizeof lists / sizeof *lists; i++) {
        s.kind = lists[i].kind;
        s.count = lists[i].count;
        if (!(status = sw_list(client, lists[i].name, NULL, reopen_if_sealed, &s, error)))
            status = send_waiting(&s, error);
    }
    batches_release(&s.waiting);
    if (out)
        *out = counts;
    if (!status && s.left_sealed.status)
        return sw_fail(error, SW_REUSE, "%s", s.left_sealed.message);
    return status;
}
