/* The audit observer. A draw that is not picked costs two hashes and no lock. */
#include "outbox.h"

#include "client/receipts.h"
#include "fail.h"
#include "program/lexer.h"

#include <seedwell/auditor.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    DEFAULT_ONE_IN = 100,
    RECENT_SITES = 1 << 14,
    SOURCE_BYTES = 300,
    PATIENCE_S = 60 /* the most that a note waits, as long as more follow */
};

struct sw_auditor {
    char *folder;
    uint64_t threshold; /* a draw whose hash is at most this is sampled */
    sw_observer_handle observers[2];
    _Atomic int users;                           /* the owner and the observers */
    _Atomic uint64_t recent_sites[RECENT_SITES]; /* a cache of `sites` */

    pthread_mutex_t lock; /* guards the rest */
    table sites;          /* that have had their first draw */
    table programs;       /* whose text is in a receipt */
    holders holders;
    outbox outbox;
    time_t oldest_s;
    bool has_written;
    sw_error failure; /* the first since the last flush */
};

static sw_status remember(sw_auditor *a, sw_status status, const sw_error *error)
{
    if (!status)
        return SW_OK;
    pthread_mutex_lock(&a->lock);
    if (!a->failure.status)
        error_set(&a->failure, status, "a draw has no receipt: %s", error->message);
    pthread_mutex_unlock(&a->lock);
    return status;
}

/* ---- Picking ---- */

/* Where a draw starts, and whose it is; false if it is not held. The lock is held. */
static bool locate(const sw_auditor *a, const sw_draw *draw, holder *whose, uint64_t *offset)
{
    const holder *found = &a->holders.engine;
    if (draw->layout != SW_PADDLE_CPU) {
        found = holders_find(&a->holders, draw->seed, draw->offset);
        *offset = draw->offset;
    } else if (found->name && draw->engine_draws_left &&
               *draw->engine_draws_left <= found->end - found->first) {
        *offset = found->end - *draw->engine_draws_left;
    } else {
        found = NULL;
    }
    if (found)
        *whose = *found;
    return found;
}

static bool is_sampled(const sw_auditor *a, uint64_t seed, uint64_t offset)
{
    return XXH3_64bits((uint64_t[]){seed, offset}, 16) <= a->threshold;
}

/* Each seed has its own first draws. Where no site is known, the op stands for it. */
static uint64_t site_key(const sw_event *event)
{
    const sw_site *site = event->site;
    uint64_t key[] = {event->call->draw.seed, (uintptr_t)event->call->op,
                      site ? (uint64_t)site->line << 32 | site->column : 0,
                      site && site->file ? XXH3_64bits(site->file, strlen(site->file)) : 0};
    return XXH3_64bits(key, sizeof key);
}

/* Whether this is the first time that the table is asked about `key`. The lock is held. */
static bool is_first(table *seen, uint64_t key)
{
    return !table_find(*seen, TABLE_KEY(key)) && table_get(seen, TABLE_KEY(key), 0);
}

static bool pick(void *user, const sw_event *event)
{
    sw_auditor *a = user;
    const sw_draw *draw = &event->call->draw;
    if (!(event->call->op->flags & SW_OP_RANDOM) || draw->cursor)
        return false;
    uint64_t site = site_key(event), offset;
    _Atomic uint64_t *recent = &a->recent_sites[site % RECENT_SITES];
    if (draw->layout != SW_PADDLE_CPU && !is_sampled(a, draw->seed, draw->offset) &&
        atomic_load_explicit(recent, memory_order_relaxed) == site)
        return false;
    /* The pieces of a streamed call depend on the thread count: sw_auditor_stream notes it whole.
     */
    if ((event->program && !sw_program_info_of(event->program).name) ||
        sw_tensor_count(event->call->out) < 1)
        return false;

    holder whose;
    pthread_mutex_lock(&a->lock);
    bool is_held = locate(a, draw, &whose, &offset);
    bool is_picked = is_held && (is_first(&a->sites, site) || is_sampled(a, whose.seed, offset));
    pthread_mutex_unlock(&a->lock);
    if (is_held)
        atomic_store_explicit(recent, site, memory_order_relaxed);
    return is_picked;
}

/* ---- Noting ---- */

/* Points the note at its line, and at the whole text if no receipt of this seed has it yet. Returns
 * the line's size. The lock is held. */
static size_t quote_program(sw_auditor *a, const sw_program *program, note *n)
{
    sw_program_info info = sw_program_info_of(program);
    if (info.size_bytes > NOTE_PROGRAM_BYTES)
        return 0;
    if (is_first(&a->programs, XXH3_64bits_withSeed(info.text, info.size_bytes, n->seed)))
        n->program = info.text;
    lexer lines = lexer_of(info.text, info.size_bytes);
    while (lines.line < n->site.line && lexer_next_line(&lines)) {
    }
    n->source = lines.at + strspn(lines.at, " \t");
    size_t size = (size_t)(lines.line_end - n->source);
    return size < SOURCE_BYTES ? size : SOURCE_BYTES;
}

static sw_status digest_inputs(sw_auditor *a, const sw_call *call, note *n, sw_error *error)
{
    sw_status status = SW_OK;
    for (int i = 0; i < SW_MAX_ARGS && !status; i++) {
        if (n->args[i].kind != SW_ARG_TENSOR)
            continue;
        digest d;
        if (call->args[i].tensor->device.type == SW_CPU) {
            digest_of(call->args[i].tensor, &d);
        } else {
            pthread_mutex_lock(&a->lock);
            status =
                outbox_digest_now(&a->outbox, call->args[i].tensor, call->exec.stream, &d, error);
            pthread_mutex_unlock(&a->lock);
        }
        n->input_digests[i] = status ? 0 : note_fold(&d);
    }
    return status;
}

/* Notes what must be known before the call runs. Leaves `*out` alone if the draw is not held. */
static sw_status begin_entry(sw_auditor *a, const sw_event *event, entry **out, sw_error *error)
{
    const sw_call *call = event->call;
    note n;
    holder whose;
    note_describe(call, &n);
    n.site = event->site ? *event->site : n.site;
    n.step = event->step;
    pthread_mutex_lock(&a->lock);
    bool is_held = locate(a, &call->draw, &whose, &n.offset) &&
                   (n.layout != SW_PADDLE_CPU ||
                    holders_has_engine(&a->holders, call->draw.engine, whose.end - n.offset));
    n.seed = is_held ? whose.seed : 0;
    size_t source_bytes = is_held && event->program ? quote_program(a, event->program, &n) : 0;
    pthread_mutex_unlock(&a->lock);
    if (!is_held)
        return SW_OK;
    sw_status status = digest_inputs(a, call, &n, error);
    if (status)
        return status;
    return (*out = entry_new(&n, &whose, source_bytes)) ? SW_OK : sw_fail_no_memory(error);
}

/* What the call took, now that it has run. */
static sw_status note_increment(const sw_call *call, entry *e, sw_error *error)
{
    if (e->note.layout == SW_PADDLE_CPU) {
        e->note.increment = e->holder.end - *call->draw.engine_draws_left - e->note.offset;
        return SW_OK;
    }
    sw_call moved = *call;
    sw_tensor inputs[SW_MAX_ARGS];
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        if (call->args[i].kind == SW_ARG_TENSOR) {
            inputs[i] = *call->args[i].tensor;
            inputs[i].device = call->out->device; /* as a streamed call's will be */
            moved.args[i].tensor = &inputs[i];
        }
    }
    return sw_call_cost(&moved, &e->note.increment, error);
}

static sw_status write_parcel(sw_auditor *a, const parcel *p, sw_error *error)
{
    sw_status status = sw_receipts_write(a->folder, p->receipts, p->count, error);
    a->has_written |= !status && p->count;
    return status;
}

/* Takes over the entry. The lock is held. */
static sw_status post(sw_auditor *a, entry *e, sw_error *error)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    a->oldest_s = a->outbox.count ? a->oldest_s : now.tv_sec;
    a->outbox.entries[a->outbox.count++] = e;
    if (a->outbox.count < OUTBOX_NOTES && now.tv_sec - a->oldest_s < PATIENCE_S)
        return SW_OK;
    parcel p;
    sw_status packed = outbox_pack(&a->outbox, &p, error), written = write_parcel(a, &p, error);
    parcel_release(&p);
    return written ? written : packed;
}

static sw_status digest_mask(const sw_call *call, note *n, sw_error *error)
{
    sw_tensor mask = n->out;
    sw_call fill = note_call(n, &mask);
    fill.exec = call->exec;
    mask.data = malloc(digest_size_of(&mask));
    sw_status status = mask.data ? sw_call_run(&fill, error) : sw_fail_no_memory(error);
    if (!status)
        digest_of(&mask, &n->digest);
    free(mask.data);
    return status;
}

/* Takes over the entry. `output` is NULL if the note has its digest already. */
static sw_status end_entry(sw_auditor *a, const sw_call *call, const sw_tensor *output, entry *e,
                           sw_error *error)
{
    note *n = &e->note;
    bool is_mask = n->op != call->op;
    sw_status status = note_increment(call, e, error);
    e->is_on_device = output && output->device.type != SW_CPU;
    if (!status && output && !e->is_on_device && is_mask)
        status = digest_mask(call, n, error);
    else if (!status && output && !e->is_on_device)
        digest_of(output, &n->digest);

    pthread_mutex_lock(&a->lock);
    if (!status && e->is_on_device) {
        sw_call fill = note_call(n, &n->out);
        n->digest.size_bytes = digest_size_of(&n->out);
        status = outbox_digest_next(&a->outbox, is_mask ? &n->out : output, is_mask ? &fill : NULL,
                                    call->exec.stream, error);
    }
    if (status)
        free(e);
    else
        status = post(a, e, error);
    pthread_mutex_unlock(&a->lock);
    return status;
}

static sw_status on_start(void *user, const sw_event *event, void **context, sw_error *error)
{
    entry *e = NULL;
    sw_status status = begin_entry(user, event, &e, error);
    *context = e;
    return remember(user, status, error);
}

static sw_status on_end(void *user, const sw_event *event, void *context, sw_error *error)
{
    if (context && event->output)
        return remember(user, end_entry(user, event->call, event->output, context, error), error);
    free(context);
    return SW_OK;
}

typedef struct tap {
    digester digester;
    bool digests;
    sw_piece_sink *sink;
    void *user;
} tap;

static sw_status tap_piece(void *user, const sw_tensor *piece, sw_error *error)
{
    tap *t = user;
    if (t->digests)
        digester_add(&t->digester, piece->data, digest_size_of(piece));
    return t->sink ? t->sink(t->user, piece, error) : SW_OK;
}

sw_status sw_auditor_stream(sw_auditor *a, const sw_call *call, int64_t start, int64_t stop,
                            sw_piece_sink *sink, void *user, sw_error *error)
{
    entry *e = NULL;
    sw_error why;
    sw_status status = sw_call_stream(call, start, start, sink, user, error);
    if (status)
        return status;
    if (a && call->op->flags & SW_OP_RANDOM && start < stop)
        remember(a, begin_entry(a, &(sw_event){.call = call}, &e, &why), &why);
    if (!e)
        return sw_call_stream(call, start, stop, sink, user, error);

    note *n = &e->note;
    n->start = start;
    n->stop = stop;
    uint64_t size_bytes = (uint64_t)(stop - start) * sw_dtype_size(n->out.dtype);
    tap t = {{.digest.size_bytes = size_bytes}, n->op == call->op, sink, user};
    if ((status = sw_call_stream(call, start, stop, tap_piece, &t, error))) {
        free(e);
        return status;
    }
    if (!t.digests) {
        sw_call mask = note_call(n, &n->out);
        mask.exec = call->exec;
        t = (tap){t.digester, .digests = true};
        bool was_muted = sw_observers_mute(true);
        status = sw_call_stream(&mask, start, stop, tap_piece, &t, &why);
        sw_observers_mute(was_muted);
    }
    n->digest = t.digester.digest;
    if (status)
        free(e);
    remember(a, status ? status : end_entry(a, call, NULL, e, &why), &why);
    return SW_OK;
}

/* ---- Holding ---- */

static sw_status hold(sw_auditor *a, holder added, sw_error *error)
{
    if (!added.name)
        return sw_fail(error, SW_INVALID, "a receipt needs the name of its generator or plan");
    pthread_mutex_lock(&a->lock);
    bool is_added = holders_add(&a->holders, added);
    pthread_mutex_unlock(&a->lock);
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
                         c.offset, c.end},
                error);
}

sw_status sw_auditor_hold_engine(sw_auditor *a, const char *generator, const sw_engine_grant *grant,
                                 sw_error *error)
{
    pthread_mutex_lock(&a->lock);
    bool is_set = holders_set_engine(&a->holders, generator, grant);
    pthread_mutex_unlock(&a->lock);
    return is_set ? SW_OK : sw_fail_no_memory(error);
}

static sw_status on_grant(void *user, const sw_event *event, void *context, sw_error *error)
{
    (void)context;
    if (event->status || !event->record)
        return SW_OK;
    holder taken = {event->name, false,         event->record,
                    event->seed, event->offset, event->offset + event->increment};
    return remember(user, hold(user, taken, error), error);
}

/* ---- Its life ---- */

sw_status sw_auditor_flush(sw_auditor *a, sw_client *client, uint64_t *flagged, sw_error *error)
{
    parcel p;
    sw_error why;
    sw_sync_counts counts = {0}, synced = {0};
    pthread_mutex_lock(&a->lock);
    sw_status status = outbox_pack(&a->outbox, &p, &why);
    bool must_sync = client && a->has_written;
    pthread_mutex_unlock(&a->lock);
    remember(a, status, &why);

    sw_status sent = SW_OK;
    if (client && !(sent = receipts_send_counted(client, p.receipts, p.count, &counts, &why)) &&
        must_sync)
        sent = sw_receipts_sync(client, a->folder, false, &synced, &why);
    pthread_mutex_lock(&a->lock);
    a->has_written &= !must_sync || sent;
    status = client && !sent ? SW_OK : write_parcel(a, &p, error);
    if (!status && sent)
        status = sw_fail(error, sent, "%s\nthe receipts are in %s, for 'seedwell sync'",
                         why.message, a->folder);
    if (!status && a->failure.status)
        status = sw_fail(error, a->failure.status, "%s", a->failure.message);
    a->failure.status = SW_OK;
    pthread_mutex_unlock(&a->lock);
    parcel_release(&p);
    if (flagged)
        *flagged = counts.flagged + synced.flagged;
    return status;
}

static void release(void *user)
{
    sw_auditor *a = user;
    if (atomic_fetch_sub(&a->users, 1) > 1)
        return;
    outbox_release(&a->outbox);
    holders_release(&a->holders);
    table_free(&a->sites, NULL);
    table_free(&a->programs, NULL);
    pthread_mutex_destroy(&a->lock);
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
    pthread_mutex_init(&a->lock, NULL);
    atomic_init(&a->users, 1);
    a->threshold = UINT64_MAX / (options->one_in ? options->one_in : DEFAULT_ONE_IN);
    /* A refill takes its grant on a thread of its own. */
    const sw_observer observers[] = {
        {SW_SCOPE_KERNEL, SW_WANTS_INPUTS | SW_WANTS_OUTPUT, options->this_thread_only, a, pick,
         on_start, on_end, release},
        {SW_SCOPE_GRANT, .user = a, .end = on_grant, .destroy = release}};
    sw_status status = (a->folder = strdup(options->folder)) ? SW_OK : sw_fail_no_memory(error);
    for (int i = 0; i < 2 && !status; i++)
        if (!(status = sw_observer_add(&observers[i], 1, &a->observers[i], error)))
            a->users++;
    if (status)
        sw_auditor_free(a);
    else
        *out = a;
    return status;
}

void sw_auditor_free(sw_auditor *a)
{
    if (!a)
        return;
    for (int i = 0; i < 2; i++)
        sw_observer_remove(a->observers[i], NULL);
    release(a);
}
