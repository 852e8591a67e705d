/* The plan that a command names, by its name, its file or a bundle. */
#ifndef SW_API_CLI_COMMANDS_PLAN_TARGET_H
#define SW_API_CLI_COMMANDS_PLAN_TARGET_H

#include "api/cli/commands/signatures.h"

typedef struct plan_target {
    const char *path; /* NULL if it was named, and not given as a file */
    sw_plan *plan;
    sw_bundle *bundle; /* NULL unless the plan came from one */
} plan_target;

/* Whether a word stands for a plan's file, and not for its name. */
bool plan_target_is_file(const char *word);

/* The same for a bundle. `word` may be NULL. */
bool plan_target_is_bundle(const char *word);

typedef sw_status plan_action(cli *c, plan_target *t, sw_error *error);

/* Opens the plan of the first argument or of --plan, and acts on it. */
sw_status plan_target_run(plan_action *act, cli *c, sw_error *error);

/* The same for a command that has BUNDLE_OPTIONS. Its first argument may also be a bundle of one
 * plan, or the name of a plan in --bundle. */
sw_status plan_target_read(plan_action *act, cli *c, sw_error *error);

/* Whether one of ITEM_OPTIONS was given, and the number of the plan's item that it names. */
bool plan_target_has_item(const cli *c);
sw_status plan_target_item(cli *c, const sw_plan *plan, uint64_t *out, sw_error *error);

#define ITEM_OPTIONS(help)                                                                \
    {"item", "NUMBER|NAME", help, 0}, {"name", "NAME", "the same, by its name alone", 0}, \
    {                                                                                     \
        "number", "I", "the same, by its number alone", 0                                 \
    }

#define ON_TARGET(command, action)                    \
    static sw_status command(cli *c, sw_error *error) \
    {                                                 \
        return plan_target_run(action, c, error);     \
    }

#define ON_TARGET_OR_BUNDLE(command, action)          \
    static sw_status command(cli *c, sw_error *error) \
    {                                                 \
        return plan_target_read(action, c, error);    \
    }

// clang-format off
#define BUNDLE_OPTIONS \
    {"bundle", "FILE", "look in this bundle, and not in the daemon", 0}, SIGNATURES_OPTION
// clang-format on

#define PLAN_OR_BUNDLE "NAME|FILE.plan|BUNDLE"
#define PLAN "NAME|FILE.plan"
#define PLAN_OPTION                                                 \
    {                                                               \
        "plan", "FILE", "the plan's file, whatever it is called", 0 \
    }

#endif
