#include "holdings.h"

#include "plan.h"
#include "stretches.h"
#include "subject.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

/* ---- Seeds ---- */

enum {
    PHILOX,
    ENGINE,
    SPACES
};

static const char *const units[SPACES] = {"offsets", "engine draws"};

typedef struct held_seed {
    uint32_t seed32;
    bool is_excluded;
    uint64_t since;      /* the first record to take any of it, or to exclude it */
    uint64_t undeclared; /* the first grant that gave no reason; 0 for none */
    stretch_list stretches[SPACES];
} held_seed;

static held_seed *hold_seed(holdings *h, uint32_t seed32, const record *r, report *out)
{
    held_seed *held = table_get(&h->seeds, TABLE_KEY(seed32), sizeof *held);
    out->failed |= !held;
    if (held && !held->since) {
        held->seed32 = seed32;
        held->since = r->record;
    }
    return held;
}

static void add_grant(holdings *h, const record *r, held_seed **hint, report *out)
{
    int space = r->kind == RECORD_GRANT ? PHILOX : ENGINE;
    uint64_t first = space == PHILOX ? r->offset : r->draws;
    uint64_t end = first + (space == PHILOX ? r->increment : r->count);
    h->grants++;
    h->reused_grants += !!r->reuse;
    if (RECORD_HAS(r, engine)) {
        h->unplaced_grants++;
        if (!r->reuse)
            report_add(out, CHECK_DISJOINT, FINDING_FAULT, r->record,
                       "'%s/%s' draws from an engine of unknown position, with no reason", r->name,
                       r->device);
        return;
    }
    if (!*hint || (*hint)->seed32 != (uint32_t)r->seed)
        *hint = hold_seed(h, (uint32_t)r->seed, r, out);
    held_seed *held = *hint;
    if (!held)
        return;
    const stretch *met = r->reuse ? NULL : stretch_meeting(&held->stretches[space], first, end);
    if (met || (held->is_excluded && !r->reuse))
        report_add(out, CHECK_DISJOINT, FINDING_FAULT, r->record,
                   "'%s/%s' takes %s [%" PRIu64 ", %" PRIu64 ") of seed %" PRIu64
                   " with no reason, though %s record %" PRIu64,
                   r->name, r->device, units[space], first, end, r->seed,
                   met ? "some were granted at or after" : "the seed was excluded at",
                   met ? met->record : held->since);
    if (!r->reuse && !held->undeclared)
        held->undeclared = r->record;
    if (first < end)
        out->failed |= !stretch_add(&held->stretches[space], (stretch){first, end, r->record});
}

/* ---- Runs of one pool ---- */

typedef struct held_run {
    uint64_t record, position, count;
    span skips; /* owned */
} held_run;

typedef struct held_pool {
    pool_order order;
    uint64_t end; /* of its last run */
    buffer runs;  /* in order of position */
} held_pool;

static const held_run *run_at(const held_pool *pool, size_t index)
{
    return index < pool->runs.size / sizeof(held_run) ? (held_run *)pool->runs.data + index : NULL;
}

static record run_record(const held_pool *pool, const held_run *run)
{
    return (record){.record = run->record,
                    .low = pool->order.low,
                    .high = pool->order.high,
                    .pool_key = pool->order.key,
                    .position = run->position,
                    .count = run->count,
                    .skips = run->skips};
}

/* Intervals that meet compare equal. */
static int compare_pools(const void *a, const void *b)
{
    const pool_order *x = a, *y = b;
    return (x->low >= y->high) - (y->low >= x->high);
}

static const held_pool *pool_meeting(const holdings *h, pool_order interval)
{
    void *node = tfind(&interval, &h->layout, compare_pools);
    return node ? *(held_pool **)node : NULL;
}

/* The record of the run that gave out this seed, or 0. */
static uint64_t run_holding(const holdings *h, uint32_t seed32)
{
    const held_pool *pool = pool_meeting(h, (pool_order){seed32, seed32 + UINT64_C(1), 0});
    if (!pool || !pool->runs.size)
        return 0;
    uint64_t position = pool_position(&pool->order, seed32), item;
    size_t low = 0, high = pool->runs.size / sizeof(held_run);
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(run_at(pool, middle)->position <= position ? &low : &high) = middle;
    }
    record run = run_record(pool, run_at(pool, low));
    return run_find(&run, seed32, &item) ? run.record : 0;
}

/* Returns what is wrong with the run, or NULL. */
static const char *place_run(holdings *h, held_pool *pool, const record *r, report *out)
{
    pool_order order = {r->low, r->high, r->pool_key};
    if (!pool->order.high) {
        if (pool_meeting(h, order))
            return "overlaps another pool";
        pool->order = order;
        out->failed |= !tsearch(pool, &h->layout, compare_pools);
    }
    if (memcmp(&order, &pool->order, sizeof order) != 0)
        return "has changed its interval or its order";
    return r->position < pool->end ? "had passed that position already" : NULL;
}

static void add_run(holdings *h, const record *r, report *out)
{
    held_pool *pool =
        table_get(&h->pools, (span){(const uint8_t *)r->pool, strlen(r->pool)}, sizeof *pool);
    const char *fault = pool ? place_run(h, pool, r, out) : NULL;
    if (fault) {
        report_add(out, CHECK_DISJOINT, FINDING_FAULT, r->record,
                   "plan '%s' takes seeds from position %" PRIu64 " of pool '%s', which %s",
                   r->name, r->position, r->pool, fault);
        return;
    }
    uint8_t *skips = r->skips.size ? malloc(r->skips.size) : NULL;
    if (!pool || (r->skips.size && !skips) || !buffer_room(&pool->runs, sizeof(held_run))) {
        out->failed = true;
        free(skips);
        return;
    }
    if (skips)
        memcpy(skips, r->skips.data, r->skips.size);
    held_run run = {r->record, r->position, r->count, {skips, r->skips.size}};
    *(held_run *)(pool->runs.data + pool->runs.size) = run;
    pool->runs.size += sizeof run;
    pool->end = run_end(r);
    h->plan_seeds += r->count;
}

/* ---- Records ---- */

static void list_declared(const record *r, report *out)
{
    const char *slash = r->device ? "/" : "", *device = r->device ? r->device : "";
    const char *who = r->caller ? r->caller : "?", *reason = r->reason ? r->reason : "";
    if (r->kind == RECORD_REROLL)
        report_add(out, CHECK_DISJOINT, FINDING_REROLL, r->record,
                   "%s rerolled item %" PRIu64 " of plan '%s': %s", who, r->item, r->name, reason);
    else if (r->kind == RECORD_REOPEN)
        report_add(out, CHECK_DISJOINT, FINDING_RESTORE, r->record, "%s reopened '%s%s%s'%s: %s",
                   who, r->name, slash, device, r->accept_risk ? " at a risk of repeats" : "",
                   reason);
    else if (r->kind == RECORD_NOTICE && r->reuse)
        report_add(out, CHECK_DISJOINT, FINDING_REUSE, r->record,
                   "seed %" PRIu64 " of '%s%s%s' was taken again: %s", r->seed, r->name, slash,
                   device, r->reuse);
    else if (r->kind == RECORD_POOL && r->reuse)
        report_add(out, CHECK_DISJOINT, FINDING_REUSE, r->record, "%s made pool '%s': %s", who,
                   r->name, r->reuse);
    else if (r->reuse)
        report_add(out, CHECK_DISJOINT, FINDING_REUSE, r->record,
                   "%s set '%s%s%s' to seed %" PRIu64 ", offset %" PRIu64 ": %s", who, r->name,
                   slash, device, r->seed, r->offset, r->reuse);
}

void holdings_add(holdings *h, const record *r, held_seed **hint, report *out)
{
    if (record_is_grant(r)) {
        add_grant(h, r, hint, out);
        return;
    }
    list_declared(r, out);
    if (r->kind == RECORD_PLAN || r->kind == RECORD_EXTEND || r->kind == RECORD_REROLL)
        add_run(h, r, out);
    for (size_t i = 0; r->kind == RECORD_EXCLUDE && i < list_size(r->seeds); i++) {
        held_seed *held = hold_seed(h, list_get(r->seeds, i), r, out);
        if (held)
            held->is_excluded = true;
    }
}

void holdings_conclude(const holdings *h, report *out)
{
    for (held_seed *held = NULL; (held = table_next(h->seeds, held));) {
        uint64_t run = run_holding(h, held->seed32);
        if (run > held->since)
            report_add(out, CHECK_DISJOINT, FINDING_FAULT, run,
                       "a plan takes seed %" PRIu32 " (mod 2^32), which record %" PRIu64 " had",
                       held->seed32, held->since);
        else if (run && held->undeclared)
            report_add(out, CHECK_DISJOINT, FINDING_FAULT, held->undeclared,
                       "a grant with no reason is from seed %" PRIu32
                       " (mod 2^32), which record %" PRIu64 " gave to a plan",
                       held->seed32, run);
    }
    report_conclude(out, CHECK_DISJOINT, VERDICT_PASS,
                    "grants: %" PRIu64 ", of them under declared reuse: %" PRIu64
                    "; seeds of plans: %" PRIu64,
                    h->grants, h->reused_grants, h->plan_seeds);
}

/* ---- Comparing ---- */

typedef struct comparer {
    const holdings *other;
    void (*visit)(void *context, const clash *found);
    void *context;
} comparer;

/* Holds one stretch, or with `space` at SPACES a whole seed, against the other side. */
static void compare_stretch(const comparer *c, uint32_t seed32, int space, stretch ours)
{
    uint64_t run = run_holding(c->other, seed32);
    if (run)
        c->visit(c->context, &(clash){seed32,
                                      space < SPACES ? units[space] : NULL,
                                      ours.first,
                                      ours.end,
                                      {ours.record, run}});
    const held_seed *held = table_find(c->other->seeds, TABLE_KEY(seed32));
    for (int s = 0; held && s < SPACES; s++) {
        const stretch *met;
        for (uint64_t at = ours.first; (space == s || space == SPACES) &&
                                       (met = stretch_meeting(&held->stretches[s], at, ours.end));
             at = met->end)
            c->visit(c->context, &(clash){seed32,
                                          units[s],
                                          met->first > at ? met->first : at,
                                          met->end < ours.end ? met->end : ours.end,
                                          {ours.record, met->record}});
    }
}

void holdings_compare(const holdings *a, const holdings *b,
                      void (*visit)(void *context, const clash *found), void *context)
{
    const comparer c = {b, visit, context};
    for (held_seed *held = NULL; (held = table_next(a->seeds, held));)
        for (int space = 0; space < SPACES; space++)
            for (size_t i = 0; stretch_at(&held->stretches[space], i); i++)
                compare_stretch(&c, held->seed32, space, *stretch_at(&held->stretches[space], i));
    for (held_pool *pool = NULL; (pool = table_next(a->pools, pool));) {
        for (size_t i = 0; run_at(pool, i); i++) {
            record run = run_record(pool, run_at(pool, i));
            for (uint64_t item = 0; item < run.count; item++)
                compare_stretch(&c, (uint32_t)run_seed(&run, item), SPACES,
                                (stretch){0, UINT64_MAX, run.record});
        }
    }
}

static void release_seed(void *value)
{
    for (int space = 0; space < SPACES; space++)
        stretch_release(&((held_seed *)value)->stretches[space]);
}

static void release_pool(void *value)
{
    held_pool *pool = value;
    for (size_t i = 0; run_at(pool, i); i++)
        free((void *)run_at(pool, i)->skips.data);
    buffer_free(&pool->runs);
}

static void leave(void *pool)
{
    (void)pool;
}

void holdings_release(holdings *h)
{
    tdestroy(h->layout, leave);
    table_free(&h->seeds, release_seed);
    table_free(&h->pools, release_pool);
    *h = (holdings){0};
}
