/* seedwell claim: the seed that belongs to a key. */
#include "api/cli/commands/plans.h"

/* SW_NOT_FOUND for a claim with no number. */
static sw_status number_claim(cli *c, uint64_t *number, sw_error *error)
{
    if (cli_has(c, "item") && cli_has(c, "no-item"))
        return cli_misuse(c, error, "give either --item or --no-item");
    if (cli_has(c, "item"))
        return cli_u64(c, "item", INT64_MAX, number, error);
    sw_status status = cli_has(c, "no-item") ? SW_NOT_FOUND : sw_item_detect(number, error);
    if (status == SW_CONFLICT)
        error_set(error, status, "%s, or give --no-item if no other task has this key",
                  error->message);
    return status;
}

sw_status claim_by_key(cli *c, sw_item *item, uint64_t *number, sw_error *error)
{
    uint64_t max_seed = 0;
    RETURN_IF_ERROR(max_seed_option(c, &max_seed, error));
    *number = 0;
    sw_status status = number_claim(c, number, error);
    if (status && status != SW_NOT_FOUND)
        return status;
    const uint64_t *numbered = status ? NULL : number;
    const char *key = cli_text(c, "key");
    sw_client *client;
    status = cli_client(c, &client, error);
    if (!status)
        status = max_seed ? sw_claim_up_to(client, key, numbered, max_seed, item, error)
                          : sw_claim(client, key, numbered, cli_text(c, "pool"), item, error);
    sw_plan *plan = NULL;
    if (!status && item->restore && !(status = sw_plan_fetch(client, item->plan, &plan, error)))
        cli_warn_of_repeats("this key", item->restore, sw_plan_reuse(plan));
    sw_plan_free(plan);
    return status;
}

static sw_status claim(cli *c, sw_error *error)
{
    sw_item item;
    uint64_t number;
    RETURN_IF_ERROR(claim_by_key(c, &item, &number, error));
    json_t *shown =
        json_pack("{sI so sI ss}", "item", (json_int_t)number, "seed", cli_json_u64(item.seed),
                  "seed32", (json_int_t)item.seed32, "plan", item.plan);
    if (item.restore)
        json_object_set_new(shown, "restore", json_integer(item.restore));
    return cli_show(c, shown, error);
}

static const cli_command commands[] = {
    {"claim", NULL, "Print the seed that belongs to a key", 0, 0, CLI_CONNECTS,
     CLI_OPTIONS({"key", "KEY", "names the piece of work", CLI_REQUIRED},
                 {"item", "I", "its number within the key (the array index or rank)", 0},
                 NO_ITEM_OPTION, SOURCE_OPTIONS),
     claim, NULL, "seedwell claim --key scan.T0.8 --no-item"},
    {0},
};

CLI_GROUP("Plans", 24, commands)
