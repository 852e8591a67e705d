/* What the files of a task share: task.c makes it, and task_run.c starts and ends it. */
#ifndef SW_API_TASKS_TASK_PRIVATE_H
#define SW_API_TASKS_TASK_PRIVATE_H

#include "api/launchers/running.h"
#include "api/tasks/outputs.h"
#include "api/tasks/templates.h"

struct sw_task {
    sw_item_seeds used;
    char *name, *folder;
    char **command;
    template_file *templates;
    output *outputs;
    size_t template_count, output_count;
    hash256 identity;
    bool has_identity, is_inferred, has_ended;
    uint64_t last_item;
    sw_meter meter;

    uint64_t started_us; /* 0 before the start */
    sw_lease *leases[SW_ITEM_SEEDS];
    running_mark *mark;
    sw_error fault; /* of an output */

    buffer warnings; /* each with a zero after it */
    size_t warnings_told_bytes;
};

#define TASK_WARN(task, ...) \
    (buffer_format(&(task)->warnings, __VA_ARGS__), buffer_add(&(task)->warnings, "", 1))

/* Ends its leases and its mark. */
void task_let_go(sw_task *t, bool succeeded);

#endif
