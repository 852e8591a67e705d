/* The client that a command's options describe. */
#include "api/cli/framework/framework.h"

#include "api/cli/framework/progress.h"
#include "api/client/net/settings.h"

#include <stdlib.h>

sw_status cli_client(cli *c, sw_client **out, sw_error *error)
{
    sw_status status = SW_OK;
    if (!c->client) {
        sw_client_options options = {.url = cli_text(c, "url"),
                                     .state = cli_text(c, "state"),
                                     .ca_file = cli_text(c, "ca-file")};
        progress_show_waits();
        const char *timeout = cli_text(c, "timeout");
        if (timeout)
            status = cli_parsed(
                c, settings_parse_timeout("--timeout", timeout, &options.timeout_ms, error));
        if (!status)
            status = sw_client_new(&options, &c->client, error);
    }
    *out = c->client;
    return status;
}

sw_client *cli_online(const cli *c)
{
    return c->client;
}

const sw_request *cli_request(cli *c)
{
    free(c->answer);
    c->answer = NULL;
    return &c->request;
}

void cli_warn_of_repeats(const char *what, uint32_t restore, const char *reuse)
{
    if (reuse && *reuse)
        cli_warn("these numbers may have been handed out before: %s", reuse);
    if (restore)
        cli_warn(
            "the ledger was restored from a backup, copied or rolled back: if %s was first used in "
            "the records that it lacks, it had other numbers there",
            what);
}

void cli_warn_of_grant(const cli *c, uint32_t restore, const char *reuse)
{
    /* Without a key, no earlier answer can differ from this one. */
    cli_warn_of_repeats("this key", c->request.key ? restore : 0, reuse);
}

sw_status cli_grant(cli *c, const char *generator, uint64_t increment, sw_grant *out,
                    sw_error *error)
{
    sw_client *client;
    RETURN_IF_ERROR(cli_client(c, &client, error));
    RETURN_IF_ERROR(sw_grant_take(client, generator, increment, cli_request(c), out, error));
    cli_warn_of_grant(c, out->restore, out->reuse);
    return SW_OK;
}

sw_status cli_engine_grant(cli *c, const char *generator, uint64_t count, sw_engine_grant *out,
                           sw_error *error)
{
    sw_client *client;
    RETURN_IF_ERROR(cli_client(c, &client, error));
    RETURN_IF_ERROR(sw_engine_grant_take(client, generator, count, cli_request(c), out, error));
    cli_warn_of_grant(c, out->restore, out->reuse);
    return SW_OK;
}
