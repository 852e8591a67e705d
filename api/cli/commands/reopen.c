/* seedwell reopen: going on after a restore. */
#include "api/cli/framework/cli.h"
#include "api/cli/framework/progress.h"

#include <seedwell/reopen.h>

#include <stdlib.h>

static sw_status warn_if_off(void *user, const char *json, sw_error *error)
{
    (void)user, (void)error;
    json_t *token = json_loads(json, 0, NULL);
    if (json_object_get(token, "sealed"))
        cli_warn("token '%s' is off: if it should still work, run 'seedwell token enable' on it",
                 json_string_value(json_object_get(token, "name")));
    json_decref(token);
    return SW_OK;
}

static sw_status reopen_all(cli *c, const sw_reopening *how, sw_error *error)
{
    sw_reopen_counts counts;
    stopwatch_start("reopening");
    sw_status status = sw_reopen_all(cli_online(c), how, &counts, error);
    stopwatch_stop();
    RETURN_IF_ERROR(status);
    /* Only an admin with no prefix may list them. */
    sw_list(cli_online(c), "tokens", NULL, warn_if_off, NULL, NULL);
    return cli_show(c,
                    json_pack("{sI sI sI}", "pools", (json_int_t)counts.pools, "generators",
                              (json_int_t)counts.generators, "plans", (json_int_t)counts.plans),
                    error);
}

static sw_status reopen_one(cli *c, const sw_reopening *how, sw_error *error)
{
    sw_client *client = cli_online(c);
    const char *generator = cli_text(c, "generator"), *plan = cli_text(c, "plan");
    sw_status status =
        generator ? sw_generator_reopen(client, generator, how, cli_request(c), error)
        : plan    ? sw_plan_reopen(client, plan, how, cli_request(c), error)
                  : sw_pool_reopen(client, cli_text(c, "pool"), how, cli_request(c), error);
    return status ? status : cli_show_answer(c, "kind name device position record", error);
}

static sw_status reopen(cli *c, sw_error *error)
{
    if (cli_has(c, "generator") + cli_has(c, "plan") + cli_has(c, "pool") + cli_has(c, "all") != 1)
        return cli_misuse(c, error, "give one of --generator, --plan, --pool and --all");
    char **paths = cli_arguments(c);
    if (*paths && (cli_has(c, "generator") || cli_has(c, "plan")))
        return cli_misuse(c, error, "plan files go with --all or --pool");
    size_t count = 0;
    while (paths[count])
        count++;
    sw_plan **lost = calloc(count + 1, sizeof(sw_plan *));
    sw_status status = lost ? SW_OK : sw_fail_no_memory(error);
    for (size_t i = 0; i < count && !status; i++)
        status = sw_plan_load(paths[i], &lost[i], error);
    sw_reopening how = {cli_text(c, "reason"), (const sw_plan *const *)lost, count,
                        cli_has(c, "accept-risk")};
    if (!status)
        status = cli_has(c, "all") ? reopen_all(c, &how, error) : reopen_one(c, &how, error);
    for (size_t i = 0; lost && i < count; i++)
        sw_plan_free(lost[i]);
    free(lost);
    return status;
}

static const cli_command commands[] = {
    {"reopen", "[LOST.plan...]", "Go on after a restore or a fork, and take lost plans back", 0,
     CLI_MANY, CLI_ONLINE | CLI_KEY,
     CLI_OPTIONS({"reason", "TEXT", "why, for the record", CLI_REQUIRED},
                 {"all", NULL, "everything that is sealed", 0},
                 {"generator", "NAME", "or this generator, which gets fresh seeds", 0},
                 {"plan", "NAME", "or this plan", 0},
                 {"pool", "NAME", "or this pool, from beyond the seeds of the lost plans", 0},
                 {"accept-risk", NULL, "also reopen pools that are too small to leap safely", 0}),
     reopen, NULL, "seedwell reopen --all --reason 'restored after a disk failure' lost.plan"},
    {0},
};

CLI_GROUP("The daemon", 51, commands)
