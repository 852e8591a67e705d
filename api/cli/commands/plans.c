/* Commands that make, change and list plans and claims. */
#include "api/cli/commands/plans.h"

#include "api/cli/commands/plan_target.h"
#include "generator/base/files.h"
#include "generator/base/json_out.h"

/* Writes the plan to --out, or back to the file that it came from. */
static sw_status store(cli *c, const plan_target *t, const char **path, sw_error *error)
{
    *path = cli_has(c, "out") ? cli_text(c, "out") : t->path;
    if (!*path) {
        cli_warn("files of this plan are now out of date: renew them with 'seedwell fetch'");
        return SW_OK;
    }
    sw_status status = sw_plan_save(t->plan, *path, error);
    if (status)
        error_set(error, status, "%s; the daemon has the plan, and 'seedwell fetch' writes it",
                  error->message);
    return status;
}

static sw_status store_and_show(cli *c, plan_target *t, sw_error *error)
{
    const char *path;
    RETURN_IF_ERROR(store(c, t, &path, error));
    sw_item last;
    if (sw_plan_item(t->plan, sw_plan_items(t->plan) - 1, &last, NULL) == SW_OK)
        cli_warn_of_repeats("this plan", last.restore, sw_plan_reuse(t->plan));
    json_t *shown = json_pack("{ss ss sI}", "name", sw_plan_name(t->plan), "pool",
                              sw_plan_pool(t->plan), "items", (json_int_t)sw_plan_items(t->plan));
    json_object_set_new(shown, "file", json_string(path));
    return cli_show(c, shown, error);
}

static json_t *item_json(uint64_t item, uint64_t seed)
{
    return json_pack("{sI so sI}", "item", (json_int_t)item, "seed", cli_json_u64(seed), "seed32",
                     (json_int_t)(uint32_t)seed);
}

/* ---- Making and changing ---- */

/* A plan that could not be written would take its name all the same, and with it the chance to
 * take the file's plan back after a restore. */
static sw_status check_out_is_ours(cli *c, sw_error *error)
{
    const char *path = cli_text(c, "out");
    sw_plan *old = NULL;
    if (!file_is_regular(path) || sw_plan_load(path, &old, NULL))
        return SW_OK;
    sw_status status =
        strcmp(sw_plan_name(old), cli_arguments(c)[0]) == 0
            ? sw_plan_refresh(cli_online(c), old, error)
            : sw_fail(error, SW_CONFLICT, "they are of plan '%s'", sw_plan_name(old));
    sw_plan_free(old);
    if (status == SW_CONFLICT || status == SW_NOT_FOUND)
        return sw_fail(error, SW_CONFLICT,
                       "%s holds seeds that would be lost (%s). Otherwise choose another file, or "
                       "move that one away",
                       path, error->message);
    return status;
}

static sw_status plan(cli *c, sw_error *error)
{
    uint64_t items = 0;
    plan_target t = {0};
    sw_status status = cli_u64(c, "items", UINT64_MAX, &items, error);
    if (!status)
        status = check_out_is_ours(c, error);
    if (!status)
        status = sw_plan_create(cli_online(c), cli_arguments(c)[0], items, cli_text(c, "pool"),
                                cli_request(c), &t.plan, error);
    if (!status)
        status = store_and_show(c, &t, error);
    sw_plan_free(t.plan);
    return status;
}

static sw_status fetch_target(cli *c, plan_target *t, sw_error *error)
{
    if (!t->path && !cli_has(c, "out"))
        return cli_misuse(c, error, "fetch needs --out FILE");
    sw_status status = t->path ? sw_plan_refresh(cli_online(c), t->plan, error) : SW_OK;
    return status ? status : store_and_show(c, t, error);
}

static sw_status extend_target(cli *c, plan_target *t, sw_error *error)
{
    uint64_t items = 0;
    RETURN_IF_ERROR(cli_u64(c, "items", UINT64_MAX, &items, error));
    RETURN_IF_ERROR(sw_plan_extend(cli_online(c), t->plan, items, cli_request(c), error));
    return store_and_show(c, t, error);
}

static sw_status reroll_target(cli *c, plan_target *t, sw_error *error)
{
    uint64_t number = 0;
    sw_item item;
    const char *path;
    RETURN_IF_ERROR(cli_u64(c, "item", UINT64_MAX, &number, error));
    RETURN_IF_ERROR(sw_plan_reroll(cli_online(c), t->plan, number, cli_text(c, "reason"),
                                   cli_request(c), error));
    RETURN_IF_ERROR(store(c, t, &path, error));
    RETURN_IF_ERROR(sw_plan_item(t->plan, number, &item, error));
    return cli_show(c, item_json(item.item, item.seed), error);
}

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
    *number = 0;
    sw_status status = number_claim(c, number, error);
    if (status && status != SW_NOT_FOUND)
        return status;
    const uint64_t *numbered = status ? NULL : number;
    sw_client *client;
    status = cli_client(c, &client, error);
    if (!status)
        status = sw_claim(client, cli_text(c, "key"), numbered, cli_text(c, "pool"), item, error);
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
    json_t *shown = item_json(number, item.seed);
    json_object_set_new(shown, "plan", json_string(item.plan));
    if (item.restore)
        json_object_set_new(shown, "restore", json_integer(item.restore));
    return cli_show(c, shown, error);
}

/* ---- Looking ---- */

/* printf would take three times as long as all the rest. Bare JSON numbers make a row of CSV. */
static void print_item(uint64_t item, uint64_t seed, bool as_json, buffer *line)
{
    line->size = 0;
    if (as_json) {
        json_out_open(line, NULL, '{');
        json_out_small(line, "item", item);
        json_out_wide(line, "seed", seed);
        json_out_small(line, "seed32", (uint32_t)seed);
        json_out_close(line, '}');
    } else {
        json_out_small(line, NULL, item);
        json_out_small(line, NULL, seed);
        json_out_small(line, NULL, (uint32_t)seed);
    }
    buffer_add_text(line, "\n");
    if (!line->failed)
        fwrite_unlocked(line->data, 1, line->size, stdout);
}

static sw_status list_items(cli *c, plan_target *t, sw_error *error)
{
    enum {
        STEP = 4096
    };
    uint64_t first = 0, seeds[STEP];
    sw_status status = cli_u64(c, "item", INT64_MAX, &first, error);
    uint64_t end = cli_has(c, "item") ? first + 1 : sw_plan_items(t->plan);
    bool as_json = cli_wants_json(c), is_headed = as_json;
    buffer line = {0};
    for (size_t count; !status && first < end; first += count) {
        count = end - first < STEP ? end - first : STEP;
        status = sw_plan_seeds(t->plan, first, count, seeds, error);
        if (!status && !is_headed)
            is_headed = puts("item,seed,seed32");
        for (size_t i = 0; i < count && !status; i++)
            print_item(first + i, seeds[i], as_json, &line);
    }
    if (line.failed)
        status = sw_fail_no_memory(error);
    buffer_free(&line);
    return status;
}

ON_TARGET(fetch, fetch_target)
ON_TARGET(extend, extend_target)
ON_TARGET(reroll, reroll_target)
ON_TARGET(items, list_items)

#define OUT_OPTION                                                        \
    {                                                                     \
        "out", "FILE", "write the plan here, and not back to its file", 0 \
    }
#define POOL_OPTION                                                             \
    {                                                                           \
        "pool", "POOL", "take seeds from this pool, and not the default one", 0 \
    }

static const cli_command commands[] = {
    {"plan", "NAME", "Reserve a seed for each of N items, and write them to a file", 1, 1,
     CLI_ONLINE | CLI_KEY,
     CLI_OPTIONS({"items", "N", "how many, numbered from 0", CLI_REQUIRED},
                 {"out", "FILE", "the plan file", CLI_REQUIRED}, POOL_OPTION),
     plan, NULL, "seedwell plan prod7 --items 512 --out prod7.plan"},
    {"items", PLAN, "Print a plan's seeds as CSV", 0, 1, CLI_CONNECTS,
     CLI_OPTIONS({"item", "I", "only this one", 0}, PLAN_OPTION), items, NULL,
     "seedwell items prod7.plan > seeds.csv"},
    {"extend", PLAN, "Add items to a plan, leaving the earlier ones alone", 0, 1,
     CLI_ONLINE | CLI_KEY,
     CLI_OPTIONS({"items", "N", "the new total", CLI_REQUIRED}, PLAN_OPTION, OUT_OPTION), extend,
     NULL, "seedwell extend prod7.plan --items 1024"},
    {"reroll", PLAN, "Give one item another seed, with the reason on record", 0, 1,
     CLI_ONLINE | CLI_KEY,
     CLI_OPTIONS({"item", "I", "which", CLI_REQUIRED}, {"reason", "TEXT", "why", CLI_REQUIRED},
                 PLAN_OPTION, OUT_OPTION),
     reroll, NULL, "seedwell reroll prod7.plan --item 17 --reason 'the solver diverged'"},
    {"fetch", PLAN, "Write a plan's file again, as the plan now stands", 0, 1, CLI_ONLINE,
     CLI_OPTIONS(PLAN_OPTION, OUT_OPTION), fetch, NULL, "seedwell fetch prod7 --out prod7.plan"},
    {"claim", NULL, "Print the seed that belongs to a key", 0, 0, CLI_CONNECTS,
     CLI_OPTIONS({"key", "KEY", "names the piece of work", CLI_REQUIRED},
                 {"item", "I", "its number within the key (the array index or rank)", 0},
                 NO_ITEM_OPTION, POOL_OPTION),
     claim, NULL, "seedwell claim --key scan.T0.8 --no-item"},
    {0},
};

CLI_GROUP("Plans", 21, commands)
