/* What the commands for plans and `exec` share. */
#ifndef SW_API_CLI_COMMANDS_PLANS_H
#define SW_API_CLI_COMMANDS_PLANS_H

#include "api/cli/framework/cli.h"

#include <seedwell/plan.h>

/* Reads SOURCE_OPTIONS' --max-seed, and leaves `out` alone without it. */
sw_status max_seed_option(cli *c, uint64_t *out, sw_error *error);

/* Claims by --key and SOURCE_OPTIONS. `number` gets --item, else the task's own number unless
 * --no-item is given, else 0. */
sw_status claim_by_key(cli *c, sw_item *item, uint64_t *number, sw_error *error);

#define SOURCE_OPTIONS                              \
    {"max-seed", "N", "take seeds from 1 to N", 0}, \
    {                                               \
        "pool", "POOL", "or from this pool", 0      \
    }

#define NO_ITEM_OPTION                                                         \
    {                                                                          \
        "no-item", NULL, "the key alone names the work, under any launcher", 0 \
    }

#endif
