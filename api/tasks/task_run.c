/* Starting a task, and ending it with its receipts. */
#include "api/launchers/lease.h"
#include "api/receipts/receipts.h"
#include "api/tasks/array_history.h"
#include "api/tasks/task_private.h"
#include "api/wire/report_json.h"
#include "generator/base/clock.h"
#include "generator/base/fail.h"
#include "generator/base/json_out.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- Starting ---- */

/* An item that the user did not give may be another task's too, whatever the variables say. */
static sw_status lease_seeds(sw_task *t, sw_error *error)
{
    RETURN_IF_ERROR(array_history_check(t->folder, &t->used, t->last_item, error));
    sw_error why;
    sw_status status = SW_OK;
    for (size_t i = 0; !status && i < t->used.count; i++)
        status = sw_lease_take(t->folder, &t->used.each[i], &t->leases[i], &why);
    /* A receipt may go to the daemon, so its task may have nowhere to write. */
    if (status == SW_IO && access(t->folder, W_OK | X_OK)) {
        TASK_WARN(t,
                  "%s, so a second task on this seed would go unnoticed; --receipts names a folder",
                  why.message);
        return SW_OK;
    }
    return status ? sw_fail(error, status, "%s", why.message) : SW_OK;
}

static sw_status check_nesting(const sw_task *t, sw_error *error)
{
    sw_lease **leases = calloc(t->output_count + 1, sizeof(sw_lease *));
    const char **paths = calloc(t->output_count + 1, sizeof *paths);
    for (size_t i = 0; leases && paths && i < t->output_count; i++) {
        leases[i] = t->outputs[i].lease;
        paths[i] = t->outputs[i].path;
    }
    sw_status status = leases && paths ? lease_check_nesting(leases, paths, t->output_count, error)
                                       : sw_fail_no_memory(error);
    free(leases);
    free(paths);
    return status;
}

/* Two tasks that wrote one output at once could each record the other's. */
static sw_status prepare_outputs(sw_task *t, sw_error *error)
{
    for (output *o = t->outputs; o < t->outputs + t->output_count; o++) {
        bool is_repeat = false;
        for (const output *earlier = t->outputs; earlier < o; earlier++)
            is_repeat |= !strcmp(earlier->path, o->path);
        if (is_repeat)
            return sw_fail(error, SW_INVALID, "the output %s is given twice", o->path);
        sw_error why;
        sw_status status =
            t->folder ? lease_take_among(t->folder, o->path, &o->lease, &why) : SW_OK;
        if (status == SW_CONFLICT)
            return sw_fail(error, status, "%s", why.message);
    }
    RETURN_IF_ERROR(check_nesting(t, error));
    /* A task that ended before that check has written all that it will. */
    for (size_t i = 0; i < t->output_count; i++)
        RETURN_IF_ERROR(outputs_note(&t->outputs[i], error));
    return SW_OK;
}

sw_status sw_task_start(sw_task *task, sw_error *error)
{
    sw_task *t = task;
    if (t->started_us || t->has_ended)
        return sw_fail(error, SW_INVALID, "the task has been %s before",
                       t->started_us ? "started" : "ended");
    /* Nobody looks for a mark in a folder that only a lease has made. */
    bool wants_mark = t->folder && !access(t->folder, W_OK | X_OK);
    if (t->folder && t->is_inferred)
        RETURN_IF_ERROR(lease_seeds(t, error));
    RETURN_IF_ERROR(prepare_outputs(t, error));
    RETURN_IF_ERROR(templates_write(t->templates, t->template_count, error));
    t->started_us = wall_clock_us();
    sw_error why;
    if (wants_mark &&
        running_mark_new(t->folder, t->used.each, t->used.count, t->started_us, &t->mark, &why))
        TASK_WARN(t, "%s, so 'seedwell status' will not see this task running", why.message);
    return SW_OK;
}

/* ---- Ending ---- */

void task_let_go(sw_task *t, bool succeeded)
{
    running_mark_free(t->mark);
    t->mark = NULL;
    while (t->template_count)
        templates_release(&t->templates[--t->template_count]);
    while (t->output_count)
        outputs_release(&t->outputs[--t->output_count]);
    for (size_t i = t->used.count; i-- > 0;) {
        sw_lease_release(t->leases[i], succeeded);
        t->leases[i] = NULL;
    }
}

static void hash_outputs(sw_task *t, sw_task_ending *how, output_digests *digests)
{
    for (size_t i = 0; !how->exit_status && i < t->output_count; i++)
        if (outputs_hash(&t->outputs[i], t->meter, digests, &t->fault)) {
            how->exit_status = 1;
            how->cause = *t->fault.message ? t->fault.message : "interrupted";
            digests->texts.size = digests->left_out = 0;
        }
    if (digests->left_out)
        TASK_WARN(
            t,
            "the receipt has no room for %zu of the output files: put them in an archive, and "
            "name that",
            digests->left_out);
}

/* The arguments are left out: they may hold secrets, and the ledger forgets nothing. */
static void describe(const sw_task *t, const sw_task_ending *how, size_t left_out,
                     uint64_t ended_us, buffer *detail)
{
    json_out_open(detail, NULL, '{');
    wire_write_escaped(detail, "program", how->program ? basename(how->program) : NULL);
    if (t->started_us) {
        char host[HOST_NAME_MAX + 1] = "";
        gethostname(host, sizeof host);
        wire_write_escaped(detail, "host", host);
        wire_write_escaped(detail, "job", getenv("SLURM_JOB_ID"));
        wire_write_escaped(detail, "step", getenv("SLURM_STEP_ID"));
        json_out_time(detail, "started", t->started_us);
        json_out_time(detail, "ended", ended_us);
    }
    if (how->signal)
        json_out_small(detail, "signal", (uint64_t)how->signal);
    wire_write_escaped(detail, "cause", how->cause);
    if (left_out)
        json_out_small(detail, "outputs_left_out", left_out);
    json_out_close(detail, '}');
    buffer_add(detail, "", 1);
}

static sw_status leave(sw_task *t, const run_receipts *run, sw_client *client, sw_error *error)
{
    if (!t->folder)
        return client ? receipts_send_run(client, run, &(sw_sync_counts){0}, error)
                      : sw_fail(error, SW_INVALID, "a receipt needs a folder or a client");
    sw_error why;
    if (client && receipts_send_run(client, run, &(sw_sync_counts){0}, &why) == SW_OK)
        return SW_OK;
    if (client)
        TASK_WARN(t, "%s; keeping the receipt in %s for 'seedwell sync'", why.message, t->folder);
    return receipts_write_run(t->folder, run, error);
}

sw_status sw_task_end(sw_task *task, sw_task_ending *ending, sw_client *client, sw_error *error)
{
    sw_task *t = task;
    /* Its outputs have been let go of, so a second receipt would vouch for none. */
    if (t->has_ended)
        return sw_fail(error, SW_INVALID, "the task has been ended before");
    t->has_ended = true;
    uint64_t ended_us = t->started_us ? wall_clock_us() : 0;
    output_digests digests = {0};
    hash_outputs(t, ending, &digests);
    buffer detail = {0};
    describe(t, ending, digests.left_out, ended_us, &detail);
    const char *own =
        !detail.failed && detail.size > sizeof "{}" ? (const char *)detail.data : NULL;

    sw_receipt each[SW_ITEM_SEEDS];
    for (size_t i = 0; i < t->used.count; i++)
        each[i] = (sw_receipt){.plan = t->used.each[i].plan,
                               .item = t->used.each[i].item,
                               .seed = t->used.each[i].seed,
                               .exit_status = ending->exit_status,
                               .detail = ending->detail ? ending->detail : own};
    run_receipts run = {.each = each,
                        .count = t->used.count,
                        .command = {t->identity.bytes, t->has_identity ? sizeof t->identity : 0},
                        .outputs = buffer_span(&digests.texts),
                        .ended_us = ended_us};
    sw_status status = leave(t, &run, client, error);
    bool succeeded = !status && !ending->exit_status;
    if (succeeded && t->folder && t->is_inferred)
        array_history_add_success(t->folder, &t->used, t->last_item);
    task_let_go(t, succeeded);
    buffer_free(&detail);
    buffer_free(&digests.texts);
    return status;
}
