/* seedwell exec: runs an unmodified program with its item's seed, and leaves a receipt. */
#include "child.h"
#include "plans.h"

#include "files.h"
#include "json_out.h"
#include "names.h"
#include "text.h"

#include <seedwell/receipts.h>

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

typedef struct task {
    sw_item item;
    uint64_t number; /* what the program sees as its item; in a claim, `item.item` is always 0 */
    char *folder;
    char **command;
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
    sw_plan_free(plan);
    /* Better to fail now than after hours of work that nothing would count as done. */
    if (!status && (status = sw_receipts_prepare(t->folder, error)))
        error_set(error, status, "%s; choose another folder with --receipts", error->message);
    return status;
}

/* Other braces are the program's, and so is ${seed}, which is a shell's variable. */
static char *fill_in(const char *word, const task *t)
{
    const struct {
        const char *name;
        uint64_t value;
    } holes[] = {{"{seed}", t->item.seed}, {"{seed32}", t->item.seed32}, {"{item}", t->number}};
    const size_t count = sizeof holes / sizeof *holes;
    buffer text = {0};
    for (const char *at = word; *at;) {
        size_t i = at > word && at[-1] == '$' ? count : 0;
        while (i < count && !names_has_prefix(at, holes[i].name))
            i++;
        if (i < count)
            buffer_format(&text, "%" PRIu64, holes[i].value);
        else
            buffer_add(&text, at, 1);
        at += i < count ? strlen(holes[i].name) : 1;
    }
    buffer_add(&text, "", 1);
    if (text.failed)
        buffer_free(&text);
    return text.failed ? NULL : (char *)text.data;
}

static sw_status build_command(char **words, task *t, sw_error *error)
{
    size_t count = 0;
    while (words[count])
        count++;
    t->command = calloc(count + 1, sizeof *t->command);
    for (size_t i = 0; i < count; i++)
        if (!t->command || !(t->command[i] = fill_in(words[i], t)))
            return sw_fail_no_memory(error);
    return SW_OK;
}

/* For the command's own receipts. The path is absolute, since it may change its directory. */
static sw_status export_folder(const char *folder, sw_error *error)
{
    char *here = *folder == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = here ? path_join(here, folder) : NULL;
    bool failed = setenv("SEEDWELL_RECEIPTS", absolute ? absolute : folder, 1);
    free(absolute);
    free(here);
    return failed ? sw_fail_no_memory(error) : SW_OK;
}

static uint64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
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
    add_text(detail, "program", basename(program));
    add_text(detail, "host", host);
    add_text(detail, "job", getenv("SLURM_JOB_ID"));
    json_out_time(detail, "started", started_us);
    json_out_time(detail, "ended", now_us());
    json_out_close(detail, '}');
    buffer_add(detail, "", 1);
}

/* Whatever goes wrong here, the command's exit status is the one that counts. */
static void leave_receipt(cli *c, const task *t, ending how, uint64_t started_us)
{
    buffer detail = {0};
    describe_run(cli_arguments(c)[0], started_us, &detail);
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
        status = sw_item_export(&t->item, t->number, error);
    if (!status)
        status = export_folder(t->folder, error);
    if (!status)
        status = build_command(cli_arguments(c), t, error);
    ending how;
    uint64_t started_us = now_us();
    if (!status)
        status = child_run(t->command, &how, error);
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
         "set as SEEDWELL_SEED, SEEDWELL_SEED32 and SEEDWELL_ITEM.");
}

static const cli_command commands[] = {
    {"exec", "COMMAND [ARGUMENT...]", "Run a program with an item's seed, and leave a receipt", 1,
     CLI_MANY, CLI_CONNECTS | CLI_WRAPS,
     CLI_OPTIONS({"plan", "FILE", "take the seed from this plan, with no network", 0},
                 {"key", "KEY", "or claim it from the daemon under this key", 0},
                 {"item", "I", "which item (the array index, or else the rank)", 0},
                 {"pool", "POOL", "with --key: the pool to claim from", 0}, RECEIPTS_OPTION),
     exec, more_help},
    {0},
};

CLI_GROUP("Plans", 20, commands)
