#include "generator/model/indexes.h"

#include "generator/model/plan.h"

#include <endian.h>
#include <sys/param.h>

bool indexes_seed(state_access *sa, uint64_t seed, seed_entry *out)
{
    uint64_t seed32 = (uint32_t)seed;
    return seed_set_has(sa->known, (uint32_t)seed) && sa->seed_scan(sa, seed32, seed32 + 1, out, 1);
}

const seed_entry *indexes_next_seed(seed_walk *w, uint64_t low)
{
    const size_t capacity = sizeof w->page / sizeof *w->page;
    while (w->at < w->count && w->page[w->at].seed32 < low)
        w->at++;
    if (w->at == w->count && !w->is_last_page) {
        w->at = 0;
        w->count = w->state_access->seed_scan(w->state_access, low, w->high, w->page, capacity);
        w->is_last_page = w->count < capacity;
    }
    return w->at < w->count ? &w->page[w->at] : NULL;
}

/* The next pool that has passed the seed. `*at` starts at 0. */
static const subject *next_passing(state_access *sa, uint32_t seed32, size_t *at,
                                   uint64_t *position)
{
    for (const subject *s; (s = sa->next_pool(sa, seed32, seed32 + UINT64_C(1), at));)
        if ((*position = pool_position(&s->pool.order, seed32)) < s->pool.position)
            return s;
    return NULL;
}

bool indexes_is_issued(state_access *sa, uint64_t seed)
{
    return next_passing(sa, (uint32_t)seed, &(size_t){0}, &(uint64_t){0});
}

bool indexes_plan_of(state_access *sa, uint64_t seed, record *run, uint64_t *item, size_t *index)
{
    uint64_t position;
    index_entry entry;
    size_t at = 0;
    for (const subject *pool; (pool = next_passing(sa, (uint32_t)seed, &at, &position));)
        if (sa->index_floor(sa, INDEX_POOL_RUN, pool->id, position, &entry) &&
            sa->read(sa, entry.record, run) && run_find(run, (uint32_t)seed, item, index))
            return true;
    return false;
}

bool indexes_get(state_access *sa, index_kind kind, uint64_t owner, uint64_t position,
                 index_entry *out)
{
    return sa->index_floor(sa, kind, owner, position, out) && out->position == position;
}

bool indexes_lookup(state_access *sa, index_kind kind, uint64_t owner, uint64_t position,
                    record *out)
{
    index_entry entry;
    return indexes_get(sa, kind, owner, position, &entry) && sa->read(sa, entry.record, out);
}

bool indexes_planned_run(state_access *sa, const subject *plan, uint64_t item, record *run)
{
    index_entry entry;
    return sa->index_floor(sa, INDEX_ITEM_RUN, plan->id, item, &entry) &&
           sa->read(sa, entry.record, run) && run_covers(run, item);
}

bool indexes_item_run(state_access *sa, const subject *plan, uint64_t item, size_t index,
                      record *run)
{
    index_entry reroll;
    return indexes_planned_run(sa, plan, item, run) &&
           (!indexes_get(sa, INDEX_REROLL, plan->id, item * run_width(run) + index, &reroll) ||
            sa->read(sa, reroll.record, run));
}

uint64_t indexes_token_position(span sha256)
{
    uint64_t start;
    memcpy(&start, sha256.data, sizeof start);
    return le64toh(start) >> 1;
}

void indexes_add_entry(state_access *sa, index_kind kind, uint64_t owner, uint64_t position,
                       const record *r)
{
    sa->index_put(sa, &(index_entry){kind, owner, position, r->record, {0}});
}

uint64_t indexes_state_owner(uint64_t generator_id, uint64_t state_index)
{
    return generator_id * STATES_LIMIT + state_index;
}

void indexes_add_snapshot(state_access *sa, const subject *before, const record *r,
                          uint64_t state_index, uint64_t since, uint64_t offset, uint64_t draws)
{
    uint64_t owner = indexes_state_owner(subject_id(before, r), state_index);
    sa->index_put(sa, &(index_entry){INDEX_SNAPSHOT, owner, r->record, since, {offset, draws}});
}

void indexes_mark_seed(state_access *sa, const record *r, uint64_t seed, uint64_t state_index,
                       uint64_t offset, uint64_t draws)
{
    seed_entry entry;
    if (!indexes_seed(sa, seed, &entry))
        entry = (seed_entry){(uint32_t)seed, r->record, state_index, 0, 0};
    else if (offset <= entry.offset && draws <= entry.draws)
        return;
    entry.offset = MAX(entry.offset, offset);
    entry.draws = MAX(entry.draws, draws);
    sa->seed_put(sa, &entry);
}

void indexes_mark_whole_seed(state_access *sa, const record *r, uint64_t seed)
{
    indexes_mark_seed(sa, r, seed, r->state_index, UINT64_MAX, UINT64_MAX);
}

bool indexes_unfinished_list(state_access *sa, const subject *pool, index_entry *out)
{
    record part;
    for (uint64_t at = 0; sa->index_scan(sa, INDEX_UNFINISHED, 0, at, out, 1);
         at = out->position + 1)
        if (sa->read(sa, out->record, &part) && strcmp(part.name, pool->name) == 0)
            return true;
    return false;
}

uint64_t indexes_draw_position(const record *receipt)
{
    uint64_t place[] = {htole64(receipt->seed), htole64(receipt->offset)};
    hash256 hash = sha256_of(place, sizeof place, receipt->address, strlen(receipt->address));
    return indexes_token_position((span){hash.bytes, sizeof hash});
}
