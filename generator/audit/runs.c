#include "generator/audit/runs.h"

#include "generator/base/search.h"
#include "generator/model/plan.h"
#include "generator/model/pool.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    COMPARED_AT_ONCE = 1024
};

typedef struct held_run {
    uint64_t record;
    uint64_t position, end;
    span skips; /* owned */
} held_run;

typedef struct held_pool {
    pool_order order;
    bool is_listed; /* its seeds were listed, and each is its own position */
    uint64_t end;   /* of its last run */
    uint64_t seeds;
    buffer runs; /* in order of position */
} held_pool;

static const held_run *run_at(const held_pool *pool, size_t index)
{
    return index < pool->runs.size / sizeof(held_run) ? (held_run *)pool->runs.data + index : NULL;
}

static bool is_same_order(const pool_order *a, const pool_order *b)
{
    return a->low == b->low && a->high == b->high && a->key == b->key;
}

/* ---- The layout ---- */

typedef struct placed_pool {
    const held_pool *pool;
    uint64_t reach; /* the highest end of this pool's interval and those before it */
} placed_pool;

/* How many pools start below this seed. */
static size_t count_below(const runs *all, uint64_t seed)
{
    const placed_pool *placed = (const placed_pool *)(void *)all->layout.data;
    return PARTITION_POINT(i, all->layout.size / sizeof *placed, placed[i].pool->order.low < seed);
}

static bool place_pool(runs *all, const held_pool *pool)
{
    size_t at = count_below(all, pool->order.low + 1),
           count = all->layout.size / sizeof(placed_pool);
    if (!buffer_room(&all->layout, sizeof(placed_pool)))
        return false;
    placed_pool *placed = (placed_pool *)(void *)all->layout.data;
    memmove(placed + at + 1, placed + at, (count - at) * sizeof *placed);
    placed[at] = (placed_pool){pool, at ? placed[at - 1].reach : 0};
    for (; at <= count && placed[at].reach < pool->order.high; at++)
        placed[at].reach = pool->order.high;
    all->layout.size += sizeof *placed;
    return true;
}

/* The next pool before place `*at` that has seeds from `seed` on, going down, or NULL. */
static const held_pool *next_reaching(const runs *all, uint64_t seed, size_t *at)
{
    const placed_pool *placed = (const placed_pool *)(void *)all->layout.data;
    while (*at && placed[*at - 1].reach > seed)
        if (placed[--*at].pool->order.high > seed)
            return placed[*at].pool;
    return NULL;
}

/* ---- Adding ---- */

/* How many runs lie before the position. Only a recovered run goes anywhere but at the end. */
static size_t count_before(const held_pool *pool, uint64_t position)
{
    size_t count = pool->runs.size / sizeof(held_run);
    while (count && run_at(pool, count - 1)->end > position)
        count--;
    return count;
}

/* Returns what is wrong with the run, or NULL. */
static const char *place_run(runs *all, held_pool *pool, const record *r, report *out)
{
    pool_order order = {r->low, r->high, r->pool_key};
    if (!pool->order.high) {
        pool->order = order;
        out->failed |= !place_pool(all, pool);
    }
    if (!is_same_order(&order, &pool->order))
        return "has changed its interval or its order";
    if (r->position >= pool->end)
        return NULL;
    bool fits = record_has_flag(r, FLAG_RECOVERED) &&
                run_end(r) <= run_at(pool, count_before(pool, r->position))->position;
    return fits ? NULL : "had passed that position already";
}

static int compare_positions(const void *a, const void *b)
{
    uint64_t x = ((const held_run *)a)->position, y = ((const held_run *)b)->position;
    return (x > y) - (x < y);
}

static bool add_listed(runs *all, held_pool *pool, const record *r)
{
    for (size_t index = 0, width = run_width(r); index < width; index++) {
        for (uint64_t item = r->item; run_covers(r, item); item++) {
            uint64_t seed32 = (uint32_t)run_seed(r, item, index);
            buffer_add(&pool->runs, &(held_run){r->record, seed32, seed32 + 1, {0}},
                       sizeof(held_run));
        }
    }
    if (pool->runs.failed || !pool->runs.size)
        return false;
    pool->is_listed = true;
    pool->seeds = pool->runs.size / sizeof(held_run);
    qsort(pool->runs.data, pool->seeds, sizeof(held_run), compare_positions);
    pool->order.high = pool->end = run_at(pool, pool->seeds - 1)->end;
    pool->order.low = run_at(pool, 0)->position;
    all->seeds += pool->seeds;
    return place_pool(all, pool);
}

void runs_add(runs *all, const record *r, report *out)
{
    span key = r->replay_of ? TABLE_KEY(r->record) : text_span(r->pool);
    held_pool *pool = table_get(&all->pools, key, sizeof *pool);
    if (pool && !r->pool) {
        out->failed |= !add_listed(all, pool, r);
        return;
    }
    const char *fault = pool ? place_run(all, pool, r, out) : NULL;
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
    size_t before = count_before(pool, r->position);
    held_run *at = (held_run *)pool->runs.data + before;
    memmove(at + 1, at, pool->runs.size - before * sizeof *at);
    *at = (held_run){r->record, r->position, run_end(r), {skips, r->skips.size}};
    pool->end = at->end > pool->end ? at->end : pool->end;
    pool->runs.size += sizeof(held_run);
    pool->seeds += run_size(r);
    all->seeds += run_size(r);
}

/* ---- Finding ---- */

static int compare_skip(const void *position, const void *skip)
{
    uint64_t wanted = *(const uint64_t *)position, listed = list_get((span){skip, 4}, 0);
    return (wanted > listed) - (wanted < listed);
}

static int compare_run(const void *position, const void *element)
{
    uint64_t wanted = *(const uint64_t *)position;
    const held_run *run = element;
    return (wanted >= run->end) - (wanted < run->position);
}

/* The record of the run that took the seed at this position, or 0. */
static uint64_t run_taking(const held_pool *pool, uint64_t position)
{
    if (position >= pool->end)
        return 0;
    const held_run *run = bsearch(&position, pool->runs.data, pool->runs.size / sizeof *run,
                                  sizeof *run, compare_run);
    if (!run || (run->skips.size &&
                 bsearch(&position, run->skips.data, list_size(run->skips), 4, compare_skip)))
        return 0;
    return run->record;
}

uint64_t runs_holding(const runs *all, uint32_t seed32)
{
    size_t at = count_below(all, seed32 + UINT64_C(1));
    uint64_t found = 0;
    for (const held_pool *pool; !found && (pool = next_reaching(all, seed32, &at));)
        found = run_taking(pool, pool->is_listed ? seed32 : pool_position(&pool->order, seed32));
    return found;
}

/* ---- Comparing ---- */

/* Each seed of the `walked` pool's runs is sought among the other's. */
typedef struct pairing {
    const held_pool *walked, *sought;
    bool walks_first; /* of the two sides */
    clashes *out;
} pairing;

/* From positions in one order to those of the same seeds in another. Seeds that it lacks drop out,
 * so this returns how many are left. */
static size_t translate(const held_pool *from, const held_pool *to, uint32_t *positions,
                        size_t count)
{
    if (from->is_listed == to->is_listed && is_same_order(&from->order, &to->order))
        return count;
    if (!from->is_listed)
        pool_seeds(&from->order, positions, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        positions[kept] = positions[i];
        kept += pool_holds(&to->order, positions[i]);
    }
    if (!to->is_listed)
        pool_positions(&to->order, positions, kept);
    return kept;
}

static void seek_positions(const pairing *p, uint64_t walked_record, uint32_t *positions,
                           size_t count)
{
    const pool_order *order = &p->sought->order;
    count = translate(p->walked, p->sought, positions, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t found = run_taking(p->sought, positions[i]);
        if (found && p->out->count >= LISTED_CLASHES)
            p->out->count++;
        else if (found)
            clashes_add(p->out, (clash){p->sought->is_listed ? positions[i]
                                                             : pool_seed(order, positions[i]),
                                        .records = {p->walks_first ? walked_record : found,
                                                    p->walks_first ? found : walked_record}});
    }
}

static void seek_run(const pairing *p, const held_run *run)
{
    uint32_t positions[COMPARED_AT_ONCE];
    size_t count = 0, skip = 0;
    for (uint64_t position = run->position; position < run->end; position++) {
        if (skip < list_size(run->skips) && list_get(run->skips, skip) == position)
            skip++;
        else
            positions[count++] = (uint32_t)position;
        if (count == COMPARED_AT_ONCE || position + 1 == run->end) {
            seek_positions(p, run->record, positions, count);
            count = 0;
        }
    }
}

/* Holds a pool of the first side against the second's that meet it, among those before `at`. */
static void compare_with(const held_pool *ours, const runs *second, size_t at, clashes *out)
{
    for (const held_pool *theirs; (theirs = next_reaching(second, ours->order.low, &at));) {
        pairing p = ours->seeds <= theirs->seeds ? (pairing){ours, theirs, true, out}
                                                 : (pairing){theirs, ours, false, out};
        for (size_t i = 0; run_at(p.walked, i); i++)
            seek_run(&p, run_at(p.walked, i));
    }
}

void runs_compare_pools(const runs *all, clashes *out)
{
    const placed_pool *placed = (const placed_pool *)(void *)all->layout.data;
    for (size_t at = 0; at < all->layout.size / sizeof *placed; at++)
        compare_with(placed[at].pool, all, at, out);
}

void runs_compare(const runs *first, const runs *second, clashes *out)
{
    for (held_pool *pool = NULL; (pool = table_next(first->pools, pool));)
        compare_with(pool, second, count_below(second, pool->order.high), out);
}

static void release_pool(void *value)
{
    held_pool *pool = value;
    for (size_t i = 0; run_at(pool, i); i++)
        free((void *)run_at(pool, i)->skips.data);
    buffer_free(&pool->runs);
}

void runs_release(runs *all)
{
    buffer_free(&all->layout);
    table_free(&all->pools, release_pool);
}
