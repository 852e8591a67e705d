/* Where a command keeps and finds the receipts of tasks. */
#ifndef SW_API_CLI_COMMANDS_RECEIPTS_FOLDER_H
#define SW_API_CLI_COMMANDS_RECEIPTS_FOLDER_H

#include "api/cli/framework/cli.h"

/* --receipts, else SEEDWELL_RECEIPTS, else the plan file's path with ".receipts" after it, or
 * "seedwell.receipts" if `plan_path` is NULL. The caller frees it. NULL if memory ran out. */
char *receipts_folder(const cli *c, const char *plan_path);

/* Sets SEEDWELL_RECEIPTS for a command's own receipts, but not for those of plans that it runs. */
sw_status receipts_folder_export(const char *folder, sw_error *error);

#define RECEIPTS_OPTION                                                                  \
    {                                                                                    \
        "receipts", "DIR", "where receipts are (SEEDWELL_RECEIPTS, or FILE.receipts)", 0 \
    }

#endif
