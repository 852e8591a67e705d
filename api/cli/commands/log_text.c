#include "api/cli/commands/log_text.h"

#include "api/cli/commands/run_text.h"
#include "api/client/call.h"
#include "api/wire/json_skim.h"

#include <seedwell/plan.h>

#include <stdlib.h>

typedef struct known_plan {
    bool is_unnamed;
    sw_plan *plan;
} known_plan;

/* The members that decide how a record is shown, found without parsing its 100,000 names. */
typedef struct glance {
    span kind, subject, name, names, item, exit_status;
} glance;

static glance glance_at(const char *json)
{
    glance g = {0};
    const struct {
        const char *name;
        span *value;
    } wanted[] = {{"kind", &g.kind},   {"subject", &g.subject}, {"name", &g.name},
                  {"names", &g.names}, {"item", &g.item},       {"exit_status", &g.exit_status}};
    span rest = {(const uint8_t *)json, strlen(json)};
    for (json_part part; json_skim(&rest, &part);)
        for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
            if (json_part_is(&part, wanted[i].name, strlen(wanted[i].name)))
                *wanted[i].value = part.value;
    return g;
}

static sw_status load_plan(log_text *l, const char *name, known_plan *known, sw_error *error)
{
    sw_plan_free(known->plan);
    known->plan = NULL;
    if (l->bundle_path && !l->bundle)
        RETURN_IF_ERROR(sw_bundle_open(l->bundle_path, NULL, &l->bundle, error));
    RETURN_IF_ERROR(l->bundle ? sw_bundle_plan(l->bundle, name, &known->plan, error)
                              : sw_plan_fetch(cli_online(l->cli), name, &known->plan, error));
    known->is_unnamed = !sw_plan_item_name(known->plan, sw_plan_first(known->plan));
    if (known->is_unnamed) {
        sw_plan_free(known->plan);
        known->plan = NULL;
    }
    return SW_OK;
}

/* A plan that is being followed may have grown since it was loaded. */
static sw_status add_item_name(log_text *l, known_plan *known, json_t *r, sw_error *error)
{
    uint64_t item = member_count(r, "item");
    if (!known->plan || (!sw_plan_item_name(known->plan, item) && !json_object_get(r, "flag")))
        RETURN_IF_ERROR(load_plan(l, member_text(r, "name"), known, error));
    const char *name = known->plan ? sw_plan_item_name(known->plan, item) : NULL;
    if (name)
        json_object_set_new(r, "item_name", json_string(name));
    return SW_OK;
}

static void add_detail(json_t *r)
{
    static const char *const shown[] = {"program", "host", "job", "started", "ended", "cause"};
    json_t *detail = json_loads(member_text(r, "detail"), 0, NULL);
    for (size_t i = 0; i < sizeof shown / sizeof *shown; i++)
        if (*member_text(detail, shown[i]))
            json_object_set(r, shown[i], json_object_get(detail, shown[i]));
    json_decref(detail);
    if (*member_text(r, "command"))
        json_object_set_new(r, "command", json_sprintf("%.12s", member_text(r, "command")));
}

static sw_status show_with_outputs(const cli *c, json_t *r, sw_error *error)
{
    json_t *outputs = json_incref(json_object_get(r, "outputs"));
    json_object_del(r, "outputs");
    char *text = json_dumps(r, JSON_COMPACT);
    sw_status status = text ? cli_show_record(c, text, error) : sw_fail_no_memory(error);
    for (size_t i = 0; !status && i < json_array_size(outputs); i++)
        if (json_is_string(json_array_get(outputs, i)))
            cli_print(stdout, "    %s\n", json_string_value(json_array_get(outputs, i)));
    free(text);
    json_decref(outputs);
    return status;
}

sw_status log_text_record(log_text *l, const char *json, sw_error *error)
{
    glance g = glance_at(json);
    known_plan *known = NULL;
    if (span_starts_with(g.subject, "\"plan\"") &&
        !(known = table_get(&l->plans, g.name, sizeof *known)))
        return sw_fail_no_memory(error);
    if (known && span_starts_with(g.kind, "\"plan\""))
        known->is_unnamed = !g.names.size;
    bool needs_name =
        known && !known->is_unnamed && g.item.size &&
        (span_starts_with(g.kind, "\"receipt\"") || span_starts_with(g.kind, "\"reroll\""));
    if (!needs_name && !g.exit_status.size)
        return cli_show_record(l->cli, json, error);
    json_t *r;
    RETURN_IF_ERROR(call_parse("a record", json, &r, error));
    sw_status status = needs_name ? add_item_name(l, known, r, error) : SW_OK;
    if (g.exit_status.size)
        add_detail(r);
    if (!status)
        status = show_with_outputs(l->cli, r, error);
    json_decref(r);
    return status;
}

static void release_plan(void *known)
{
    sw_plan_free(((known_plan *)known)->plan);
}

void log_text_release(log_text *l)
{
    table_free(&l->plans, release_plan);
    sw_bundle_close(l->bundle);
}
