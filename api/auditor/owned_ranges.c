#include "api/auditor/owned_ranges.h"

#include "generator/base/search.h"

static const char *keep_name(owned_ranges *h, const char *name)
{
    span bytes = {(const uint8_t *)name, strlen(name) + 1};
    char *kept = table_get(&h->names, bytes, bytes.size);
    if (kept && !*kept)
        memcpy(kept, name, bytes.size);
    return kept;
}

/* How many start at or before `offset`. */
static size_t count_from(const buffer *list, uint64_t offset)
{
    return PARTITION_POINT(i, list->size / sizeof(holder),
                           ((const holder *)list->data)[i].first <= offset);
}

bool owned_ranges_add(owned_ranges *h, holder added)
{
    buffer *list = table_get(&h->seeds, TABLE_KEY(added.seed), sizeof *list);
    if (!list || !(added.name = keep_name(h, added.name)) || !buffer_room(list, sizeof added))
        return false;
    h->newest = added;
    holder *all = (holder *)list->data;
    size_t count = list->size / sizeof added, at = count_from(list, added.first);
    /* Parts of one grant, such as a cursor and its children, become one. A replay's item has the
     * seed and number of its source's, and takes its place. */
    for (size_t i = at - !!at; i <= at && i < count; i++) {
        if (all[i].is_plan == added.is_plan && all[i].number == added.number) {
            all[i].name = added.name;
            all[i].first = added.first < all[i].first ? added.first : all[i].first;
            all[i].end = added.end > all[i].end ? added.end : all[i].end;
            return true;
        }
    }
    memmove(all + at + 1, all + at, (count - at) * sizeof added);
    all[at] = added;
    list->size += sizeof added;
    return true;
}

const holder *owned_ranges_find(const owned_ranges *h, uint64_t seed, uint64_t offset)
{
    const buffer *list = table_find(h->seeds, TABLE_KEY(seed));
    size_t count = list ? count_from(list, offset) : 0;
    const holder *last = count ? (const holder *)list->data + count - 1 : NULL;
    return last && offset < last->end ? last : NULL;
}

bool owned_ranges_set_engine(owned_ranges *h, holder engine, const sw_engine *start)
{
    h->engine = engine;
    h->engine.name = keep_name(h, engine.name);
    h->engine_start = *start;
    return h->engine.name;
}

bool owned_ranges_has_engine(const owned_ranges *h, const sw_engine *engine, uint64_t draws_left)
{
    sw_engine theirs = *engine, ours = h->engine_start;
    sw_engine_skip(&ours, h->engine.end - h->engine.first - draws_left);
    return sw_engine_next(&ours) == sw_engine_next(&theirs);
}

static void release_list(void *list)
{
    buffer_free(list);
}

void owned_ranges_release(owned_ranges *h)
{
    table_free(&h->seeds, release_list);
    table_free(&h->names, NULL);
}
