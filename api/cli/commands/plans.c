/* Commands for plans, claims and their receipts. */
#include "api/cli/commands/plans.h"

#include "api/cli/commands/withdrawn.h"
#include "api/client/net/settings.h"
#include "api/receipts/receipts.h"
#include "generator/base/files.h"
#include "generator/base/json_out.h"

#include <seedwell/receipts.h>

#include <stdlib.h>
#include <unistd.h>

/* What `exec` made SEEDWELL_RECEIPTS, and what the user had there before. */
#define EXPORTED_FOLDER "SEEDWELL_EXEC_RECEIPTS"
#define USERS_FOLDER "SEEDWELL_USER_RECEIPTS"

static const char *users_folder(void)
{
    const char *now = settings_variable("SEEDWELL_RECEIPTS");
    const char *exported = settings_variable(EXPORTED_FOLDER);
    return now && exported && !strcmp(now, exported) ? settings_variable(USERS_FOLDER) : now;
}

/* The command may change its directory. */
static bool export_absolute(const char *variable, const char *folder)
{
    char *here = *folder == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = here ? path_join(here, folder) : NULL;
    bool set = setenv(variable, absolute ? absolute : folder, 1) == 0;
    free(absolute);
    free(here);
    return set;
}

sw_status receipts_folder_export(const char *folder, sw_error *error)
{
    const char *users = users_folder();
    bool set = (users ? export_absolute(USERS_FOLDER, users) : unsetenv(USERS_FOLDER) == 0) &&
               export_absolute("SEEDWELL_RECEIPTS", folder) &&
               export_absolute(EXPORTED_FOLDER, folder);
    return set ? SW_OK : sw_fail_no_memory(error);
}

char *receipts_folder(const cli *c, const char *plan_path)
{
    const char *given = cli_text(c, "receipts");
    if (!given)
        given = plan_path ? users_folder() : settings_variable("SEEDWELL_RECEIPTS");
    char *folder;
    if (given)
        return strdup(given);
    return asprintf(&folder, "%s.receipts", plan_path ? plan_path : "seedwell") < 0 ? NULL : folder;
}

/* ---- The plan that a command names ---- */

typedef struct target {
    const char *path; /* NULL if it was named, and not given as a file */
    sw_plan *plan;
} target;

static bool has_plan_suffix(const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && !strcmp(dot, ".plan");
}

static bool means_a_file(const char *word)
{
    return strchr(word, '/') || (has_plan_suffix(word) && file_is_regular(word));
}

static sw_status open_target(cli *c, target *out, sw_error *error)
{
    const char *word = cli_arguments(c)[0];
    *out = (target){.path = cli_text(c, "plan")};
    if (!word == !out->path)
        return cli_misuse(c, error, "give either a plan's name or its file");
    if (word && means_a_file(word))
        out->path = word;
    if (out->path)
        return sw_plan_load(out->path, &out->plan, error);
    sw_client *client;
    sw_status status = cli_client(c, &client, error);
    if (!status)
        status = sw_plan_fetch(client, word, &out->plan, error);
    if (status && file_is_regular(word))
        error_set(error, status, "%s; if you meant the file, write ./%s", error->message, word);
    else if (status == SW_NOT_FOUND && has_plan_suffix(word))
        error_set(error, status, "there is no file %s here, and no plan of that name", word);
    return status;
}

typedef sw_status plan_action(cli *c, target *t, sw_error *error);

static sw_status with_target(plan_action *act, cli *c, sw_error *error)
{
    target t;
    sw_status status = open_target(c, &t, error);
    if (!status)
        status = act(c, &t, error);
    sw_plan_free(t.plan);
    return status;
}

/* Writes the plan to --out, or back to the file that it came from. */
static sw_status store(cli *c, const target *t, const char **path, sw_error *error)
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

static sw_status store_and_show(cli *c, target *t, sw_error *error)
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
    target t = {0};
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

static sw_status fetch_target(cli *c, target *t, sw_error *error)
{
    if (!t->path && !cli_has(c, "out"))
        return cli_misuse(c, error, "fetch needs --out FILE");
    sw_status status = t->path ? sw_plan_refresh(cli_online(c), t->plan, error) : SW_OK;
    return status ? status : store_and_show(c, t, error);
}

static sw_status extend_target(cli *c, target *t, sw_error *error)
{
    uint64_t items = 0;
    RETURN_IF_ERROR(cli_u64(c, "items", UINT64_MAX, &items, error));
    RETURN_IF_ERROR(sw_plan_extend(cli_online(c), t->plan, items, cli_request(c), error));
    return store_and_show(c, t, error);
}

static sw_status reroll_target(cli *c, target *t, sw_error *error)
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

static sw_status list_items(cli *c, target *t, sw_error *error)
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

/* Syncs the receipts that belong with a plan's file. A plan that has not run yet has none. */
static sw_status sync_beside(cli *c, const char *plan_path, json_t *plans, sw_sync_counts *counts,
                             sw_error *error)
{
    char *folder = receipts_folder(c, plan_path);
    if (!folder)
        return sw_fail_no_memory(error);
    sw_status status = SW_OK;
    if (cli_has(c, "receipts") || access(folder, F_OK) == 0)
        status = receipts_sync(cli_online(c), folder, cli_has(c, "again"), plans, counts, error);
    else if (!plan_path)
        cli_warn("there is no folder %s: name a plan's file, or a folder of receipts", folder);
    free(folder);
    return status;
}

/* A rerolled item that ran again from an old file would get its old seed, and never be done. */
static sw_status renew_file(cli *c, target *t, sw_error *error)
{
    uint64_t revision = sw_plan_revision(t->plan);
    sw_status status = sw_plan_refresh(cli_online(c), t->plan, error);
    if (status || sw_plan_revision(t->plan) == revision)
        return status;
    if (sw_plan_save(t->plan, t->path, error))
        cli_warn("the plan has changed, and its file is out of date: %s", error->message);
    else
        cli_warn("the plan has changed, so %s has been brought up to date", t->path);
    return SW_OK;
}

/* The receipts are safe by now, so a plan that cannot be read fails nothing. */
static void report_withdrawn(cli *c, json_t *plans)
{
    for (void *at = json_object_iter(plans); at; at = json_object_iter_next(plans, at)) {
        sw_plan *plan = NULL;
        sw_status status = sw_plan_fetch(cli_online(c), json_object_iter_key(at), &plan, NULL);
        if (!status)
            status = withdrawn_report(cli_online(c), plan, NULL);
        sw_plan_free(plan);
        if (status == SW_UNAVAILABLE)
            return;
    }
}

static sw_status sync_receipts(cli *c, sw_error *error)
{
    const char *word = cli_arguments(c)[0];
    target t = {.path = cli_text(c, "plan")};
    if (word && t.path)
        return cli_misuse(c, error, "give either a folder or a plan's file");
    t.path = word && file_is_regular(word) ? word : t.path;
    sw_status status = t.path ? sw_plan_load(t.path, &t.plan, error) : SW_OK;
    if (!status && t.plan)
        status = renew_file(c, &t, error);
    sw_plan_free(t.plan);
    sw_sync_counts counts = {0};
    json_t *plans = json_object();
    if (!status && word && !t.path)
        status = receipts_sync(cli_online(c), word, cli_has(c, "again"), plans, &counts, error);
    else if (!status)
        status = sync_beside(c, t.path, plans, &counts, error);
    if (counts.receipts)
        report_withdrawn(c, plans);
    json_decref(plans);
    if (status)
        return status;
    return cli_show(c,
                    json_pack("{sI sI sI}", "files", (json_int_t)counts.files, "receipts",
                              (json_int_t)counts.receipts, "flagged", (json_int_t)counts.flagged),
                    error);
}

/* Receipts that have not been synced would make finished items look missing. */
static sw_status catch_up(cli *c, target *t, sw_error *error)
{
    sw_sync_counts counts = {0};
    sw_status status = t->path ? renew_file(c, t, error) : SW_OK;
    if (!status && (t->path || cli_has(c, "receipts")))
        status = sync_beside(c, t->path, NULL, &counts, error);
    if (status && counts.refused && status != SW_UNAVAILABLE && status != SW_UNKNOWN) {
        cli_warn("%s", error->message);
        return SW_OK;
    }
    return status;
}

static sw_status show_status(cli *c, target *t, sw_error *error)
{
    sw_progress progress;
    RETURN_IF_ERROR(catch_up(c, t, error));
    RETURN_IF_ERROR(withdrawn_report(cli_online(c), t->plan, error));
    RETURN_IF_ERROR(sw_plan_progress(cli_online(c), sw_plan_name(t->plan), &progress, error));
    sw_status status = SW_OK;
    if (!cli_has(c, "missing") || cli_wants_json(c))
        status =
            cli_show(c,
                     json_pack("{ss sI sI sI ss}", "name", sw_plan_name(t->plan), "items",
                               (json_int_t)progress.items, "done", (json_int_t)progress.done,
                               "failed", (json_int_t)progress.failed, "missing", progress.missing),
                     error);
    else if (*progress.missing)
        puts(progress.missing);
    free(progress.missing);
    return status;
}

#define ON_TARGET(command, action)                    \
    static sw_status command(cli *c, sw_error *error) \
    {                                                 \
        return with_target(action, c, error);         \
    }

ON_TARGET(fetch, fetch_target)
ON_TARGET(extend, extend_target)
ON_TARGET(reroll, reroll_target)
ON_TARGET(items, list_items)
ON_TARGET(status_of, show_status)

#define PLAN "NAME|FILE.plan"
#define PLAN_OPTION                                                 \
    {                                                               \
        "plan", "FILE", "the plan's file, whatever it is called", 0 \
    }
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
    {"status", PLAN, "Say which items are done; given a file, sync its receipts first", 0, 1,
     CLI_ONLINE,
     CLI_OPTIONS({"missing", NULL, "print only the items to run, for sbatch --array", 0},
                 PLAN_OPTION, RECEIPTS_OPTION),
     status_of, NULL, "seedwell status prod7.plan --missing"},
    {"sync", "[FILE.plan|DIR]", "Upload receipts; safe to repeat", 0, 1, CLI_ONLINE,
     CLI_OPTIONS({"again", NULL, "also send those that were synced before", 0}, PLAN_OPTION,
                 RECEIPTS_OPTION),
     sync_receipts, NULL, "seedwell sync prod7.plan"},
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
