/* The receipts that `draw` and `run` leave, under a grant or under the item of `seedwell exec`. */
#ifndef SW_API_CLI_COMMANDS_RECEIPT_OPTIONS_H
#define SW_API_CLI_COMMANDS_RECEIPT_OPTIONS_H

#include "api/cli/framework/cli.h"

#include <seedwell/auditor.h>

// clang-format off
#define RECEIPT_OPTIONS_OPTIONS                                                                        \
    {"audit", "N", "after each line's first draw, note 1 in N (default: 100; 0: no receipts)", 0}, \
    {"receipts", "DIR", "leave receipts there for 'seedwell sync', and do not send them", 0}
// clang-format on

/* Call it before the grant is taken, which the auditor then holds by itself unless it is an
 * engine's. `*out` stays NULL if there will be nothing to note. */
sw_status receipt_options_begin(cli *c, uint64_t seed, sw_auditor **out, sw_error *error);

/* For paddle-cpu draws under --seed, where there is an auditor only if that is the item's seed. */
sw_status receipt_options_hold_item_engine(sw_auditor *auditor, uint64_t seed, uint64_t draws,
                                           uint64_t count, sw_error *error);

/* Delivers the receipts and frees the auditor, which may be NULL. The numbers have been drawn, so a
 * failure here is only a warning. */
void receipt_options_end(cli *c, sw_auditor *auditor);

#endif
