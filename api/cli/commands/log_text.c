#include "api/cli/commands/log_text.h"

#include "api/wire/item_json.h"
#include "api/wire/json_skim.h"
#include "generator/base/json_out.h"

#include <seedwell/plan.h>

#include <stdlib.h>

enum {
    COMMAND_DIGITS = 12 /* enough to tell two commands apart */
};

typedef struct known_plan {
    bool is_unnamed;
    sw_plan *plan;
} known_plan;

/* The members that decide how a record is shown, found without parsing its 100,000 names. */
typedef struct glance {
    span kind, subject, name, names, item, exit_status, flag, detail, outputs;
} glance;

static glance glance_at(const char *json)
{
    glance g = {0};
    const struct {
        const char *name;
        span *value;
    } wanted[] = {{"kind", &g.kind},   {"subject", &g.subject}, {"name", &g.name},
                  {"names", &g.names}, {"item", &g.item},       {"exit_status", &g.exit_status},
                  {"flag", &g.flag},   {"detail", &g.detail},   {"outputs", &g.outputs}};
    span rest = text_span(json);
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

static json_t *parse(span value)
{
    return json_loadb((const char *)value.data, value.size, JSON_DECODE_ANY, NULL);
}

/* A plan that is being followed may have grown since it was loaded. */
static sw_status add_item_name(log_text *l, known_plan *known, const glance *g, buffer *row,
                               sw_error *error)
{
    uint64_t item = strtoull((const char *)g->item.data, NULL, 10);
    if (!known->plan || (!sw_plan_item_name(known->plan, item) && !g->flag.size)) {
        json_t *plan = parse(g->name);
        sw_status status = json_is_string(plan)
                               ? load_plan(l, json_string_value(plan), known, error)
                               : sw_fail(error, SW_CORRUPT, "a plan has no name");
        json_decref(plan);
        RETURN_IF_ERROR(status);
    }
    const char *name = known->plan ? sw_plan_item_name(known->plan, item) : NULL;
    if (name)
        json_out_text(row, "item_name", name);
    return SW_OK;
}

/* Copies the record's members, with its command cut short and without its outputs. */
static void add_members(buffer *row, const char *json)
{
    span rest = text_span(json);
    for (json_part part; json_skim(&rest, &part);) {
        if (json_part_is(&part, "outputs", strlen("outputs")))
            continue;
        bool is_cut = json_part_is(&part, "command", strlen("command")) &&
                      part.value.size > COMMAND_DIGITS + 2;
        buffer_add_text(row, row->size ? ",\"" : "{\"");
        buffer_add(row, part.name.data, part.name.size);
        buffer_add_text(row, "\":");
        buffer_add(row, part.value.data, is_cut ? COMMAND_DIGITS + 1 : part.value.size);
        buffer_add_text(row, is_cut ? "\"" : "");
    }
}

static void add_detail(buffer *row, span written)
{
    json_t *text = parse(written);
    if (json_is_string(text))
        wire_write_detail(row, json_string_value(text));
    json_decref(text);
}

static void print_outputs(span written)
{
    json_t *outputs = parse(written);
    for (size_t i = 0; i < json_array_size(outputs); i++)
        if (json_is_string(json_array_get(outputs, i)))
            cli_print(stdout, "    %s\n", json_string_value(json_array_get(outputs, i)));
    json_decref(outputs);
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
    buffer row = {0};
    add_members(&row, json);
    sw_status status = needs_name ? add_item_name(l, known, &g, &row, error) : SW_OK;
    if (g.exit_status.size && g.detail.size)
        add_detail(&row, g.detail);
    buffer_add(&row, "}", sizeof "}");
    if (!status)
        status = row.failed ? sw_fail_no_memory(error)
                            : cli_show_record(l->cli, (const char *)row.data, error);
    if (!status && g.outputs.size)
        print_outputs(g.outputs);
    buffer_free(&row);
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
