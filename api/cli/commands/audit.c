/* Commands that make bundles, and those that read them offline. */
#include "api/cli/commands/draw_source.h"
#include "api/cli/commands/signatures.h"
#include "api/cli/framework/cli.h"
#include "api/cli/framework/progress.h"
#include "api/receipts/known_folders.h"
#include "api/receipts/receipts.h"

#include <seedwell/npy.h>

#include <stdlib.h>

enum {
    EXIT_NOT_CHECKED = 3
};

/* The library has escaped users' text in both forms. */
static void print_either(const cli *c, const char *json, const char *text)
{
    if (cli_wants_json(c))
        puts(json);
    else
        fputs(text, stdout);
}

static sw_status warn_if_unsynced(void *unused, const char *folder, sw_error *error)
{
    (void)unused, (void)error;
    if (receipts_has_unsynced(folder))
        cli_warn(
            "the bundle lacks the receipts that are waiting in %s: 'seedwell sync' uploads them",
            folder);
    return SW_OK;
}

static sw_status export(cli *c, sw_error *error)
{
    sw_export_options options = {cli_arguments(c)[0], cli_text(c, "generator"), cli_text(c, "plan"),
                                 cli_text(c, "pool"), .prefix = cli_text(c, "prefix")};
    if (!!options.name + !!options.generator + !!options.plan + !!options.pool + !!options.prefix +
            cli_has(c, "all") !=
        1)
        return cli_misuse(
            c, error, "export takes one of NAME, --generator, --plan, --pool, --prefix and --all");
    cli_values kept = cli_texts(c, "checkpoint");
    terminal_meter meter;
    sw_exported made;
    options.checkpoints = kept.each;
    options.checkpoint_count = kept.count;
    options.meter = meter_start(&meter, "exporting");
    sw_status status = sw_export(cli_online(c), &options, cli_text(c, "out"), &made, error);
    meter_stop(&meter);
    const char *plan = options.name ? options.name : options.plan;
    if (!status && !options.generator && !options.pool)
        status = known_folders_visit(plan             ? plan
                                     : options.prefix ? options.prefix
                                                      : "",
                                     !plan, warn_if_unsynced, NULL, error);
    return status ? status
                  : cli_show(c,
                             json_pack("{so so so}", "records", cli_json_u64(made.records), "bytes",
                                       cli_json_u64(made.size_bytes), "record",
                                       cli_json_u64(made.record)),
                             error);
}

/* ---- Verifying and replaying ---- */

typedef struct replaying {
    sw_replay_options options;
    sw_tensor *inputs;
    terminal_meter meter;
} replaying;

/* Needs replaying_end whether or not it succeeds. */
static sw_status replaying_begin(cli *c, const char *label, replaying *r, sw_error *error)
{
    cli_values files = cli_texts(c, "input");
    r->inputs = calloc(files.count + 1, sizeof *r->inputs);
    r->options = (sw_replay_options){r->inputs, .meter = meter_start(&r->meter, label)};
    if (!r->inputs)
        return sw_fail_no_memory(error);
    RETURN_IF_ERROR(draw_source_threads(c, &r->options.threads, error));
    for (size_t i = 0; i < files.count; i++, r->options.input_count++)
        RETURN_IF_ERROR(sw_npy_read(files.each[i], &r->inputs[i], error));
    return SW_OK;
}

static void replaying_end(replaying *r)
{
    meter_stop(&r->meter);
    for (size_t i = 0; i < r->options.input_count; i++)
        sw_npy_free(&r->inputs[i]);
    free(r->inputs);
}

static sw_status verify(cli *c, sw_error *error)
{
    replaying r;
    cli_values kept = cli_texts(c, "checkpoint"), files = cli_texts(c, "file");
    char *key = NULL;
    sw_report report;
    sw_verdict verdict;
    sw_audit_request request = {.bundle = cli_arguments(c)[0],
                                .files = files.each,
                                .file_count = files.count,
                                .html = cli_text(c, "report")};
    sw_verify_options *options = &request.options;
    sw_status status;
    if (!(status = replaying_begin(c, "verifying", &r, error)) &&
        !(status = cli_u64(c, "replay-limit", UINT64_MAX, &options->replay_limit_bytes, error)) &&
        (!cli_has(c, "public-key") ||
         !(status = cli_read_text(cli_text(c, "public-key"), &key, error)))) {
        options->public_key = key;
        options->checkpoints = kept.each;
        options->checkpoint_count = kept.count;
        options->replay = r.options;
        status = sw_audit(&request, &report, &verdict, error);
    }
    replaying_end(&r);
    free(key);
    if (status)
        return status;
    print_either(c, report.json, report.text);
    if (verdict != SW_PASS)
        cli_exit_with(c, verdict == SW_FAIL ? CLI_EXIT_FAILURE : EXIT_NOT_CHECKED);
    sw_report_free(&report);
    return SW_OK;
}

static sw_status replay(cli *c, sw_error *error)
{
    static const char *const outcomes[] = {"not checked", "matches", "differs"};
    replaying r;
    uint64_t offset;
    int64_t slice[2] = {0, SW_TO_THE_END};
    sw_verdict verdict;
    sw_replay_request request = {.bundle = cli_arguments(c)[0],
                                 .offset = cli_has(c, "offset") ? &offset : NULL,
                                 .slice = cli_has(c, "slice") ? slice : NULL};
    sw_status status;
    if (!(status = replaying_begin(c, "replaying", &r, error)) &&
        !(status = cli_u64(c, "record", UINT64_MAX, &request.record, error)) &&
        !(status = cli_u64(c, "offset", UINT64_MAX, &offset, error)) &&
        !(status = draw_source_slice(c, &slice[0], &slice[1], error)) &&
        !(status = signatures_check(c, error)) &&
        (request.bundle || !(status = cli_client(c, &request.client, error)))) {
        request.replay = r.options;
        status = sw_replay(&request, cli_text(c, "out"), &verdict, error);
    }
    replaying_end(&r);
    if (status)
        return status;
    if (verdict == SW_FAIL)
        cli_exit_with(c, CLI_EXIT_FAILURE);
    return draw_source_is_standard_output(cli_text(c, "out"))
               ? SW_OK
               : cli_show(c, json_pack("{ss}", "receipt", outcomes[verdict]), error);
}

/* ---- Comparing ---- */

static sw_status show_comparison(cli *c, sw_status status, sw_comparison *result)
{
    if (status)
        return status;
    print_either(c, result->json, result->text);
    if (result->found)
        cli_exit_with(c, CLI_EXIT_FAILURE);
    sw_comparison_free(result);
    return SW_OK;
}

static sw_status diff(cli *c, sw_error *error)
{
    sw_comparison result;
    RETURN_IF_ERROR(signatures_check(c, error));
    sw_status status = sw_diff(cli_arguments(c)[0], cli_arguments(c)[1], &result, error);
    return show_comparison(c, status, &result);
}

static sw_status overlap(cli *c, sw_error *error)
{
    sw_comparison result;
    RETURN_IF_ERROR(signatures_check(c, error));
    terminal_meter line;
    sw_meter meter = meter_start(&line, "reading");
    sw_status status = sw_overlap(cli_arguments(c)[0], cli_arguments(c)[1], &meter, &result, error);
    meter_stop(&line);
    return show_comparison(c, status, &result);
}

static void explain_exit(void)
{
    puts("It exits with 1 if a check or a file fails, and with 3 if none does but the bundle is\n"
         "empty or its records are not shown to be intact.");
}

// clang-format off
#define REPLAY_OPTIONS                                                                  \
    {"input", "FILE.npy", "a tensor that some draw took as an argument", CLI_REPEATS},  \
    {"threads", "N", "use at most N threads (default: one for each core)", 0}
// clang-format on

static const cli_command commands[] = {
    {"export", "[NAME]", "Write a bundle for auditing a generator, plan, pool or prefix", 0, 1,
     CLI_ONLINE,
     CLI_OPTIONS(
         {"out", "BUNDLE", "the file to write", CLI_REQUIRED},
         {"generator", "NAME", "a generator, where a plan or pool has its name too", 0},
         {"plan", "NAME", "a plan, likewise", 0}, {"pool", "NAME", "a pool, likewise", 0},
         {"prefix", "TEXT", "all whose names start with this", 0},
         {"all", NULL, "the whole ledger", 0},
         {"checkpoint", "FILE", "prove that it extends this checkpoint or bundle", CLI_REPEATS}),
     export, NULL, "seedwell export prod7 --out prod7.bundle"},
    {"verify", "BUNDLE", "Check a bundle, and trace result files to their seeds, with no network",
     1, 1, 0,
     CLI_OPTIONS(
         {"public-key", "FILE", "what 'seedwell public-key' printed", 0},
         {"file", "PATH", "name the item, seeds and run that made this file, or fail", CLI_REPEATS},
         {"report", "FILE.html", "also write the result as a web page", CLI_REPORTS},
         {"checkpoint", "FILE", "a checkpoint or bundle that you kept earlier", CLI_REPEATS},
         REPLAY_OPTIONS,
         {"replay-limit", "BYTES", "leave larger draws unchecked (default: 64 GiB)", 0}),
     verify, explain_exit,
     "seedwell verify prod7.bundle --public-key ledger.pub\n"
     "seedwell verify prod7.bundle --public-key ledger.pub --file result.dat --report audit.html"},
    {"replay", "[BUNDLE]", "Regenerate a receipt's draw, from a bundle or from the daemon", 0, 1,
     CLI_CONNECTS,
     CLI_OPTIONS({"record", "N", "the receipt's number in the ledger", CLI_REQUIRED},
                 {"out", "FILE.npy", "the file to write", CLI_REQUIRED},
                 {"slice", "START:STOP", "only these flat indices of the whole tensor", 0},
                 {"offset", "O", "the same call at another offset, such as another step's", 0},
                 REPLAY_OPTIONS, SIGNATURES_OPTION),
     replay, NULL, "seedwell replay train.bundle --record 42 --out mask.npy"},
    {"diff", "RUN RUN", "Find the first draw at which two bundles or receipts folders diverge", 2,
     2, 0, CLI_OPTIONS(SIGNATURES_OPTION), diff, NULL, "seedwell diff first.bundle second.bundle"},
    {"overlap", "BUNDLE BUNDLE", "Say whether two bundles share any random number", 2, 2, 0,
     CLI_OPTIONS(SIGNATURES_OPTION), overlap, NULL, "seedwell overlap train.bundle eval.bundle"},
    {0},
};

CLI_GROUP("Audits", 40, commands)
