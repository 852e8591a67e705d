#include "api/tasks/descendants.h"

#include "api/launchers/heartbeat.h"
#include "api/launchers/lease.h"
#include "api/tasks/task_private.h"

typedef void heartbeat_visitor(heartbeat *h, void *user);

/* NULL stands for each that the task does not have. */
static void visit_heartbeats(sw_task *t, heartbeat_visitor *visit, void *user)
{
    visit(running_mark_heartbeat(t->mark), user);
    for (size_t i = 0; i < t->used.count; i++)
        visit(lease_heartbeat(t->leases[i]), user);
    for (size_t i = 0; i < t->template_count; i++)
        visit(lease_heartbeat(t->templates[i].lease), user);
    for (size_t i = 0; i < t->output_count; i++)
        visit(lease_heartbeat(t->outputs[i].lease), user);
}

static void list_lock(heartbeat *h, void *locks)
{
    if (h)
        buffer_add(locks, &h->fd, sizeof h->fd);
}

buffer descendants_list_locks(sw_task *task)
{
    buffer locks = {0};
    visit_heartbeats(task, list_lock, &locks);
    return locks;
}

static void abandon(heartbeat *h, void *unused)
{
    (void)unused;
    if (h)
        h->is_abandoned = true;
}

void descendants_keep_task(sw_task *task)
{
    visit_heartbeats(task, abandon, NULL);
}
