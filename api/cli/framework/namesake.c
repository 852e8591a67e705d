/* Explaining a name that was not found, when something of another kind has it. */
#include "api/cli/framework/framework.h"

#include <seedwell/plan.h>

#include <string.h>

typedef struct search {
    const char *name;
    char found[SW_GENERATOR_BYTES]; /* with its device, if it has one */
} search;

/* Of the names that start with one, that one comes first. */
static sw_status take_first(void *user, const char *json, sw_error *error)
{
    (void)error;
    search *s = user;
    json_t *row = json_loads(json, 0, NULL);
    const char *name = "", *device = NULL;
    json_unpack(row, "{ss s?s}", "name", &name, "device", &device);
    if (!strcmp(name, s->name))
        snprintf(s->found, sizeof s->found, "%s%s%s", name, device ? "/" : "",
                 device ? device : "");
    json_decref(row);
    return SW_EXHAUSTED;
}

void namesake_explain(const cli *c, sw_error *error)
{
    static const struct {
        unsigned flag;
        const char *kind, *list, *command;
    } kinds[] = {{CLI_OF_GENERATOR, "generator", "generators", "show"},
                 {CLI_OF_POOL, "pool", "pools", "pool show"},
                 {0, "plan", "plans", "status"}};
    unsigned flag = c->command->shared & (CLI_OF_GENERATOR | CLI_OF_POOL);
    if (!flag || !c->client)
        return;
    const char *typed = cli_arguments(c)[0], *wanted = flag == CLI_OF_POOL ? "pool" : "generator";
    char name[SW_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(typed, "/"), typed);
    /* Something else may be what is missing, such as a state. */
    sw_status status = flag == CLI_OF_POOL ? sw_pool_get(c->client, typed, NULL, NULL, NULL)
                                           : sw_generator_get(c->client, typed, NULL, NULL, NULL);
    for (size_t i = 0; status == SW_NOT_FOUND && i < sizeof kinds / sizeof *kinds; i++) {
        search s = {.name = name};
        sw_error ignored;
        sw_list(c->client, kinds[i].list, name, take_first, &s, &ignored);
        if (!*s.found)
            continue;
        if (kinds[i].flag == flag)
            error_set(error, status, "%s. That name exists on another device, as '%s'",
                      error->message, s.found);
        else
            error_set(error, status, "'%s' is a %s, and '%s' is for a %s: see 'seedwell %s %s'",
                      name, kinds[i].kind, c->command->name, wanted, kinds[i].command, s.found);
        return;
    }
}
