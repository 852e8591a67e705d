/* Finding a task's item in a plan. */
#include "api/client/net/settings.h"
#include "api/launchers/launchers.h"
#include "generator/base/fail.h"

#include <seedwell/task.h>

#include <inttypes.h>
#include <stdio.h>

sw_status sw_plan_item_seeds(const sw_plan *plan, uint64_t item, sw_item_seeds *out,
                             sw_error *error)
{
    sw_item_seeds found = {.number = item, .count = sw_plan_seed_count(plan)};
    for (size_t i = 0; i < found.count; i++) {
        const char *name = sw_plan_seed_name(plan, i);
        snprintf(found.seed_names[i], sizeof *found.seed_names, "%s", name ? name : "");
        RETURN_IF_ERROR(sw_plan_named_item(plan, item, name, &found.each[i], error));
    }
    found.name = sw_plan_item_name(plan, item);
    *out = found;
    return SW_OK;
}

static const char *advice(uint64_t item, uint64_t first, uint64_t last)
{
    if (settings_variable(LAUNCHERS_OFFSET))
        return " with its offset";
    if (item == last + 1 && !first)
        return ". If the array counts from 1, make the plan with --first 1, or give all its tasks "
               "--offset -1 (but then those that have run had other items' seeds)";
    if (!item && first == 1)
        return ". If the array counts from 0, make the plan without --first, or give all its tasks "
               "--offset 1 (but then those that have run had other items' seeds)";
    return "";
}

sw_status sw_plan_detect(const sw_plan *plan, uint64_t *out, sw_error *error)
{
    uint64_t item, first = sw_plan_first(plan), last = first + sw_plan_items(plan) - 1;
    RETURN_IF_ERROR(sw_item_detect(&item, error));
    if (item < first || item > last)
        return sw_fail(error, SW_NOT_FOUND,
                       "plan '%s' has items %" PRIu64 " to %" PRIu64
                       ", and this task is number %" PRIu64 "%s",
                       sw_plan_name(plan), first, last, item, advice(item, first, last));
    *out = item;
    return SW_OK;
}
