#include "stretches.h"

#include <stdlib.h>
#include <string.h>

const stretch *stretch_at(const stretch_list *list, size_t index)
{
    return index >= list->count ? NULL : list->many ? &list->many[index] : &list->only;
}

/* The index of the first stretch that ends at or after `position`. */
static size_t stretch_search(const stretch_list *list, uint64_t position)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stretch_at(list, middle)->end < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const stretch *stretch_meeting(const stretch_list *list, uint64_t first, uint64_t end)
{
    const stretch *s = first < end ? stretch_at(list, stretch_search(list, first + 1)) : NULL;
    return s && s->first < end ? s : NULL;
}

/* The room doubles whenever the count reaches a power of two. */
static bool stretch_make_room(stretch_list *list)
{
    if (!list->count || list->count & (list->count - 1))
        return true;
    stretch *many = realloc(list->many, 2 * list->count * sizeof *many);
    if (many && !list->many)
        *many = list->only;
    list->many = many ? many : list->many;
    return many;
}

bool stretch_add(stretch_list *list, stretch added)
{
    size_t from = stretch_search(list, added.first), to = from;
    for (const stretch *s; (s = stretch_at(list, to)) && s->first <= added.end; to++) {
        added.first = s->first < added.first ? s->first : added.first;
        added.end = s->end > added.end ? s->end : added.end;
        added.record = s->record < added.record ? s->record : added.record;
    }
    if (to == from && !stretch_make_room(list))
        return false;
    stretch *all = list->many ? list->many : &list->only;
    memmove(all + from + 1, all + to, (list->count - to) * sizeof added);
    all[from] = added;
    list->count += from + 1 - to;
    return true;
}

void stretch_release(stretch_list *list)
{
    free(list->many);
}
