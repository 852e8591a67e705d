/* seedwell sync: uploads a folder of receipts. */
#include "api/cli/commands/sync.h"

#include "api/cli/commands/receipts_folder.h"
#include "api/cli/commands/withdrawn.h"
#include "api/cli/framework/progress.h"
#include "api/receipts/receipts.h"
#include "generator/base/files.h"

#include <seedwell/receipts.h>

#include <stdlib.h>
#include <unistd.h>

static sw_status upload(cli *c, const char *folder, json_t *plans, sw_sync_counts *counts,
                        sw_error *error)
{
    stopwatch_start("uploading receipts");
    sw_status status =
        receipts_sync(cli_online(c), folder, cli_has(c, "again"), plans, counts, error);
    stopwatch_stop();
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
        status = upload(c, folder, plans, counts, error);
    else if (!plan_path)
        cli_warn("there is no folder %s: name a plan's file, or a folder of receipts", folder);
    free(folder);
    return status;
}

sw_status sync_renew_file(cli *c, plan_target *t, sw_error *error)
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

void sync_before_reroll(cli *c, const char *plan_path)
{
    sw_error why;
    if (sync_beside(c, plan_path, NULL, &(sw_sync_counts){0}, &why))
        cli_warn("%s", why.message);
}

/* The receipts are safe by now, so a plan that cannot be read fails nothing. */
static void report_withdrawn(cli *c, json_t *plans)
{
    for (void *at = json_object_iter(plans); at; at = json_object_iter_next(plans, at))
        if (withdrawn_report(cli_online(c), json_object_iter_key(at), NULL) == SW_UNAVAILABLE)
            return;
}

static sw_status sync_receipts(cli *c, sw_error *error)
{
    const char *word = cli_arguments(c)[0];
    plan_target t = {.path = cli_text(c, "plan")};
    if (word && t.path)
        return cli_misuse(c, error, "give either a folder or a plan's file");
    t.path = word && file_is_regular(word) ? word : t.path;
    sw_status status = t.path ? sw_plan_load(t.path, &t.plan, error) : SW_OK;
    if (!status && t.plan)
        status = sync_renew_file(c, &t, error);
    sw_plan_free(t.plan);
    sw_sync_counts counts = {0};
    json_t *plans = json_object();
    if (!status && word && !t.path)
        status = upload(c, word, plans, &counts, error);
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

static const cli_command commands[] = {
    {"sync", "[FILE.plan|DIR]", "Upload receipts; safe to repeat", 0, 1, CLI_ONLINE,
     CLI_OPTIONS({"again", NULL, "also send those that were synced before", 0}, PLAN_OPTION,
                 RECEIPTS_OPTION),
     sync_receipts, NULL, "seedwell sync prod7.plan"},
    {0},
};

CLI_GROUP("Plans", 22, commands)
