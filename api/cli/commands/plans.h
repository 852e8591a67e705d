/* What the commands for plans and `exec` share. */
#ifndef SW_API_CLI_COMMANDS_PLANS_H
#define SW_API_CLI_COMMANDS_PLANS_H

#include "api/cli/framework/cli.h"

#include <seedwell/plan.h>

/* Claims by --key and --pool. `number` gets --item, else the task's own number unless --no-item is
 * given, else 0. */
sw_status claim_by_key(cli *c, sw_item *item, uint64_t *number, sw_error *error);

#define NO_ITEM_OPTION                                                         \
    {                                                                          \
        "no-item", NULL, "the key alone names the work, under any launcher", 0 \
    }

#endif
