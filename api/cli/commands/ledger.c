/* Commands that span subjects: lists, batches and tokens. */
#include "api/cli/framework/cli.h"

#include "api/cli/commands/lists.h"
#include "generator/base/standard_streams.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static sw_status list(cli *c, sw_error *error)
{
    const char *subjects = cli_arguments(c)[0];
    /* Rows of JSON do not say what they are, so they are all of one kind. */
    if (subjects || cli_wants_json(c))
        return lists_show(c, subjects ? subjects : "generators", error);
    return lists_show_all(c, error);
}

static sw_status token_list(cli *c, sw_error *error)
{
    return lists_show(c, "tokens", error);
}

static sw_status whoami(cli *c, sw_error *error)
{
    RETURN_IF_ERROR(
        sw_client_call(cli_online(c), "GET", "/v1/whoami", NULL, cli_request(c), error));
    return cli_show_answer(c, "name rights prefix seeds quota record", error);
}

static sw_status show_results(cli *c, const char *answer, sw_error *error)
{
    json_t *json = json_loads(answer, 0, NULL);
    const json_t *results = json_object_get(json, "results");
    sw_status status = SW_OK;
    for (size_t i = 0; i < json_array_size(results) && !status; i++) {
        char *text = json_dumps(json_array_get(results, i), 0);
        status = text ? cli_show_record(c, text, error) : sw_fail_no_memory(error);
        free(text);
    }
    json_decref(json);
    return status;
}

static sw_status batch(cli *c, sw_error *error)
{
    char *text = NULL;
    const sw_request *request = cli_request(c);
    sw_status status = cli_read_text(cli_arguments(c)[0], &text, error);
    if (!status)
        status = sw_batch(cli_online(c), text, request, error);
    free(text);
    if (status)
        return status;
    return cli_wants_json(c) ? cli_show_answer(c, "", error)
                             : show_results(c, *request->answer, error);
}

static sw_status show_secret(cli *c, const char *name, const char *secret, sw_error *error)
{
    signal(SIGPIPE, SIG_IGN); /* it would end the command before the token could be revoked */
    sw_status status = SW_OK;
    if (cli_wants_json(c))
        status = cli_show(c,
                          json_pack("{ss ss ss* ss}", "name", name, "rights", cli_text(c, "rights"),
                                    "prefix", cli_text(c, "prefix"), "token", secret),
                          error);
    else
        puts(secret);
    return status ? status : standard_streams_flush(error);
}

static sw_status token_create(cli *c, sw_error *error)
{
    const char *name = cli_arguments(c)[0];
    if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return sw_fail(error, SW_IO, "cannot write the output, so no token was made");
    char secret[SW_TOKEN_BYTES];
    sw_status status = sw_token_create(cli_online(c), name, cli_text(c, "rights"),
                                       cli_text(c, "prefix"), NULL, secret, error);
    if (status && status != SW_UNKNOWN)
        return status;
    if (!status && !(status = show_secret(c, name, secret, error)))
        return SW_OK;
    /* After an unknown outcome, the name may belong to somebody else's token. */
    if (status != SW_UNKNOWN && sw_token_revoke(cli_online(c), name, NULL, NULL) == SW_OK)
        cli_warn("token '%s' was made, and revoked because its secret was lost", name);
    else
        cli_warn("token '%s' may be live, and nobody has its secret: see 'seedwell token revoke'",
                 name);
    return status;
}

static sw_status token_revoke(cli *c, sw_error *error)
{
    RETURN_IF_ERROR(sw_token_revoke(cli_online(c), cli_arguments(c)[0], cli_request(c), error));
    return cli_show_answer(c, "kind name record", error);
}

static sw_status token_enable(cli *c, sw_error *error)
{
    RETURN_IF_ERROR(sw_token_enable(cli_online(c), cli_arguments(c)[0], cli_request(c), error));
    return cli_show_answer(c, "name record", error);
}

static const cli_command commands[] = {
    {"list", "[generators|pools|plans|tokens]", "List generators, pools and plans, or one kind", 0,
     1, CLI_ONLINE, CLI_OPTIONS(PREFIX_OPTION), list, NULL,
     "seedwell list\n"
     "seedwell list plans --prefix team-a."},
    {"batch", "FILE", "Make the changes in a JSON file, all or none", 1, 1, CLI_ONLINE | CLI_KEY,
     NULL, batch, NULL, "seedwell batch changes.json --key setup-1"},
    {"whoami", NULL, "Print your token's name, rights and prefix", 0, 0, CLI_ONLINE, NULL, whoami,
     NULL, "seedwell whoami"},
    {"token list", NULL, "List the tokens", 0, 0, CLI_ONLINE, CLI_OPTIONS(PREFIX_OPTION),
     token_list, NULL, "seedwell token list"},
    {"token create", "NAME", "Make a token and print its secret, once", 1, 1, CLI_ONLINE,
     CLI_OPTIONS({"rights", "read|draw|admin", "what it may do", CLI_REQUIRED},
                 {"prefix", "TEXT", "limit it to names that start with this", 0}),
     token_create, NULL, "seedwell token create team-a --rights draw --prefix team-a."},
    {"token revoke", "NAME", "Stop a token from working", 1, 1, CLI_ONLINE | CLI_KEY, NULL,
     token_revoke, NULL, "seedwell token revoke team-a"},
    {"token enable", "NAME", "Let a token work again after a restore or a fork", 1, 1,
     CLI_ONLINE | CLI_KEY, NULL, token_enable, NULL, "seedwell token enable team-a"},
    {0},
};

CLI_GROUP("The daemon", 50, commands)
