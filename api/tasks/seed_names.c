#include "api/tasks/seed_names.h"

#include "generator/base/fail.h"

#include <string.h>

seed_names seed_names_of(const sw_item_seeds *item)
{
    seed_names list = {""};
    char *end = list.text;
    for (size_t i = 0; i < item->count; i++)
        end = stpcpy(stpcpy(end, i ? "," : ""), item->seed_names[i]);
    return list;
}

/* `item->count` if there is none. */
static size_t index_of(const sw_item_seeds *item, const char *name, size_t size)
{
    size_t i = 0;
    while (i < item->count &&
           (strlen(item->seed_names[i]) != size || memcmp(item->seed_names[i], name, size) != 0))
        i++;
    return i;
}

sw_status seed_names_choose(const sw_item_seeds *item, const char *list, uint32_t *out,
                            sw_error *error)
{
    if (!*item->seed_names[0])
        return sw_fail(error, SW_NOT_FOUND, "plan '%s' has no named seeds to choose from",
                       item->each->plan);
    uint32_t chosen = 0;
    for (bool has_more = true; has_more;) {
        list += strspn(list, " ");
        size_t size = strcspn(list, ","), index = index_of(item, list, size);
        if (index == item->count)
            return sw_fail(error, SW_NOT_FOUND, "plan '%s' has the seeds %s, and no seed '%.*s'",
                           item->each->plan, seed_names_of(item).text, (int)size, list);
        chosen |= UINT32_C(1) << index;
        has_more = list[size];
        list += size + 1;
    }
    *out = chosen;
    return SW_OK;
}
