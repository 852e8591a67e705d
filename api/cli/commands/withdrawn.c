#include "api/cli/commands/withdrawn.h"

#include "api/cli/framework/cli.h"
#include "api/client/call.h"
#include "api/client/plans.h"
#include "api/wire/record_json.h"
#include "generator/model/plan.h"

#include <inttypes.h>

enum {
    MOST_LISTED = 10
};

typedef struct search {
    const sw_plan *plan;
    uint64_t found;
} search;

/* The reroll that took the receipt's seed from its item, or NULL. */
static const record *withdrawal_of(const sw_plan *plan, const record *receipt)
{
    sw_item now;
    if (sw_plan_item(plan, receipt->item, &now, NULL) || now.seed == receipt->seed)
        return NULL;
    size_t count;
    const record *runs = plans_runs(plan, &count);
    bool had_seed = false;
    for (const record *run = runs; run < runs + count; run++) {
        if (!run_covers(run, receipt->item))
            continue;
        if (had_seed)
            return run;
        had_seed = run_gave(run, receipt->item, receipt->seed, &(size_t){0});
    }
    return NULL;
}

/* The run that led to a reroll is often synced after it, so its own time counts if it has one. */
static uint64_t started_us(const record *receipt, json_t *detail)
{
    record when = {.time = receipt->time};
    wire_read_field(json_object_get(detail, "started"), FIELD_time, NULL, &when, NULL);
    return when.time;
}

static void check_receipt(search *s, const record *receipt)
{
    const record *reroll = withdrawal_of(s->plan, receipt);
    if (!reroll)
        return;
    json_t *detail = json_loads(receipt->detail ? receipt->detail : "", 0, NULL);
    const char *host = json_string_value(json_object_get(detail, "host"));
    if (started_us(receipt, detail) > reroll->time && s->found++ < MOST_LISTED)
        cli_warn("item %" PRIu64 " of plan '%s' ran%s%s on the withdrawn seed %" PRIu64
                 " after its reroll (%s)",
                 receipt->item, receipt->name, host ? " at " : "", host ? host : "", receipt->seed,
                 reroll->reason ? reroll->reason : "");
    json_decref(detail);
}

static sw_status visit(void *user, const char *text, sw_error *error)
{
    json_t *json;
    reply r;
    RETURN_IF_ERROR(call_parse("a record", text, &json, error));
    RETURN_IF_ERROR(reply_read(json, 0, &r, error));
    if (RECORD_HAS(&r.fields, exit_status))
        check_receipt(user, &r.fields);
    reply_free(&r);
    return SW_OK;
}

sw_status withdrawn_report(sw_client *client, const sw_plan *plan, sw_error *error)
{
    size_t count;
    const record *run = plans_runs(plan, &count), *end = run + count;
    while (run < end && run->kind != RECORD_REROLL)
        run++;
    if (run == end)
        return SW_OK;
    search s = {.plan = plan};
    sw_record_query since_reroll = {.plan = sw_plan_name(plan), .from = run->record};
    sw_status status = sw_records(client, &since_reroll, visit, &s, NULL, error);
    if (s.found)
        cli_warn("runs on withdrawn seeds, which do not count as done: %" PRIu64
                 ". Discard their results, and renew every copy of the plan's file with 'seedwell "
                 "fetch'",
                 s.found);
    return status;
}
