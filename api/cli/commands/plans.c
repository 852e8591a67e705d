/* Commands that make and change plans. */
#include "api/cli/commands/plans.h"
#include "api/cli/commands/items.h"
#include "api/cli/commands/plan_target.h"
#include "api/cli/commands/receipts_folder.h"
#include "api/cli/commands/sync.h"
#include "api/cli/framework/progress.h"
#include "api/client/overwrite.h"
#include "api/progress/later_stages.h"
#include "api/receipts/known_folders.h"
#include "generator/base/files.h"
#include "generator/model/plan.h"

#include <seedwell/names.h>

#include <inttypes.h>
#include <stdlib.h>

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
        return sw_fail(error, status, "%s; the daemon has the plan, and 'seedwell fetch' writes it",
                       error->message);
    char *folder = file_is_regular(*path) ? receipts_folder(c, *path) : NULL;
    if (folder)
        known_folders_add(sw_plan_name(t->plan), folder);
    free(folder);
    return SW_OK;
}

static sw_status store_and_show(cli *c, plan_target *t, sw_error *error)
{
    const char *path;
    RETURN_IF_ERROR(store(c, t, &path, error));
    const sw_plan *p = t->plan;
    sw_item last;
    if (!sw_plan_named_item(p, sw_plan_first(p) + sw_plan_items(p) - 1, sw_plan_seed_name(p, 0),
                            &last, NULL))
        cli_warn_of_repeats("this plan", last.restore, sw_plan_reuse(p));
    json_t *shown = json_pack("{ss ss sI}", "name", sw_plan_name(p), "pool", sw_plan_pool(p),
                              "items", (json_int_t)sw_plan_items(p));
    if (sw_plan_first(p))
        json_object_set_new(shown, "first", json_integer((json_int_t)sw_plan_first(p)));
    if (sw_plan_seed_name(p, 0))
        json_object_set_new(shown, "seed_names", json_array());
    for (size_t i = 0; sw_plan_seed_name(p, i); i++)
        json_array_append_new(json_object_get(shown, "seed_names"),
                              json_string(sw_plan_seed_name(p, i)));
    if (sw_plan_max_seed(p)) {
        json_object_del(shown, "pool"); /* the daemon chooses the pools */
        json_object_set_new(shown, "max_seed", cli_json_u64(sw_plan_max_seed(p)));
    }
    json_object_set_new(shown, "replay_of", json_string(sw_plan_replay_of(p)));
    json_object_set_new(shown, "file", json_string(path));
    return cli_show(c, shown, error);
}

/* ---- Names ---- */

/* Leaves `out` alone without --names. */
static sw_status read_names(cli *c, sw_names **out, sw_error *error)
{
    if (cli_has(c, "names") && cli_has(c, "items"))
        return cli_misuse(c, error, "give either --items or --names");
    if (!cli_has(c, "names"))
        return cli_has(c, "column") ? cli_misuse(c, error, "--column goes with --names") : SW_OK;
    if (cli_has(c, "out") && file_is_same(cli_text(c, "out"), cli_text(c, "names")))
        return cli_misuse(c, error, "--out would replace the file of names: choose another file");
    RETURN_IF_ERROR(sw_names_read(cli_text(c, "names"), cli_text(c, "column"), out, error));
    cli_warn("%s", (*out)->source);
    return SW_OK;
}

/* A row that was renamed is a new item beside the old one, and one that was inserted comes last. */
static void compare_with_file(const sw_plan *p, const sw_names *names)
{
    uint64_t first = sw_plan_first(p), items = sw_plan_items(p), item, gone = 0;
    bool *is_listed = calloc(items, sizeof *is_listed), is_in_order = true;
    for (size_t i = 0; is_listed && i < names->count; i++) {
        if (!sw_plan_find_name(p, names->names[i], &item, NULL)) {
            is_listed[item - first] = true;
            is_in_order &= item - first == i;
        }
    }
    while (is_listed && gone < items && is_listed[gone])
        gone++;
    if (is_listed && gone < items)
        cli_warn("items that the file does not list stay in the plan: %" PRIu64 ", such as '%s'",
                 items - names->count, sw_plan_item_name(p, first + gone));
    if (!is_in_order)
        cli_warn("the items' numbers are not their rows in the file, so choose rows by {name}");
    free(is_listed);
}

/* ---- Making and changing ---- */

/* A plan that could not be written would take its name all the same, and with it the chance to
 * take the file's plan back after a restore. */
static sw_status check_out_is_ours(cli *c, const char *path, sw_error *error)
{
    RETURN_IF_ERROR(overwrite_check(path, FILE_OF_PLAN, error));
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

sw_status max_seed_option(cli *c, uint64_t *out, sw_error *error)
{
    RETURN_IF_ERROR(cli_u64(c, "max-seed", UINT64_MAX, out, error));
    if (cli_has(c, "max-seed") && !*out)
        return cli_misuse(c, error, "--max-seed must be at least 1");
    if (*out && cli_has(c, "pool"))
        return cli_misuse(c, error, "give either --pool or --max-seed");
    return SW_OK;
}

static sw_status read_count(cli *c, uint64_t *out, sw_error *error)
{
    RETURN_IF_ERROR(cli_u64(c, "items", PLAN_SEEDS_LIMIT, out, error));
    return cli_has(c, "items") && !*out ? sw_fail(error, SW_INVALID, "--items must be at least 1")
                                        : SW_OK;
}

/* What a `plan` command asks for, and owns while it runs. */
typedef struct plan_options {
    sw_plan_spec spec;
    sw_names *names;
    char *seeds_text;
    const char *seed_names[SEED_NAMES_LIMIT];
    sw_plan *source; /* if --replay-of gave a file */
} plan_options;

static sw_status read_seed_names(cli *c, plan_options *o, sw_error *error)
{
    if (!cli_has(c, "seeds"))
        return SW_OK;
    char *rest = o->seeds_text = strdup(cli_text(c, "seeds"));
    if (!rest)
        return sw_fail_no_memory(error);
    for (char *name; (name = strsep(&rest, ", "));) {
        if (*name && o->spec.seed_count == SEED_NAMES_LIMIT)
            return cli_misuse(c, error, "an item is limited to %d seeds", SEED_NAMES_LIMIT);
        if (*name)
            o->seed_names[o->spec.seed_count++] = name;
    }
    o->spec.seed_names = o->seed_names;
    return o->spec.seed_count ? SW_OK
                              : cli_misuse(c, error, "--seeds needs names, such as gen,sim");
}

/* A file must be of this daemon's plan, and not just have its name. */
static sw_status read_source(cli *c, plan_options *o, sw_error *error)
{
    const char *word = o->spec.replay_of = cli_text(c, "replay-of");
    if (!word || !plan_target_is_file(word))
        return SW_OK;
    RETURN_IF_ERROR(sw_plan_load(word, &o->source, error));
    RETURN_IF_ERROR(sw_plan_refresh(cli_online(c), o->source, error));
    o->spec.replay_of = sw_plan_name(o->source);
    return SW_OK;
}

static sw_status read_options(cli *c, plan_options *o, sw_error *error)
{
    if (!cli_has(c, "items") && !cli_has(c, "names") && !cli_has(c, "replay-of"))
        return cli_misuse(c, error, "plan needs --items, --names or --replay-of");
    o->spec.pool = cli_text(c, "pool");
    RETURN_IF_ERROR(read_count(c, &o->spec.items, error));
    RETURN_IF_ERROR(cli_u64(c, "first", PLAN_FIRST_LIMIT, &o->spec.first, error));
    RETURN_IF_ERROR(max_seed_option(c, &o->spec.max_seed, error));
    RETURN_IF_ERROR(read_seed_names(c, o, error));
    RETURN_IF_ERROR(read_names(c, &o->names, error));
    if (o->names) {
        o->spec.names = o->names->names;
        o->spec.items = o->names->count;
    }
    return read_source(c, o, error);
}

static sw_status plan(cli *c, sw_error *error)
{
    const char *name = cli_arguments(c)[0];
    char usual[SW_NAME_BYTES + sizeof ".plan"];
    snprintf(usual, sizeof usual, "%s.plan", name);
    plan_target t = {.path = cli_has(c, "out") ? cli_text(c, "out") : usual};
    plan_options o = {0};
    sw_status status = read_options(c, &o, error);
    if (!status)
        status = check_out_is_ours(c, t.path, error);
    stopwatch_start("planning");
    if (!status)
        status = sw_plan_make(cli_online(c), name, &o.spec, cli_request(c), &t.plan, error);
    stopwatch_stop();
    if (!status && o.names)
        compare_with_file(t.plan, o.names);
    if (!status)
        status = store_and_show(c, &t, error);
    sw_plan_free(t.plan);
    sw_plan_free(o.source);
    sw_names_free(o.names);
    free(o.seeds_text);
    return status;
}

static sw_status fetch_target(cli *c, plan_target *t, sw_error *error)
{
    if (!t->path && !cli_has(c, "out"))
        return cli_misuse(c, error, "fetch needs --out FILE");
    if (t->path) {
        sw_client *client;
        RETURN_IF_ERROR(cli_client(c, &client, error));
        RETURN_IF_ERROR(sw_plan_refresh(client, t->plan, error));
    }
    return store_and_show(c, t, error);
}

static sw_status extend_target(cli *c, plan_target *t, sw_error *error)
{
    uint64_t items = 0;
    sw_names *names = NULL;
    if (!cli_has(c, "items") && !cli_has(c, "names"))
        return cli_misuse(c, error, "extend needs --items or --names");
    RETURN_IF_ERROR(read_count(c, &items, error));
    RETURN_IF_ERROR(read_names(c, &names, error));
    sw_status status = names ? sw_plan_add_names(cli_online(c), t->plan, names->names, names->count,
                                                 cli_request(c), error)
                             : sw_plan_extend(cli_online(c), t->plan, items, cli_request(c), error);
    sw_names_free(names);
    return status ? status : store_and_show(c, t, error);
}

static sw_status reroll_target(cli *c, plan_target *t, sw_error *error)
{
    const char *path;
    /* The item may be newer than the file. */
    if (t->path)
        RETURN_IF_ERROR(sw_plan_refresh(cli_online(c), t->plan, error));
    uint64_t item = sw_plan_first(t->plan);
    if (plan_target_has_item(c) || sw_plan_items(t->plan) > 1)
        RETURN_IF_ERROR(plan_target_item(c, t->plan, &item, error));
    if (t->path)
        sync_before_reroll(c, t->path);
    RETURN_IF_ERROR(later_stages_check(t->plan, item, cli_text(c, "seed"), error));
    RETURN_IF_ERROR(sw_plan_reroll_seed(cli_online(c), t->plan, item, cli_text(c, "seed"),
                                        cli_text(c, "reason"), cli_request(c), error));
    RETURN_IF_ERROR(store(c, t, &path, error));
    return items_show_one(c, t->plan, item, error);
}

ON_TARGET_OR_BUNDLE(fetch, fetch_target)
ON_TARGET(extend, extend_target)
ON_TARGET(reroll, reroll_target)

#define OUT_OPTION                                                        \
    {                                                                     \
        "out", "FILE", "write the plan here, and not back to its file", 0 \
    }
#define NAMES_OPTIONS                                                                     \
    {"names", "FILE", "or their names, from a list or a table", 0},                       \
    {                                                                                     \
        "column", "C[,C...]", "the headings to join into a name (the one headed name)", 0 \
    }

static const cli_command commands[] = {
    {"plan", "NAME", "Reserve seeds for the items of a campaign, and write them to a file", 1, 1,
     CLI_ONLINE | CLI_KEY | CLI_REUSE,
     CLI_OPTIONS({"items", "N", "how many items", 0}, NAMES_OPTIONS,
                 {"first", "I", "the first item's number (0)", 0},
                 {"seeds", "A,B,...", "give each item a seed for each of these names", 0},
                 SOURCE_OPTIONS,
                 {"replay-of", "PLAN", "take that plan's seeds again; needs --reuse", 0},
                 {"out", "FILE", "the plan file (NAME.plan)", 0}),
     plan, NULL,
     "seedwell plan prod7 --items 512 --out prod7.plan\n"
     "seedwell plan melt --names sweep.csv --column T,N --seeds init,bath --max-seed 900000000\n"
     "seedwell plan check7 --replay-of prod7 --reuse 'validating the new compiler'"},
    {"extend", PLAN, "Add items to a plan, leaving the earlier ones alone", 0, 1,
     CLI_ONLINE | CLI_KEY,
     CLI_OPTIONS({"items", "N", "the new total", 0}, NAMES_OPTIONS, PLAN_OPTION, OUT_OPTION),
     extend, NULL, "seedwell extend prod7.plan --items 1024"},
    {"reroll", PLAN, "Give one item other seeds, with the reason on record", 0, 1,
     CLI_ONLINE | CLI_KEY,
     CLI_OPTIONS(ITEM_OPTIONS("which, if there are several"),
                 {"seed", "NAME", "only this seed; later stages must then run again", 0},
                 {"reason", "TEXT", "why", CLI_REQUIRED}, PLAN_OPTION, OUT_OPTION),
     reroll, NULL, "seedwell reroll prod7.plan --item 17 --reason 'the solver diverged'"},
    {"fetch", PLAN_OR_BUNDLE, "Write a plan's file again, as the plan now stands", 0, 1,
     CLI_CONNECTS, CLI_OPTIONS(PLAN_OPTION, OUT_OPTION, BUNDLE_OPTIONS), fetch, NULL,
     "seedwell fetch prod7 --out prod7.plan"},
    {0},
};

CLI_GROUP("Plans", 19, commands)
