/* What `sync` shares with `status`. */
#ifndef SW_API_CLI_COMMANDS_SYNC_H
#define SW_API_CLI_COMMANDS_SYNC_H

#include "api/cli/commands/plan_target.h"

/* Brings a plan and its file up to date. A rerolled item that ran again from an old file would get
 * its old seed, and never be done. The client must have been made. */
sw_status sync_renew_file(cli *c, plan_target *t, sw_error *error);

/* Uploads the receipts beside a plan's file, so that the ledger has the runs before the reroll that
 * follows them. A failure is only a warning. */
void sync_before_reroll(cli *c, const char *plan_path);

#endif
