/* An item in the environment, on its way from `seedwell exec` to the program. */
#ifndef SW_API_TASKS_ENVIRONMENT_H
#define SW_API_TASKS_ENVIRONMENT_H

#include <seedwell/task.h>

/* Sets the item's variables, and removes those of any item before it. */
sw_status environment_export(const sw_item_seeds *item, sw_error *error);

#endif
