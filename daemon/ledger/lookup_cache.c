#include "daemon/ledger/lookup_cache.h"

#include "daemon/ledger/rows.h"

static bool holds(const struct index_gap *gap, uint64_t owner, uint64_t position)
{
    return gap->is_known && gap->owner == owner &&
           (!gap->has_below || gap->below.position <= position) &&
           (!gap->has_above || position < gap->above.position);
}

static const struct index_gap *gap_at(lookup_cache *lc, store *s, index_kind kind, uint64_t owner,
                                      uint64_t position)
{
    struct index_gap *gap = &lc->index[kind];
    if (holds(gap, owner, position))
        return gap;
    *gap = (struct index_gap){.is_known = true, .owner = owner};
    index_entry found[2];
    for (size_t count = rows_index_around(s, kind, owner, position, found); count--;) {
        bool is_below = found[count].position <= position;
        *(is_below ? &gap->below : &gap->above) = found[count];
        *(is_below ? &gap->has_below : &gap->has_above) = true;
    }
    return gap;
}

const index_entry *lookup_cache_floor(lookup_cache *lc, store *s, index_kind kind, uint64_t owner,
                                      uint64_t position)
{
    const struct index_gap *gap = gap_at(lc, s, kind, owner, position);
    return gap->has_below ? &gap->below : NULL;
}

const index_entry *lookup_cache_ceiling(lookup_cache *lc, store *s, index_kind kind, uint64_t owner,
                                        uint64_t position)
{
    const struct index_gap *gap = gap_at(lc, s, kind, owner, position);
    if (gap->has_below && gap->below.position == position)
        return &gap->below;
    return gap->has_above ? &gap->above : NULL;
}

void lookup_cache_put(lookup_cache *lc, store *s, const index_entry *entry)
{
    rows_index_put(s, entry);
    struct index_gap *gap = &lc->index[entry->kind];
    if (holds(gap, entry->owner, entry->position)) {
        gap->below = *entry;
        gap->has_below = true;
    } else if (gap->owner == entry->owner && gap->above.position == entry->position) {
        gap->above = *entry;
    }
}

void lookup_cache_delete(lookup_cache *lc, store *s, const index_entry *entry)
{
    rows_index_delete(s, entry);
    lc->index[entry->kind].is_known = false;
}
