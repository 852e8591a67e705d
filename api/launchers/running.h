/* The marks that sw_receipts_running reads. */
#ifndef SW_API_LAUNCHERS_RUNNING_H
#define SW_API_LAUNCHERS_RUNNING_H

#include <seedwell/plan.h>

#define RUNNING_FOLDER ".running" /* in a receipts folder */

typedef struct running_mark running_mark;

/* Says in a receipts folder that a task is running on these seeds of one item. A mark is for
 * people to look at and keeps no task out. */
sw_status running_mark_new(const char *folder, const sw_item *seeds, size_t count,
                           uint64_t started_us, running_mark **out, sw_error *error);

/* NULL for NULL. */
struct heartbeat *running_mark_heartbeat(running_mark *mark);

/* Accepts NULL. */
void running_mark_free(running_mark *mark);

#endif
