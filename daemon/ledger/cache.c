#include "daemon/ledger/cache.h"

#include "daemon/ledger/rows.h"
#include "generator/base/clock.h"
#include "generator/rules/apply.h"

#include <stdlib.h>
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
/* Each link of a hash chain is a cache miss, so the table grows sooner than uthash would have it.
 */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

enum {
    /* So few changed subjects are written with their records, and the tables are then exact. */
    PROMPT_SUBJECTS = 8,
    /* But past a burst of such commits, only this often: the rows treble the pages of a commit. */
    PROMPT_BURST = 200,
    PROMPT_MS = 10,
    /* A sweep starts when the tables are this many records behind. More would make each row's write
     * serve more grants, and start-up after a crash slower. */
    SWEEP_RECORDS = 1 << 18,
    /* One also starts after a time, for those who query the tables. Writing a subject takes 4 to
     * 25 us, so waiting this long for each keeps such sweeps under 1% of the writer's time. */
    LAG_MS_PER_SUBJECT = 3,
    SHORTEST_LAG_MS = 1000,
    /* A writer that takes this long over SWEEP_RECORDS has time to spare. */
    LONGEST_LAG_MS = 10000,
    /* About 100 MiB. Changed ones cannot be dropped, so this many of them start a sweep too. */
    CACHE_SUBJECTS = 1 << 17,
    KEY_BYTES = 2 + NAME_BYTES + DEVICE_BYTES
};

typedef struct entry {
    UT_hash_handle hh;
    bool is_changed;        /* its rows are behind */
    bool is_listed;         /* in `changed` or `sweep`, and so not to be freed */
    bool is_marked;         /* in `undo` */
    uint64_t written_until; /* states that changed from this record on are behind */
    subject subject;
    char key[];
} entry;

typedef struct listed {
    uint64_t id;
    entry *entry;
} listed;

typedef struct snapshot {
    entry *entry;
    uint64_t written_until;
    bool is_changed;
    subject subject;
} snapshot;

struct cache {
    store *store;
    uint64_t hash_seed;
    entry *entries;
    size_t trim_at;                /* this many entries */
    buffer urgent, changed, sweep; /* of listed */
    uint64_t flushed_until, sweep_began;
    uint64_t sweep_began_ms;
    uint64_t prompt_debt_ms; /* when the prompt writes so far will have been paid for */
    bool is_marking;
    buffer undo; /* of snapshot */
};

static void push(cache *c, buffer *list, entry *e)
{
    buffer_add(list, &(listed){e->subject.id, e}, sizeof(listed));
    store_check_memory(c->store, !list->failed);
}

static entry *pop(buffer *list)
{
    if (!list->size)
        return NULL;
    list->size -= sizeof(listed);
    return ((listed *)(void *)(list->data + list->size))->entry;
}

cache *cache_new(store *s, uint64_t hash_seed, uint64_t flushed_until)
{
    cache *c = malloc(sizeof *c);
    if (c)
        *c = (cache){.store = s,
                     .hash_seed = hash_seed,
                     .flushed_until = flushed_until,
                     .sweep_began_ms = monotonic_ms()};
    else
        store_fail(s, SW_NO_MEMORY, "out of memory");
    return c;
}

static void free_entry(entry *e)
{
    subject_release(&e->subject);
    free(e);
}

static void drop(cache *c, entry *e)
{
    HASH_DELETE(hh, c->entries, e); // NOLINT(clang-analyzer-*): it cannot follow uthash's links
    free_entry(e);
}

void cache_free(cache *c)
{
    if (!c)
        return;
    cache_keep(c);
    entry *e = c->entries;
    HASH_CLEAR(hh, c->entries);
    for (entry *next; e; e = next) {
        next = e->hh.next;
        free_entry(e);
    }
    buffer_free(&c->urgent);
    buffer_free(&c->changed);
    buffer_free(&c->sweep);
    buffer_free(&c->undo);
    free(c);
}

typedef struct entry_key {
    unsigned size, hash;
    char bytes[KEY_BYTES];
} entry_key;

static void make_key(const cache *c, subject_kind kind, const char *name, const char *device,
                     entry_key *out)
{
    char *at = mempcpy(out->bytes, name, strnlen(name, NAME_BYTES));
    *at++ = (char)kind;
    if (device)
        at = mempcpy(at, device, strnlen(device, DEVICE_BYTES));
    out->size = (unsigned)(at - out->bytes);
    out->hash = (unsigned)XXH3_64bits_withSeed(out->bytes, out->size, c->hash_seed);
}

/* Takes over the subject. */
static const subject *insert(cache *c, const entry_key *key, subject *s)
{
    entry *e = malloc(sizeof *e + key->size);
    if (e) {
        *e = (entry){.subject = *s, .written_until = s->records ? s->links[0] + 1 : 0};
        memcpy(e->key, key->bytes, key->size);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, c->entries, e->key, key->size, key->hash, e);
        if (e->hh.tbl)
            return &e->subject;
    }
    free(e);
    subject_release(s);
    store_check_memory(c->store, false);
    return NULL;
}

/* An entry with no records says that there is no such subject. */
static entry *look_up(cache *c, const entry_key *key)
{
    entry *e;
    HASH_FIND_BYHASHVALUE(hh, c->entries, key->bytes, key->size, key->hash, e);
    return e;
}

static entry *entry_of(const subject *s)
{
    return (entry *)(void *)((char *)s - offsetof(entry, subject));
}

const subject *cache_peek(cache *c, subject_kind kind, const char *name, const char *device)
{
    entry_key key;
    make_key(c, kind, name, device, &key);
    entry *e = look_up(c, &key);
    return e && e->subject.records ? &e->subject : NULL;
}

const subject *cache_get(cache *c, subject_kind kind, const char *name, const char *device)
{
    entry_key key;
    make_key(c, kind, name, device, &key);
    entry *e = look_up(c, &key);
    if (e)
        return &e->subject;
    subject loaded;
    subject_init(&loaded, kind, name, device);
    rows_load_subject(c->store, &loaded);
    return c->store->fault.status ? NULL : insert(c, &key, &loaded);
}

const subject *cache_find(cache *c, subject_kind kind, const char *name, const char *device)
{
    const subject *s = cache_get(c, kind, name, device);
    return s && s->records ? s : NULL;
}

void cache_warm(cache *c, uint64_t lagging_records)
{
    enum {
        PAGE = 128
    };
    listed_subject page[PAGE];
    subject after = {0}, whole;
    for (size_t seen = 0, count = PAGE;
         count == PAGE && seen < lagging_records / 2 && seen < CACHE_SUBJECTS; seen += PAGE) {
        count = rows_list(c->store, SUBJECT_GENERATOR, "", &after, page, PAGE);
        for (listed_subject *row = page; row < page + count; row++) {
            entry_key key;
            make_key(c, SUBJECT_GENERATOR, row->subject.name, row->subject.device, &key);
            row->subject.states = &row->current;
            if (row->subject.state_count == 1 && subject_copy(&whole, &row->subject))
                insert(c, &key, &whole);
        }
        after = count ? page[count - 1].subject : after;
    }
}

static void remember(cache *c, entry *e)
{
    snapshot *before = (snapshot *)(void *)buffer_room(&c->undo, sizeof *before);
    e->is_marked = before && subject_copy(&before->subject, &e->subject);
    store_check_memory(c->store, e->is_marked);
    if (!e->is_marked)
        return;
    before->entry = e;
    before->written_until = e->written_until;
    before->is_changed = e->is_changed;
    c->undo.size += sizeof *before;
}

subject *cache_edit(cache *c, const subject *s, bool is_urgent)
{
    entry *e = entry_of(s);
    if (c->is_marking && !e->is_marked)
        remember(c, e);
    e->is_changed = true;
    if (is_urgent) {
        push(c, &c->urgent, e);
    } else if (!e->is_listed) {
        push(c, &c->changed, e);
        e->is_listed = true;
    }
    return &e->subject;
}

static void write_entry(cache *c, entry *e)
{
    if (!e->is_changed)
        return;
    rows_save_subject(c->store, &e->subject, e->written_until);
    e->written_until = e->subject.links[0] + 1;
    e->is_changed = false;
}

void cache_write(cache *c, const subject *s)
{
    write_entry(c, entry_of(s));
}

static int compare_descending(const void *a, const void *b)
{
    uint64_t x = ((const listed *)a)->id, y = ((const listed *)b)->id;
    return (x < y) - (x > y);
}

static void begin_sweep(cache *c, uint64_t size)
{
    buffer empty = c->sweep;
    c->sweep = c->changed;
    c->changed = empty;
    c->sweep_began = size;
    c->sweep_began_ms = monotonic_ms();
    if (c->sweep.size)
        qsort(c->sweep.data, c->sweep.size / sizeof(listed), sizeof(listed), compare_descending);
}

static bool is_overdue(const cache *c, uint64_t now_ms)
{
    uint64_t lag_ms = now_ms - c->sweep_began_ms;
    return lag_ms >= LONGEST_LAG_MS ||
           (lag_ms >= SHORTEST_LAG_MS &&
            lag_ms >= c->changed.size / sizeof(listed) * LAG_MS_PER_SUBJECT);
}

static bool is_prompt(cache *c)
{
    /* Other daemons read the rows of a shared store, so there they are never left behind. */
    if (c->store->is_shared)
        return true;
    uint64_t now_ms = monotonic_ms();
    if (is_overdue(c, now_ms))
        return true;
    if (c->changed.size > PROMPT_SUBJECTS * sizeof(listed) ||
        c->prompt_debt_ms > now_ms + PROMPT_BURST * PROMPT_MS)
        return false;
    c->prompt_debt_ms = (c->prompt_debt_ms > now_ms ? c->prompt_debt_ms : now_ms) + PROMPT_MS;
    return true;
}

uint64_t cache_write_some(cache *c, uint64_t size, uint64_t added)
{
    for (size_t at = 0; at < c->urgent.size; at += sizeof(listed))
        write_entry(c, ((listed *)(void *)(c->urgent.data + at))->entry);
    c->urgent.size = 0;
    if (!c->sweep.size) {
        if (added && size - c->flushed_until < SWEEP_RECORDS &&
            c->changed.size < CACHE_SUBJECTS * sizeof(listed) && !is_prompt(c))
            return c->flushed_until;
        begin_sweep(c, size);
    }
    uint64_t budget = c->store->is_shared ? UINT64_MAX : added ? PROMPT_SUBJECTS + 2 * added : 1024;
    for (entry *e; budget && (e = pop(&c->sweep)); budget--) {
        write_entry(c, e);
        e->is_listed = false;
    }
    if (!c->sweep.size)
        c->flushed_until = c->sweep_began;
    return c->flushed_until;
}

uint64_t cache_flushed_until(const cache *c)
{
    return c->flushed_until;
}

bool cache_has_work(const cache *c)
{
    return c->changed.size || c->sweep.size;
}

static void forget(cache *c, subject_kind kind, const char *name, const char *device)
{
    entry_key key;
    make_key(c, kind, name, device, &key);
    entry *e = look_up(c, &key);
    if (e)
        drop(c, e);
}

void cache_follow(cache *c, const record *r)
{
    /* These change their own subject alone, and come in streams. */
    bool applies = record_is(r, TRAIT_GRANTS) || r->kind == RECORD_RECEIPT;
    const subject *s = applies ? cache_peek(c, r->subject, r->name, r->device) : NULL;
    if (s && subject_apply(&entry_of(s)->subject, r, NULL) == SW_OK)
        entry_of(s)->written_until = r->record + 1;
    else
        forget(c, r->subject, r->name, r->device);
    if (r->pool)
        forget(c, SUBJECT_POOL, r->pool, NULL);
    if ((r->pool || r->kind == RECORD_EXCLUDE) && r->caller)
        forget(c, SUBJECT_TOKEN, r->caller, NULL);
}

void cache_mark(cache *c)
{
    c->is_marking = true;
}

static void end_mark(cache *c, bool undoes)
{
    for (size_t at = 0; at < c->undo.size; at += sizeof(snapshot)) {
        snapshot *before = (snapshot *)(void *)(c->undo.data + at);
        entry *e = before->entry;
        e->is_marked = false;
        subject_release(undoes ? &e->subject : &before->subject);
        if (!undoes)
            continue;
        e->subject = before->subject;
        e->written_until = before->written_until;
        e->is_changed = before->is_changed;
    }
    c->undo.size = 0;
    c->is_marking = false;
}

void cache_undo(cache *c)
{
    end_mark(c, true);
}

void cache_keep(cache *c)
{
    end_mark(c, false);
}

void cache_trim(cache *c)
{
    size_t count = HASH_COUNT(c->entries);
    if (count < c->trim_at)
        return;
    for (entry *e = c->entries, *next; e && count > CACHE_SUBJECTS; e = next) {
        next = e->hh.next;
        if (e->is_listed)
            continue;
        drop(c, e);
        count--;
    }
    /* The walk passes over all that are listed, so it must not come with every commit. */
    c->trim_at = count + CACHE_SUBJECTS / 16;
}
