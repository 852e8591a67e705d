/* seedwell exec: runs an unmodified program with its item's seed, and leaves a receipt. */
#include "api/cli/commands/plans.h"
#include "api/cli/commands/receipts_folder.h"
#include "api/cli/process/child.h"
#include "api/cli/process/placeholders.h"

#include "generator/base/clock.h"
#include "generator/base/json_out.h"
#include "generator/base/text.h"

#include <seedwell/receipts.h>

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct task {
    sw_item item;
    uint64_t number; /* what the program sees as its item; in a claim, `item.item` is always 0 */
    char *folder;
    char **command;
    sw_lease *lease; /* NULL if the item was given */
} task;

static sw_status item_from_file(cli *c, task *t, sw_error *error)
{
    sw_plan *plan = NULL;
    sw_status status = sw_plan_load(cli_text(c, "plan"), &plan, error);
    if (!status)
        status = cli_has(c, "item") ? cli_u64(c, "item", UINT64_MAX, &t->number, error)
                                    : sw_item_detect(&t->number, error);
    if (!status)
        status = sw_plan_item(plan, t->number, &t->item, error);
    if (!status)
        cli_warn_of_repeats("this item", t->item.restore, sw_plan_reuse(plan));
    sw_plan_free(plan);
    /* Better to fail now than after hours of work that nothing would count as done. */
    if (!status && (status = sw_receipts_prepare(t->folder, error)))
        error_set(error, status, "%s; choose another folder with --receipts", error->message);
    return status;
}

typedef struct decimal {
    char text[21];
} decimal;

static decimal to_decimal(uint64_t value)
{
    decimal d = {""};
    text_from_u64(d.text, value, 1);
    return d;
}

static bool holds_number(const char *word, uint64_t value)
{
    decimal d = to_decimal(value);
    for (const char *at = word; (at = strstr(at, d.text)); at++)
        if ((at == word || !isdigit((unsigned char)at[-1])) &&
            !isdigit((unsigned char)at[strlen(d.text)]))
            return true;
    return false;
}

/* An outer `exec` fills in every {seed} that it sees, through any shell or script between us. */
static sw_status check_not_filled(char **words, const task *t, sw_error *error)
{
    sw_item outer;
    if (sw_item_inherit(&outer, NULL) || outer.seed == t->item.seed)
        return SW_OK;
    for (; *words; words++)
        if (holds_number(*words, outer.seed) || holds_number(*words, outer.seed32))
            return sw_fail(error, SW_CONFLICT,
                           "the command has the seed of the 'seedwell exec' around this one, from "
                           "plan '%s', and not its own: in the outer command, write '\\{seed}' for "
                           "the inner seed",
                           outer.plan);
    return SW_OK;
}

static sw_status build_command(cli *c, task *t, sw_error *error)
{
    decimal seed = to_decimal(t->item.seed), seed32 = to_decimal(t->item.seed32),
            number = to_decimal(t->number);
    const placeholder known[] = {{"seed", seed.text, true},
                                 {"seed32", seed32.text, true},
                                 {"item", number.text, false},
                                 {0}};
    char **words = cli_arguments(c);
    size_t count = 0;
    while (words[count])
        count++;
    if (!(t->command = calloc(count + 1, sizeof *t->command)))
        return sw_fail_no_memory(error);
    bool has_seed = false;
    sw_status status = SW_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = placeholders_fill(known, words[i], &t->command[i], &has_seed, error);
    return status || has_seed ? cli_parsed(c, status) : check_not_filled(words, t, error);
}

/* An item that the user did not give may be another task's too, whatever the variables say. */
static sw_status take_lease(cli *c, task *t, sw_error *error)
{
    if (cli_has(c, "item"))
        return SW_OK;
    sw_status status = sw_lease_take(t->folder, &t->item, &t->lease, error);
    /* A claim's receipt goes to the daemon, so its task may have nowhere to write. */
    if (status != SW_IO || cli_has(c, "plan"))
        return status;
    cli_warn("%s, so a second task with this key would go unnoticed; --receipts names a folder",
             error->message);
    return SW_OK;
}

static void add_text(buffer *detail, const char *name, const char *text)
{
    if (text && text_utf8_prefix(text, strlen(text)) == strlen(text))
        json_out_text(detail, name, text);
}

/* The arguments are left out: they may hold secrets, and the ledger forgets nothing. */
static void describe_run(const char *program, uint64_t started_us, buffer *detail)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    json_out_open(detail, NULL, '{');
    add_text(detail, "program", program ? basename(program) : NULL);
    add_text(detail, "host", host);
    add_text(detail, "job", getenv("SLURM_JOB_ID"));
    add_text(detail, "step", getenv("SLURM_STEP_ID"));
    json_out_time(detail, "started", started_us);
    json_out_time(detail, "ended", wall_clock_us());
    json_out_close(detail, '}');
    buffer_add(detail, "", 1);
}

/* Whatever goes wrong here, the command's exit status is the one that counts. */
static void leave_receipt(cli *c, const task *t, ending how, uint64_t started_us)
{
    buffer detail = {0};
    /* What cannot be run may be no program's name, but API_KEY=... or a whole quoted command. */
    bool is_program = how.code != CANNOT_RUN && how.code != NO_SUCH_COMMAND;
    describe_run(is_program ? cli_arguments(c)[0] : NULL, started_us, &detail);
    sw_receipt receipt = {.plan = t->item.plan,
                          .item = t->item.item,
                          .seed = t->item.seed,
                          .exit_status = (uint8_t)how.code,
                          .detail = detail.failed ? NULL : (const char *)detail.data};
    sw_error error;
    bool online = !cli_has(c, "plan");
    bool sent = online && sw_receipts_send(cli_online(c), &receipt, 1, &error) == SW_OK;
    if (online && !sent)
        cli_warn("%s\nkeeping the receipt in %s for 'seedwell sync'", error.message, t->folder);
    if (!sent && sw_receipts_write(t->folder, &receipt, 1, &error))
        cli_warn("the item will count as missing: %s", error.message);
    buffer_free(&detail);
}

static sw_status run_task(cli *c, task *t, sw_error *error)
{
    sw_status status = cli_has(c, "plan") ? item_from_file(c, t, error)
                                          : claim_by_key(c, &t->item, &t->number, error);
    if (!status)
        status = build_command(c, t, error);
    if (!status)
        status = sw_item_export(&t->item, t->number, error);
    if (!status)
        status = receipts_folder_export(t->folder, error);
    if (!status)
        status = take_lease(c, t, error);
    ending how;
    uint64_t started_us = wall_clock_us();
    if (!status)
        status = child_run(t->command, &how, error);
    sw_lease_release(t->lease, !status && !how.code);
    if (status)
        return status;
    leave_receipt(c, t, how, started_us);
    child_imitate(how);
    cli_exit_with(c, how.code);
    return SW_OK;
}

static sw_status exec(cli *c, sw_error *error)
{
    if (cli_has(c, "plan") == cli_has(c, "key"))
        return cli_misuse(c, error, "exec needs either --plan FILE or --key KEY");
    if (cli_has(c, "plan") && cli_has(c, "pool"))
        return cli_misuse(c, error, "--pool goes with --key: a plan has its pool already");
    if (cli_has(c, "plan") && cli_has(c, "no-item"))
        return cli_misuse(c, error, "--no-item goes with --key: a plan's seeds are its items'");
    task t = {.folder = receipts_folder(c, cli_text(c, "plan"))};
    sw_status status = t.folder ? run_task(c, &t, error) : sw_fail_no_memory(error);
    for (char **word = t.command; word && *word; word++)
        free(*word);
    free(t.command);
    free(t.folder);
    return status;
}

static void more_help(void)
{
    puts("In the command, {seed}, {seed32} and {item} stand for the item's values, which are also\n"
         "set as SEEDWELL_SEED, SEEDWELL_SEED32 and SEEDWELL_ITEM. '\\{seed}' passes the text "
         "{seed}.");
}

static const cli_command commands[] = {
    {"exec", "COMMAND [ARGUMENT...]", "Run a program with an item's seed, and leave a receipt", 1,
     CLI_MANY, CLI_CONNECTS | CLI_WRAPS,
     CLI_OPTIONS({"plan", "FILE", "take the seed from this plan, with no network", 0},
                 {"key", "KEY", "or claim it from the daemon under this key", 0},
                 {"item", "I", "which item (the array index, or else the rank)", 0}, NO_ITEM_OPTION,
                 SOURCE_OPTIONS, RECEIPTS_OPTION),
     exec, more_help, "seedwell exec --plan prod7.plan --item 3 -- ./sim --seed {seed}"},
    {0},
};

CLI_GROUP("Plans", 20, commands)
