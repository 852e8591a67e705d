/* A wrapper script that is killed leaves its program running on the task's seeds and files. So the
 * command and all that it starts inherit the locks of the task's leases and mark, and on this host
 * the task counts as running until the last of them has gone. */
#ifndef SW_API_TASKS_DESCENDANTS_H
#define SW_API_TASKS_DESCENDANTS_H

#include "generator/base/buffer.h"

#include <seedwell/task.h>

/* The descriptors that hold a started task's locks, as a buffer of int. They stay the task's. */
buffer descendants_list_locks(sw_task *task);

/* Call it before the task's end, if they have outlived a command that was killed. Otherwise the end
 * lets go of everything, whatever is still running. */
void descendants_keep_task(sw_task *task);

#endif
