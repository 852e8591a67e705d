/* An auditor's life: what it holds, and where its receipts go. */
#include "api/auditor/auditor_private.h"

#include "api/cursor/opening.h"
#include "api/receipts/receipts.h"
#include "generator/base/fail.h"
#include "generator/base/forks.h"

#include <stdlib.h>

enum {
    DEFAULT_ONE_IN = 100
};

pthread_mutex_t auditors_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void guard_lock(void)
{
    forks_guard(FORKS_LOCK_AUDITORS, &auditors_lock);
}

sw_status auditor_remember(sw_auditor *a, sw_status status, const sw_error *error)
{
    if (!status)
        return SW_OK;
    pthread_mutex_lock(&auditors_lock);
    if (!a->failure.status)
        error_set(&a->failure, status, "a draw has no receipt: %s", error->message);
    pthread_mutex_unlock(&auditors_lock);
    return status;
}

/* ---- Holding ---- */

static sw_status hold(sw_auditor *a, holder added, sw_error *error)
{
    if (!added.name)
        return sw_fail(error, SW_INVALID, "a receipt needs the name of its generator or plan");
    pthread_mutex_lock(&auditors_lock);
    bool is_added = owned_ranges_add(&a->owned_ranges, added);
    pthread_mutex_unlock(&auditors_lock);
    return is_added ? SW_OK : sw_fail_no_memory(error);
}

sw_status sw_auditor_hold_item(sw_auditor *a, const sw_item *item, sw_error *error)
{
    return hold(a, (holder){item->plan, true, item->item, item->seed, 0, UINT64_MAX}, error);
}

sw_status sw_auditor_hold_grant(sw_auditor *a, const char *generator, const sw_grant *grant,
                                sw_error *error)
{
    return hold(a,
                (holder){generator, false, grant->record, grant->seed, grant->offset,
                         grant->offset + grant->increment},
                error);
}

sw_status sw_auditor_hold_cursor(sw_auditor *a, const sw_cursor *cursor, sw_error *error)
{
    sw_cursor_info c = sw_cursor_describe(cursor);
    return hold(a,
                (holder){c.plan ? c.plan : c.generator, c.plan, c.plan ? c.item : c.record, c.seed,
                         cursor_first_offset(cursor), c.end},
                error);
}

static sw_status hold_engine(sw_auditor *a, holder engine, const sw_engine *start, sw_error *error)
{
    pthread_mutex_lock(&auditors_lock);
    bool is_set = owned_ranges_set_engine(&a->owned_ranges, engine, start);
    pthread_mutex_unlock(&auditors_lock);
    return is_set ? SW_OK : sw_fail_no_memory(error);
}

sw_status sw_auditor_hold_engine(sw_auditor *a, const char *generator, const sw_engine_grant *grant,
                                 sw_error *error)
{
    return hold_engine(a,
                       (holder){generator, false, grant->record, grant->seed, grant->draws,
                                grant->draws + grant->count},
                       &grant->engine, error);
}

sw_status sw_auditor_hold_item_engine(sw_auditor *a, const sw_item *item, uint64_t draws,
                                      uint64_t count, sw_error *error)
{
    sw_engine start;
    sw_engine_seed(&start, item->seed);
    sw_engine_skip(&start, draws);
    return hold_engine(a, (holder){item->plan, true, item->item, item->seed, draws, draws + count},
                       &start, error);
}

static sw_status on_grant(void *user, const sw_event *event, void *context, sw_error *error)
{
    (void)context;
    if (event->status || !event->record)
        return SW_OK;
    holder taken = {event->name, false,         event->record,
                    event->seed, event->offset, event->offset + event->increment};
    return auditor_remember(user, hold(user, taken, error), error);
}

/* ---- Its life ---- */

void sw_auditor_quote_source(sw_auditor *a)
{
    pthread_mutex_lock(&auditors_lock);
    a->quotes_source = true;
    pthread_mutex_unlock(&auditors_lock);
}

sw_status sw_auditor_flush(sw_auditor *a, sw_client *client, uint64_t *flagged, sw_error *error)
{
    receipt_batch p;
    sw_error why;
    sw_sync_counts counts = {0}, synced = {0};
    pthread_mutex_lock(&auditors_lock);
    sw_status status = pending_receipts_pack(&a->pending_receipts, &p, &why);
    status = status ? status : uncovered_write(a, &why);
    journal packed = a->journal;
    a->journal = (journal){0};
    bool must_sync = client && a->has_written;
    pthread_mutex_unlock(&auditors_lock);
    auditor_remember(a, status, &why);

    sw_status sent = SW_OK;
    if (client && !(sent = receipts_send(client, p.receipts, p.count, &counts, &why))) {
        journal_close(&packed, true);
        if (must_sync)
            sent = receipts_send_folder(client, a->folder, false, NULL, &synced, &why);
    }
    pthread_mutex_lock(&auditors_lock);
    a->has_written &= !must_sync || sent;
    status = client && !sent ? SW_OK : auditor_write(a, &p, error);
    journal_close(&packed, !status);
    if (!status && sent)
        status = sw_fail(error, sent, "%s\nthe receipts are in %s, for 'seedwell sync'",
                         why.message, a->folder);
    if (!status && a->failure.status)
        status = sw_fail(error, a->failure.status, "%s", a->failure.message);
    a->failure.status = SW_OK;
    pthread_mutex_unlock(&auditors_lock);
    receipt_batch_release(&p);
    if (flagged)
        *flagged = counts.flagged + synced.flagged;
    return status;
}

static void release(void *user)
{
    sw_auditor *a = user;
    if (atomic_fetch_sub(&a->users, 1) > 1)
        return;
    journal_close(&a->journal, false);
    pending_receipts_release(&a->pending_receipts);
    owned_ranges_release(&a->owned_ranges);
    table_free(&a->sites, NULL);
    table_free(&a->programs, NULL);
    table_free(&a->uncovered, NULL);
    source_digests_release(&a->sources);
    free(a->folder);
    free(a);
}

sw_status sw_auditor_new(const sw_auditor_options *options, sw_auditor **out, sw_error *error)
{
    if (!options->folder || !*options->folder)
        return sw_fail(error, SW_INVALID, "an auditor needs a folder for its receipts");
    sw_auditor *a = calloc(1, sizeof *a);
    if (!a)
        return sw_fail_no_memory(error);
    atomic_init(&a->users, 1);
    a->threshold = UINT64_MAX / (options->one_in ? options->one_in : DEFAULT_ONE_IN);
    /* A refill takes its grant on a thread of its own. */
    const sw_observer observers[] = {
        {SW_SCOPE_KERNEL, SW_WANTS_INPUTS | SW_WANTS_OUTPUT, options->this_thread_only, a,
         auditor_pick, auditor_start, auditor_end, release},
        {SW_SCOPE_GRANT, .user = a, .end = on_grant, .destroy = release}};
    sw_status status = (a->folder = strdup(options->folder)) ? SW_OK : sw_fail_no_memory(error);
    for (int i = 0; i < 2 && !status; i++)
        if (!(status = sw_observer_add(&observers[i], 1, &a->observers[i], error)))
            a->users++;
    if (status) {
        sw_auditor_free(a);
        return status;
    }
    uncovered_open(a);
    *out = a;
    return SW_OK;
}

void sw_auditor_free(sw_auditor *a)
{
    if (!a)
        return;
    uncovered_close(a);
    for (int i = 0; i < 2; i++)
        sw_observer_remove(a->observers[i], NULL);
    sw_auditor_flush(a, NULL, NULL, NULL);
    release(a);
}
