/* seedwell status: chooses the sources of a survey, and the form in which to print it. */
#include "api/cli/commands/receipts_folder.h"
#include "api/cli/commands/run_text.h"
#include "api/cli/commands/signatures.h"
#include "api/cli/commands/status_text.h"
#include "api/cli/commands/sync.h"
#include "api/cli/commands/withdrawn.h"
#include "api/client/call.h"
#include "api/receipts/known_folders.h"
#include "api/wire/json_members.h"

#include <seedwell/bundle.h>

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 2000 /* with a daemon that does not answer, where receipts can stand in for it */
};

typedef struct report {
    cli *cli;
    const sw_plan *plan; /* NULL for a prefix */
    const char *source;  /* NULL for the daemon */
    status_text text;
    uint64_t plans, conflicts, withdrawn_runs;
    bool has_missing, has_damage;
} report;

/* ---- Printing ---- */

static bool is_for_people(const cli *c)
{
    return !cli_wants_json(c) && !cli_has(c, "missing") && !cli_has(c, "list");
}

/* Names hold no control characters, and go to other programs as they are. */
static void print_lines(const sw_plan *plan, const char *ranges)
{
    for (char *end; *ranges; ranges = end + !!*end) {
        uint64_t item = strtoull(ranges, &end, 10);
        for (uint64_t last = *end == '-' ? strtoull(end + 1, &end, 10) : item; item <= last; item++)
            if (sw_plan_item_name(plan, item))
                puts(sw_plan_item_name(plan, item));
            else
                printf("%" PRIu64 "\n", item);
    }
}

static void print_missing(const report *r, const json_t *summary)
{
    const char *missing = member_text(summary, "missing");
    const json_t *batches = json_object_get(summary, "batches");
    for (size_t i = 0; i < json_array_size(batches); i++)
        printf("%" PRIu64 " %s\n", member_integer(json_array_get(batches, i), "offset"),
               member_text(json_array_get(batches, i), "array"));
    if (cli_has(r->cli, "lines") && r->plan)
        print_lines(r->plan, missing);
    else if (*missing && !batches)
        puts(r->plan ? missing : member_text(summary, "name"));
}

static sw_status on_plan(void *user, const char *json, sw_error *error)
{
    report *r = user;
    json_t *summary;
    RETURN_IF_ERROR(call_parse("a summary", json, &summary, error));
    r->plans++;
    r->conflicts += member_integer(summary, "conflicts");
    r->has_missing |= *member_text(summary, "missing") != 0;
    if (r->source)
        json_object_set_new(summary, "source", json_string(r->source));
    if (cli_has(r->cli, "list"))
        r->text.is_lone_item = member_integer(summary, "items") == 1;
    else if (cli_wants_json(r->cli))
        return cli_show(r->cli, summary, error);
    else if (cli_has(r->cli, "missing"))
        print_missing(r, summary);
    else
        status_text_plan(&r->text, summary);
    json_decref(summary);
    return SW_OK;
}

static sw_status on_item(void *user, const char *json, sw_error *error)
{
    report *r = user;
    if (cli_wants_json(r->cli))
        return cli_show_subject(r->cli, json, error);
    json_t *item;
    RETURN_IF_ERROR(call_parse("an item", json, &item, error));
    if (cli_has(r->cli, "list"))
        status_text_row(&r->text, item);
    else
        status_text_item(&r->text, item);
    json_decref(item);
    return SW_OK;
}

static sw_status on_withdrawn(void *user, const char *json, sw_error *error)
{
    return withdrawn_warn(&((report *)user)->withdrawn_runs, json, error);
}

static void on_warning(void *user, const sw_error *warning)
{
    ((report *)user)->has_damage |= warning->status == SW_CORRUPT;
    cli_warn("%s", warning->message);
}

/* Surveys the plan, or else the prefix. `survey` has its sources. */
static sw_status print_survey(report *r, sw_plan *plan, sw_survey survey, sw_error *error)
{
    cli *c = r->cli;
    const char *prefix = cli_has(c, "prefix") ? cli_text(c, "prefix") : "";
    r->plan = plan;
    size_t plans = SIZE_MAX;
    if (survey.bundle)
        sw_bundle_plan_names(survey.bundle, &plans);
    r->text.has_many_plans = !plan && plans > 1;
    survey.reads_known_folders = !survey.bundle;
    survey.seed_names = cli_text(c, "seeds");
    RETURN_IF_ERROR(cli_u64(c, "array-size", UINT32_MAX, &survey.array_size, error));
    if (cli_has(c, "array-size") && survey.array_size < 2)
        return cli_misuse(c, error, "--array-size must be at least 2");
    survey.items = is_for_people(c) ? STATUS_TEXT_ITEMS : cli_text(c, "list");
    survey.limit = is_for_people(c) ? STATUS_TEXT_LIMIT : 0;
    survey.on_plan = on_plan;
    survey.on_item = on_item;
    survey.on_withdrawn = on_withdrawn;
    survey.on_warning = on_warning;
    survey.user = r;
    sw_status status =
        plan ? sw_survey_plan(plan, &survey, error) : sw_survey_prefix(prefix, &survey, error);
    status_text_end(&r->text, !status && is_for_people(c));
    fflush(stdout);
    withdrawn_conclude(r->withdrawn_runs);
    if (r->conflicts && cli_has(c, "missing"))
        cli_warn("items on whose seed two different commands have run: %" PRIu64
                 "; --list conflict shows them",
                 r->conflicts);
    if (!status && r->has_damage && r->has_missing && cli_has(c, "missing"))
        return sw_fail(error, SW_CORRUPT,
                       "a finished item may be among the missing: to run it again, remove the "
                       "damaged receipt");
    if (!status && !r->plans && !*prefix)
        return sw_fail(error, SW_NOT_FOUND, "there are no plans or claims");
    if (!status && !r->plans)
        return sw_fail(error, SW_NOT_FOUND, "no plan or claim has a name that starts with '%s'",
                       prefix);
    return status;
}

/* ---- Sources ---- */

static sw_status from_bundle(cli *c, sw_bundle *bundle, sw_plan *plan, sw_error *error)
{
    char when[32];
    time_t seconds = (time_t)(sw_bundle_time_us(bundle) / 1000000);
    strftime(when, sizeof when, "%F %T", gmtime_r(&seconds, &(struct tm){0}));
    if (is_for_people(c))
        printf("From a bundle, as of %s UTC.\n", when);
    else if (cli_has(c, "missing"))
        cli_warn("the bundle knows nothing after %s UTC, and nothing of running tasks", when);
    return print_survey(&(report){.cli = c, .source = "bundle"}, plan,
                        (sw_survey){.bundle = bundle}, error);
}

/* Receipts that went elsewhere, and rerolls that the file lacks, are known only to the daemon. So
 * what a script would submit again comes with a failure, unless its user asked for just this. */
static sw_status from_receipts(cli *c, plan_target *t, const char *folder, sw_error *error)
{
    if (is_for_people(c))
        cli_print(stdout, "From %s and %s alone, without the daemon.\n", t->path, folder);
    report r = {.cli = c, .source = "receipts"};
    sw_survey survey = {.folders = (const char *[]){folder, NULL}};
    RETURN_IF_ERROR(print_survey(&r, t->plan, survey, error));
    if (r.has_missing && !cli_has(c, "offline") && !is_for_people(c) && !cli_has(c, "list")) {
        cli_warn("the daemon may have receipts for the items that are missing here: try again, or "
                 "give --offline if they would all be in %s",
                 folder);
        cli_exit_with(c, CLI_EXIT_RETRY);
    }
    return SW_OK;
}

static sw_status note_folder(void *found, const char *folder, sw_error *error)
{
    (void)folder, (void)error;
    *(bool *)found = true;
    return SW_OK;
}

/* A plan whose file was written here has no folder until its first task runs. */
static bool knows_a_folder(const char *name, bool is_prefix, const char *const *folders)
{
    bool found = false;
    for (; *folders; folders++)
        found |= !access(*folders, F_OK) || known_folders_has(name, *folders);
    known_folders_visit(name, is_prefix, note_folder, &found, NULL);
    return found;
}

static sw_status from_daemon(cli *c, sw_plan *plan, const char *const *folders, bool syncs,
                             sw_error *error)
{
    sw_survey survey = {.folders = folders, .syncs = syncs};
    RETURN_IF_ERROR(cli_client(c, &survey.client, error));
    report r = {.cli = c};
    RETURN_IF_ERROR(print_survey(&r, plan, survey, error));
    if (r.has_missing && cli_has(c, "missing") &&
        !knows_a_folder(plan ? sw_plan_name(plan) : cli_text(c, "prefix"), !plan, folders))
        cli_warn("found no receipts folder, so this knows only of uploaded receipts, and of no "
                 "running task: if tasks have run, give their folder with --receipts");
    return SW_OK;
}

/* Someone who has set a timeout means to wait for it. */
static sw_status reach_daemon(cli *c, sw_error *error)
{
    sw_client *client;
    RETURN_IF_ERROR(cli_client(c, &client, error));
    uint32_t timeout_ms = client->settings.timeout_ms;
    if (!cli_has(c, "timeout") && !settings_variable("SEEDWELL_TIMEOUT"))
        client->settings.timeout_ms = PATIENCE_MS;
    sw_status status = sw_client_call(client, "GET", "/v1/checkpoint", NULL, NULL, error);
    client->settings.timeout_ms = timeout_ms;
    return status;
}

static sw_status of_file(cli *c, plan_target *t, const char *folder, sw_error *error)
{
    if (cli_has(c, "offline"))
        return from_receipts(c, t, folder, error);
    sw_status status = reach_daemon(c, error);
    if (status == SW_UNAVAILABLE) {
        cli_warn("the daemon is away: %s\nthis counts the receipts in %s, and knows of no reroll "
                 "that %s lacks",
                 error->message, folder, t->path);
        return from_receipts(c, t, folder, error);
    }
    if (!status)
        status = sync_renew_file(c, t, error);
    return status ? status : from_daemon(c, t->plan, (const char *[]){folder, NULL}, true, error);
}

/* With no file to go by, this reads the folders here whose names start as the plans' do. */
static sw_status of_name(cli *c, sw_plan *plan, const char *folder, sw_error *error)
{
    if (cli_has(c, "offline"))
        return cli_misuse(c, error, "--offline needs a plan's file");
    if (cli_has(c, "receipts"))
        return from_daemon(c, plan, (const char *[]){folder, NULL}, true, error);
    char pattern[2 * SW_NAME_BYTES];
    snprintf(pattern, sizeof pattern, "%s*.receipts/",
             plan ? sw_plan_name(plan) : cli_text(c, "prefix"));
    glob_t found = {0};
    int outcome = glob(pattern, 0, NULL, &found);
    const char **folders = calloc(found.gl_pathc + 2, sizeof *folders);
    for (size_t i = 0; folders && i <= found.gl_pathc; i++)
        folders[i] = i ? found.gl_pathv[i - 1] : folder;
    sw_status status = !folders || outcome == GLOB_NOSPACE
                           ? sw_fail_no_memory(error)
                           : from_daemon(c, plan, folders, false, error);
    free(folders);
    globfree(&found);
    return status;
}

static sw_status of_target(cli *c, plan_target *t, sw_error *error)
{
    if (t->bundle)
        return from_bundle(c, t->bundle, t->plan, error);
    char *folder = receipts_folder(c, t->path);
    if (!folder)
        return sw_fail_no_memory(error);
    sw_status status;
    if (t->plan && (t->path || cli_has(c, "receipts")) && !access(folder, F_OK))
        known_folders_add(sw_plan_name(t->plan), folder); /* it may have been moved */
    if (cli_has(c, "receipts") && access(folder, F_OK))
        status =
            sw_fail(error, SW_NOT_FOUND, "cannot read the folder %s: %s", folder, strerror(errno));
    else
        status = t->path ? of_file(c, t, folder, error) : of_name(c, t->plan, folder, error);
    free(folder);
    return status;
}

static sw_status of_prefix(cli *c, const char *bundle, sw_error *error)
{
    plan_target t = {0};
    sw_status status = bundle ? signatures_open_bundle(c, bundle, &t.bundle, error) : SW_OK;
    if (!status)
        status = of_target(c, &t, error);
    sw_bundle_close(t.bundle);
    return status;
}

static sw_status check_options(cli *c, sw_error *error)
{
    bool has_form = cli_has(c, "lines") || cli_has(c, "array-size");
    if (cli_has(c, "list") && cli_has(c, "missing"))
        return cli_misuse(c, error, "give either --list or --missing");
    if (has_form && !cli_has(c, "missing"))
        return cli_misuse(c, error, "--lines and --array-size go with --missing");
    if (cli_has(c, "lines") && (cli_has(c, "array-size") || cli_wants_json(c)))
        return cli_misuse(c, error, "--lines goes with neither --array-size nor --json");
    if (cli_has(c, "prefix") && cli_has(c, "array-size"))
        return cli_misuse(c, error, "--array-size needs one plan, and not --prefix");
    return cli_has(c, "list") ? cli_parsed(c, marks_parse(cli_text(c, "list"), &(marks){0}, error))
                              : SW_OK;
}

static sw_status status_of(cli *c, sw_error *error)
{
    RETURN_IF_ERROR(check_options(c, error));
    const char *word = cli_arguments(c)[0], *bundle = cli_text(c, "bundle");
    /* A bundle alone stands for all its plans, but the numbers of missing items need just one. */
    bool is_bundle_alone = word ? !bundle && plan_target_is_bundle(word) : bundle != NULL;
    if (!cli_has(c, "prefix") && (!is_bundle_alone || cli_has(c, "missing") || cli_has(c, "plan")))
        return plan_target_read(of_target, c, error);
    if (cli_has(c, "plan") || (word && (bundle || !sw_is_bundle(word))))
        return cli_misuse(c, error, "give either a plan or --prefix");
    return of_prefix(c, word ? word : bundle, error);
}

static const cli_command commands[] = {
    {"status", PLAN_OR_BUNDLE, "Say which items are done, failed or running, and sync receipts", 0,
     1, CLI_CONNECTS,
     CLI_OPTIONS({"prefix", "TEXT", "all the plans and claims whose names start with this", 0},
                 {"seeds", "NAME,...", "judge items by these seeds alone, as for one stage", 0},
                 {"list", "STATE,...",
                  "list items: done, failed, running, pending, conflict, rerolled or all", 0},
                 {"missing", NULL, "print only the items to run, for sbatch --array", 0},
                 {"lines", NULL, "with --missing: one name or number a line", 0},
                 {"array-size", "N", "with --missing: lines of OFFSET and indices below N", 0},
                 {"offline", NULL, "count the file's receipts, and leave the daemon alone", 0},
                 PLAN_OPTION, RECEIPTS_OPTION, BUNDLE_OPTIONS),
     status_of, NULL,
     "seedwell status prod7.plan\n"
     "seedwell status prod7.plan --missing --array-size 1001\n"
     "seedwell status sweep.plan --missing --seeds sim --lines\n"
     "seedwell status --prefix scan. --list failed"},
    {0},
};

CLI_GROUP("Plans", 22, commands)
