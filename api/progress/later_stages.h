/* A reroll of one seed cancels the runs of the item's later stages that the ledger has by then. A
 * receipt that arrived afterwards would count, although its run read the old seed's output. */
#ifndef SW_API_PROGRESS_LATER_STAGES_H
#define SW_API_PROGRESS_LATER_STAGES_H

#include <seedwell/plan.h>

/* SW_CONFLICT if a known folder has a running task or an unsynced success on a seed that the item
 * lists after `seed_name`, which may be NULL. */
sw_status later_stages_check(const sw_plan *plan, uint64_t item, const char *seed_name,
                             sw_error *error);

#endif
