/* seedwell exec: runs an unmodified program with its item's seeds, and leaves a receipt. */
#include "api/cli/commands/plan_target.h"
#include "api/cli/commands/plans.h"
#include "api/cli/commands/receipts_folder.h"
#include "api/cli/framework/progress.h"
#include "api/cli/process/child.h"
#include "api/launchers/launchers.h"
#include "api/receipts/known_folders.h"
#include "api/tasks/descendants.h"

#include <seedwell/receipts.h>
#include <seedwell/task.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct run {
    char *folder;
    sw_plan *plan; /* NULL for a claim, and once the task is made */
    sw_item_seeds item;
    char **templates;
    sw_task *task;

    terminal_meter terminal;
    sw_meter meter;
    uint64_t steps_hashed;
} run;

/* ---- The item ---- */

/* A job script that passes its array index as --item would run every batch on the same items. */
static sw_status check_offset_is_kept(uint64_t given, sw_error *error)
{
    uint64_t inferred;
    const char *offset = getenv(LAUNCHERS_OFFSET);
    if (!offset || getenv("SEEDWELL_ITEM") || sw_item_detect(&inferred, NULL) ||
        inferred == given || inferred - launchers_leading_number(LAUNCHERS_OFFSET) != given)
        return SW_OK;
    return sw_fail(error, SW_CONFLICT,
                   "item %" PRIu64 " is this task's index without " LAUNCHERS_OFFSET
                   "=%s: leave out --item, or add the offset to it",
                   given, offset);
}

static sw_status item_from_file(cli *c, run *r, sw_error *error)
{
    uint64_t number;
    RETURN_IF_ERROR(sw_plan_load(cli_text(c, "plan"), &r->plan, error));
    RETURN_IF_ERROR(plan_target_has_item(c) ? plan_target_item(c, r->plan, &number, error)
                                            : sw_plan_detect(r->plan, &number, error));
    return sw_plan_item_seeds(r->plan, number, &r->item, error);
}

static sw_status find_item(cli *c, run *r, sw_error *error)
{
    if (cli_has(c, "offset")) {
        if (setenv(LAUNCHERS_OFFSET, *cli_text(c, "offset") ? cli_text(c, "offset") : " ", 1))
            return sw_fail_no_memory(error);
        RETURN_IF_ERROR(cli_parsed(c, sw_item_detect(&r->item.number, error)));
    }
    r->item.count = 1;
    RETURN_IF_ERROR(cli_has(c, "plan") ? item_from_file(c, r, error)
                                       : claim_by_key(c, r->item.each, &r->item.number, error));
    return plan_target_has_item(c) ? check_offset_is_kept(r->item.number, error) : SW_OK;
}

/* ---- The task ---- */

/* A colon in braces belongs to a placeholder. */
static size_t size_before_colon(const char *text)
{
    const char *at = text + strcspn(text, "{:");
    while (*at == '{') {
        at += strchr(at, '}') ? strcspn(at, "}") : 1;
        at += strcspn(at, "{:");
    }
    return (size_t)(at - text);
}

/* Cuts each --template in two at its colon. */
static sw_status list_templates(cli *c, char ***out, sw_error *error)
{
    cli_values given = cli_texts(c, "template");
    char **next = *out = calloc(2 * given.count + 1, sizeof **out);
    for (size_t i = 0; next && i < given.count; i++) {
        const char *text = given.each[i];
        size_t size = size_before_colon(text);
        if (!size || !text[size] || !text[size + 1])
            return cli_misuse(c, error, "--template needs IN:OUT, not '%s'", text);
        if (!(*next++ = strndup(text, size)) || !(*next++ = strdup(text + size + 1)))
            next = NULL;
    }
    return next ? SW_OK : sw_fail_no_memory(error);
}

static void free_paths(char **paths)
{
    for (char **path = paths; path && *path; path++)
        free(*path);
    free(paths);
}

/* Signals are held back after the command, so that a late one costs no receipt. Only outputs that
 * take long to hash give way to one. */
static sw_status show_hashing(void *user, uint64_t done, uint64_t total, sw_error *error)
{
    enum {
        PATIENT_STEPS = 1024 /* of at most 256 KiB */
    };
    run *r = user;
    if (!r->steps_hashed++)
        r->meter = meter_start(&r->terminal, "hashing outputs");
    if (r->steps_hashed > PATIENT_STEPS && child_has_late_signal())
        return sw_fail(error, SW_UNAVAILABLE, "interrupted while hashing its outputs");
    return r->meter.show ? r->meter.show(r->meter.user, done, total, error) : SW_OK;
}

static sw_status make_task(cli *c, run *r, sw_error *error)
{
    const char *identity[] = {cli_text(c, "identity"), NULL};
    sw_task_spec spec = {.command = (const char *const *)cli_arguments(c),
                         .identity = *identity ? identity : NULL,
                         .templates = (const char *const *)r->templates,
                         .outputs = cli_texts(c, "output").each,
                         .seeds = cli_text(c, "seeds"),
                         .folder = r->folder,
                         .is_inferred = !plan_target_has_item(c),
                         .last_item =
                             r->plan ? sw_plan_first(r->plan) + sw_plan_items(r->plan) - 1 : 0,
                         .meter = {show_hashing, r}};
    RETURN_IF_ERROR(cli_parsed(c, sw_task_new(&r->item, &spec, &r->task, error)));
    if (!r->plan)
        return SW_OK;
    const sw_item_seeds *used = sw_task_seeds(r->task);
    uint32_t restore = 0;
    for (size_t i = 0; i < used->count; i++)
        restore = used->each[i].restore > restore ? used->each[i].restore : restore;
    cli_warn_of_repeats("this item", restore, sw_plan_reuse(r->plan));
    known_folders_add(sw_plan_name(r->plan), r->folder);
    /* Better to fail now than after hours of work that nothing would count as done. */
    sw_status status = sw_receipts_prepare(r->folder, error);
    return status
               ? sw_fail(error, status, "%s; choose another folder with --receipts", error->message)
               : SW_OK;
}

static void tell_warnings(sw_task *task)
{
    for (const char *text; (text = sw_task_warning(task));)
        cli_warn("%s", text);
}

static sw_status run_command(sw_task *task, ending *how, sw_error *error)
{
    buffer locks = descendants_list_locks(task);
    sw_status status = locks.failed
                           ? sw_fail_no_memory(error)
                           : child_run(sw_task_command(task), (const int *)(void *)locks.data,
                                       locks.size / sizeof(int), how, error);
    buffer_free(&locks);
    if (!status && how->has_orphans) {
        cli_warn("the command was killed, but not all that it started: until those processes "
                 "end, the item counts as running");
        descendants_keep_task(task);
    }
    return status;
}

/* Only a bad output changes the exit status. A receipt that is lost does not. */
static void end_task(cli *c, run *r, ending *how)
{
    char cause[128] = "";
    if (how->start_errno)
        snprintf(cause, sizeof cause, "could not start: %s", strerror(how->start_errno));
    else if (how->signal)
        snprintf(cause, sizeof cause, "killed by signal %d (%s)", how->signal,
                 strsignal(how->signal));
    /* What cannot be run may be no program's name, but API_KEY=... or a whole quoted command. */
    sw_task_ending end = {.exit_status = (uint8_t)how->code,
                          .signal = how->signal,
                          .cause = *cause ? cause : NULL,
                          .program = how->start_errno ? NULL : cli_arguments(c)[0]};
    sw_error error;
    sw_status status =
        sw_task_end(r->task, &end, cli_has(c, "plan") ? NULL : cli_online(c), &error);
    meter_stop(&r->terminal);
    tell_warnings(r->task);
    if (end.exit_status != how->code)
        cli_warn("the command exited with 0, but the run counts as failed: %s", end.cause);
    if (status)
        cli_warn("the item will count as missing: %s", error.message);
    how->code = end.exit_status;
}

static sw_status run_task(cli *c, run *r, sw_error *error)
{
    RETURN_IF_ERROR(list_templates(c, &r->templates, error));
    RETURN_IF_ERROR(find_item(c, r, error));
    RETURN_IF_ERROR(make_task(c, r, error));
    /* Each fork would copy the page tables of a large plan. */
    sw_plan_free(r->plan);
    r->plan = NULL;
    RETURN_IF_ERROR(sw_task_export(r->task, error));
    RETURN_IF_ERROR(receipts_folder_export(r->folder, error));
    RETURN_IF_ERROR(cli_parsed(c, sw_task_start(r->task, error)));
    tell_warnings(r->task);
    ending how;
    RETURN_IF_ERROR(run_command(r->task, &how, error));
    end_task(c, r, &how);
    child_imitate(how);
    cli_exit_with(c, how.code);
    return SW_OK;
}

static sw_status check_options(cli *c, sw_error *error)
{
    bool has_plan = cli_has(c, "plan");
    if (has_plan == cli_has(c, "key"))
        return cli_misuse(c, error, "exec needs either --plan FILE or --key KEY");
    if (has_plan && (cli_has(c, "pool") || cli_has(c, "max-seed")))
        return cli_misuse(c, error, "--pool and --max-seed go with --key: a plan has its seeds");
    if (has_plan && cli_has(c, "no-item"))
        return cli_misuse(c, error, "--no-item goes with --key: a plan's seeds are its items'");
    if (!has_plan && (cli_has(c, "name") || cli_has(c, "number") || cli_has(c, "seeds")))
        return cli_misuse(c, error,
                          "--name, --number and --seeds go with --plan: a key names one seed");
    if (cli_has(c, "offset") && (plan_target_has_item(c) || cli_has(c, "no-item")))
        return cli_misuse(c, error,
                          "--offset is added to an array index or a rank, so it cannot "
                          "go with an item that is given");
    for (const char *const *path = cli_texts(c, "output").each; *path; path++)
        if (!**path)
            return cli_misuse(c, error, "--output needs a path, not ''");
    return SW_OK;
}

static sw_status exec(cli *c, sw_error *error)
{
    RETURN_IF_ERROR(check_options(c, error));
    run r = {.folder = receipts_folder(c, cli_text(c, "plan"))};
    sw_status status = r.folder ? run_task(c, &r, error) : sw_fail_no_memory(error);
    sw_task_free(r.task);
    sw_plan_free(r.plan);
    free_paths(r.templates);
    free(r.folder);
    return status;
}

static void more_help(void)
{
    puts("In the command, templates and paths, {seed}, {seed32}, {item} and {name} stand for the\n"
         "item's values, and {seed:sim} and {seed32:sim} for its seed 'sim'. They are also set as\n"
         "SEEDWELL_SEED, SEEDWELL_SEED32, SEEDWELL_ITEM, SEEDWELL_NAME, SEEDWELL_SEED_SIM and\n"
         "SEEDWELL_SEED32_SIM. '\\{seed}' passes the text {seed}.");
}

static const cli_command commands[] = {
    {"exec", "COMMAND [ARGUMENT...]", "Run a program with an item's seeds, and leave a receipt", 1,
     CLI_MANY, CLI_CONNECTS | CLI_WRAPS,
     CLI_OPTIONS({"plan", "FILE", "take the seeds from this plan, with no network", 0},
                 {"key", "KEY", "or claim one from the daemon under this key", 0},
                 ITEM_OPTIONS("which item (the array index, or else the rank)"),
                 {"offset", "N", "add N to the array index or rank (SEEDWELL_OFFSET)", 0},
                 {"seeds", "A,B", "the named seeds in use (those that placeholders name)", 0},
                 {"template", "IN:OUT", "write OUT from IN, with the seeds filled in", CLI_REPEATS},
                 {"output", "PATH", "record the SHA-256 of this result", CLI_REPEATS},
                 {"identity", "TEXT", "identify the job by this, and not by its command", 0},
                 NO_ITEM_OPTION, SOURCE_OPTIONS, RECEIPTS_OPTION),
     exec, more_help,
     "seedwell exec --plan prod7.plan --item 3 -- ./sim --seed {seed}\n"
     "seedwell exec --plan sweep.plan --item T0.8 --template in.tmpl:{name}.in "
     "--output {name}.dat -- ./sim {name}.in"},
    {0},
};

CLI_GROUP("Plans", 20, commands)
