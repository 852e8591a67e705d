#include "api/tasks/environment.h"

#include "api/client/net/settings.h"
#include "api/launchers/launchers.h"
#include "api/tasks/seed_names.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"
#include "generator/model/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEED_NAMES "SEEDWELL_SEEDS"

typedef struct variable {
    char name[64];
} variable;

/* SEEDWELL_SEED, or SEEDWELL_SEED_SIM for the seed "sim". */
static variable variable_for(const char *word, const char *seed_name)
{
    variable v;
    snprintf(v.name, sizeof v.name, "SEEDWELL_%s%s%.31s", word, *seed_name ? "_" : "", seed_name);
    for (char *c = v.name; *c; c++)
        *c = (char)(*c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c);
    return v;
}

static void read_seed_names(sw_item_seeds *item)
{
    const char *list = settings_variable(SEED_NAMES);
    item->count = 0;
    for (list = list ? list : ""; item->count < SW_ITEM_SEEDS; list++) {
        int size = (int)strcspn(list, ",");
        snprintf(item->seed_names[item->count++], sizeof *item->seed_names, "%.*s", size, list);
        if (!*(list += size))
            break;
    }
}

/* ---- Exporting ---- */

static bool set_number(const char *name, uint64_t value)
{
    char text[21] = "";
    text_from_u64(text, value, 1);
    return setenv(name, text, 1) == 0;
}

static bool set_seed(const char *seed_name, const sw_item *item)
{
    return set_number(variable_for("SEED", seed_name).name, item->seed) &&
           set_number(variable_for("SEED32", seed_name).name, item->seed32) &&
           (!item->restore || set_number(variable_for("RESTORE", seed_name).name, item->restore));
}

static void unset_seed(const char *seed_name)
{
    unsetenv(variable_for("SEED", seed_name).name);
    unsetenv(variable_for("SEED32", seed_name).name);
    unsetenv(variable_for("RESTORE", seed_name).name);
}

static void unset_item(void)
{
    sw_item_seeds outer;
    read_seed_names(&outer);
    for (size_t i = 0; i < outer.count; i++)
        unset_seed(outer.seed_names[i]);
    unset_seed("");
    unsetenv(SEED_NAMES);
    unsetenv("SEEDWELL_NAME");
}

sw_status environment_export(const sw_item_seeds *item, sw_error *error)
{
    unset_item();
    bool set = set_number("SEEDWELL_ITEM", item->number) &&
               set_number("SEEDWELL_PLAN_ITEM", item->each->item) &&
               !setenv("SEEDWELL_PLAN", item->each->plan, 1) &&
               (!item->name || !setenv("SEEDWELL_NAME", item->name, 1)) &&
               (item->count > 1 || set_seed("", item->each));
    if (*item->seed_names[0]) {
        set = set && !setenv(SEED_NAMES, seed_names_of(item).text, 1);
        for (size_t i = 0; i < item->count; i++)
            set = set && set_seed(item->seed_names[i], &item->each[i]);
    }
    return set ? SW_OK : sw_fail_no_memory(error);
}

sw_status sw_item_export(const sw_item *item, uint64_t number, sw_error *error)
{
    return environment_export(&(sw_item_seeds){.number = number, .count = 1, .each = {*item}},
                              error);
}

/* ---- Inheriting ---- */

static sw_status inherit_seed(const char *seed_name, sw_item *item, sw_error *error)
{
    const char *plan = settings_variable("SEEDWELL_PLAN");
    variable seed = variable_for("SEED", seed_name);
    if (!plan || !settings_variable(seed.name) || !settings_variable("SEEDWELL_PLAN_ITEM"))
        return sw_fail(error, SW_NOT_FOUND, "this process has no item: run it with seedwell exec");
    uint64_t restore = 0;
    RETURN_IF_ERROR(names_check_name("SEEDWELL_PLAN", plan, error));
    RETURN_IF_ERROR(launchers_number(seed.name, &item->seed, error));
    RETURN_IF_ERROR(launchers_number("SEEDWELL_PLAN_ITEM", &item->item, error));
    RETURN_IF_ERROR(launchers_number(variable_for("RESTORE", seed_name).name, &restore, error));
    item->restore = (uint32_t)restore;
    item->seed32 = (uint32_t)item->seed;
    memcpy(item->plan, plan, strlen(plan) + 1);
    return SW_OK;
}

sw_status sw_item_inherit_seeds(sw_item_seeds *out, sw_error *error)
{
    sw_item_seeds item = {.name = settings_variable("SEEDWELL_NAME"),
                          .number = launchers_leading_number("SEEDWELL_ITEM")};
    read_seed_names(&item);
    for (size_t i = 0; i < item.count; i++)
        RETURN_IF_ERROR(inherit_seed(item.seed_names[i], &item.each[i], error));
    *out = item;
    return SW_OK;
}

sw_status sw_item_inherit_named(const char *seed_name, sw_item *out, sw_error *error)
{
    sw_item_seeds item;
    RETURN_IF_ERROR(sw_item_inherit_seeds(&item, error));
    if (!seed_name && item.count > 1)
        return sw_fail(error, SW_CONFLICT,
                       "this process has the seeds %s: ask for one with sw_item_inherit_named",
                       seed_names_of(&item).text);
    for (size_t i = 0; i < item.count; i++)
        if (!seed_name || !strcmp(seed_name, item.seed_names[i])) {
            *out = item.each[i];
            return SW_OK;
        }
    return sw_fail(error, SW_NOT_FOUND,
                   "this process has no seed '%s': list it in --seeds of seedwell exec", seed_name);
}

sw_status sw_item_inherit(sw_item *out, sw_error *error)
{
    return sw_item_inherit_named(NULL, out, error);
}
