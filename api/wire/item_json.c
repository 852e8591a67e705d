#include "api/wire/item_json.h"

#include "api/wire/record_json.h"
#include "generator/base/json_out.h"

static const char *const count_names[MARK_COUNT] = {[MARK_DONE] = "done",
                                                    [MARK_FAILED] = "failed",
                                                    [MARK_RUNNING] = "running",
                                                    [MARK_CONFLICT] = "conflicts",
                                                    [MARK_REROLLED] = "rerolled"};

void wire_write_counts(buffer *out, const mark_counts *counts)
{
    for (item_mark m = 0; m < MARK_COUNT; m++)
        if (count_names[m] && (counts->with[m] || m <= MARK_FAILED))
            json_out_small(out, count_names[m], counts->with[m]);
}

mark_counts wire_read_counts(const json_t *object)
{
    mark_counts c = {.items = (uint64_t)json_integer_value(json_object_get(object, "items"))};
    for (item_mark m = 0; m < MARK_COUNT; m++)
        if (count_names[m])
            c.with[m] = (uint64_t)json_integer_value(json_object_get(object, count_names[m]));
    c.with[MARK_PENDING] = c.items - c.with[MARK_DONE] - c.with[MARK_FAILED] - c.with[MARK_RUNNING];
    return c;
}

static void write_if_any(buffer *out, const char *name, const char *text)
{
    if (text)
        json_out_text(out, name, text);
}

void wire_begin_item(buffer *out, uint64_t item, const char *name, marks m)
{
    json_out_small(out, "item", item);
    write_if_any(out, "name", name);
    json_out_text(out, "state", mark_names[marks_state(m)]);
    json_out_open(out, "seeds", '[');
}

void wire_open_seed(buffer *out, const char *name, uint64_t seed, marks m)
{
    json_out_open(out, NULL, '{');
    write_if_any(out, "name", name);
    json_out_wide(out, "seed", seed);
    json_out_small(out, "seed32", (uint32_t)seed);
    json_out_text(out, "state", mark_names[marks_state(m)]);
}

static json_t *parse_detail(const char *text)
{
    return text ? json_loads(text, 0, NULL) : NULL;
}

void wire_write_detail(buffer *out, const char *text)
{
    static const char *const members[] = {"program", "host",  "job",  "step",
                                          "started", "ended", "cause"};
    json_t *detail = parse_detail(text);
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        write_if_any(out, members[i], json_string_value(json_object_get(detail, members[i])));
    json_decref(detail);
}

void wire_write_run(buffer *out, const char *name, const record *receipt)
{
    json_out_open(out, name, '{');
    wire_write_fields(out, receipt,
                      FIELD_BIT(record) | FIELD_BIT(time) | FIELD_BIT(exit_status) |
                          FIELD_BIT(command) | FIELD_BIT(outputs));
    wire_write_detail(out, receipt->detail);
    json_out_close(out, '}');
}

void wire_write_reroll(buffer *out, const char *name, const record *reroll)
{
    json_out_open(out, name, '{');
    wire_write_fields(out, reroll,
                      FIELD_BIT(record) | FIELD_BIT(time) | FIELD_BIT(caller) | FIELD_BIT(reason));
    json_out_close(out, '}');
}

void wire_open_withdrawn(buffer *out, uint64_t item, const char *item_name, const char *seed_name,
                         uint64_t seed, const record *reroll)
{
    json_out_open(out, NULL, '{');
    json_out_text(out, "plan", reroll->name);
    json_out_small(out, "item", item);
    write_if_any(out, "item_name", item_name);
    write_if_any(out, "seed_name", seed_name);
    json_out_wide(out, "seed", seed);
    wire_write_reroll(out, "reroll", reroll);
}
