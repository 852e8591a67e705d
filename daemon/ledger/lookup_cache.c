#include "daemon/ledger/lookup_cache.h"

#include "daemon/ledger/rows.h"
#include "daemon/store/read_ahead.h"

#include <search.h>
#include <stdlib.h>

enum {
    GAPS_LIMIT = 1 << 14, /* about 3 MiB */
    /* So many misses of one owner may well lie in one gap, which is cheaper to wait for than to
     * read again for each. */
    STREAK_MISSES = 8
};

/* The positions from one row up to the next, between which an owner has no other. */
typedef struct gap {
    uint64_t kind, owner;
    bool has_below, has_above;
    index_entry below, above;
} gap;

/* Gaps never overlap, so one that does equals the other. */
static int compare_gaps(const void *left, const void *right)
{
    const gap *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    if (a->has_above && b->has_below && a->above.position <= b->below.position)
        return -1;
    return b->has_above && a->has_below && b->above.position <= a->below.position;
}

void lookup_cache_clear(lookup_cache *lc)
{
    tdestroy(lc->gaps, free);
    *lc = (lookup_cache){0};
}

void lookup_cache_make_room(lookup_cache *lc)
{
    memset(lc->streaks, 0, sizeof lc->streaks);
    if (lc->count > GAPS_LIMIT / 2)
        lookup_cache_clear(lc);
}

static gap *find_gap(const lookup_cache *lc, uint64_t kind, uint64_t owner, uint64_t position)
{
    gap point = {kind,
                 owner,
                 true,
                 position < UINT64_MAX,
                 .below.position = position,
                 .above.position = position + 1};
    gap *const *found = tfind(&point, &lc->gaps, compare_gaps);
    return found ? *found : NULL;
}

static gap *add_gap(lookup_cache *lc, store *s, const gap *known)
{
    if (lc->count >= GAPS_LIMIT)
        lookup_cache_clear(lc);
    gap *added = malloc(sizeof *added);
    if (added)
        *added = *known;
    gap *const *held = added ? tsearch(added, &lc->gaps, compare_gaps) : NULL;
    if (held && *held == added) {
        lc->count++;
        return added;
    }
    free(added);
    if (store_check_memory(s, held))
        store_fail(s, SW_CORRUPT, "the table 'lookups' was changed behind the daemon's back");
    return NULL;
}

static bool ends_streak(lookup_cache *lc, index_kind kind, uint64_t owner)
{
    struct streak *streak = &lc->streaks[kind];
    *streak = (struct streak){owner, streak->owner == owner ? streak->misses + 1 : 1};
    return streak->misses == STREAK_MISSES;
}

/* NULL after a fault. */
static const gap *gap_at(lookup_cache *lc, store *s, index_kind kind, uint64_t owner,
                         uint64_t position)
{
    const gap *known = find_gap(lc, kind, owner, position);
    if (known || s->fault.status)
        return known;
    index_entry found[2];
    size_t count = rows_index_around(s, kind, owner, position, found);
    if (s->fault.status && ends_streak(lc, kind, owner) && store_resume(s)) {
        store_fetch(s);
        count = rows_index_around(s, kind, owner, position, found);
    }
    gap read = {.kind = kind, .owner = owner};
    while (count--) {
        bool is_below = found[count].position <= position;
        *(is_below ? &read.below : &read.above) = found[count];
        *(is_below ? &read.has_below : &read.has_above) = true;
    }
    return s->fault.status ? NULL : add_gap(lc, s, &read);
}

const index_entry *lookup_cache_floor(lookup_cache *lc, store *s, index_kind kind, uint64_t owner,
                                      uint64_t position)
{
    const gap *g = gap_at(lc, s, kind, owner, position);
    return g && g->has_below ? &g->below : NULL;
}

const index_entry *lookup_cache_ceiling(lookup_cache *lc, store *s, index_kind kind, uint64_t owner,
                                        uint64_t position)
{
    const gap *g = gap_at(lc, s, kind, owner, position);
    if (g && g->has_below && g->below.position == position)
        return &g->below;
    return g && g->has_above ? &g->above : NULL;
}

void lookup_cache_put(lookup_cache *lc, store *s, const index_entry *entry)
{
    rows_index_put(s, entry);
    gap *holder = find_gap(lc, entry->kind, entry->owner, entry->position);
    if (holder && !entry->position && !holder->has_below) {
        holder->has_below = true;
    } else if (holder && !(holder->has_below && holder->below.position == entry->position)) {
        gap upper = *holder;
        upper.below = holder->above = *entry;
        upper.has_below = holder->has_above = true;
        add_gap(lc, s, &upper);
        return;
    }
    if (holder)
        holder->below = *entry;
    gap *before =
        entry->position ? find_gap(lc, entry->kind, entry->owner, entry->position - 1) : NULL;
    if (before && before->has_above && before->above.position == entry->position)
        before->above = *entry;
}

void lookup_cache_delete(lookup_cache *lc, store *s, const index_entry *entry)
{
    rows_index_delete(s, entry);
    lookup_cache_clear(lc);
}
