/* Printing what the daemon holds, for `list`, `pool list` and `token list`. */
#ifndef SW_API_CLI_COMMANDS_LISTS_H
#define SW_API_CLI_COMMANDS_LISTS_H

#include "api/cli/framework/cli.h"

#define PREFIX_OPTION                                          \
    {                                                          \
        "prefix", "TEXT", "only names that start with this", 0 \
    }

/* `subjects` is as for sw_list, or its singular. */
sw_status lists_show(cli *c, const char *subjects, sw_error *error);

/* Generators, pools and plans, each under its heading. */
sw_status lists_show_all(cli *c, sw_error *error);

#endif
