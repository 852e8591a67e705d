/* Notices a Slurm array that is sent a second time to cover the rest of a plan, with no offset. */
#ifndef SW_API_TASKS_ARRAY_HISTORY_H
#define SW_API_TASKS_ARRAY_HISTORY_H

#include <seedwell/task.h>

/* Both do nothing unless this task is in an array that starts at 0 or 1 and ends before
 * `last_item`. */

/* SW_CONFLICT if there is no offset, and another array has succeeded on these seeds. */
sw_status array_history_check(const char *folder, const sw_item_seeds *item, uint64_t last_item,
                              sw_error *error);

void array_history_add_success(const char *folder, const sw_item_seeds *item, uint64_t last_item);

#endif
