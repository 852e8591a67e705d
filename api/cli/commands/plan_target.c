#include "api/cli/commands/plan_target.h"

#include "generator/base/files.h"

static bool has_plan_suffix(const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && !strcmp(dot, ".plan");
}

bool plan_target_is_file(const char *word)
{
    return strchr(word, '/') || (has_plan_suffix(word) && file_is_regular(word));
}

static sw_status open_target(cli *c, plan_target *out, sw_error *error)
{
    const char *word = cli_arguments(c)[0];
    *out = (plan_target){.path = cli_text(c, "plan")};
    if (!word == !out->path)
        return cli_misuse(c, error, "give either a plan's name or its file");
    if (word && plan_target_is_file(word))
        out->path = word;
    if (out->path && sw_is_bundle(out->path))
        return cli_misuse(c, error, "%s is a bundle, and this needs a plan's name or its file",
                          out->path);
    if (out->path)
        return sw_plan_load(out->path, &out->plan, error);
    sw_client *client;
    sw_status status = cli_client(c, &client, error);
    if (!status)
        status = sw_plan_fetch(client, word, &out->plan, error);
    if (status && file_is_regular(word))
        error_set(error, status, "%s; if you meant the file, write ./%s", error->message, word);
    else if (status == SW_NOT_FOUND && has_plan_suffix(word))
        error_set(error, status, "there is no file %s here, and no plan of that name", word);
    return status;
}

sw_status plan_target_run(plan_action *act, cli *c, sw_error *error)
{
    plan_target t;
    sw_status status = open_target(c, &t, error);
    if (!status)
        status = act(c, &t, error);
    sw_plan_free(t.plan);
    return status;
}

/* `export p --out p` leaves a bundle with its plan's name, and that word must still mean the plan
 * as it stands now. */
bool plan_target_is_bundle(const char *word)
{
    if (!word || !sw_is_bundle(word))
        return false;
    const char *dot = strrchr(word, '.');
    sw_bundle *bundle = NULL;
    sw_plan *namesake = NULL;
    if (!strchr(word, '/') && !(dot && !strcmp(dot, ".bundle")) &&
        !sw_bundle_open(word, NULL, &bundle, NULL))
        sw_bundle_plan(bundle, word, &namesake, NULL);
    bool is_bundle = !namesake;
    sw_plan_free(namesake);
    sw_bundle_close(bundle);
    return is_bundle;
}

sw_status plan_target_read(plan_action *act, cli *c, sw_error *error)
{
    const char *name = cli_arguments(c)[0], *path = cli_text(c, "bundle");
    if (!path && plan_target_is_bundle(name)) {
        path = name;
        name = NULL;
    }
    if (!path)
        return cli_has(c, "public-key") ? cli_misuse(c, error, "--public-key goes with a bundle")
                                        : plan_target_run(act, c, error);
    if (cli_has(c, "plan"))
        return cli_misuse(c, error,
                          "--plan names a plan's file; for a plan in a bundle, write NAME --bundle "
                          "FILE");
    plan_target t = {0};
    sw_status status = signatures_open_bundle(c, path, &t.bundle, error);
    if (!status && (status = sw_bundle_plan(t.bundle, name, &t.plan, error)) == SW_CONFLICT)
        status = cli_misuse(c, error, "%s. Write NAME --bundle %s", error->message, path);
    if (!status)
        status = act(c, &t, error);
    sw_plan_free(t.plan);
    sw_bundle_close(t.bundle);
    return status;
}

bool plan_target_has_item(const cli *c)
{
    return cli_has(c, "item") || cli_has(c, "name") || cli_has(c, "number");
}

sw_status plan_target_item(cli *c, const sw_plan *plan, uint64_t *out, sw_error *error)
{
    if (cli_has(c, "item") + cli_has(c, "name") + cli_has(c, "number") != 1)
        return cli_misuse(c, error, "name one item, with --item, --name or --number");
    if (cli_has(c, "number"))
        return cli_u64(c, "number", UINT64_MAX, out, error);
    return cli_parsed(c, cli_has(c, "name")
                             ? sw_plan_find_name(plan, cli_text(c, "name"), out, error)
                             : sw_plan_find(plan, cli_text(c, "item"), out, error));
}
