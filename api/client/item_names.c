/* Finding a plan's items by their names, and their names by their numbers. */
#include "api/client/plans_private.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"
#include "generator/model/texts.h"

#include <stdlib.h>

/* Indexing the names takes as long as reading through them this many times. */
enum {
    UNINDEXED_SEARCHES = 16
};

/* NULL for a plan that has been searched only a few times, or if memory ran out. */
static const struct name_index *index_names(const sw_plan *plan)
{
    struct name_index *index = plan->name_index;
    if (index->is_built || index->searches++ != UNINDEXED_SEARCHES)
        return index->is_built ? index : NULL;
    if (index->names || !(index->names = calloc(plan->items, sizeof *index->names)))
        return NULL;
    uint64_t next = 0;
    for (size_t i = 0; i < plan->run_count; i++)
        for (span rest = plan->runs[i].names; rest.size; next++) {
            const char *name = index->names[next] = texts_next(&rest);
            uint64_t *place = table_get(&index->places, text_span(name), sizeof *place);
            if (!place)
                return NULL;
            *place = next;
        }
    index->is_built = true;
    return index;
}

const char *sw_plan_item_name(const sw_plan *plan, uint64_t item)
{
    uint64_t place = item - sw_plan_first(plan);
    if (!plan->name_index || place >= plan->items)
        return NULL;
    const struct name_index *index = index_names(plan);
    if (index)
        return index->names[place];
    const record *run = plans_first_run_of(plan, item);
    return texts_at(run->names, item - run->item);
}

static bool find_name(const sw_plan *plan, const char *name, uint64_t *out)
{
    if (!plan->name_index)
        return false;
    const struct name_index *index = index_names(plan);
    if (index) {
        const uint64_t *place = table_find(index->places, text_span(name));
        if (place)
            *out = sw_plan_first(plan) + *place;
        return place != NULL;
    }
    size_t place;
    for (const record *run = plan->runs; run < plan->runs + plan->run_count; run++)
        if (texts_find(run->names, name, &place)) {
            *out = run->item + place;
            return true;
        }
    return false;
}

static bool has_digits_name(const sw_plan *plan)
{
    for (const record *run = plan->runs; run < plan->runs + plan->run_count; run++)
        for (span rest = run->names; rest.size;) {
            const char *name = texts_next(&rest);
            while (*name >= '0' && *name <= '9')
                name++;
            if (!*name)
                return true;
        }
    return false;
}

sw_status sw_plan_find_name(const sw_plan *plan, const char *name, uint64_t *out, sw_error *error)
{
    if (find_name(plan, name, out))
        return SW_OK;
    if (!plan->name_index)
        return sw_fail(error, SW_INVALID,
                       "the items of plan '%s' have only numbers, and '%.200s' is none",
                       sw_plan_name(plan), name);
    return sw_fail(error, SW_NOT_FOUND,
                   "plan '%s' has no item named '%.200s'; its first is '%s', and 'seedwell plan' "
                   "adds more",
                   sw_plan_name(plan), name, sw_plan_item_name(plan, sw_plan_first(plan)));
}

sw_status sw_plan_find(const sw_plan *plan, const char *text, uint64_t *out, sw_error *error)
{
    uint64_t number, named = 0;
    if (!text_to_u64(text, strlen(text), &number))
        return sw_plan_find_name(plan, text, out, error);
    if (!has_digits_name(plan)) {
        RETURN_IF_ERROR(plans_check_items(plan, number, 1, error));
        *out = number;
        return SW_OK;
    }
    const char *numbered = sw_plan_item_name(plan, number);
    if (numbered && strcmp(numbered, text) != 0)
        return sw_fail(error, SW_INVALID,
                       "in plan '%s' some names are numbers, so '%s' may be a name or the number "
                       "of item '%s': say which with --name or --number",
                       sw_plan_name(plan), text, numbered);
    RETURN_IF_ERROR(sw_plan_find_name(plan, text, &named, error));
    *out = named;
    return SW_OK;
}
