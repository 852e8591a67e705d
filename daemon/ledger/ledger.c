#include "daemon/ledger/ledger_private.h"

#include "daemon/ledger/tree.h"
#include "daemon/store/read_ahead.h"
#include "generator/base/clock.h"
#include "generator/base/fail.h"
#include "generator/model/key_run.h"
#include "generator/rules/apply.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <xxhash.h>

store *ledger_store(ledger *l)
{
    return l->store;
}

state_access *ledger_access(ledger *l)
{
    return &l->state_access;
}

const ledger_secret *ledger_get_secret(const ledger *l)
{
    return &l->ledger_secret;
}

uint64_t ledger_size(const ledger *l)
{
    return l->size;
}

size_t ledger_list(ledger *l, subject_kind kind, const char *prefix, const subject *after,
                   listed_subject *out, size_t capacity)
{
    size_t count = rows_list(l->store, kind, prefix, after, out, capacity);
    for (listed_subject *row = out; row < out + count; row++) {
        const subject *newer = cache_peek(l->cache, kind, row->subject.name, row->subject.device);
        if (!newer)
            continue;
        row->subject = *newer;
        row->subject.states = NULL;
        if (newer->states)
            row->current = newer->states[newer->generator.state_index];
    }
    return count;
}

const subject *ledger_subject(ledger *l)
{
    return cache_find(l->cache, SUBJECT_LEDGER, LEDGER_NAME, NULL);
}

void ledger_listen(ledger *l, ledger_listener listener)
{
    l->listener = listener;
}

bool ledger_is_group_full(const ledger *l)
{
    enum {
        GROUP_RECORDS = 16384,
        GROUP_BYTES = 4 << 20
    };
    return l->size - l->edge.size >= GROUP_RECORDS || l->pending.size >= GROUP_BYTES;
}

uint64_t ledger_flushed_until(const ledger *l)
{
    return cache_flushed_until(l->cache);
}

bool ledger_has_work(const ledger *l)
{
    return cache_has_work(l->cache) || keys_have_work(l->keys);
}

static uint64_t subject_hash(const ledger *l, const record *r)
{
    uint64_t hash = XXH3_64bits_withSeed(r->name, strlen(r->name), l->hash_seed + r->subject);
    return r->device ? XXH3_64bits_withSeed(r->device, strlen(r->device), hash) : hash;
}

/* Never 0, which stands for no key. */
static uint64_t key_hash(uint64_t of_subject, const char *key)
{
    uint64_t hash = XXH3_64bits_withSeed(key, strlen(key), of_subject);
    return hash ? hash : 1;
}

typedef struct key_search {
    ledger *ledger;
    const record *request;
    record *found;
} key_search;

static bool has_key(void *context, uint64_t number)
{
    key_search *search = context;
    const record *request = search->request;
    record *r = search->found;
    return search->ledger->state_access.read(&search->ledger->state_access, number, r) &&
           r->subject == request->subject && strcmp(r->name, request->name) == 0 &&
           (!r->device || strcmp(r->device, request->device) == 0) &&
           key_run_narrow_to_key(r, request->key);
}

bool ledger_find_key(ledger *l, const record *request, record *out)
{
    uint64_t hash = key_hash(subject_hash(l, request), request->key);
    keys_prefetch(l->keys, hash);
    return keys_find(l->keys, hash, has_key, &(key_search){l, request, out});
}

sw_status ledger_find_keys(ledger *l, const record *request, key_visitor *visit, void *context)
{
    enum {
        KEYS_AHEAD = 4 /* whose memory is on its way */
    };
    uint64_t of_subject = subject_hash(l, request), hashes[KEYS_LIMIT];
    const char *texts[KEYS_LIMIT];
    size_t count = 0;
    for (span rest = request->keys; count < KEYS_LIMIT && (texts[count] = texts_next(&rest));
         count++)
        hashes[count] = key_hash(of_subject, texts[count]);
    record about = *request, found;
    for (size_t place = 0, ahead = 0; place < count; place++) {
        for (; ahead < count && ahead <= place + KEYS_AHEAD; ahead++)
            keys_prefetch(l->keys, hashes[ahead]);
        about.key = texts[place];
        bool is_known =
            keys_find(l->keys, hashes[place], has_key, &(key_search){l, &about, &found});
        RETURN_IF_ERROR(visit(context, place, is_known ? &found : NULL));
        if (is_known)
            ledger_forget_reads(l);
    }
    return SW_OK;
}

void ledger_will_write(ledger *l)
{
    if (l->mark.is_set && !l->mark.has_savepoint)
        store_run(l->store, SQL_SAVEPOINT, NULL);
    l->mark.has_savepoint = l->mark.is_set;
}

void ledger_forget_reads(ledger *l)
{
    ledger_free_copies(l, l->size);
}

void ledger_forget_fetched(ledger *l)
{
    store_forget(l->store);
    record_log_forget(&l->record_log);
}

void ledger_mark(ledger *l)
{
    if (l->mark.is_set)
        return;
    l->mark.is_set = true;
    l->mark.size = l->size;
    l->mark.pending_bytes = l->pending.size;
    cache_mark(l->cache);
}

void ledger_keep(ledger *l)
{
    if (l->mark.has_savepoint)
        store_run(l->store, SQL_RELEASE, NULL);
    l->mark.is_set = l->mark.has_savepoint = false;
    cache_keep(l->cache);
    known_keep(&l->known);
    ledger_forget_reads(l);
}

void ledger_undo(ledger *l)
{
    if (l->mark.is_set && !l->store->fault.status) {
        if (l->mark.has_savepoint) {
            store_run(l->store, SQL_ROLLBACK_TO, NULL);
            lookup_cache_clear(&l->lookup_cache);
        }
        l->size = l->mark.size;
        l->pending.size = l->mark.pending_bytes;
        l->starts.size = (l->size - l->edge.size) * sizeof(size_t);
        keys_truncate(l->keys, l->size);
        cache_undo(l->cache);
        known_undo(&l->known);
        pool_list_truncate(&l->pools, l->size);
    }
    ledger_keep(l);
}

static void apply_to_subject(ledger *l, subject *s, const record *r)
{
    sw_error error;
    if (subject_apply(s, r, &error) != SW_OK)
        store_fail(l->store, error.status, "%s", error.message);
}

/* Returns how many slots of the key index the record took. */
static size_t announce(ledger *l, const record *r)
{
    uint64_t hashes[KEYS_LIMIT];
    size_t count = 0;
    if (key_run_is(r)) {
        uint64_t of_subject = subject_hash(l, r);
        span rest = r->keys;
        for (const char *key; count < KEYS_LIMIT && (key = texts_next(&rest));)
            hashes[count++] = key_hash(of_subject, key);
    } else {
        hashes[count++] = r->key ? key_hash(subject_hash(l, r), r->key) : 0;
    }
    keys_add(l->keys, hashes, count);
    if (l->listener.on_record)
        l->listener.on_record(l->listener.context, r);
    return count;
}

/* The record's subject, which is added if this is its first. NULL after a fault. */
static const subject *subject_of(ledger *l, const record *r)
{
    const subject *s = cache_get(l->cache, r->subject, r->name, r->device);
    return l->store->fault.status ? NULL : s;
}

static void add(ledger *l, const subject *s, const record *r, span bytes)
{
    buffer_add(&l->starts, &l->pending.size, sizeof l->pending.size);
    buffer_add_block(&l->pending, bytes);
    if (l->starts.failed || l->pending.failed)
        store_fail(l->store, SW_NO_MEMORY, "out of memory");
    l->size++;

    indexes_apply(&l->state_access, s, r);
    apply_to_subject(l, cache_edit(l->cache, s, !record_is(r, TRAIT_GRANTS)), r);
    pool_list_add(&l->pools, l->store, r);
    /* Pools and tokens are listed from the tables. */
    if (r->kind == RECORD_POOL || r->kind == RECORD_TOKEN) {
        ledger_will_write(l);
        cache_write(l->cache, s);
    }
    l->pending_slots += announce(l, r);
}

void ledger_append(ledger *l, record *r)
{
    const subject *as_subject = ledger_subject(l), *s = subject_of(l, r);
    if (!s)
        return;
    RECORD_SET(r, record, l->size);
    RECORD_SET(r, time, l->time_us);
    if (as_subject && (as_subject->restore || r->kind == RECORD_ORIGIN))
        RECORD_SET(r, restore, as_subject->restore + (r->kind == RECORD_ORIGIN));
    subject_stamp(s, r);
    l->scratch.size = 0;
    record_encode(r, &l->scratch);
    /* `r` may borrow text from the very subjects that applying it changes. */
    record stored;
    if (l->scratch.failed || !record_decode(buffer_span(&l->scratch), &stored))
        store_fail(l->store, SW_NO_MEMORY, "out of memory");
    else
        add(l, s, &stored, buffer_span(&l->scratch));
}

span ledger_last_bytes(const ledger *l)
{
    return buffer_span(&l->scratch);
}

void ledger_replay(ledger *l, span bytes)
{
    record r;
    const subject *s = NULL;
    if (record_decode(bytes, &r) && r.record == l->size)
        s = subject_of(l, &r);
    if (s)
        add(l, s, &r, bytes);
    else
        store_fail(l->store, SW_CORRUPT, "record %" PRIu64 " is damaged", l->size);
    ledger_forget_reads(l);
}

const char *ledger_origin(ledger *l)
{
    const subject *as_subject = ledger_subject(l);
    record r;
    if (as_subject && (!*l->origin || l->origin_record != as_subject->ledger.origin_record) &&
        l->state_access.read(&l->state_access, as_subject->ledger.origin_record, &r)) {
        l->origin_record = r.record;
        snprintf(l->origin, sizeof l->origin, "%s", r.origin);
    }
    return l->origin;
}

bool ledger_root(ledger *l, uint64_t size, hash256 *out)
{
    if (!size || size > l->edge.size)
        return false;
    struct recent_root *recent = &l->roots[size % RECENT_ROOTS];
    merkle_edge older;
    if (recent->size != size) {
        if (size < l->edge.size && !merkle_load(0, size, tree_source, &l->record_log, &older))
            return false;
        *recent = (struct recent_root){size, merkle_root(size < l->edge.size ? &older : &l->edge)};
    }
    *out = recent->root;
    return true;
}

bool ledger_contains(ledger *l, const checkpoint *c)
{
    hash256 root;
    return ledger_root(l, c->size, &root) && hash_equal(root, c->root);
}

void ledger_append_origin(ledger *l, const char *flag, const char *reason)
{
    /* Origins are ordered by their time, whatever the clock has done. */
    const subject *as_subject = ledger_subject(l);
    record r;
    if (as_subject &&
        l->state_access.read(&l->state_access, as_subject->ledger.origin_record, &r) &&
        r.time >= l->time_us)
        l->time_us = r.time + 1;

    char origin[ORIGIN_BYTES + 1];
    public_key key;
    ledger_secret_origin(&l->ledger_secret, l->time_us, origin);
    if (!ledger_secret_public_key(&l->ledger_secret, origin, &key))
        store_fail(l->store, SW_NO_MEMORY, "cannot make a signing key");
    r = (record){.kind = RECORD_ORIGIN, .subject = SUBJECT_LEDGER};
    RECORD_SET(&r, name, LEDGER_NAME);
    RECORD_SET(&r, origin, origin);
    RECORD_SET(&r, public_key, ((span){key.bytes, sizeof key.bytes}));
    if (flag)
        RECORD_SET(&r, flag, flag);
    if (reason)
        RECORD_SET(&r, reason, reason);
    ledger_append(l, &r);
}

/* Takes in what other daemons have written. */
static void catch_up(ledger *l, uint64_t size)
{
    if (size < l->size)
        store_fail(l->store, SW_CORRUPT, "the store has lost records that it had committed");
    if (size <= l->size)
        return;
    span bytes;
    record r;
    for (; l->size < size && record_log_read(&l->record_log, l->size, &r); l->size++) {
        cache_follow(l->cache, &r);
        known_follow(&l->known, l->store, &r);
        pool_list_add(&l->pools, l->store, &r);
        announce(l, &r);
        if (record_log_bytes(&l->record_log, l->size, &bytes))
            merkle_append(&l->edge, 0, merkle_leaf(bytes), NULL, NULL);
    }
    lookup_cache_clear(&l->lookup_cache);
    l->is_unconfirmed = true;
}

void ledger_begin(ledger *l)
{
    uint64_t size = store_begin(l->store);
    if (l->store->is_shared)
        catch_up(l, size);
    l->time_us = wall_clock_us();
}

sw_status ledger_commit(ledger *l, sw_error *error)
{
    ledger_keep(l);
    uint64_t first = l->edge.size, added = l->size - first;
    if (l->store->fault.status)
        return store_status(l->store, error);

    /* Another daemon's commit can be visible before the standby has it, if the server stopped
     * waiting. Any write of ours is acknowledged only once all before it is there. */
    if (l->is_unconfirmed && !added)
        store_run(l->store, SQL_SECRET_TOUCH, NULL);
    l->is_unconfirmed = false;

    record_log_write(&l->record_log, first, buffer_span(&l->pending),
                     cache_write_some(l->cache, l->size, added));
    span rest = buffer_span(&l->pending), bytes;
    while (span_take_block(&rest, &bytes))
        merkle_append(&l->edge, 0, merkle_leaf(bytes), tree_sink, &l->record_log);
    keys_write_some(l->keys, l->pending_slots);
    store_commit(l->store);
    l->pending.size = l->starts.size = l->pending_slots = 0;
    cache_trim(l->cache);
    ledger_forget_fetched(l);
    return store_status(l->store, error);
}

/* Rebuilds what lives only in memory: the newest keys, the set of known seeds, and the grants whose
 * rows were behind. */
static void recover(ledger *l)
{
    uint64_t flushed_until;
    l->hash_seed = ledger_secret_hash_seed(&l->ledger_secret);
    l->keys = keys_open(l->store);
    l->size = record_log_size(&l->record_log, &flushed_until);
    l->cache = cache_new(l->store, l->hash_seed, flushed_until);
    if (l->store->fault.status)
        return;
    uint64_t keyed = keys_size(l->keys);
    if (keyed > l->size)
        store_fail(l->store, SW_CORRUPT, "the ledger's last records are missing. Restore a backup");
    merkle_load(0, l->size, tree_source, &l->record_log, &l->edge);
    cache_warm(l->cache, l->size - flushed_until);
    known_load(&l->known, l->store);
    pool_list_load(&l->pools, l->store, l->size);

    record r;
    for (uint64_t number = keyed < flushed_until ? keyed : flushed_until;
         number < l->size && !l->store->fault.status && record_log_read(&l->record_log, number, &r);
         number++) {
        if (number >= keyed)
            announce(l, &r);
        const subject *s = number >= flushed_until ? subject_of(l, &r) : NULL;
        if (s && r.sequence >= s->records)
            apply_to_subject(l, cache_edit(l->cache, s, false), &r);
    }
    l->is_unconfirmed = l->store->is_shared;
}

static void found_ledger(ledger *l)
{
    ledger_append_origin(l, NULL, NULL);
    record pool = {.kind = RECORD_POOL, .subject = SUBJECT_POOL};
    RECORD_SET(&pool, name, DEFAULT_NAME);
    RECORD_SET(&pool, low, NAMED_POOL_END);
    RECORD_SET(&pool, high, DEFAULT_POOL_END);
    RECORD_SET(&pool, pool_key, l->state_access.random(&l->state_access));
    ledger_append(l, &pool);
}

/* Gives an empty store its secret. The transaction is its own, since two daemons may race. */
static void load_ledger_secret(ledger *l, store_mode mode, const ledger_secret *copies)
{
    store_begin(l->store);
    if (!ledger_secret_load(l->store, &l->ledger_secret)) {
        if (mode != STORE_CREATE || record_log_size(&l->record_log, NULL))
            store_fail(l->store, SW_CORRUPT, "the store has lost its secret. Restore a backup");
        for (size_t i = 0; i < sizeof l->ledger_secret.secret; i += 8)
            memcpy(l->ledger_secret.secret + i,
                   &(uint64_t){l->state_access.random(&l->state_access)}, 8);
        if (copies)
            l->ledger_secret = *copies;
        ledger_secret_save(l->store, &l->ledger_secret);
        store_set_role(l->store, copies ? ROLE_COPY : ROLE_LIVE);
    } else if (copies && memcmp(copies, &l->ledger_secret, sizeof *copies) != 0) {
        store_fail(l->store, SW_CONFLICT, "that store already holds another ledger");
    }
    store_commit(l->store);
}

sw_status ledger_open(const char *location, store_mode mode, const ledger_secret *copies,
                      ledger **out, sw_error *error)
{
    ledger *l = calloc(1, sizeof *l);
    if (!l)
        return sw_fail_no_memory(error);
    sw_status status = store_open(location, mode, &l->store, error);
    if (status)
        goto failed;
    l->record_log.store = l->store;
    ledger_access_init(l);
    load_ledger_secret(l, mode, copies);
    /* One transaction spares SQLite a lock for each row. On a shared store it would hold the
     * other daemons up. */
    if (!l->store->is_shared)
        store_begin(l->store);
    recover(l);
    if (!l->store->is_shared)
        store_commit(l->store);
    if ((status = store_status(l->store, error)))
        goto failed;

    ledger_begin(l);
    if (!l->size && !copies && mode == STORE_CREATE)
        found_ledger(l);
    if (!copies && !ledger_subject(l))
        store_fail(l->store, SW_CORRUPT, "the store has lost its ledger. Restore a backup");
    if ((status = ledger_commit(l, error)))
        goto failed;
    *out = l;
    return SW_OK;

failed:
    ledger_close(l);
    return status;
}

void ledger_close(ledger *l)
{
    if (!l)
        return;
    ledger_free_copies(l, 0);
    cache_free(l->cache);
    lookup_cache_clear(&l->lookup_cache);
    known_release(&l->known);
    pool_list_release(&l->pools);
    keys_close(l->keys);
    record_log_release(&l->record_log);
    store_close(l->store);
    buffer_free(&l->pending);
    buffer_free(&l->starts);
    buffer_free(&l->scratch);
    buffer_free(&l->copies);
    free(l);
}
