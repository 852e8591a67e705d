/* seedwell items: a plan's seeds as CSV or JSON. printf would take three times as long as all the
 * rest, so rows are built in a buffer. */
#include "api/cli/commands/items.h"

#include "api/cli/commands/plan_target.h"
#include "generator/base/json_out.h"
#include "generator/base/text.h"
#include "generator/model/plan.h"

#include <stdlib.h>

enum {
    STEP = 1024
};

typedef struct item_table {
    const sw_plan *plan;
    size_t width;
    struct column {
        char seed[sizeof "seed:" + SEED_NAME_BYTES], seed32[sizeof "seed32:" + SEED_NAME_BYTES];
        uint64_t seeds[STEP];
    } columns[SEED_NAMES_LIMIT];
    buffer text;
} item_table;

/* Each column is headed as its placeholder is written. */
static void head_columns(item_table *t, const sw_plan *plan)
{
    t->plan = plan;
    t->width = sw_plan_seed_count(plan);
    for (size_t i = 0; i < t->width; i++) {
        struct column *column = &t->columns[i];
        const char *name = t->width > 1 ? sw_plan_seed_name(plan, i) : "",
                   *colon = *name ? ":" : "";
        snprintf(column->seed, sizeof column->seed, "seed%s%s", colon, name);
        snprintf(column->seed32, sizeof column->seed32, "seed32%s%s", colon, name);
    }
}

static void write_csv_number(buffer *out, uint64_t value)
{
    char text[21] = ",";
    buffer_add(out, text, (size_t)(text_from_u64(text + 1, value, 1) - text));
}

/* A spreadsheet would run a name that starts as a formula does, unless an apostrophe comes first.
 */
static void write_csv_name(buffer *out, const char *name)
{
    char *end;
    strtod(name, &end);
    bool is_formula = strchr("=+-@", name[strspn(name, " ")]) && *end;
    bool is_quoted = is_formula || *name == ' ' || name[strcspn(name, ",;\"")];
    buffer_add_text(out, is_formula ? ",\"'" : is_quoted ? ",\"" : ",");
    for (; *name; name++)
        buffer_add(out, *name == '"' ? "\"\"" : name, 1 + (*name == '"'));
    buffer_add_text(out, is_quoted ? "\"" : "");
}

static void write_row(item_table *t, uint64_t item, size_t row, bool as_json)
{
    buffer *out = &t->text;
    const char *name = sw_plan_item_name(t->plan, item);
    out->size = 0;
    if (as_json)
        json_out_open(out, NULL, '{');
    json_out_small(out, as_json ? "item" : NULL, item);
    if (name && as_json)
        json_out_text(out, "name", name);
    else if (name)
        write_csv_name(out, name);
    for (const struct column *column = t->columns; column < t->columns + t->width; column++) {
        uint64_t seed = column->seeds[row];
        if (as_json) {
            json_out_wide(out, column->seed, seed);
            json_out_small(out, column->seed32, (uint32_t)seed);
        } else {
            write_csv_number(out, seed);
            write_csv_number(out, (uint32_t)seed);
        }
    }
    buffer_add_text(out, as_json ? "}\n" : "\n");
}

static sw_status load_rows(item_table *t, uint64_t first, size_t count, sw_error *error)
{
    for (size_t i = 0; i < t->width; i++)
        RETURN_IF_ERROR(sw_plan_named_seeds(t->plan, sw_plan_seed_name(t->plan, i), first, count,
                                            t->columns[i].seeds, error));
    return SW_OK;
}

static void print_heading(const item_table *t)
{
    fputs(sw_plan_item_name(t->plan, sw_plan_first(t->plan)) ? "item,name" : "item", stdout);
    for (size_t i = 0; i < t->width; i++)
        cli_print(stdout, ",%s,%s", t->columns[i].seed, t->columns[i].seed32);
    puts("");
}

static sw_status print_rows(item_table *t, uint64_t first, uint64_t total, bool as_json,
                            sw_error *error)
{
    for (size_t done = 0, count; done < total; done += count) {
        count = total - done < STEP ? total - done : STEP;
        RETURN_IF_ERROR(load_rows(t, first + done, count, error));
        if (!done && !as_json)
            print_heading(t);
        for (size_t i = 0; i < count; i++) {
            write_row(t, first + done + i, i, as_json);
            if (t->text.failed)
                return sw_fail_no_memory(error);
            fwrite_unlocked(t->text.data, 1, t->text.size, stdout);
        }
    }
    return SW_OK;
}

static item_table *table_new(const sw_plan *plan)
{
    item_table *t = calloc(1, sizeof *t);
    if (t)
        head_columns(t, plan);
    return t;
}

static void table_release(item_table *t)
{
    if (t)
        buffer_free(&t->text);
    free(t);
}

sw_status items_show_one(cli *c, const sw_plan *plan, uint64_t item, sw_error *error)
{
    item_table *t = table_new(plan);
    sw_status status = t ? load_rows(t, item, 1, error) : sw_fail_no_memory(error);
    if (!status) {
        write_row(t, item, 0, true);
        status = cli_show(c, json_loadb((const char *)t->text.data, t->text.size, 0, NULL), error);
    }
    table_release(t);
    return status;
}

static sw_status list_items(cli *c, plan_target *target, sw_error *error)
{
    uint64_t first = sw_plan_first(target->plan), count = sw_plan_items(target->plan);
    if (plan_target_has_item(c)) {
        RETURN_IF_ERROR(plan_target_item(c, target->plan, &first, error));
        count = 1;
    }
    item_table *t = table_new(target->plan);
    sw_status status =
        t ? print_rows(t, first, count, cli_wants_json(c), error) : sw_fail_no_memory(error);
    table_release(t);
    return status;
}

ON_TARGET_OR_BUNDLE(items, list_items)

static const cli_command commands[] = {
    {"items", PLAN_OR_BUNDLE, "Print a plan's seeds as CSV", 0, 1, CLI_CONNECTS,
     CLI_OPTIONS(ITEM_OPTIONS("only this one"), PLAN_OPTION, BUNDLE_OPTIONS), items, NULL,
     "seedwell items prod7.plan > seeds.csv\n"
     "seedwell items prod7 --bundle team.bundle --public-key ledger.pub"},
    {0},
};

CLI_GROUP("Plans", 23, commands)
