#include "api/cli/commands/withdrawn.h"

#include "api/cli/commands/run_text.h"
#include "api/cli/framework/cli.h"
#include "api/client/call.h"
#include "api/wire/json_members.h"

#include <seedwell/plan.h>

#include <inttypes.h>

enum {
    MOST_LISTED = 10
};

sw_status withdrawn_warn(void *count, const char *json, sw_error *error)
{
    if (++*(uint64_t *)count > MOST_LISTED)
        return SW_OK;
    json_t *entry;
    RETURN_IF_ERROR(call_parse("a run", json, &entry, error));
    fflush(stdout);
    fputs("seedwell: ", stderr);
    run_text_item(stderr, member_integer(entry, "item"), member_text(entry, "item_name"),
                  member_text(entry, "seed_name"));
    cli_print(stderr, " of plan '%s' ran on the withdrawn seed %s after its reroll (%s): ",
              member_text(entry, "plan"), member_text(entry, "seed"),
              member_text(json_object_get(entry, "reroll"), "reason"));
    run_text_run(stderr, json_object_get(entry, "run"));
    fputc('\n', stderr);
    json_decref(entry);
    return SW_OK;
}

void withdrawn_conclude(uint64_t count)
{
    if (count)
        cli_warn("runs on withdrawn seeds, which do not count as done: %" PRIu64
                 ". Discard their results and any made from them, and renew every copy of the "
                 "plan's file with 'seedwell fetch'",
                 count);
}

sw_status withdrawn_report(sw_client *client, const char *name, sw_error *error)
{
    sw_plan *plan;
    RETURN_IF_ERROR(sw_plan_fetch(client, name, &plan, error));
    uint64_t count = 0;
    sw_survey survey = {.client = client, .on_withdrawn = withdrawn_warn, .user = &count};
    sw_status status = sw_plan_revision(plan) ? sw_survey_plan(plan, &survey, error) : SW_OK;
    withdrawn_conclude(count);
    sw_plan_free(plan);
    return status;
}
