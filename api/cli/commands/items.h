/* Printing a plan's items. */
#ifndef SW_API_CLI_COMMANDS_ITEMS_H
#define SW_API_CLI_COMMANDS_ITEMS_H

#include "api/cli/framework/cli.h"

#include <seedwell/plan.h>

/* Shows one item's row of `seedwell items` as an object. */
sw_status items_show_one(cli *c, const sw_plan *plan, uint64_t item, sw_error *error);

#endif
