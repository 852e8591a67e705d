/* Commands that ask about the ledger's past. */
#include "api/cli/commands/log_text.h"
#include "api/cli/commands/plan_target.h"
#include "api/cli/commands/run_text.h"
#include "api/cli/commands/signatures.h"
#include "api/cli/framework/cli.h"
#include "api/wire/json_members.h"

#include <seedwell/audit.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    FOLLOW_INTERVAL_MS = 250
};

/* Takes over `text`. */
static sw_status show_text(cli *c, const char *name, char *text, sw_error *error)
{
    sw_status status = SW_OK;
    if (cli_wants_json(c))
        status = cli_show(c, json_pack("{ss}", name, text), error);
    for (char *rest = text, *line; !cli_wants_json(c) && (line = strsep(&rest, "\n"));)
        if (rest || *line)
            cli_print(stdout, "%s\n", line);
    free(text);
    return status;
}

static sw_status public_key(cli *c, sw_error *error)
{
    char *text;
    RETURN_IF_ERROR(sw_public_key(cli_online(c), &text, error));
    return show_text(c, "public_key", text, error);
}

static sw_status checkpoint(cli *c, sw_error *error)
{
    char *text;
    RETURN_IF_ERROR(sw_checkpoint(cli_online(c), &text, error));
    return show_text(c, "checkpoint", text, error);
}

/* ---- Records ---- */

typedef struct logger {
    log_text text;
    uint64_t shown;
} logger;

static sw_status show_record(void *user, const char *json, sw_error *error)
{
    logger *l = user;
    l->shown++;
    return cli_wants_json(l->text.cli) ? cli_show_record(l->text.cli, json, error)
                                       : log_text_record(&l->text, json, error);
}

static sw_status show_records(cli *c, logger *l, sw_error *error)
{
    sw_record_query query = {cli_text(c, "prefix"), cli_text(c, "generator"), cli_text(c, "pool"),
                             .plan = cli_text(c, "plan")};
    uint64_t limit = UINT64_MAX;
    RETURN_IF_ERROR(cli_u64(c, "from", UINT64_MAX, &query.from, error));
    RETURN_IF_ERROR(cli_u64(c, "limit", UINT64_MAX, &limit, error));
    const char *bundle = l->text.bundle_path;
    query.limit = limit;
    if (bundle && cli_has(c, "follow"))
        return cli_misuse(c, error, "a bundle does not grow, so there is nothing to --follow");
    RETURN_IF_ERROR(signatures_check(c, error));
    if (bundle)
        return limit ? sw_bundle_records(bundle, &query, show_record, l, error) : SW_OK;
    sw_client *client;
    sw_status status = cli_client(c, &client, error);
    while (!status && (query.limit = limit - l->shown)) {
        status = sw_records(client, &query, show_record, l, &query.from, error);
        if (status || !cli_has(c, "follow") || l->shown == limit || fflush(stdout))
            break;
        nanosleep(&(struct timespec){.tv_nsec = FOLLOW_INTERVAL_MS * 1000000L}, NULL);
    }
    return status;
}

static sw_status log_records(cli *c, sw_error *error)
{
    logger l = {.text = {.cli = c, .bundle_path = cli_arguments(c)[0]}};
    sw_status status = show_records(c, &l, error);
    log_text_release(&l.text);
    return status;
}

/* ---- Who and what ---- */

static void print_event(const char *lead, const json_t *record)
{
    cli_print(stdout, "  %s record %s, %s, by %s\n", lead, member_text(record, "record"),
              member_text(record, "time"), member_text(record, "caller"));
    static const char *const remarks[] = {"key", "reason", "reuse"};
    for (size_t i = 0; i < sizeof remarks / sizeof *remarks; i++)
        if (*member_text(record, remarks[i]))
            cli_print(stdout, "    %s: %s\n", remarks[i], member_text(record, remarks[i]));
}

static void print_holder(const json_t *holder, bool has_offset)
{
    const json_t *record = json_object_get(holder, "record");
    const json_t *grant = json_object_get(holder, "grant"), *item = json_object_get(holder, "item");
    const json_t *index = json_object_get(holder, "state_index");
    cli_print(stdout, "%s %s%s%s", member_text(record, "subject"), member_text(record, "name"),
              index ? "/" : "", member_text(record, "device"));
    if (item) {
        fputs(", ", stdout);
        run_text_item(stdout, member_integer(holder, "item"), member_text(holder, "item_name"),
                      member_text(holder, "seed_name"));
    } else if (index) {
        printf(", state %" JSON_INTEGER_FORMAT, json_integer_value(index));
    }
    cli_print(stdout, ", %s %s%s\n", item || index ? "with seed" : "which excludes",
              member_text(holder, "seed"),
              json_is_true(json_object_get(holder, "withdrawn")) ? ", withdrawn by a reroll" : "");
    print_event("since", record);
    if (grant) {
        cli_print(stdout, "  took %s offsets from %s\n", member_text(grant, "increment"),
                  member_text(grant, "offset"));
        print_event("in", grant);
    } else if (index && has_offset) {
        puts("  never took that offset");
    }
}

static sw_status find_holders(cli *c, uint64_t seed, const uint64_t *offset, char **text,
                              sw_error *error)
{
    if (!cli_has(c, "bundle")) {
        sw_client *client;
        if (cli_has(c, "public-key"))
            return cli_misuse(c, error, "--public-key goes with --bundle");
        RETURN_IF_ERROR(cli_client(c, &client, error));
        return sw_whois(client, seed, offset, text, error);
    }
    sw_bundle *bundle;
    RETURN_IF_ERROR(signatures_open_bundle(c, cli_text(c, "bundle"), &bundle, error));
    sw_status status = sw_bundle_whois(bundle, seed, offset, text, error);
    sw_bundle_close(bundle);
    return status;
}

static sw_status whois(cli *c, sw_error *error)
{
    uint64_t seed, offset;
    const char *given = cli_arguments(c)[1];
    char *text;
    RETURN_IF_ERROR(cli_parse_u64(c, "SEED", cli_arguments(c)[0], UINT64_MAX, &seed, error));
    if (given)
        RETURN_IF_ERROR(cli_parse_u64(c, "OFFSET", given, UINT64_MAX, &offset, error));
    RETURN_IF_ERROR(find_holders(c, seed, given ? &offset : NULL, &text, error));
    json_t *answer = json_loads(text, 0, NULL);
    free(text);
    if (!answer || cli_wants_json(c))
        return cli_show(c, answer, error);
    const json_t *holders = json_object_get(answer, "holders");
    for (size_t i = 0; i < json_array_size(holders); i++)
        print_holder(json_array_get(holders, i), given);
    if (!json_array_size(holders) && cli_has(c, "bundle"))
        puts("no record in this bundle gives out this seed");
    else if (!json_array_size(holders))
        puts(json_is_true(json_object_get(answer, "known"))
                 ? "the seed is known, but has no holder that this token can see: it is another "
                   "team's, or a pool passed over it after a restore"
                 : "nobody has held this seed");
    json_decref(answer);
    return SW_OK;
}

static sw_status state_at(cli *c, sw_error *error)
{
    char **words = cli_arguments(c), *text;
    uint64_t record, index = 0;
    RETURN_IF_ERROR(cli_parse_u64(c, "RECORD", words[0], UINT64_MAX, &record, error));
    if (words[2])
        RETURN_IF_ERROR(cli_parse_u64(c, "INDEX", words[2], UINT32_MAX, &index, error));
    RETURN_IF_ERROR(sw_state_at(cli_online(c), words[1],
                                words[2] ? &(uint32_t){(uint32_t)index} : NULL, record, &text,
                                error));
    json_t *answer = json_loads(text, 0, NULL);
    free(text);
    if (!cli_wants_json(c))
        json_object_del(answer, "engine");
    return cli_show(c, answer, error);
}

static const cli_command commands[] = {
    {"public-key", NULL, "Print the key that verifies the ledger's checkpoints", 0, 0, CLI_ONLINE,
     NULL, public_key, NULL, "seedwell public-key > ledger.pub"},
    {"checkpoint", NULL, "Print the ledger's signed checkpoint, to keep", 0, 0, CLI_ONLINE, NULL,
     checkpoint, NULL, "seedwell checkpoint > monday.checkpoint"},
    {"log", "[BUNDLE]", "Print the records of the ledger or of a bundle, oldest first", 0, 1,
     CLI_CONNECTS,
     CLI_OPTIONS({"generator", "NAME", "only this generator's", 0},
                 {"pool", "NAME", "only this pool's", 0}, {"plan", "NAME", "only this plan's", 0},
                 {"prefix", "TEXT", "only those of names that start with this", 0},
                 {"from", "N", "start at this record number", 0},
                 {"limit", "N", "print at most this many", 0},
                 {"follow", NULL, "go on printing records as they are added", 0},
                 SIGNATURES_OPTION),
     log_records, NULL, "seedwell log --plan prod7 --follow"},
    {"whois", "SEED [OFFSET]", "Say who held a seed, and who took one of its offsets", 1, 2,
     CLI_CONNECTS, CLI_OPTIONS(BUNDLE_OPTIONS), whois, NULL,
     "seedwell whois 1234567890\nseedwell whois 1234567890 --bundle prod7.bundle"},
    {"state at", "RECORD NAME[/DEVICE] [INDEX]", "Print a generator or a state as a record left it",
     2, 3, CLI_ONLINE, NULL, state_at, NULL, "seedwell state at 42 train"},
    {0},
};

CLI_GROUP("Audits", 41, commands)
