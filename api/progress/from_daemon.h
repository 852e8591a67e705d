/* Adding what the daemon knows to a tally, without reading every receipt. */
#ifndef SW_API_PROGRESS_FROM_DAEMON_H
#define SW_API_PROGRESS_FROM_DAEMON_H

#include "api/progress/tally.h"

/* Adds the marks of every seed, and the runs on withdrawn seeds. Add other evidence first. */
sw_status from_daemon_marks(tally *t, sw_client *client, sw_error *error);

/* Adds the runs of up to `limit` items from `*next` on, among those that the daemon has in
 * `states`, and moves `*next` past them. */
sw_status from_daemon_runs(tally *t, sw_client *client, const char *states, uint64_t limit,
                           uint64_t *next, sw_error *error);

#endif
