/* The names of a plan's items.
 *
 * They have no index. A request brings thousands at once, and reading all of the plan's own is
 * quicker than looking each of those up. */
#include "generator/base/hash_table.h"
#include "generator/rules/kinds.h"

/* Also gives the size of the plan's names. */
static sw_status match(state_access *sa, const subject *plan, span names, buffer *items,
                       size_t *size_bytes, sw_error *error)
{
    table asked = NULL;
    sw_status status = SW_OK;
    for (const char *name; !status && (name = texts_next(&names));) {
        uint32_t *item = table_get(&asked, text_span(name), sizeof *item);
        if (!item)
            status = sw_fail_no_memory(error);
        else if (*item)
            status = sw_fail(error, SW_INVALID, "the name '%s' is given twice", name);
        else
            *item = NO_ITEM;
    }
    record run;
    for (bool more = !status && plan->records && sa->read(sa, plan->id, &run); more;
         more = indexes_planned_run(sa, plan, run.item + run.count, &run)) {
        span rest = run.names;
        uint32_t number = (uint32_t)run.item;
        for (const char *name; (name = texts_next(&rest)); number++) {
            uint32_t *item = table_find(asked, text_span(name));
            if (item)
                *item = number;
        }
        *size_bytes += run.names.size;
    }
    for (uint32_t *item = NULL; (item = table_next(asked, item));)
        list_add(items, *item);
    table_free(&asked, NULL);
    return !status && items->failed ? sw_fail_no_memory(error) : status;
}

sw_status rules_match_names(state_access *sa, const subject *plan, span names, buffer *items,
                            sw_error *error)
{
    return match(sa, plan, names, items, &(size_t){0}, error);
}

sw_status rules_find_item(state_access *sa, const subject *plan, const char *name, uint64_t *out,
                          sw_error *error)
{
    buffer items = {0};
    span names = {(const uint8_t *)name, strlen(name) + 1};
    sw_status status = rules_match_names(sa, plan, names, &items, error);
    uint32_t item = status ? NO_ITEM : list_get(buffer_span(&items), 0);
    buffer_free(&items);
    if (status || item == NO_ITEM)
        return status ? status
                      : sw_fail(error, SW_NOT_FOUND, "plan '%s' has no item named '%s'", plan->name,
                                name);
    *out = item;
    return SW_OK;
}

sw_status rules_add_names(rule_context *r, span names)
{
    buffer items = {0}, *fresh = &r->decision->names;
    size_t held_bytes = 0, count = 0;
    sw_status status = match(r->state, r->subject, names, &items, &held_bytes, r->error);
    for (size_t i = 0; !status && names.size; i++) {
        const char *name = texts_next(&names);
        if (list_get(buffer_span(&items), i) == NO_ITEM) {
            texts_add(fresh, name);
            count++;
        }
    }
    buffer_free(&items);
    if (status || fresh->failed)
        return status ? status : sw_fail_no_memory(r->error);
    if (r->subject->plan.items + count > PLAN_NAMES_LIMIT ||
        held_bytes + fresh->size > PLAN_NAMES_BYTES)
        return sw_fail(r->error, SW_TOO_LARGE, "a plan is limited to %d names, of %d MiB in all",
                       PLAN_NAMES_LIMIT, PLAN_NAMES_BYTES >> 20);
    RECORD_SET(r->result, names, buffer_span(fresh));
    RECORD_SET(r->result, count, count);
    return SW_OK;
}
